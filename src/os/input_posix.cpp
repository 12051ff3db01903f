#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "os/descriptor_posix.hpp"
#include "os/input.hpp"

namespace gpudoctor {
namespace {

[[noreturn]] void cannot_read_input(const std::string& path, int error) {
  const std::string reason = error == EISDIR ? "it is a directory, not a file" : std::strerror(error);
  throw InputError(cat("cannot read ", path == "-" ? "standard input" : path, ": ", reason));
}

}  // namespace

ByteReader open_input(const std::string& path) {
  const int number =
      path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (number < 0) cannot_read_input(path, errno);
  return [path, file = std::make_shared<Descriptor>(number)](char* buffer, std::size_t size) {
    for (;;) {
      const ssize_t got = ::read(file->get(), buffer, size);
      if (got >= 0) return static_cast<std::size_t>(got);
      if (errno != EINTR) cannot_read_input(path, errno);
    }
  };
}

bool is_same_file(const std::string& input, const std::string& other) {
  struct stat first {};
  struct stat second {};
  if ((input == "-" ? ::fstat(STDIN_FILENO, &first) : ::stat(input.c_str(), &first)) != 0) return false;
  return S_ISREG(first.st_mode) && ::stat(other.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace gpudoctor
