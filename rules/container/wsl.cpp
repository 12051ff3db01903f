// Under WSL the GPU belongs to Windows, which lends /dev/dxg and its own libraries.
#include <algorithm>

#include "rules/causes.hpp"
#include "rules/container/rules.hpp"
#include "rules/driver/evidence.hpp"

namespace gpudoctor {
namespace {

// A container under WSL gets the Windows library in an ordinary folder, but without a driver's version in its name.
bool is_linux_driver(const DriverLibrary* copy) {
  return copy && copy->kind == DriverLibraryKind::driver && Version(copy->version.value_or(""))[0] >= 100;
}

Action remove_linux_driver(const System& facts) {
  if (distro_of(facts) == Distro::ubuntu)
    return as_root(run({"apt", "purge", "nvidia-driver-*", "libnvidia-compute-*"}, FixKind::install));
  if (distro_of(facts) != Distro::debian) return {};
  return as_root(run({"apt", "purge", "nvidia-driver*", "libcuda1", "libnvidia-ml1"}, FixKind::install));
}

}  // namespace

Outcome wsl_driver(const System& facts) {
  const Fact<int>& wsl = facts.system.wsl;
  const Nvidia& nvidia = facts.nvidia;
  if (!wsl) return not_applicable();
  RawFinding draft = finding(cause::container_wsl_driver).because(say("container.wsl").with("version", *wsl), wsl);
  if (*wsl == 1)
    return draft.titled(say("container.wsl-1"))
        .fix(say("container.convert-wsl"), inspect({"wsl.exe", "--list", "--verbose"}));

  const DriverLibrary* cuda = loaded_copy(facts, nvidia.cuda.library);
  const DriverLibrary* nvml = loaded_copy(facts, nvidia.nvml.library);
  const bool breaks_cuda = !cuda_works(facts) && cuda && cuda->kind == DriverLibraryKind::driver &&
                           (is_linux_driver(cuda) || !facts.system.container);
  if (breaks_cuda || (is_linux_driver(nvml) && !nvml_works(facts))) {
    draft.titled(say("container.linux-driver")).as(cuda_works(facts) ? Severity::warning : Severity::error);
    draft.because(say("driver.loads").with("path", (breaks_cuda ? cuda : nvml)->path), nvidia.libraries);
    cite_cuda_failure(draft, nvidia.cuda.status);
    return draft.fix(say("container.remove-driver"), remove_linux_driver(facts));
  }
  const auto cards = gpus(facts);
  if (std::ranges::any_of(cards, [](const Device* card) { return card->usable; }) || nvml_works(facts)) return pass();
  if (!facts.known.all_nodes || !facts.system.device_nodes) return undecided(facts.system.device_nodes);
  if (facts.system.container) return not_applicable();

  const bool has_dxg = !nodes_matching(facts, "/dev/dxg").empty();
  if (has_dxg && (has_framework_for(facts, Backend::directml) || has_framework_for(facts, Backend::rocm) ||
                  has_framework_for(facts, Backend::xpu))) {
    return undecided(say("hardware.gpu-behind-wsl"));
  }
  const auto copies = real_libcudas(facts);
  if (!has_dxg) {
    draft.because(say("container.no-node").with("path", "/dev/dxg"), facts.system.device_nodes);
  } else if (lacks_libcuda(facts)) {
    draft.because(say("container.no-wsl-library"), "/usr/lib/wsl/lib");
  } else if (nvidia.cuda.library.is_absent() && !copies.empty()) {
    draft.because(say("driver.no-libcuda"), nvidia.cuda.library);
    return draft.fix(say("driver.add-folder").with("folder", dir_name(copies.front().path)),
                     as_root(run({"ldconfig"})));
  } else if (nvidia.cuda.status.value_or(0) != 0 && !variable(facts, "CUDA_VISIBLE_DEVICES")) {
    cite_cuda_failure(draft, nvidia.cuda.status);
  } else {
    return undecided(nvidia.cuda.status);
  }
  // Windows may simply have no NVIDIA card, which is a fault only for someone who installed for one.
  draft.likely({cause::hardware_no_gpu});
  if (copies.empty() && !has_framework_for(facts, Backend::cuda)) draft.as(Severity::warning);
  return draft.fix(say("container.update-windows"), then_reboot(run({"wsl.exe", "--update"})));
}

}  // namespace gpudoctor
