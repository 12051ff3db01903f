// Between the Windows API and the program: UTF-16, handles and error codes.
#pragma once

#include <windows.h>

#include <memory>

#include "os/host.hpp"

namespace gpudoctor::windows {

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);
// With backslashes, and past MAX_PATH in the long form that every version of Windows takes.
std::wstring wide_path(const std::string& path);

// The text from a call that fills a buffer, and returns the length that it needs when the buffer is too small.
template <class Call>
std::optional<std::wstring> text_from(Call call) {
  for (std::wstring text(MAX_PATH, L'\0');;) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length == 0) return std::nullopt;
    if (length < text.size()) return text.substr(0, length);
    text.resize(2 * std::size_t{length});
  }
}

struct CloseOwned {
  void operator()(HANDLE handle) const { ::CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseOwned>;
inline Handle own(HANDLE handle) { return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle); }
// Shares everything, so that looking never stands in the way of an installer, or of a program that writes its log.
Handle open_shared(const std::string& path, DWORD access, DWORD flags = FILE_FLAG_BACKUP_SEMANTICS);

std::string error_text(DWORD error = ::GetLastError());
// Why the call that just failed gave no value.
Origin absent_from_last_error(const std::string& source);

// A function that Windows 7 may lack, from a DLL that is loaded already.
template <class Function>
Function* optional_function(const wchar_t* library, const char* name) {
  return reinterpret_cast<Function*>(reinterpret_cast<void*>(::GetProcAddress(::GetModuleHandleW(library), name)));
}

// The variables in a block of NAME=value texts that an empty one ends.
Environment variables_in(std::wstring_view block);
std::wstring environment_block(const Environment& environment);
Strings split_command_line(const wchar_t* line);
// How many processors the process's affinity mask allows.
Fact<int> allowed_threads(HANDLE process);

// System32, in Host's form.
std::string system_folder();
std::string module_path(HMODULE module);
// The line that a program's C runtime splits back into these arguments.
std::wstring command_line(const Strings& arguments);

}  // namespace gpudoctor::windows
