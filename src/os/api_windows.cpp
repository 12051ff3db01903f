#include "os/api_windows.hpp"

#include <windows.h>
// windows.h comes first.
#include <shellapi.h>

#include <algorithm>
#include <array>
#include <bit>

#include "os/os.hpp"

namespace gpudoctor::windows {
namespace {

// Backslashes are literal, except before a quote.
std::string quote_argument(const std::string& argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"") == std::string::npos) return argument;
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char letter : argument) {
    if (letter == '"') quoted.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, '\\') + '"';
}

}  // namespace

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  bytes.resize(::WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), bytes.data(),
                                     static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::wstring wide_path(const std::string& path) {
  std::wstring wide = widen(path);
  std::ranges::replace(wide, L'/', L'\\');
  // "C:" alone would mean that drive's current folder.
  if (wide.size() == 2 && wide.back() == L':') wide += L'\\';
  const auto full =
      text_from([&wide](wchar_t* text, DWORD size) { return ::GetFullPathNameW(wide.c_str(), size, text, nullptr); });
  constexpr std::size_t longest_plain_folder = MAX_PATH - 12;
  if (!full || full->size() < longest_plain_folder || full->starts_with(LR"(\\?\)")) return full.value_or(wide);
  return full->starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full->substr(1) : LR"(\\?\)" + *full;
}

Handle open_shared(const std::string& path, DWORD access, DWORD flags) {
  constexpr DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return own(::CreateFileW(wide_path(path).c_str(), access, sharing, nullptr, OPEN_EXISTING, flags, nullptr));
}

std::string error_text(DWORD error) {
  std::array<wchar_t, 512> text{};
  // In English where that is installed, since a report travels.
  for (const DWORD language : {MAKELANGID(LANG_ENGLISH, SUBLANG_ENGLISH_US), 0}) {
    constexpr DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    if (::FormatMessageW(flags, nullptr, error, language, text.data(), text.size(), nullptr) > 0) break;
  }
  return std::string(trim(cat(trim(narrow(text.data())), " (error ", error, ')')));
}

Origin absent_from_last_error(const std::string& source) {
  switch (const DWORD error = ::GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_DIRECTORY:
      return absent(Absence::not_present, source);
    case ERROR_ACCESS_DENIED:
      return absent(Absence::no_permission, source, error_text(error));
    default:
      return absent(Absence::failed, source, error_text(error));
  }
}

Environment variables_in(std::wstring_view block) {
  const std::string text = narrow(block);
  return text.starts_with('\0') ? Environment()
                                : parse_environment(split(text.substr(0, text.find(std::string(2, '\0'))), '\0'));
}

std::wstring environment_block(const Environment& environment) {
  Environment folded;
  for (const auto& [name, value] : environment) folded[os::fold_case(name)] = value;
  // Without this one, a child cannot load some of the system's DLLs.
  folded.emplace("SYSTEMROOT", replace_all(dir_name(system_folder()), "/", "\\"));
  std::wstring block;
  for (const auto& [name, value] : folded) block += widen(cat(name, '=', value, '\0'));
  return block;
}

Strings split_command_line(const wchar_t* line) {
  int count = 0;
  wchar_t** wide = ::CommandLineToArgvW(line, &count);
  Strings arguments;
  for (int i = 0; i < count; ++i) arguments.push_back(narrow(wide[i]));
  ::LocalFree(wide);
  return arguments;
}

Fact<int> allowed_threads(HANDLE process) {
  const std::string source = "GetProcessAffinityMask";
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  if (!::GetProcessAffinityMask(process, &allowed, &present)) return absent_from_last_error(source);
  // The mask is empty for a process that spans several groups of 64.
  return {allowed != 0 ? std::popcount(allowed) : static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)),
          source};
}

std::string system_folder() { return portable_path(narrow(text_from(::GetSystemDirectoryW).value_or(std::wstring()))); }

std::string module_path(HMODULE module) {
  const auto path = text_from([module](wchar_t* text, DWORD size) { return ::GetModuleFileNameW(module, text, size); });
  return portable_path(narrow(path.value_or(std::wstring())));
}

std::wstring command_line(const Strings& arguments) {
  Strings quoted;
  for (const std::string& argument : arguments) {
    quoted.push_back(quote_argument(quoted.empty() ? replace_all(argument, "/", "\\") : argument));
  }
  return widen(join(quoted, " "));
}

}  // namespace gpudoctor::windows
