#include <windows.h>

#include "sim/common/platform.hpp"

namespace sim {

void crash() { RaiseException(EXCEPTION_ACCESS_VIOLATION, 0, 0, nullptr); }

unsigned process_id() { return GetCurrentProcessId(); }

bool is_running(unsigned pid) {
  HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, pid);
  if (!process) return false;
  const bool running = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
  CloseHandle(process);
  return running;
}

char* map_pages(std::size_t bytes) {
  return static_cast<char*>(VirtualAlloc(nullptr, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE));
}

void unmap_pages(char* pages, std::size_t /*bytes*/) { VirtualFree(pages, 0, MEM_RELEASE); }

void* load_symbol(const std::string& library, const char* name) {
  HMODULE handle = LoadLibraryA(library.c_str());
  return handle ? reinterpret_cast<void*>(GetProcAddress(handle, name)) : nullptr;
}

}  // namespace sim
