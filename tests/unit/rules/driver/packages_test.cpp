#include "rules/driver/packages.hpp"

#include "actions/shell.hpp"
#include "probes/collect.hpp"
#include "rules/driver/remedies.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

System running(std::string_view ids, const char* version, const char* kernel = "6.8.0-1-generic",
               Facts facts = nvidia_machine()) {
  facts.system.os.ids = known(words(ids));
  facts.system.os.version = known(version);
  facts.system.os.kernel = known(kernel);
  correlate_devices(facts);
  return resolve(facts);
}

std::string line_of(const System& facts, const Action& action) {
  return render_fix(facts, action).command.value_or("");
}

Facts with_pascal(const char* driver = "580.95.05") { return nvidia_machine("NVIDIA GeForce GTX 1080", "6.1", driver); }

}  // namespace

TEST_CASE("the headers are those of the kernel that runs") {
  const std::vector<std::array<const char*, 4>> kernels{
      {"arch", "", "6.9.7-arch1-1", "linux-headers"},
      {"arch", "", "6.12.41-1-lts", "linux-lts-headers"},
      {"arch", "", "6.15.9-zen1-1-zen", "linux-zen-headers"},
      {"arch", "", "6.15.9-hardened1-1-hardened", "linux-hardened-headers"},
      {"manjaro arch", "", "6.12.39-1-MANJARO", R"x("$(cat /usr/lib/modules/"$(uname -r)"/pkgbase)-headers")x"},
      {"ol fedora", "9.5", "5.15.0-302.167.6.el9uek.x86_64", "kernel-uek-devel-$(uname -r)"},
      {"ol fedora", "9.5", "5.14.0-503.11.1.el9_5.x86_64", "kernel-devel-$(uname -r)"},
      {"rhel", "9.5", "5.14.0-503.11.1.el9_5.aarch64+64k", "kernel-64k-devel-5.14.0-503.11.1.el9_5.aarch64"},
      {"amzn fedora", "2023", "6.1.141-155.222.amzn2023.x86_64", "kernel-devel-$(uname -r)"},
      {"amzn fedora", "2023", "6.12.35-55.103.amzn2023.x86_64", "kernel6.12-devel-$(uname -r)"},
      {"debian", "12", "6.8.12-4-pve", "pve-headers-$(uname -r)"},
      {"debian", "12", "6.1.0-21-amd64", "linux-headers-$(uname -r)"},
      {"sles suse", "15.6", "6.4.0-150600.8.17-azure", "kernel-azure-devel=6.4.0-150600.8.17"}};
  for (const auto& [ids, version, kernel, package] : kernels)
    CHECK(kernel_headers_package(running(ids, version, kernel)) == std::string(package));
}

TEST_CASE("the driver's command is one that the distribution has") {
  const auto command = [](const System& facts, std::optional<int> branch = {}) {
    return line_of(facts, install_nvidia_driver(facts, branch).action);
  };
  CHECK(contains(command(running("arch", "", "6.12.41-1-lts")), "linux-lts-headers nvidia-open-dkms"));
  CHECK(command(running("amzn fedora", "2023")).ends_with("nvidia-driver:open-dkms"));
  CHECK(command(running("amzn centos", "2")).empty());
  CHECK(command(running("rocky rhel", "10.0")).ends_with("dnf install nvidia-open"));
  CHECK(command(running("opensuse-leap suse", "16.0")).ends_with("G07-signed-kmp-meta"));
  CHECK(command(running("opensuse-leap suse", "16.0", "", with_pascal())).ends_with("G06-kmp-meta"));
  CHECK(command(running("debian", "12", "", with_pascal()), 570).ends_with("cuda-drivers-580"));
  CHECK(command(running("debian", "13", "", with_pascal()), 570).empty());
}

TEST_CASE("a library comes from the branch that is loaded") {
  const auto command = [](const System& facts) {
    return line_of(facts, install_nvidia_library(facts, ComputeApi::native));
  };
  CHECK(command(running("fedora", "43", "", with_pascal())).ends_with("xorg-x11-drv-nvidia-cuda"));
  CHECK(command(running("fedora", "44", "", with_pascal())).ends_with("xorg-x11-drv-nvidia-580xx-cuda"));
  CHECK(command(running("arch", "", "", with_pascal())).empty());
  CHECK(command(running("arch", "")).ends_with("nvidia-utils"));
}

TEST_CASE("an old compiler is offered only where it is packaged") {
  const System debian = running("debian", "12");
  CHECK(line_of(debian, install_gcc(debian, 11)) == "sudo apt install g++-11");
  CHECK(!install_gcc(debian, 10));
}

TEST_CASE("Intel's runtime comes from Intel where the distribution has none") {
  const auto command = [](const System& facts, ComputeApi api) {
    return line_of(facts, install_intel_runtime(facts, api, {}).action);
  };
  CHECK(command(running("debian", "12"), ComputeApi::opencl).ends_with("intel-opencl-icd"));
  const Remedy dropped = install_intel_runtime(running("debian", "13"), ComputeApi::opencl, {});
  CHECK(contains(word(dropped.text, Language::en), "intel/compute-runtime"));
  CHECK(!dropped.action);
  CHECK(command(running("ubuntu", "22.04"), ComputeApi::native).empty());
  CHECK(command(running("linuxmint ubuntu", "22.1"), ComputeApi::native).ends_with("libze1"));
  CHECK(command(running("rocky rhel", "9.4"), ComputeApi::opencl).empty());
}

}  // namespace gpudoctor::testing
