#include "probes/system/amd/amd.hpp"

#include <algorithm>

#include "knowledge/rocm.hpp"
#include "model/pci.hpp"

namespace gpudoctor {
namespace {

// The low bits of location_id are the PCI function. A partitioned card puts each partition's number there instead
// (kfd_topology_add_device in Linux's amdkfd/kfd_topology.c).
std::string address_of_kfd_node(const Host& host, int domain, int location) {
  const std::string exact = pci_address(domain, location >> 8, location >> 3, location);
  const bool is_function = host.exists("/sys/bus/pci/drivers/amdgpu/" + exact);
  return is_function ? exact : pci_address(domain, location >> 8, location >> 3, 0);
}

std::optional<KfdGpu> parse_kfd_node(const Host& host, const std::string& properties) {
  const auto number = [&properties](std::string_view key) {
    return static_cast<int>(parse_int(value_of(properties, key, ' ').value_or("")).value_or(0) & 0x7FFFFFFF);
  };
  if (number("simd_count") == 0) return std::nullopt;  // a CPU
  KfdGpu gpu{.pci_address = address_of_kfd_node(host, number("domain"), number("location_id"))};
  if (const int target = number("gfx_target_version"))
    gpu.gfx = gfx_name({target / 10000, target / 100 % 100, target % 100});
  if (const int per_unit = number("simd_per_cu")) gpu.compute_units = number("simd_count") / per_unit;
  if (const int clock = number("max_engine_clk_fcompute")) gpu.clock_mhz = clock;
  return gpu;
}

}  // namespace

void probe_kfd(const Host& host, Amd& amd) {
  std::string folder = "/sys/class/kfd/kfd/topology/nodes";
  if (const std::string real = "/sys/devices/virtual/kfd/kfd/topology/nodes"; !host.exists(folder) && host.exists(real))
    folder = real;
  auto nodes = host.list(folder);
  amd.gpus = nodes.origin();
  if (!nodes) return;
  // ROCm counts its GPUs in the order of the nodes' numbers, where 10 comes after 9.
  std::ranges::sort(*nodes, {}, [](const std::string& node) { return parse_int(node).value_or(0); });
  std::vector<KfdGpu> gpus;
  std::optional<BareOrigin> refused;
  for (const std::string& node : *nodes) {
    const auto properties = host.read(cat(folder, '/', node, "/properties"));
    if (!properties.is_settled()) refused = properties.origin();
    // node_show() refuses a card whose render node the device cgroup denies.
    if (!properties && properties.absence == Absence::no_permission) ++amd.withheld_gpus;
    if (auto gpu = parse_kfd_node(host, properties.value_or(""))) gpus.push_back(std::move(*gpu));
  }
  amd.gpus = gpus.empty() && refused ? *refused : Fact<std::vector<KfdGpu>>(std::move(gpus), folder);
}

}  // namespace gpudoctor
