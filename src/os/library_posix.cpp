#include <dlfcn.h>
#include <link.h>

#include "os/library.hpp"
#include "os/os.hpp"

namespace gpudoctor {

Fact<Library> Library::open(const std::string& name) {
  Library library;
  library.handle_ = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library.handle_ == nullptr) {
    // The message starts with the file at fault, which may be a dependency.
    const std::string error = ::dlerror();
    const bool missing = error.starts_with(name + ":") && contains(error, "No such file");
    return absent(missing ? Absence::not_present : Absence::failed, name, error);
  }
  link_map* loaded = nullptr;
  const std::string path = ::dlinfo(library.handle_, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : name;
  library.path_ = os::real_path(path).value_or(path);
  return {std::move(library), name};
}

void* Library::address_of(const char* symbol) const { return ::dlsym(handle_, symbol); }

}  // namespace gpudoctor
