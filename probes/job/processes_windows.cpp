#include <windows.h>
// windows.h comes first.
#include <psapi.h>
#include <winternl.h>

#include <algorithm>
#include <cstddef>
#include <mutex>

#include "os/api_windows.hpp"
#include "os/process.hpp"
#include "probes/job/processes.hpp"

namespace gpudoctor {
namespace {

using namespace windows;

// A process's entry in the system's list, which needs no right to that process.
struct Listed {
  ProcessIdentity identity;
  Usage usage;
  std::map<int, SYSTEM_THREADS> threads;
};
using Listing = std::map<int, Listed>;

constexpr double ticks_per_second = 1e7;

int id_of(HANDLE id) { return static_cast<int>(reinterpret_cast<std::uintptr_t>(id)); }

template <class Entry>
double cpu_seconds_of(const Entry& entry) {
  return static_cast<double>(entry.KernelTime.QuadPart + entry.UserTime.QuadPart) / ticks_per_second;
}

Listed listed(const SYSTEM_PROCESS_INFORMATION& process) {
  const std::wstring_view name(process.ImageName.Buffer, process.ImageName.Length / sizeof(wchar_t));
  // Windows counts a process's reads whether or not the cache served them, and does not tell those from the disk.
  Listed found{{id_of(process.InheritedFromUniqueProcessId), process.CreateTime.QuadPart, narrow(name),
                process.NumberOfThreads == 0},
               {.cpu_seconds = cpu_seconds_of(process),
                .read_bytes = static_cast<double>(process.IoCounters.ReadTransferCount),
                .written_bytes = static_cast<double>(process.IoCounters.WriteTransferCount)}};
  const auto* threads = reinterpret_cast<const SYSTEM_THREADS*>(&process + 1);
  for (ULONG i = 0; i < process.NumberOfThreads; ++i)
    found.threads[id_of(threads[i].ClientId.UniqueThread)] = threads[i];
  return found;
}

Listing list_processes() {
  constexpr NTSTATUS too_small = static_cast<NTSTATUS>(0xC0000004);
  static std::vector<char> buffer(1 << 20);
  NTSTATUS status = 0;
  while ((status = ::NtQuerySystemInformation(SystemProcessInformation, buffer.data(), buffer.size(), nullptr)) ==
         too_small) {
    buffer.resize(2 * buffer.size());
  }
  Listing listing;
  for (const char* at = buffer.data(); status == 0;) {
    const auto& process = *reinterpret_cast<const SYSTEM_PROCESS_INFORMATION*>(at);
    listing[id_of(process.UniqueProcessId)] = listed(process);
    if (process.NextEntryOffset == 0) break;
    at += process.NextEntryOffset;
  }
  // An orphan keeps its parent's id, which a later process may have taken.
  for (auto& [pid, process] : listing) {
    const auto parent = listing.find(process.identity.parent);
    if (parent == listing.end() || parent->second.identity.started > process.identity.started)
      process.identity.parent = 0;
  }
  return listing;
}

// The list is of the whole system and takes milliseconds, so one serves a whole round of questions.
std::shared_ptr<const Listing> recent_listing(int wanted_pid = 0) {
  constexpr double fresh_seconds = 0.04;
  static std::mutex one_at_a_time;
  static std::shared_ptr<const Listing> listing;
  static double taken = 0;
  const std::lock_guard lock(one_at_a_time);
  if (!listing || now() - taken > fresh_seconds || (wanted_pid != 0 && !listing->contains(wanted_pid))) {
    listing = std::make_shared<Listing>(list_processes());
    taken = now();
  }
  return listing;
}

std::shared_ptr<const Listed> listed_process(int pid) {
  const auto listing = recent_listing(pid);
  return listing->contains(pid) ? std::shared_ptr<const Listed>(listing, &listing->at(pid)) : nullptr;
}

std::optional<SYSTEM_THREADS> listed_thread(int pid, int thread) {
  const auto process = listed_process(pid);
  return process ? lookup(process->threads, thread) : std::nullopt;
}

Handle open_for_reading(int pid) { return own(::OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, pid)); }

template <class Value>
Value value_in(const Handle& process, const void* base, std::size_t offset) {
  Value value{};
  ::ReadProcessMemory(process.get(), static_cast<const char*>(base) + offset, &value, sizeof value, nullptr);
  return value;
}

std::wstring text_in(const Handle& process, const void* address, std::size_t bytes) {
  std::wstring text(std::min<std::size_t>(bytes, 1 << 20) / sizeof(wchar_t), L'\0');
  return ::ReadProcessMemory(process.get(), address, text.data(), text.size() * sizeof(wchar_t), nullptr)
             ? text
             : std::wstring();
}

}  // namespace

std::vector<int> process_ids(const Host& /*host*/) {
  std::vector<int> ids;
  const auto listing = recent_listing();
  for (const auto& [pid, process] : *listing) ids.push_back(pid);
  return ids;
}

// The oldest first, which is the main thread.
std::vector<int> thread_ids(const Host& /*host*/, int pid) {
  const auto process = listed_process(pid);
  if (!process) return {};
  std::vector<int> ids;
  for (const auto& [id, thread] : process->threads) ids.push_back(id);
  std::ranges::stable_sort(ids, {}, [&](int id) { return process->threads.at(id).CreateTime.QuadPart; });
  return ids;
}

