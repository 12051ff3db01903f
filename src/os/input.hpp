// Reads a file that the user names, from start to end. It may be a pipe.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace gpudoctor {

// Fills up to `size` bytes and returns how many; 0 at the end.
using ByteReader = std::function<std::size_t(char* buffer, std::size_t size)>;

// "-" is standard input. This and the reader throw an InputError that names the cause.
ByteReader open_input(const std::string& path);

// Whether both lead to one regular file, under whatever names. "-" is standard input.
bool is_same_file(const std::string& input, const std::string& other);

}  // namespace gpudoctor
