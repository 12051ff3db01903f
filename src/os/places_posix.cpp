// Which places of the file system are dangerous to touch: those that others can write, and mounts that do not answer.
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

#include "os/os.hpp"
#include "os/process.hpp"

namespace gpudoctor::os {
namespace {

constexpr double mount_patience_seconds = 1;

// In a user namespace the real root's files belong to "nobody", as do those of every user who is not mapped.
bool may_be_root(unsigned id) {
  constexpr unsigned unmapped = 65534;
  static const bool in_namespace =
      words(read("/proc/self/uid_map", 65536).value_or("0 0 4294967295")) != words("0 0 4294967295");
  return id == 0 || (in_namespace && id == unmapped);
}

bool is_remote_type(const std::string& type) {
  static const Strings types = words("nfs nfs4 cifs smb3 lustre gpfs beegfs ceph glusterfs afs 9p wekafs panfs fuse");
  return has(types, type.substr(0, type.find('.')));
}

// In a child, since a thread that is stuck in a mount would keep this process from ever ending.
bool mount_answers(const std::string& folder) {
  const pid_t child = ::fork();
  if (child < 0) return true;
  if (child == 0) {
    for (int descriptor = 0; descriptor < 1024; ++descriptor) ::close(descriptor);
    ::alarm(5);  // should the parent be killed first
    struct statfs volume {};
    struct stat status {};
    ::statfs(folder.c_str(), &volume);
    ::stat(folder.c_str(), &status);
    ::_exit(0);
  }
  const auto ends_within = [child](double seconds) {
    for (const double limit = now() + seconds; now() < limit; sleep_for(0.0005)) {
      if (::waitpid(child, nullptr, WNOHANG) != 0) return true;
    }
    return false;
  };
  if (ends_within(mount_patience_seconds)) return true;
  ::kill(child, SIGKILL);
  ends_within(0.05);
  return false;
}

struct RemoteMounts {
  std::mutex mutex;
  std::map<std::string, std::optional<bool>> answers;  // by mount point; empty until it is first needed

  RemoteMounts() {
    for (const std::string& line : lines(read("/proc/self/mounts", Host::default_read_limit).value_or(""))) {
      const Strings fields = words(line);
      if (fields.size() > 2 && is_remote_type(fields[2])) answers[replace_all(fields[1], "\\040", " ")];
    }
  }
};

RemoteMounts& remote_mounts() {
  static RemoteMounts mounts;
  return mounts;
}

}  // namespace

bool is_privileged() { return ::geteuid() == 0; }

Writers writers_of(const std::string& path, bool is_goal) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return {};
  Writers writers;
  if (!may_be_root(status.st_uid)) writers.owner = status.st_uid;
  if (S_ISLNK(status.st_mode)) return writers;
  const bool folder = S_ISDIR(status.st_mode);
  writers.is_private = (status.st_mode & (folder ? S_IXOTH : S_IROTH)) == 0;
  // In a sticky folder such as /tmp, others can add entries but not replace root's.
  if (folder && (status.st_mode & S_ISVTX) != 0 && !is_goal) return writers;
  // An owner who lets a group write has chosen to run what that group writes.
  const bool by_group = (status.st_mode & S_IWGRP) != 0 && !may_be_root(status.st_gid) && !writers.owner;
  writers.others = (status.st_mode & S_IWOTH) != 0 || by_group;
  return writers;
}

Account account_of(unsigned user) {
  constexpr unsigned no_group = 65534;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  ::getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return {user, found != nullptr && found->pw_gid != 0 ? found->pw_gid : no_group};
}

bool has_remote_mounts() { return !remote_mounts().answers.empty(); }

bool is_dead_mount(const std::string& folder) {
  RemoteMounts& mounts = remote_mounts();
  const auto mount = mounts.answers.find(folder);
  if (mount == mounts.answers.end()) return false;
  const std::lock_guard lock(mounts.mutex);
  if (!mount->second) mount->second = mount_answers(folder);
  return mount->second == false;
}

Strings dead_mounts_met() {
  const std::lock_guard lock(remote_mounts().mutex);
  Strings dead;
  for (const auto& [folder, answers] : remote_mounts().answers) {
    if (answers == false) dead.push_back(folder);
  }
  return dead;
}

}  // namespace gpudoctor::os
