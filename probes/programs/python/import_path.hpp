#pragma once

#include "probes/programs/python/interpreter.hpp"

namespace gpudoctor {

// sys.path as site.py would build it, without the standard library.
struct ImportPath {
  Strings folders;
  std::map<std::string, std::string> editable;    // a package's name, and its folder in a source tree
  std::map<std::string, std::string> built = {};  // where scikit-build-core puts such a package's compiled files
  std::optional<Origin> closed = {};              // a folder of the environment that this user may not read
};

ImportPath import_path_of(const Host& host, const Interpreter& interpreter);

}  // namespace gpudoctor
