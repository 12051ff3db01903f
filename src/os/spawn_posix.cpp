#include "os/spawn_posix.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "os/descriptor_posix.hpp"

namespace gpudoctor {
namespace {

// A start may hang on the program's file system.
constexpr int start_patience_ms = 3000;

std::array<std::atomic<pid_t>, 256> running_groups;
std::atomic<int> starts_under_way;
std::atomic<bool> is_dying;

void die_with_groups(int signal) {
  is_dying = true;
  for (int waited = 0; starts_under_way > 0 && waited < start_patience_ms; ++waited) ::poll(nullptr, 0, 1);
  for (const auto& group : running_groups) {
    if (const pid_t leader = group; leader > 0) ::kill(-leader, SIGKILL);
  }
  // Only now, or a second signal could end this process before its children.
  ::signal(signal, SIG_DFL);
  ::raise(signal);
  ::_exit(128 + signal);  // a container's first process is immune to default actions
}

void end_groups_on_fatal_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_flags = SA_NODEFER;
    action.sa_handler = die_with_groups;
    ::sigaction(signal, &action, nullptr);
  }
}

void replace_group(pid_t old_leader, pid_t new_leader) {
  for (auto& group : running_groups) {
    if (pid_t expected = old_leader; group.compare_exchange_strong(expected, new_leader)) return;
  }
}

}  // namespace

ExecArguments::ExecArguments(Strings arguments, const Environment& environment) : texts(std::move(arguments)) {
  const std::size_t count = texts.size();
  for (const auto& [name, value] : environment) texts.push_back(cat(name, '=', value));
  for (std::string& text : texts) (argv.size() < count ? argv : envp).push_back(text.data());
  argv.push_back(nullptr);
  envp.push_back(nullptr);
}

int fork_and_exec(pid_t& pid, const std::function<void()>& exec) {
  std::array<int, 2> ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
  const Descriptor outcome(ends[0]);
  pid = ::fork();
  if (pid == 0) exec();
  int error = pid > 0 ? 0 : errno;
  if (pid == 0) ::_exit(::write(ends[1], &error, sizeof error) > 0 ? 127 : 126);
  ::close(ends[1]);
  if (pid > 0 && ::read(outcome.get(), &error, sizeof error) > 0) ::waitpid(pid, nullptr, 0);
  return error;
}

pid_t start_group(const std::function<pid_t()>& start) {
  [[maybe_unused]] static const bool once = (end_groups_on_fatal_signals(), true);
  sigset_t all;
  sigfillset(&all);
  sigset_t before;
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  ++starts_under_way;
  const pid_t leader = is_dying ? 0 : start();
  if (leader > 0) {
    ::setpgid(leader, leader);  // before glibc 2.24, posix_spawn() may return before the child has done so
    replace_group(0, leader);
  }
  --starts_under_way;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  while (is_dying) ::pause();
  return leader;
}

void end_group(pid_t leader) {
  ::kill(-leader, SIGKILL);
  replace_group(leader, 0);
}

}  // namespace gpudoctor
