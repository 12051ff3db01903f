#include <windows.h>

#include <array>

#include "os/api_windows.hpp"
#include "os/child.hpp"
#include "os/os.hpp"

namespace gpudoctor {
namespace {

using namespace windows;

// Nameless pipes cannot be waited on, so they are polled, and large enough that the child does not wait meanwhile.
constexpr DWORD pipe_bytes = 1 << 20;
constexpr DWORD polling_milliseconds = 2;

struct Channel {
  Handle ours;
  Handle theirs;
};

Channel open_channel(bool to_child, std::size_t bytes = pipe_bytes) {
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  if (!::CreatePipe(&reading, &writing, nullptr, static_cast<DWORD>(bytes))) return {};
  ::SetHandleInformation(to_child ? reading : writing, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return to_child ? Channel{own(writing), own(reading)} : Channel{own(reading), own(writing)};
}

// The whole input waits in the pipe before the child starts, so that a child that never reads it blocks nothing.
Channel filled_channel(std::string_view input) {
  Channel channel = open_channel(true, input.size() + 4096);
  DWORD mode = PIPE_NOWAIT;
  DWORD written = 0;
  if (!channel.ours || !::SetNamedPipeHandleState(channel.ours.get(), &mode, nullptr, nullptr)) return {};
  if (!input.empty())
    ::WriteFile(channel.ours.get(), input.data(), static_cast<DWORD>(input.size()), &written, nullptr);
  return written == input.size() ? Channel{nullptr, std::move(channel.theirs)} : Channel{};
}

bool drain(const Handle& from, std::string& into) {
  DWORD ready = 0;
  if (!::PeekNamedPipe(from.get(), nullptr, 0, nullptr, &ready, nullptr) || ready == 0) return false;
  const std::size_t before = into.size();
  into.resize(before + ready);
  DWORD got = 0;
  ::ReadFile(from.get(), into.data() + before, ready, &got, nullptr);
  into.resize(before + got);
  return got > 0;
}

// Suspended, and with these three handles alone: another thread may be starting a child too.
bool create_suspended(const Launch& launch, std::array<HANDLE, 3> standard, PROCESS_INFORMATION& created) {
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> attributes(size);
  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = standard[0];
  startup.StartupInfo.hStdOutput = standard[1];
  startup.StartupInfo.hStdError = standard[2];
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  if (!::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size)) return false;
  constexpr DWORD flags =
      CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
  const bool started =
      ::UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, standard.data(),
                                  sizeof standard, nullptr, nullptr) &&
      ::CreateProcessW(wide_path(launch.arguments.front()).c_str(), command_line(launch.arguments).data(), nullptr,
                       nullptr, TRUE, flags, environment_block(launch.environment).data(), nullptr,
                       &startup.StartupInfo, &created);
  ::DeleteProcThreadAttributeList(startup.lpAttributeList);
  return started;
}

std::string exception_name(DWORD code) {
  static const std::map<DWORD, std::string> names{{EXCEPTION_ACCESS_VIOLATION, "access violation"},
                                                  {EXCEPTION_ILLEGAL_INSTRUCTION, "illegal instruction"},
                                                  {EXCEPTION_STACK_OVERFLOW, "stack overflow"},
                                                  {STATUS_DLL_NOT_FOUND, "DLL not found"}};
  return cat(lookup(names, code).value_or("exception"), " 0x", hex(code));
}

// A child in a job object, which ends it and its own children even if this process is killed.
class Job : public os::Child {
 public:
  Job(const PROCESS_INFORMATION& created, Handle output, Handle errors)
      : job_(::CreateJobObjectW(nullptr, nullptr)),
        process_(created.hProcess),
        output_(std::move(output)),
        errors_(std::move(errors)) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    ::SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    ::AssignProcessToJobObject(job_.get(), process_.get());
    ::ResumeThread(own(created.hThread).get());
  }
  // Jobs do not nest on Windows 7, so the child may be in none.
  ~Job() override { ::TerminateProcess(process_.get(), 1); }

  bool has_ended(Exit& exit) override {
    DWORD code = 0;
    if (::WaitForSingleObject(process_.get(), 0) != WAIT_OBJECT_0) return false;
    ::GetExitCodeProcess(process_.get(), &code);
    // An exception's code starts with 8, C or E; exit(-1) starts with F.
    const bool crashed = code >= 0x8000'0000 && code < 0xF000'0000;
    exit.how = crashed ? Exit::How::crashed : Exit::How::exited;
    exit.status = static_cast<int>(code);
    exit.detail = crashed ? exception_name(code) : cat("exit status ", exit.status);
    return true;
  }

  bool exchange(Exit& exit) override {
    const bool more = drain(output_, exit.output);
    return drain(errors_, exit.errors) || more;
  }

  void wait_for_traffic() override { ::WaitForSingleObject(process_.get(), polling_milliseconds); }

 private:
  Handle job_;
  Handle process_;
  Handle output_;
  Handle errors_;
};

BOOL WINAPI note_interrupt(DWORD event) {
  os::interrupt_seen = true;
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

}  // namespace

Fact<std::unique_ptr<os::Child>> os::start_child(const Launch& launch) {
  const std::string& program = launch.arguments.front();
  const Channel input = filled_channel(launch.input);
  Channel output = open_channel(false);
  Channel errors = open_channel(false);
  PROCESS_INFORMATION created{};
  if (!input.theirs || !output.theirs || !errors.theirs ||
      !create_suspended(launch, {input.theirs.get(), output.theirs.get(), errors.theirs.get()}, created)) {
    return absent(Absence::failed, program, error_text());
  }
  return {std::make_unique<Job>(created, std::move(output.ours), std::move(errors.ours)), program};
}

void catch_interrupts() { ::SetConsoleCtrlHandler(note_interrupt, TRUE); }

std::string own_executable() { return module_path(nullptr); }

int own_process_id() { return static_cast<int>(::GetCurrentProcessId()); }

}  // namespace gpudoctor
