#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "os/console.hpp"
#include "os/descriptor_posix.hpp"
#include "os/output_posix.hpp"

namespace gpudoctor {
namespace {

int parent_channel = -1;

int number_of(Stream stream) { return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO; }

}  // namespace

Strings program_arguments(int count, char** arguments) { return {arguments + std::min(count, 1), arguments + count}; }

std::string system_locale() { return {}; }

void hold_own_window() {}

bool is_terminal(Stream stream) { return ::isatty(number_of(stream)) == 1; }

std::optional<int> terminal_width(Stream stream) {
  winsize size{};
  if (::ioctl(number_of(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

void print(Stream stream, std::string_view text) {
  survive(SIGPIPE);
  if (!write_all(number_of(stream), text) && errno != EPIPE && stream == Stream::out) cannot_write("the output", errno);
}

void reserve_stdout() {
  // A worker does not outlive a parent that is killed, and a driver's crash leaves no core file.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  parent_channel = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

void send_to_parent(std::string_view text) {
  if (!write_all(parent_channel, text)) ::_exit(1);
}

std::string read_standard_input() {
  std::string text;
  std::array<char, 16384> buffer;
  while (const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), stdin)) text.append(buffer.data(), got);
  return text;
}

}  // namespace gpudoctor
