// What the rules on drivers, access and containers all ask of the facts.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The CUresult and nvmlReturn_t values that rules tell apart.
namespace cuda_error {
enum : int {
  out_of_memory = 2,
  stub_library = 34,
  device_unavailable = 46,
  no_device = 100,
  ecc_uncorrectable = 214,
  system_not_ready = 802,
  driver_mismatch = 803,
  compat_not_supported = 804,
  unknown = 999,
};
}
namespace nvml_error {
enum : int {
  no_permission = 4,
  insufficient_power = 8,
  driver_not_loaded = 9,
  gpu_lost = 15,
  reset_required = 16,
  blocked_by_os = 17,
  driver_mismatch = 18,
  unknown = 999,
};
}

bool is_windows(const Facts& facts);
// A Jetson or its like, whose GPU is part of the processor and whose driver comes with the board's image.
bool is_tegra(const Facts& facts);
// It is one, or the look for one failed.
bool may_be_container(const Facts& facts);
// Whether GPUs here are driven by ordinary Linux modules: not under Windows, WSL or on a Tegra.
bool uses_linux_modules(const Facts& facts);
// Whether the processes on a GPU are strangers. In a log or under `watch` they may be the user's own job.
bool gpu_users_are_others(const Facts& facts);

bool has_nvidia_card(const Facts& facts);
// The subject of a finding about NVIDIA's whole stack: the card, if there is just one.
const Device* sole_nvidia_card(const Facts& facts);
bool cuda_works(const Facts& facts);
bool nvml_works(const Facts& facts);
// Why a driver of this API, or of any, was never asked although it is there: root may not load it.
std::optional<Origin> unasked_driver(const Facts& facts, std::string_view api = {});
// Whether CUDA or NVML has opened this card, which proves that the driver supports it.
bool driver_serves(const Facts& facts, const Device& card);
// Whether CUDA_VISIBLE_DEVICES chooses other cards, so that this one is not this user's concern.
bool is_masked_out(const Facts& facts, const Device& card);
Fact<bool> nvidia_module_loaded(const Facts& facts);
// The modprobe rules that keep this module from loading.
std::vector<ModprobeRule> blocks_of(const Facts& facts, std::string_view module);
// Whether the card is bound to a module that is not its compute driver.
bool is_held_by_other_module(const Facts& facts, const Device& card);
// The entry of Nvidia::libraries for the file that loads.
const DriverLibrary* loaded_copy(const Facts& facts, const Fact<std::string>& library);
// Each libcuda of the driver itself: neither stubs nor forward-compatibility copies.
std::vector<DriverLibrary> real_libcudas(const Facts& facts);
bool is_libcuda(std::string_view path);
// Whether it is known that there is none, not even a broken one.
bool lacks_libcuda(const Facts& facts);

// Whether Slurm, PBS or LSF started this process, and may have kept GPUs from it.
bool is_scheduled_job(const Facts& facts);

std::vector<DeviceNode> nodes_matching(const Facts& facts, std::string_view pattern);
// /dev/nvidia0 and its siblings.
std::vector<DeviceNode> nvidia_card_nodes(const Facts& facts);
// With a card, those that name its address or none.
std::vector<KernelEvent> kernel_events(const Facts& facts, KernelEventKind kind, const Device* card = nullptr);

bool has_framework_for(const Facts& facts, Backend backend);
bool is_rocm_set_up(const Facts& facts);
// The installed package that computes through OpenCL, if there is one.
std::optional<std::string> opencl_user(const Facts& facts);
// An integrated GPU is there for the screen, unless the installed software can be meant for nothing else.
bool is_meant_for_compute(const Facts& facts, const Device& card);
// How much it hurts that this card cannot be used.
Severity loss_of(const Facts& facts, const Device& card);

// Evidence. Each adds nothing where the fact is unknown.
void cite_card(RawFinding& draft, const Facts& facts, const Device& card);
void cite_event(RawFinding& draft, const Facts& facts, const KernelEvent& event);
void cite_cuda_failure(RawFinding& draft, const Fact<int>& status, std::string_view call = "cuInit");
void cite_nvml_failure(RawFinding& draft, const Fact<int>& status);
void cite_variable(RawFinding& draft, const Facts& facts, const std::string& name);
void cite_stuck_call(RawFinding& draft, const StuckCall& stuck);

}  // namespace gpudoctor
