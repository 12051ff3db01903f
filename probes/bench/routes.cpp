#include "probes/bench/routes.hpp"

#include "probes/apis/opencl/opencl.hpp"
#include "probes/apis/opencl/opencl_api.hpp"
#include "probes/apis/vendor_library.hpp"
#include "probes/bench/sensors.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {
namespace {

constexpr std::int64_t assumed_cpu_cache = std::int64_t{32} << 20;
constexpr std::int64_t assumed_free_memory = std::int64_t{1} << 30;

bool is_on_amdgpu(const Facts& facts, const Device& device) {
  const PciGpu* pci = pci_view(facts, device);
  return pci && pci->driver.is("amdgpu");
}

KernelJob job_for(const Facts& facts, const Device& device, const std::string& api) {
  KernelJob job{.device = device.name, .api = api, .pci_address = device.pci_address.value_or("")};
  if (device.type == DeviceType::CPU || device.integrated)
    job.spare_bytes = facts.system.memory.available_bytes.value_or(assumed_free_memory) / 4;
  if (device.type == DeviceType::CPU) {
    job.threads = std::max(facts.system.cpu.usable_threads.value_or(1), 1);
    job.cache_bytes = facts.system.cpu.cache_bytes.value_or(assumed_cpu_cache);
  } else if (nvml_view(facts, device)) {
    job.sensors = "nvml";
  } else if (is_on_amdgpu(facts, device)) {
    job.sensors = "amdgpu";
  }
  return job;
}

// A vendor's own runtime is faster than Mesa's, where both have the card.
std::optional<Route> opencl_route(const Host& host, const Facts& facts, const Device& device) {
  std::optional<Route> mesa;
  for (const Icd& icd : facts.opencl.icds.value_or({})) {
    const std::vector<OpenclPlatform> platforms = icd.platforms.value_or({});
    for (int platform = 0; platform < std::ssize(platforms); ++platform) {
      for (int ordinal = 0; ordinal < std::ssize(platforms[platform].devices); ++ordinal) {
        if (platforms[platform].devices[ordinal].device != device.name) continue;
        Route route{job_for(facts, device, "opencl"), environment_for_icd(host, icd), icd.library};
        route.owner = clearance_for_icd(host, icd).owner;
        route.job.platform = platform;
        route.job.ordinal = ordinal;
        if (!has({"clover", "rusticl"}, lower(platforms[platform].name))) return route;
        mesa = route;
      }
    }
  }
  return mesa;
}

}  // namespace

std::vector<Route> routes_to(const Host& host, const Facts& facts, const Device& device) {
  std::vector<Route> routes;
  if (device.type == DeviceType::CPU) routes.push_back({job_for(facts, device, "native"), host.environment(), {}});
  if (const CudaDevice* cuda = cuda_view(facts, device)) {
    routes.push_back({job_for(facts, device, "cuda"), host.environment(), facts.nvidia.cuda.library.value_or("")});
    routes.back().owner = clearance_to_load(host, library_names(VendorLibrary::cuda)).owner;
    routes.back().job.ordinal = cuda->ordinal;
  }
  if (auto opencl = opencl_route(host, facts, device)) routes.push_back(std::move(*opencl));
  return routes;
}

GpuState state_at_rest(const Host& host, const Facts& facts, const Device& device) {
  if (const NvmlDevice* nvml = nvml_view(facts, device)) return nvml->state;
  if (!is_on_amdgpu(facts, device) || pci_view(facts, device)->power_state.is("suspended")) return {};
  return read_amdgpu_state(host, *device.pci_address);
}

std::optional<std::string> sign_of_use(const Facts& facts, const Device& device, const GpuState& at_rest) {
  // The processes of other MIG instances are no neighbours, and Windows lists every window as a compute process.
  const NvmlDevice* nvml = nvml_view(facts, device);
  if (nvml && nvml->mig_enabled.is(true)) return std::nullopt;
  const auto listed = facts.system.os.family.is("windows") ? std::vector<GpuProcess>() : at_rest.processes.value_or({});
  Strings pids;
  for (const GpuProcess& process : listed)
    if (process.compute) pids.push_back(cat("pid ", process.pid));
  if (!pids.empty()) return join(pids, ", ");
  // A process outside this container is not listed. Scrubbing ECC memory also reads as load, but holds no memory.
  if (listed.empty() && at_rest.utilization.value_or(0) >= 50 && at_rest.memory_used_bytes.value_or(0) > (256 << 20))
    return cat(*at_rest.utilization, "%, ", format_bytes(*at_rest.memory_used_bytes));
  return std::nullopt;
}

}  // namespace gpudoctor
