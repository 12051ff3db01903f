// A report's JSON as a Markdown or HTML page carries it.
#pragma once

#include <limits>

#include "model/report.hpp"

namespace gpudoctor {

// One line with no character that means anything in HTML or ends a code block, and without the attachments, which the
// page shows. Longer JSON than `room` is deflated into the `packed` key of a small object. While that is too long too,
// the report loses packages that do not concern a GPU, and counts them.
std::string embeddable(Report& report, std::size_t room = std::numeric_limits<std::size_t>::max());

// The JSON that such an object holds. Throws an InputError when it is damaged or inflates past `limit`.
std::string unpack(std::string_view object, std::size_t limit);

}  // namespace gpudoctor
