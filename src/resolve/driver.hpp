// The state of NVIDIA's driver, from its module, its files and its answers.
#pragma once

#include "resolve/system.hpp"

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

bool has_nvidia_card(const System& facts);
// The subject of a finding about NVIDIA's whole stack: the card, if there is just one.
const Device* sole_nvidia_card(const System& facts);
bool cuda_works(const System& facts);
bool nvml_works(const System& facts);
// Why a driver of this API, or of any, was never asked although it is there: root may not load it.
std::optional<Origin> unasked_driver(const System& facts, std::string_view api = {});
Fact<bool> nvidia_module_loaded(const System& facts);
// The modprobe rules that keep this module from loading.
std::vector<ModprobeRule> blocks_of(const System& facts, std::string_view module);
// The entry of Nvidia::libraries for the file that loads.
const DriverLibrary* loaded_copy(const System& facts, const Fact<std::string>& library);
// Each libcuda of the driver itself: neither stubs nor forward-compatibility copies.
std::vector<DriverLibrary> real_libcudas(const System& facts);
bool is_libcuda(std::string_view path);
// Whether it is known that there is none, not even a broken one.
bool lacks_libcuda(const System& facts);
// /dev/nvidia0 and its siblings.
std::vector<DeviceNode> nvidia_card_nodes(const System& facts);

}  // namespace gpudoctor
