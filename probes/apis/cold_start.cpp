#include "probes/apis/cold_start.hpp"

#include <algorithm>

#include "knowledge/nvidia.hpp"
#include "probes/apis/vendor_library.hpp"
#include "probes/apis/worker.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {
namespace {

// The nodes may not exist before the first start, and a sandbox has nothing else.
std::size_t count_linux_cards(const Host& host) {
  return std::max(host.glob("/proc/driver/nvidia/gpus/*").size(),
                  host.glob("/dev/nvidia?").size() + host.glob("/dev/nvidia??").size());
}

}  // namespace

double driver_timeout(const Host& host, std::optional<double> given) {
  return given ? *given : default_timeout(count_linux_cards(host));
}

RunningProcess open_driver_client(const Host& host) {
  if (!host.is_live() || count_linux_cards(host) == 0) return nullptr;
  const Clearance clearance = clearance_to_load(host, library_names(VendorLibrary::nvml), nvidia_nodes());
  if (clearance.why_untrusted) return nullptr;
  return start_process({.arguments = {own_executable(), std::string(worker_flag), "nvml-client"},
                        .environment = host.environment(),
                        .owner = clearance.owner});
}

}  // namespace gpudoctor
