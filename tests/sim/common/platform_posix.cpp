#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "sim/common/platform.hpp"

namespace sim {

void crash() { std::raise(SIGSEGV); }

unsigned process_id() { return getpid(); }

bool is_running(unsigned pid) { return kill(static_cast<pid_t>(pid), 0) == 0 || errno == EPERM; }

char* map_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_HUGEPAGE);
  return static_cast<char*>(pages);
}

void unmap_pages(char* pages, std::size_t bytes) { munmap(pages, bytes); }

void* load_symbol(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  return handle ? dlsym(handle, name) : nullptr;
}

}  // namespace sim
