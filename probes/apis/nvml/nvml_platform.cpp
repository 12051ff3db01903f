// What NVML tells about the machine around a card.
#include <algorithm>

#include "probes/apis/nvml/nvml_api.hpp"

namespace gpudoctor {
namespace {

Virtualization virtualization_of(nvmlGpuVirtualizationMode_t mode) {
  if (mode == NVML_GPU_VIRTUALIZATION_MODE_NONE) return Virtualization::none;
  if (mode == NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH) return Virtualization::passthrough;
  return mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU ? Virtualization::vgpu : Virtualization::host;
}

std::optional<FabricState> fabric_state_of(const nvmlGpuFabricInfo_t& fabric) {
  switch (fabric.state) {
    case NVML_GPU_FABRIC_STATE_NOT_SUPPORTED:
      return FabricState::none;
    case NVML_GPU_FABRIC_STATE_NOT_STARTED:
      return FabricState::not_started;
    case NVML_GPU_FABRIC_STATE_IN_PROGRESS:
      return FabricState::in_progress;
    case NVML_GPU_FABRIC_STATE_COMPLETED:
      return fabric.status == NVML_SUCCESS ? FabricState::ready : FabricState::failed;
    default:
      return std::nullopt;
  }
}

Fact<bool> read_licensed(const NvmlApi& nvml, nvmlDevice_t handle) {
  const auto licences = ask_nvml<nvmlGridLicensableFeatures_t>(nvml.licences, handle);
  if (!licences) return licences.origin();
  const unsigned count = std::min<unsigned>(licences->licensableFeaturesCount, NVML_GRID_LICENSE_FEATURE_MAX_COUNT);
  if (licences->isGridLicenseSupported == 0 || count == 0) return absent(Absence::unsupported, licences.source);
  const auto* features = std::begin(licences->gridLicensableFeatures);
  return {std::any_of(features, features + count, [](const auto& feature) { return feature.featureState != 0; }),
          licences.source};
}

}  // namespace

void read_nvml_platform(const NvmlApi& nvml, nvmlDevice_t handle, NvmlDevice& device) {
  device.virtualization =
      ask_nvml<nvmlGpuVirtualizationMode_t>(nvml.virtualization, handle).transform(virtualization_of);
  if (device.virtualization.is(Virtualization::vgpu)) device.licensed = read_licensed(nvml, handle);
  device.fabric = derive(ask_nvml<nvmlGpuFabricInfo_t>(nvml.fabric, handle), fabric_state_of);
  device.c2c = derive(ask_nvml<nvmlC2cModeInfo_v1_t>(nvml.c2c, handle),
                      [](const nvmlC2cModeInfo_v1_t& mode) { return std::optional(mode.isC2cEnabled != 0); });
}

Fact<bool> read_confidential_ready(const NvmlApi& nvml) {
  const auto state = ask_nvml<nvmlConfComputeSystemState_t>(nvml.confidential_state);
  if (!state) return state.origin();
  if (state->ccFeature != NVML_CC_SYSTEM_FEATURE_ENABLED) return absent(Absence::not_present, state.source);
  return ask_nvml<unsigned, bool>(nvml.confidential_ready);
}

}  // namespace gpudoctor
