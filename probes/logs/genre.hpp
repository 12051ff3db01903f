// Tells a program's output from what people write about it: prose and source code quote the same messages.
#pragma once

#include "probes/logs/logs.hpp"

namespace gpudoctor {

enum class Genre {
  output,
  narrative,      // mostly sentences, which may tell of a real failure but prove no success
  documentation,  // tells of what may happen
  source_code,
};

// Empties the lines of source code that only hold a message, and says what the text is.
Genre strip_source_code(Excerpt& excerpt);

}  // namespace gpudoctor
