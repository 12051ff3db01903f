#include "rules/driver/stack.hpp"

#include <algorithm>

namespace gpudoctor {
namespace {

std::string name_of_code(const std::map<int, const char*>& names, const char* prefix, int code) {
  const auto found = names.find(code);
  return found == names.end() ? cat(code) : cat(code, " (", prefix, found->second, ')');
}

bool is_wanted(const Facts& facts, Vendor vendor) {
  return (vendor == Vendor::amd && has_framework_for(facts, Backend::rocm)) ||
         (vendor == Vendor::intel && has_framework_for(facts, Backend::xpu));
}

}  // namespace

bool is_windows(const Facts& facts) { return facts.system.os.family.is("windows"); }

bool is_tegra(const Facts& facts) {
  const std::string board = lower(facts.system.soc.value_or(""));
  return contains(board, "jetson") || contains(board, "tegra") || contains(board, "nvidia");
}

bool uses_linux_modules(const Facts& facts) {
  return facts.system.os.family.value_or("linux") == "linux" && !facts.system.wsl && !is_tegra(facts);
}

bool gpu_users_are_others(const Facts& facts) {
  return facts.source == FactSource::machine && (!facts.workload || facts.workload->contact < GpuContact::inferred);
}

bool has_nvidia_card(const Facts& facts) { return !gpus(facts, Vendor::nvidia).empty() || is_tegra(facts); }

const Device* sole_nvidia_card(const Facts& facts) {
  const auto cards = gpus(facts, Vendor::nvidia);
  return cards.size() == 1 ? cards.front() : nullptr;
}

bool cuda_works(const Facts& facts) {
  const Cuda& cuda = facts.nvidia.cuda;
  return cuda.status.value_or(0) == 0 && cuda.devices && !cuda.devices->empty();
}

bool nvml_works(const Facts& facts) {
  const Nvml& nvml = facts.nvidia.nvml;
  return nvml.status.value_or(0) == 0 && nvml.devices &&
         std::ranges::any_of(*nvml.devices, [](const NvmlDevice& device) { return device.status.value_or(0) == 0; });
}

std::optional<Origin> unasked_driver(const Facts& facts, std::string_view api) {
  const Fact<std::string>& cuda = facts.nvidia.cuda.library;
  if ((api.empty() || api == "cuda") && cuda.absence == Absence::untrusted) return cuda.origin();
  if (!api.empty() && api != "opencl") return std::nullopt;
  if (facts.opencl.loader.absence == Absence::untrusted) return facts.opencl.loader.origin();
  for (const Icd& icd : facts.opencl.icds.value_or({})) {
    if (icd.platforms.absence == Absence::untrusted) return icd.platforms.origin();
  }
  return std::nullopt;
}

bool driver_serves(const Facts& facts, const Device& card) {
  const NvmlDevice* managed = nvml_view(facts, card);
  return card.cuda_ordinal || (managed && managed->status.value_or(0) == 0);
}

bool is_masked_out(const Facts& facts, const Device& card) {
  return !card.cuda_ordinal && cuda_works(facts) && variable(facts, "CUDA_VISIBLE_DEVICES");
}

Fact<bool> nvidia_module_loaded(const Facts& facts) {
  const Fact<std::string>& version = facts.nvidia.module_version;
  const Fact<Strings>& modules = facts.system.kernel.modules;
  if (version) return {true, version.source, version.line};
  if (modules && has(*modules, "nvidia")) return {true, modules.source, modules.line};
  for (const PciGpu& card : facts.pci.gpus.value_or({})) {
    if (card.driver.is("nvidia")) return {true, card.driver.source, card.driver.line};
  }
  if (modules) return {false, modules.source, modules.line};
  // An image has no /proc at all.
  if (version.is_absent() && facts.source != FactSource::image) return {false, version.source, version.line};
  return modules.origin();
}

std::vector<ModprobeRule> blocks_of(const Facts& facts, std::string_view module) {
  std::vector<ModprobeRule> rules = facts.system.kernel.blocked_modules.value_or({});
  std::erase_if(rules, [module](const ModprobeRule& rule) { return rule.module != module; });
  return rules;
}

bool is_held_by_other_module(const Facts& facts, const Device& card) {
  const PciGpu* on_bus = pci_view(facts, card);
  if (!on_bus || !on_bus->driver) return false;
  return has({"nouveau", "nova_core", "novacore", "nvidiafb", "radeon", "vfio_pci", "pci_stub", "pciback"},
             replace_all(lower(*on_bus->driver), "-", "_"));
}

const DriverLibrary* loaded_copy(const Facts& facts, const Fact<std::string>& library) {
  if (!library || !facts.nvidia.libraries) return nullptr;
  for (const DriverLibrary& copy : *facts.nvidia.libraries) {
    if (copy.path == *library) return &copy;
  }
  return nullptr;
}

bool is_libcuda(std::string_view path) { return contains(lower(base_name(path)), "cuda"); }

std::vector<DriverLibrary> real_libcudas(const Facts& facts) {
  std::vector<DriverLibrary> copies = facts.nvidia.libraries.value_or({});
  std::erase_if(copies, [](const DriverLibrary& copy) {
    return !is_libcuda(copy.path) || copy.kind == DriverLibraryKind::stub || copy.kind == DriverLibraryKind::compat;
  });
  return copies;
}

bool lacks_libcuda(const Facts& facts) {
  const Cuda& cuda = facts.nvidia.cuda;
  if (cuda_works(facts) || !real_libcudas(facts).empty()) return false;
  for (const BrokenLibrary& file : facts.nvidia.broken_libraries) {
    if (is_libcuda(file.name)) return false;
  }
  if (cuda.library) return loaded_copy(facts, cuda.library) || cuda.status.is(cuda_error::stub_library);
  return cuda.library.is_absent() || (facts.source == FactSource::image && facts.nvidia.libraries);
}

bool is_scheduled_job(const Facts& facts) {
  return variable(facts, "SLURM_JOB_ID") || variable(facts, "PBS_JOBID") || variable(facts, "LSB_JOBID");
}

std::vector<DeviceNode> nodes_matching(const Facts& facts, std::string_view pattern) {
  std::vector<DeviceNode> nodes = facts.system.device_nodes.value_or({});
  std::erase_if(nodes, [pattern](const DeviceNode& node) { return !wildcard_match(pattern, node.path); });
  return nodes;
}

std::vector<DeviceNode> nvidia_card_nodes(const Facts& facts) {
  constexpr std::string_view prefix = "/dev/nvidia";
  std::vector<DeviceNode> nodes = nodes_matching(facts, cat(prefix, '*'));
  std::erase_if(nodes, [&](const DeviceNode& node) { return !parse_int(node.path.substr(prefix.size())); });
  return nodes;
}

std::vector<KernelEvent> kernel_events(const Facts& facts, KernelEventKind kind, const Device* card) {
  std::vector<KernelEvent> events;
  if (!facts.system.kernel.events) return events;
  for (const KernelEvent& event : *facts.system.kernel.events) {
    const bool elsewhere = card && card->pci_address && event.pci_address && event.pci_address != card->pci_address;
    if (event.kind == kind && !elsewhere) events.push_back(event);
  }
  return events;
}

bool has_framework_for(const Facts& facts, Backend backend) {
  return std::ranges::any_of(facts.frameworks,
                             [backend](const Framework& framework) { return framework.backend == backend; });
}

bool is_rocm_set_up(const Facts& facts) { return facts.amd.rocm_version || has_framework_for(facts, Backend::rocm); }

std::optional<std::string> opencl_user(const Facts& facts) {
  for (const Framework& framework : facts.frameworks) {
    if (framework.backend == Backend::opencl) return framework.name;
  }
  for (const char* name : {"pyopencl", "plaidml"}) {
    if (find_distribution(facts.python, name)) return name;
  }
  return std::nullopt;
}

bool is_meant_for_compute(const Facts& facts, const Device& card) {
  if (!card.integrated || card.vendor == Vendor::nvidia) return true;
  bool has_discrete = false;
  for (const Device* other : gpus(facts)) {
    if (other->integrated) continue;
    if (other->vendor == card.vendor) return false;
    has_discrete = true;
  }
  if (is_wanted(facts, card.vendor)) return true;
  return !has_discrete && (opencl_user(facts) || (card.vendor == Vendor::amd && facts.amd.rocm_version));
}

bool may_be_container(const Facts& facts) {
  const Fact<std::string>& container = facts.system.container;
  return container || (!container.is_absent() && container.absence != Absence::not_collected);
}

Severity loss_of(const Facts& facts, const Device& card) {
  bool another_works = false;
  for (const Device* other : gpus(facts)) {
    // Nothing runs in an image, so there a card that its vendor's module holds counts as working.
    const PciGpu* on_bus = facts.source == FactSource::image ? pci_view(facts, *other) : nullptr;
    const bool works = other->usable || (on_bus && has({"nvidia", "amdgpu"}, on_bus->driver.value_or("")));
    if (other == &card || !works || other->integrated) continue;
    if (other->vendor == card.vendor) return Severity::warning;
    another_works = true;
  }
  // Beside another vendor's working card, AMD's or Intel's most often just drives the screen.
  const bool spare = another_works && card.vendor != Vendor::nvidia && !is_wanted(facts, card.vendor);
  return spare ? Severity::info : Severity::error;
}

void cite_card(RawFinding& draft, const Facts& facts, const Device& card) {
  if (!pci_view(facts, card)) return;
  draft.because(say("stack.card").with("model", card.model).with("address", *card.pci_address), facts.pci.gpus);
}

void cite_event(RawFinding& draft, const Facts& facts, const KernelEvent& event) {
  draft.because(quote(event.text), facts.system.kernel.events.source, event.line);
}

void cite_cuda_failure(RawFinding& draft, const Fact<int>& status, std::string_view call) {
  static const std::map<int, const char*> names{{2, "OUT_OF_MEMORY"},
                                                {3, "NOT_INITIALIZED"},
                                                {34, "STUB_LIBRARY"},
                                                {46, "DEVICE_UNAVAILABLE"},
                                                {100, "NO_DEVICE"},
                                                {101, "INVALID_DEVICE"},
                                                {102, "DEVICE_NOT_LICENSED"},
                                                {214, "ECC_UNCORRECTABLE"},
                                                {304, "OPERATING_SYSTEM"},
                                                {802, "SYSTEM_NOT_READY"},
                                                {803, "SYSTEM_DRIVER_MISMATCH"},
                                                {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE"},
                                                {805, "MPS_CONNECTION_FAILED"},
                                                {999, "UNKNOWN"}};
  if (status.value_or(0) == 0) return;
  draft.because(say("stack.returned").with("call", call).with("code", name_of_code(names, "CUDA_ERROR_", *status)),
                status);
}

void cite_nvml_failure(RawFinding& draft, const Fact<int>& status) {
  static const std::map<int, const char*> names{
      {4, "NO_PERMISSION"},   {8, "INSUFFICIENT_POWER"}, {9, "DRIVER_NOT_LOADED"},        {15, "GPU_IS_LOST"},
      {16, "RESET_REQUIRED"}, {17, "OPERATING_SYSTEM"},  {18, "LIB_RM_VERSION_MISMATCH"}, {999, "UNKNOWN"}};
  if (status.value_or(0) == 0) return;
  draft.because(say("stack.returned").with("call", "NVML").with("code", name_of_code(names, "NVML_ERROR_", *status)),
                status);
}

void cite_variable(RawFinding& draft, const Facts& facts, const std::string& name) {
  if (const auto value = variable(facts, name)) draft.because(quote(cat(name, '=', shell_quote(*value))), value);
}

void cite_stuck_call(RawFinding& draft, const StuckCall& stuck) {
  const bool hung = stuck.how == Absence::timed_out;
  draft.titled(say(hung ? "stack.hangs" : "stack.crashes").with("call", stuck.call));
  draft.because(say(hung ? "stack.hung" : "stack.crashed").with("call", stuck.call).with("detail", stuck.detail),
                stuck.library.empty() ? stuck.api : stuck.library);
}

}  // namespace gpudoctor
