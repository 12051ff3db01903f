// The little that standard C++ cannot do.
#pragma once

#include <string>

#ifdef _WIN32
#define SIM_EXPORT extern "C" __declspec(dllexport)
#else
#define SIM_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace sim {

void crash();
unsigned process_id();
bool is_running(unsigned pid);
// Zeroed memory that costs nothing until it is touched, in huge pages where possible. Null if there is none.
char* map_pages(std::size_t bytes);
void unmap_pages(char* pages, std::size_t bytes);
// Null if the library or the symbol is missing.
void* load_symbol(const std::string& library, const char* name);

}  // namespace sim
