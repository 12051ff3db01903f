#pragma once

#include <string>
#include <string_view>

namespace gpudoctor {

// From here on the signal does not end this process, and the call that raised it fails.
void survive(int signal);
bool write_all(int descriptor, std::string_view text);
[[noreturn]] void cannot_write(const std::string& path, int error);

}  // namespace gpudoctor
