// What a container was given when it started.
#include "rules/container/rules.hpp"

#include <algorithm>

#include "knowledge/packages.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"

namespace gpudoctor {
namespace {

constexpr std::int64_t dockers_default_shm = std::int64_t{64} << 20;

bool is_apptainer(const System& facts) {
  return has({"apptainer", "singularity"}, facts.system.container.value_or(""));
}

Remedy start_with_nvidia(const System& facts) {
  if (is_apptainer(facts)) return {say("container.start-with").with("options", "--nv")};
  if (facts.system.container.is("kubernetes")) return {say("container.request").with("resource", "nvidia.com/gpu")};
  if (is_tegra(facts)) return {say("container.start-with").with("options", "--runtime nvidia")};
  const bool podman = facts.system.container.is("podman");
  return {say("container.start-with-toolkit").with("options", podman ? "--device nvidia.com/gpu=all" : "--gpus all")};
}

Outcome judge_nvidia_grant(const System& facts) {
  if (cuda_works(facts)) return pass();
  const Fact<bool> loaded = nvidia_module_loaded(facts);
  const bool host_has_driver = loaded.is(true) || is_tegra(facts) || (facts.system.wsl && gpus(facts).empty());
  if (!host_has_driver) return !loaded && has_nvidia_card(facts) ? undecided(loaded) : not_applicable();
  const auto& nodes = facts.system.device_nodes;
  const bool has_nodes =
      !nvidia_card_nodes(facts).empty() || !nodes_matching(facts, "/dev/dxg").empty() || is_tegra(facts);
  const bool lacks_nodes = nodes && !has_nodes && !nvml_works(facts);
  const bool lacks_library = lacks_libcuda(facts) && !facts.nvidia.cuda.library;
  if (!lacks_nodes && !lacks_library) return nodes ? pass() : undecided(nodes);

  RawFinding draft =
      finding(cause::container_no_gpu)
          .because(say("container.inside").with("kind", *facts.system.container), facts.system.container);
  if (loaded.is(true)) draft.because(say("container.host-has-driver"), loaded);
  if (lacks_nodes)
    draft.because(say("container.no-node").with("path", facts.system.wsl ? "/dev/dxg" : "/dev/nvidia0"), nodes);
  if (lacks_library) draft.because(say("driver.no-libcuda"), facts.nvidia.cuda.library);
  cite_variable(draft, facts, "NVIDIA_VISIBLE_DEVICES");
  if (nvml_works(facts)) {
    cite_variable(draft, facts, "NVIDIA_DRIVER_CAPABILITIES");
    draft.titled(say("container.no-compute"));
    return draft.fix(say("container.start-with").with("options", "-e NVIDIA_DRIVER_CAPABILITIES=compute,utility"));
  }
  // From inside, nothing shows whether Windows has a GPU to give.
  if (facts.system.wsl)
    draft.likely({cause::hardware_no_gpu})
        .as(has_framework_for(facts, Backend::cuda) ? Severity::error : Severity::warning);
  return draft.fix(start_with_nvidia(facts));
}

// AMD's and Intel's cards need only their device files, since the libraries are part of the image.
Outcome judge_render_grant(const System& facts, const Device& card) {
  const PciGpu* on_bus = pci_view(facts, card);
  const auto siblings = gpus(facts, card.vendor);
  if (std::ranges::any_of(siblings, [](const Device* one) { return one->usable; })) return pass();
  if (!on_bus || !on_bus->driver || is_held_by_other_module(facts, card)) return not_applicable();
  if (!facts.system.device_nodes) return undecided(facts.system.device_nodes);
  const bool amd = card.vendor == Vendor::amd;
  const bool lacks_kfd = amd && nodes_matching(facts, "/dev/kfd").empty();
  if (!lacks_kfd && !nodes_matching(facts, "/dev/dri/renderD*").empty()) return pass();

  RawFinding draft = finding(cause::container_no_gpu).as(loss_of(facts, card));
  draft.because(say("container.inside").with("kind", *facts.system.container), facts.system.container);
  cite_card(draft, facts, card);
  draft.because(say("container.no-node").with("path", lacks_kfd ? "/dev/kfd" : "/dev/dri"), facts.system.device_nodes);
  if (facts.system.container.is("kubernetes")) {
    // Intel's plugin names a resource after the module, i915 or xe (its cmd/gpu_plugin/README.md).
    return draft.fix(
        say("container.request").with("resource", amd ? "amd.com/gpu" : "gpu.intel.com/" + *on_bus->driver));
  }
  const char* devices = amd ? "--device /dev/kfd --device /dev/dri --group-add video" : "--device /dev/dri";
  return draft.fix(say("container.start-with").with("options", is_apptainer(facts) && amd ? "--rocm" : devices));
}

// An image has neither devices nor a driver until it is started.
bool is_running_container(const System& facts) { return facts.system.container && facts.known.runtime; }

Outcome started_without_gpu(const System& facts) {
  if (!is_running_container(facts)) return not_applicable();
  Outcome outcome = judge_nvidia_grant(facts);
  for (const Device* card : gpus(facts)) {
    if (card->vendor != Vendor::nvidia && is_meant_for_compute(facts, *card))
      outcome += judge_render_grant(facts, *card);
  }
  return outcome;
}

// The device files are still there, and the cgroup no longer lets them be opened.
Outcome lost_gpu(const System& facts) {
  const Fact<int>& nvml = facts.nvidia.nvml.status;
  if (!is_running_container(facts) || is_apptainer(facts) || is_scheduled_job(facts)) return not_applicable();
  if (cuda_works(facts) || nvml_works(facts)) return pass();
  auto nodes = nodes_matching(facts, "/dev/nvidiactl");
  if (nodes.empty()) nodes = nvidia_card_nodes(facts);
  const bool blocked = !nodes.empty() && nodes.front().access == NodeAccess::blocked;
  const bool nvml_says = nvml.is(nvml_error::unknown) && (!nodes.empty() || !facts.system.device_nodes);
  if (!blocked && !nvml_says) {
    return has_nvidia_card(facts) && !facts.system.device_nodes ? undecided(facts.system.device_nodes)
                                                                : not_applicable();
  }
  RawFinding draft =
      finding(cause::container_lost_gpu)
          .because(say("container.inside").with("kind", *facts.system.container), facts.system.container);
  if (blocked) draft.because(say("access.blocked").with("path", nodes.front().path), nodes.front().path);
  cite_nvml_failure(draft, nvml);
  return blocked && nvml_says ? draft : draft.likely({cause::access_permission, cause::hardware_fault});
}

Outcome small_shm(const System& facts) {
  const Fact<std::int64_t>& size = facts.system.memory.shm_bytes;
  if (!is_running_container(facts) || gpus(facts).empty()) return not_applicable();
  if (!size) return undecided(size);
  if (*size > dockers_default_shm) return pass();
  const bool has_loader_workers =
      std::ranges::any_of(facts.frameworks, [](const Framework& one) { return has_trait(one, Trait::loader_workers); });
  return finding(cause::container_shm_small)
      .as(has_loader_workers ? Severity::warning : Severity::info)
      .because(say("container.shm-size").with("size", format_bytes(*size)), size);
}

}  // namespace

std::vector<Rule> container_rules() {
  return {{cause::container_no_gpu, started_without_gpu},
          {cause::container_lost_gpu, lost_gpu},
          {cause::container_shm_small, small_shm},
          {cause::container_wsl_driver, wsl_driver}};
}

}  // namespace gpudoctor
