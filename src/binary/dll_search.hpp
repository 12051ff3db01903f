#pragma once

#include "binary/loader.hpp"

namespace gpudoctor {

// Which loads go on to the current folder and PATH.
enum class PathUse {
  always,       // in Python before 3.8
  native_code,  // from 3.8 on, not for Python's own imports
  never,        // in a program from the Microsoft Store
};

// Windows' order: the folder of the DLL that asks, the program's, those that the process added, System32, then PATH.
std::shared_ptr<const SearchOrder> dll_search(const Host& host, PathUse path_use);

// C:/Windows and C:/Program Files, or where an image has them.
std::string windows_folder(const Host& host);
std::string programs_folder(const Host& host);

}  // namespace gpudoctor
