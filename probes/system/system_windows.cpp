#include <windows.h>

#include <algorithm>

#include "os/api_windows.hpp"
#include "probes/system/nodes.hpp"
#include "probes/system/windows.hpp"

namespace gpudoctor::windows {
namespace {

// Under Linux's names. A set counts only if Windows saves its registers, which Windows 7 before SP1 does not.
Strings instruction_sets() {
  const std::pair<const char*, int> sets[] = {
      {"sse2", __builtin_cpu_supports("sse2")},         {"pni", __builtin_cpu_supports("sse3")},
      {"ssse3", __builtin_cpu_supports("ssse3")},       {"sse4_1", __builtin_cpu_supports("sse4.1")},
      {"sse4_2", __builtin_cpu_supports("sse4.2")},     {"avx", __builtin_cpu_supports("avx")},
      {"avx2", __builtin_cpu_supports("avx2")},         {"fma", __builtin_cpu_supports("fma")},
      {"f16c", __builtin_cpu_supports("f16c")},         {"avx512f", __builtin_cpu_supports("avx512f")},
      {"avx512bw", __builtin_cpu_supports("avx512bw")}, {"avx512dq", __builtin_cpu_supports("avx512dq")},
      {"avx512vl", __builtin_cpu_supports("avx512vl")}, {"avx512_vnni", __builtin_cpu_supports("avx512vnni")}};
  Strings names;
  for (const auto& [name, present] : sets) {
    if (present != 0) names.emplace_back(name);
  }
  return names;
}

Fact<std::int64_t> last_level_cache() {
  const std::string source = "GetLogicalProcessorInformation";
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(2048);
  DWORD bytes = parts.size() * sizeof parts.front();
  if (!::GetLogicalProcessorInformation(parts.data(), &bytes)) return absent_from_last_error(source);
  parts.resize(bytes / sizeof parts.front());
  std::map<int, std::int64_t> by_level;
  for (const auto& part : parts) {
    if (part.Relationship == RelationCache) by_level[part.Cache.Level] += part.Cache.Size;
  }
  if (by_level.empty()) return absent(Absence::unsupported, source);
  return {by_level.rbegin()->second, source};
}

Cpu probe_cpu() {
  const auto model = [](const RegistryValues& values) {
    return std::optional(join(words(registry_text(values, "ProcessorNameString")), " "));
  };
  return {.model = derive(read_registry(R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)"), model),
          .architecture = {"x86_64", "CPUID"},
          .instruction_sets = {instruction_sets(), "CPUID"},
          .threads = {static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)), "GetActiveProcessorCount"},
          .usable_threads = allowed_threads(::GetCurrentProcess()),
          .cache_bytes = last_level_cache()};
}

Memory probe_memory() {
  const std::string source = "GlobalMemoryStatusEx";
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  if (!::GlobalMemoryStatusEx(&status)) return {absent_from_last_error(source)};
  return {{static_cast<std::int64_t>(status.ullTotalPhys), source},
          {static_cast<std::int64_t>(std::min(status.ullAvailPhys, status.ullAvailPageFile)), source}};
}

// GetVersionEx() answers by the program's manifest, and the registry calls Windows 11 "Windows 10".
Os probe_os() {
  const std::string source = "RtlGetVersion";
  OSVERSIONINFOEXW found{.dwOSVersionInfoSize = sizeof found};
  optional_function<LONG WINAPI(OSVERSIONINFOEXW*)>(L"ntdll.dll", "RtlGetVersion")(&found);
  const std::string kernel = cat(found.dwMajorVersion, '.', found.dwMinorVersion);
  static const std::map<std::string, std::string> older{{"6.1", "7"}, {"6.2", "8"}, {"6.3", "8.1"}};
  const std::string version = lookup(older, kernel).value_or(found.dwBuildNumber >= 22000 ? "11" : "10");
  const bool server = found.wProductType != VER_NT_WORKSTATION;
  return {.family = {"windows", source},
          .name = {server ? cat("Windows Server, build ", found.dwBuildNumber) : "Windows " + version, source},
          .ids = {{"windows"}, source},
          .version = {version, source},
          .kernel = {cat(kernel, '.', found.dwBuildNumber), source}};
}

Identity probe_identity(const Host& host) {
  Identity identity;
  if (const auto name = host.variable("COMPUTERNAME")) identity.host = {*name, "COMPUTERNAME"};
  if (const auto name = host.variable("USERNAME")) identity.user = {*name, "USERNAME"};
  if (const auto home = host.variable("USERPROFILE")) identity.home = {portable_path(*home), "USERPROFILE"};
  return identity;
}

}  // namespace

SystemFacts probe_system(const Host& host) {
  const Origin none = absent(Absence::not_present, "Windows");
  return {.cpu = probe_cpu(),
          .memory = probe_memory(),
          .os = probe_os(),
          .identity = probe_identity(host),
          .kernel = {.events = absent(Absence::not_collected, "Event Viewer")},
          .container = none,
          .wsl = none,
          .soc = none,
          .device_nodes = probe_device_nodes(host)};
}

}  // namespace gpudoctor::windows
