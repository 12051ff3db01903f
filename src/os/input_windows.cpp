#include <array>

#include "base/error.hpp"
#include "os/api_windows.hpp"
#include "os/input.hpp"

namespace gpudoctor {

ByteReader open_input(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  std::shared_ptr<void> file;
  if (path != "-") {
    const std::string portable = portable_path(path);
    if (Host::live().is_directory(portable))
      throw InputError(cat("cannot read ", name, ": it is a directory, not a file"));
    file = windows::open_shared(portable, GENERIC_READ, FILE_FLAG_SEQUENTIAL_SCAN);
    if (!file) throw InputError(cat("cannot read ", name, ": ", windows::error_text()));
  }
  return [name, file](char* buffer, std::size_t size) -> std::size_t {
    DWORD got = 0;
    if (::ReadFile(file ? file.get() : ::GetStdHandle(STD_INPUT_HANDLE), buffer, static_cast<DWORD>(size), &got,
                   nullptr)) {
      return got;
    }
    if (::GetLastError() == ERROR_BROKEN_PIPE) return 0;
    throw InputError(cat("cannot read ", name, ": ", windows::error_text()));
  };
}

bool is_same_file(const std::string& input, const std::string& other) {
  const auto identity = [](const std::string& path) -> std::optional<std::array<DWORD, 3>> {
    const auto file = windows::open_shared(portable_path(path), 0, 0);
    const HANDLE handle = path == "-" ? ::GetStdHandle(STD_INPUT_HANDLE) : file.get();
    BY_HANDLE_FILE_INFORMATION about{};
    if (::GetFileType(handle) != FILE_TYPE_DISK || !::GetFileInformationByHandle(handle, &about)) return std::nullopt;
    return {{about.dwVolumeSerialNumber, about.nFileIndexHigh, about.nFileIndexLow}};
  };
  const auto first = identity(input);
  return first && first == identity(other);
}

}  // namespace gpudoctor