std::optional<ProcessIdentity> process_identity(const Host& /*host*/, int pid) {
  const auto process = listed_process(pid);
  return process ? std::optional(process->identity) : std::nullopt;
}

ProcessDetails process_details(const Host& /*host*/, int pid) {
  // Where RTL_USER_PROCESS_PARAMETERS has the members that the headers leave unnamed, since Vista.
  constexpr std::size_t folder_at = 0x38;
  constexpr std::size_t environment_at = 0x80;
  constexpr std::size_t environment_size_at = 0x3f0;
  const Handle process = open_for_reading(pid);
  PROCESS_BASIC_INFORMATION basic{};
  if (!process ||
      ::NtQueryInformationProcess(process.get(), ProcessBasicInformation, &basic, sizeof basic, nullptr) != 0)
    return {};
  const auto* parameters = value_in<void*>(process, basic.PebBaseAddress, offsetof(PEB, ProcessParameters));
  const auto text_at = [&](std::size_t offset) {
    const auto text = value_in<UNICODE_STRING>(process, parameters, offset);
    return text_in(process, text.Buffer, text.Length);
  };
  const std::wstring line = text_at(offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine));
  return {.arguments = line.empty() ? Strings{} : split_command_line(line.c_str()),
          .environment = variables_in(text_in(process, value_in<void*>(process, parameters, environment_at),
                                              value_in<std::size_t>(process, parameters, environment_size_at))),
          .executable = portable_path(narrow(text_at(offsetof(RTL_USER_PROCESS_PARAMETERS, ImagePathName)))),
          .folder = portable_path(narrow(text_at(folder_at)))};
}

std::optional<Usage> process_usage(const Host& /*host*/, int pid) {
  const auto process = listed_process(pid);
  return process ? std::optional(process->usage) : std::nullopt;
}

std::optional<Usage> thread_usage(const Host& /*host*/, int pid, int thread) {
  const auto found = listed_thread(pid, thread);
  if (!found) return std::nullopt;
  return Usage{.cpu_seconds = cpu_seconds_of(*found), .waits = static_cast<double>(found->ContextSwitchCount)};
}

// Windows gives one reason for every wait on a handle, so a pipe, a socket and a lock look alike.
std::optional<ThreadState> thread_state(const Host& /*host*/, int pid, int thread) {
  const auto found = listed_thread(pid, thread);
  if (!found || found->State == StateTerminated) return std::nullopt;
  if (found->State == StateInitialized) return ThreadState::unknown;  // as Wine says of every thread
  if (found->State != StateWait) return ThreadState::running;
  if (found->WaitReason == PageIn || found->WaitReason == WrPageIn) return ThreadState::disk;
  return found->WaitReason == DelayExecution ? ThreadState::sleeping : ThreadState::blocked;
}

// Threads have names from Windows 10 on.
std::string thread_name(const Host& /*host*/, int /*pid*/, int thread) {
  static const auto describe =
      optional_function<HRESULT WINAPI(HANDLE, wchar_t**)>(L"kernel32.dll", "GetThreadDescription");
  const Handle handle = own(::OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, thread));
  wchar_t* description = nullptr;
  if (!describe || !handle || FAILED(describe(handle.get(), &description))) return {};
  std::string name = narrow(description);
  ::LocalFree(description);
  return name;
}

Fact<Strings> loaded_libraries(const Host& /*host*/, int pid) {
  const std::string source = cat("the modules of process ", pid);
  const Handle process = open_for_reading(pid);
  std::vector<HMODULE> modules(4096);
  DWORD bytes = 0;
  if (!process || !::EnumProcessModulesEx(process.get(), modules.data(), modules.size() * sizeof(HMODULE), &bytes,
                                          LIST_MODULES_ALL)) {
    return absent_from_last_error(source);
  }
  modules.resize(std::min(modules.size(), bytes / sizeof(HMODULE)));
  Strings paths;
  for (const HMODULE module : modules) {
    const auto path =
        text_from([&](wchar_t* text, DWORD size) { return ::GetModuleFileNameExW(process.get(), module, text, size); });
    if (path) paths.push_back(portable_path(narrow(*path)));
  }
  return {std::move(paths), source};
}

// Windows has no device files to read a GPU's counters from.
std::vector<OpenFile> open_device_files(const Host& /*host*/, int /*pid*/) { return {}; }

Resources resources_of(const Host& /*host*/, int pid) {
  Resources resources;
  const Handle process = own(::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid));
  if (const auto threads = allowed_threads(process.get())) resources.levels.cores = *threads;
  if (MEMORYSTATUSEX memory{.dwLength = sizeof memory}; ::GlobalMemoryStatusEx(&memory)) {
    resources.levels.memory_bytes = static_cast<double>(memory.ullTotalPhys);
    resources.levels.available_bytes = static_cast<double>(memory.ullAvailPhys);
  }
  // The idle time is the whole machine's, so it says nothing about a job that is held to some of the processors.
  FILETIME idle{};
  if (resources.levels.cores == ::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) &&
      ::GetSystemTimes(&idle, nullptr, nullptr)) {
    resources.idle_seconds =
        static_cast<double>(std::uint64_t{idle.dwHighDateTime} << 32 | idle.dwLowDateTime) / ticks_per_second;
  }
  return resources;
}

}  // namespace gpudoctor
