#include <windows.h>

#include "os/api_windows.hpp"
#include "os/library.hpp"
#include "os/os.hpp"

namespace gpudoctor {

Fact<Library> Library::open(const std::string& name) {
  // Drivers put their DLLs in System32. The usual search would first try the folder that this program was saved in.
  const bool bare = name.find_first_of("/\\") == std::string::npos;
  const std::string path = bare ? cat(windows::system_folder(), '/', name) : portable_path(name);
  if (os::info(path).is_absent()) return absent(Absence::not_present, path, path + ": no such file");

  const HMODULE module = ::LoadLibraryExW(windows::wide_path(path).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (module == nullptr) {
    const DWORD error = ::GetLastError();
    const std::string why = error == ERROR_MOD_NOT_FOUND    ? "a DLL that it needs is missing (error 126)"
                            : error == ERROR_BAD_EXE_FORMAT ? "damaged, or not a 64-bit DLL (error 193)"
                                                            : windows::error_text(error);
    return absent(Absence::failed, path, cat(path, ": ", why));
  }
  Library library;
  library.handle_ = module;
  library.path_ = windows::module_path(module);
  return {std::move(library), name};
}

void* Library::address_of(const char* symbol) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

}  // namespace gpudoctor
