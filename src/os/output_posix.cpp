#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "os/console.hpp"
#include "os/descriptor_posix.hpp"
#include "os/os.hpp"

namespace gpudoctor {
namespace {

int parent_channel = -1;

// From here on the signal does not end this process, and the call that raised it fails.
// A handler, unlike SIG_IGN, is not passed on to the programs that this one starts.
void survive(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  action.sa_handler = [](int) {};
  ::sigaction(signal, &action, nullptr);
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

[[noreturn]] void cannot_write(const std::string& path, int error) {
  throw InputError(cat("cannot write ", path, ": ", std::strerror(error)));
}

// /dev/stdout and its like. Opening one anew would lose the position, and the appending, that the shell gave it.
std::optional<int> descriptor_named_by(std::string path) {
  static const Pattern own(R"(^/(?:dev|proc/self)/fd/(\d{1,9})$)");
  for (int links = 0; links < 8; ++links) {
    if (const auto number = own.capture(path)) return int_or_zero(*number);
    const auto target = os::read_link(path);
    if (!target) break;
    path = target->starts_with('/') ? *target : cat(dir_name(path), '/', *target);
  }
  return std::nullopt;
}

// Puts a finished copy in the file's place. Returns false where a new file could not stand in for the old one.
bool replace_file(const std::string& path, std::string_view content, const struct stat* old) {
  const std::string target = os::real_path(path).value_or(path);
  const std::string temporary = cat(dir_name(target), "/.gpudoctor-", ::getpid(), ".tmp");
  const Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666));
  if (!file && old && (errno == EACCES || errno == EROFS)) return false;
  if (!file) cannot_write(path, errno);
  const bool alike =
      !old || (::fchown(file.get(), old->st_uid, old->st_gid) == 0 && ::fchmod(file.get(), old->st_mode & 07777) == 0);
  const bool written = alike && write_all(file.get(), content) && ::fsync(file.get()) == 0;
  if (written && ::rename(temporary.c_str(), target.c_str()) == 0) return true;
  const int error = errno;
  ::unlink(temporary.c_str());
  // A file that is mounted into a container cannot be renamed over.
  if (!alike || (old && error == EBUSY)) return false;
  cannot_write(path, error);
}

// The room is claimed first, so that a full disk leaves the old content.
void overwrite(const std::string& path, const Descriptor& file, std::string_view content) {
  const auto size = static_cast<off_t>(content.size());
  if (::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT))
    cannot_write(path, errno);
  if (!write_all(file.get(), content) || ::ftruncate(file.get(), size) != 0) cannot_write(path, errno);
}

}  // namespace

void print(Stream stream, std::string_view text) {
  survive(SIGPIPE);
  const bool out = stream == Stream::out;
  if (!write_all(out ? STDOUT_FILENO : STDERR_FILENO, text) && errno != EPIPE && out) cannot_write("the output", errno);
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

void write_file(const std::string& path, std::string_view content) {
  survive(SIGXFSZ);
  survive(SIGPIPE);
  if (const auto number = descriptor_named_by(path)) {
    if (!write_all(*number, content) && errno != EPIPE) cannot_write(path, errno);
    return;
  }
  // The kernel follows the links, and so refuses one that another user has planted in /tmp.
  const int create = os::read_link(path) ? O_CREAT : 0;
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | create, 0666));
  if (!file && (errno != ENOENT || create != 0)) cannot_write(path, errno);
  if (!file) {
    replace_file(path, content, nullptr);
    return;
  }
  struct stat old {};
  if (::fstat(file.get(), &old) != 0) cannot_write(path, errno);
  if (!S_ISREG(old.st_mode)) {
    if (!write_all(file.get(), content)) cannot_write(path, errno);
    return;
  }
  const bool has_access_list = ::fgetxattr(file.get(), "system.posix_acl_access", nullptr, 0) > 0;
  if (old.st_nlink != 1 || has_access_list || !replace_file(path, content, &old)) overwrite(path, file, content);
}

}  // namespace gpudoctor
