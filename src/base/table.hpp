#pragma once

#include <memory>

#include "base/text.hpp"

namespace gpudoctor {

// One row of a compiled-in CSV file.
struct Row {
  std::shared_ptr<const Strings> header;
  Strings cells;

  const std::string& operator[](std::string_view column) const;
};

// Reads a compiled-in CSV file. Its first row names the columns, and a line that starts with # is a comment.
std::vector<Row> read_table(std::string_view resource_path);

}  // namespace gpudoctor
