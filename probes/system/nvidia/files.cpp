#include "probes/system/nvidia/nvidia.hpp"

#include "base/pattern.hpp"

namespace gpudoctor {
namespace {

void read_loaded_module(const Host& host, Nvidia& nvidia) {
  static const Pattern version(R"((?:^|\s)(\d+\.\d+(?:\.\d+)?)(?:\s|$))");
  const auto banner = host.read_line("/proc/driver/nvidia/version");
  nvidia.module_version = derive(banner, [](std::string_view line) { return version.capture(line); });
  nvidia.open_module = banner.transform([](std::string_view line) { return contains(line, "Open Kernel Module"); });
  // A container may hide the driver's part of /proc.
  if (auto in_sysfs = host.read_line("/sys/module/nvidia/version"); in_sysfs && !nvidia.module_version) {
    nvidia.module_version = std::move(in_sysfs);
  }
}

DriverLibraryKind kind_of_driver_library(const std::string& path) {
  if (contains(path, "/stubs/")) return DriverLibraryKind::stub;
  if (contains(path, "/compat/") || contains(path, "/cuda-compat")) return DriverLibraryKind::compat;
  return path.starts_with("/usr/lib/wsl/") ? DriverLibraryKind::wsl : DriverLibraryKind::driver;
}

Fact<std::vector<DriverLibrary>> driver_libraries(const Host& host, const LibrarySearch& search) {
  Strings folders = host.glob_each(
      {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/run/opengl-driver/lib", "/usr/lib/*64-linux-gnu/tegra",
       "/usr/lib/*64-linux-gnu/nvidia", "/usr/lib/*64-linux-gnu/nvidia/current", "/usr/lib/*64-linux-gnu/stubs",
       "/usr/local/cuda*/compat", "/usr/local/cuda*/lib64/stubs", "/opt/cuda/lib64/stubs"});
  if (const auto conda = host.variable("CONDA_PREFIX"))
    append(folders, {*conda + "/lib/stubs", *conda + "/cuda-compat"});
  std::vector<DriverLibrary> libraries;
  for (const char* pattern : {"libcuda.so*", "libnvidia-ml.so*"}) {
    for (const std::string& path : search.copies(pattern, folders)) {
      if (search.damage_of(path)) continue;
      libraries.push_back({path, kind_of_driver_library(path), driver_version_of_file(path)});
    }
  }
  return {std::move(libraries), "the library search path"};
}

// DKMS keeps each build in /var/lib/dkms/<name>/<version>/<kernel>/<architecture>/module.
Fact<std::vector<DkmsModule>> dkms_modules(const Host& host) {
  const std::string top = "/var/lib/dkms";
  if (const auto names = host.list(top); !names) return names.origin();
  std::vector<DkmsModule> modules;
  for (const std::string& folder : host.glob("nvidia*/*", top)) {
    DkmsModule module{base_name(dir_name(folder)), base_name(folder)};
    if (!parse_int(module.version) || module.name.starts_with("nvidia-fs")) continue;
    for (const std::string& built : host.glob("*/*/module", folder)) {
      add_once(module.kernels, base_name(dir_name(dir_name(built))));
    }
    modules.push_back(std::move(module));
  }
  return {std::move(modules), top};
}

Fact<bool> fabric_manager_running(const Host& host) {
  for (const std::string& path : host.glob("/proc/*/comm")) {
    if (host.read_line(path).value_or("").starts_with("nv-fabricmanag")) return {true, path};
  }
  // With hidepid, other users' processes are not listed.
  if (!host.exists("/proc/1/comm")) return absent(Absence::no_permission, "/proc/1");
  return {false, "/proc"};
}

}  // namespace

std::optional<std::string> driver_version_of_file(const std::string& path) {
  static const Pattern version(R"(\.so\.(\d{3,4}\.\d+(?:\.\d+)?)$)");
  return version.capture(path);
}

void probe_fabric_manager(const Host& host, Facts& facts) {
  constexpr int system_not_ready = 802;
  if (facts.pci.nvswitches.value_or(0) > 0 || facts.nvidia.cuda.status.is(system_not_ready))
    facts.nvidia.fabric_manager_running = fabric_manager_running(host);
}

Nvidia probe_nvidia_files(const Host& host, const LibrarySearch& search) {
  Nvidia nvidia{.libraries = driver_libraries(host, search), .dkms = dkms_modules(host)};
  read_loaded_module(host, nvidia);
  for (const char* name : {"libcuda.so.1", "libnvidia-ml.so.1"}) {
    if (auto file = search.broken(name)) nvidia.broken_libraries.push_back(std::move(*file));
  }
  // On a live machine the loader's own answer replaces this prediction.
  nvidia.cuda.library = derive(search.find_sound("libcuda.so.1"),
                               [&host](const std::string& path) { return host.real_path(path).value; });
  if (nvidia.cuda.library) nvidia.cuda.library.source = "libcuda.so.1";
  if (const auto version = driver_version_of_file(nvidia.cuda.library.value_or(""))) {
    nvidia.library_version = {*version, *nvidia.cuda.library};
  }
  return nvidia;
}

}  // namespace gpudoctor
