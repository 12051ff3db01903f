#include "rules/driver/packages.hpp"

#include "base/pattern.hpp"

namespace gpudoctor {
namespace {

// Each of Arch's kernels has headers of its own, named after its package.
std::string arch_headers(const std::string& kernel) {
  static const Pattern official(R"(^[\d.]+-(?:(zen|hardened|rt|arch)\d+-)?\d+(?:-(lts|zen|hardened|rt|rt-lts))?$)");
  const auto parts = official.search(kernel);
  if (!parts) return R"x("$(cat /usr/lib/modules/"$(uname -r)"/pkgbase)-headers")x";
  return (*parts)[2].empty() ? "linux-headers" : cat("linux-", (*parts)[2], "-headers");
}

// Oracle's own kernel is in NVIDIA's driver installation guide. Amazon puts the series in the name from 6.12 on.
std::string rpm_headers(const System& facts, const std::string& kernel) {
  const Version series = Version(kernel).first(2);
  const std::string name = contains(kernel, "uek")                                 ? "kernel-uek"
                           : kernel.ends_with("+64k")                              ? "kernel-64k"
                           : release_of(facts) == 2023 && series >= Version{6, 12} ? "kernel" + series.text()
                                                                                   : "kernel";
  return kernel.ends_with("+64k") ? cat(name, "-devel-", shell_quote(kernel.substr(0, kernel.size() - 4)))
                                  : name + "-devel-$(uname -r)";
}

// 5.14.21-150500.55.49-default needs kernel-default-devel=5.14.21-150500.55.49.
std::string suse_headers(const std::string& kernel) {
  static const Pattern release(R"(^([\d.]+-[\w.]+)-(\w+)$)");
  const auto parts = release.search(kernel);
  return parts ? cat("kernel-", (*parts)[2], "-devel=", (*parts)[1]) : "kernel-default-devel";
}

// Linux Mint numbers its releases itself: its 22 is Ubuntu 24.04.
bool is_ubuntu_before_24(const System& facts) {
  const bool mint = has(facts.system.os.ids.value_or({}), "linuxmint");
  return distro_of(facts) == Distro::ubuntu && release_of(facts) > 17 && release_of(facts) < (mint ? 22 : 24);
}

}  // namespace

int release_of(const System& facts) { return Version(facts.system.os.version.value_or(""))[0]; }

std::string legacy_suffix(const System& facts, std::optional<int> branch) {
  // Up to Fedora 43 the main package is itself of the 580 branch.
  const bool is_main = distro_of(facts) == Distro::fedora && branch >= broadest_branch && release_of(facts) <= 43;
  return branch && !is_main ? cat('-', *branch, "xx") : "";
}

std::string kernel_headers_package(const System& facts) {
  const std::string kernel = facts.system.os.kernel.value_or("");
  switch (distro_of(facts)) {
    case Distro::arch:
      return arch_headers(kernel);
    case Distro::fedora:
    case Distro::rhel:
      return rpm_headers(facts, kernel);
    case Distro::suse:
      return suse_headers(kernel);
    default:  // proxmox/pve-kernel, debian/control.in
      return kernel.ends_with("-pve") ? "pve-headers-$(uname -r)" : "linux-headers-$(uname -r)";
  }
}

Action install_kernel_headers(const System& facts) {
  return install_packages(facts, {{distro_of(facts), kernel_headers_package(facts)}});
}

// Debian 12 has 11 and 12, and Debian 13 starts at 13 (packages.debian.org).
Action install_gcc(const System& facts, int version) {
  const int release = release_of(facts);
  const int oldest = release == 11 ? 9 : release == 12 ? 11 : 13;
  const std::string package = cat("g++-", version);
  return install_packages(facts, {{Distro::debian, version >= oldest ? package : ""}, {Distro::ubuntu, package}});
}

Action install_nvidia_library(const System& facts, ComputeApi api) {
  const bool opencl = api == ComputeApi::opencl;
  const int branch = Version(driver_version(facts.nvidia).value_or(""))[0];
  // Only these branches live on beside the main package, which would replace them.
  const bool is_legacy = branch == 390 || branch == 470 || branch == broadest_branch;
  const std::string suffix = legacy_suffix(facts, is_legacy ? std::optional(branch) : std::nullopt);
  const std::string ubuntu = cat(opencl ? "ocl-icd-libopencl1 " : "", "libnvidia-compute-", branch);
  const char* arch = opencl ? "opencl-nvidia ocl-icd" : "nvidia-utils";
  const char* suse = branch > broadest_branch ? "nvidia-compute-G07" : "nvidia-compute-G06";
  return install_packages(facts, {{Distro::ubuntu, branch > 0 ? ubuntu : ""},
                                  {Distro::debian, opencl ? "nvidia-opencl-icd" : "libcuda1"},
                                  {Distro::fedora, cat("xorg-x11-drv-nvidia", suffix, "-cuda")},
                                  {Distro::rhel, "nvidia-driver-cuda"},
                                  {Distro::arch, is_legacy ? "" : arch},
                                  {Distro::suse, branch > 470 ? suse : ""}});
}

// Debian 13 has dropped the runtime, Ubuntu has Level Zero from 24.04 on, and of the RHEL family only EPEL 10 has
// either (packages.debian.org, packages.ubuntu.com, packages.fedoraproject.org).
Remedy install_intel_runtime(const System& facts, ComputeApi api, Message text) {
  const bool level_zero = api == ComputeApi::native;
  const int release = release_of(facts);
  const std::string icd = "intel-opencl-icd";
  const char* rpm = level_zero ? "intel-compute-runtime" : "intel-opencl";
  const std::string ubuntu = !level_zero ? icd : is_ubuntu_before_24(facts) ? "" : icd + " libze-intel-gpu1 libze1";
  Action action = install_packages(
      facts, {{Distro::debian, release == 11 || release == 12 ? icd + (level_zero ? " libze1" : "") : ""},
              {Distro::ubuntu, ubuntu},
              {Distro::fedora, rpm},
              {Distro::rhel, release == 10 ? rpm : ""},
              {Distro::arch, level_zero ? "intel-compute-runtime level-zero-loader" : "intel-compute-runtime"}});
  if (!action) return {say("remedy.intel-releases")};
  return {std::move(text), std::move(action)};
}

}  // namespace gpudoctor
