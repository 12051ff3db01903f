#include "tests/unit/support.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "knowledge/nvidia.hpp"
#include "probes/collect.hpp"
#include "rules/rules.hpp"

namespace gpudoctor::testing {
namespace {

constexpr const char* card_address = "0000:01:00.0";
constexpr std::int64_t card_memory = std::int64_t{12} << 30;

PciGpu& add_card(Facts& facts, Vendor vendor, const std::string& model, const char* module) {
  PciGpu& card = facts.pci.gpus->emplace_back();
  card.address = card_address;
  card.vendor = vendor;
  card.model = model;
  card.driver = known(module);
  card.power_state = known("active");
  card.link = {known(16), known(16), known(16), known(4), known(4), known(4)};
  facts.system.kernel.modules->emplace_back(module);
  facts.system.kernel.installed_modules->emplace_back(module);
  return card;
}

NvmlDevice idle_nvml_device(const std::string& model, const std::string& capability) {
  NvmlDevice device{.status = known(0), .model = model, .pci_address = card_address, .compute_capability = capability};
  device.memory_bytes = known(card_memory);
  device.compute_mode = known(ComputeMode::shared);
  device.mig_enabled = known(false);
  device.state.utilization = known(0);
  device.state.memory_used_bytes = known(std::int64_t{0});
  device.state.clock_reasons = known(Strings{"idle"});
  device.state.power_limit_w = device.state.default_power_limit_w = known(170.0);
  device.state.processes = known(std::vector<GpuProcess>{});
  return device;
}

}  // namespace

Facts machine_without_gpu() {
  Facts facts;
  SystemFacts& system = facts.system;
  system.cpu = {known("Test CPU"), known("x86_64"), known(Strings{"sse4_2", "avx", "avx2", "fma"}), known(8), known(8)};
  system.memory = {known(std::int64_t{32} << 30), known(std::int64_t{24} << 30), known(std::int64_t{16} << 30)};
  system.os = {known("linux"), known("Ubuntu 22.04"),     known(Strings{"ubuntu", "debian"}),
               known("22.04"), known("6.8.0-40-generic"), known("2.35")};
  system.kernel = {known(Strings{}), known(Strings{}), known(std::vector<ModprobeRule>{}),
                   known(false),     known(false),     known(std::vector<KernelEvent>{})};
  system.container = not_present();
  system.wsl = not_present();
  system.soc = not_present();
  system.device_nodes = known(std::vector<DeviceNode>{});
  system.variables = known(Environment{});
  facts.pci.gpus = known(std::vector<PciGpu>{});
  facts.pci.nvswitches = known(0);
  facts.nvidia.module_version = not_present();
  facts.nvidia.libraries = known(std::vector<DriverLibrary>{});
  facts.nvidia.cuda.library = facts.nvidia.nvml.library = facts.opencl.loader = not_present();
  facts.opencl.icds = known(std::vector<Icd>{});
  facts.amd.gpus = not_present();
  return facts;
}

Facts nvidia_machine(const std::string& model, const std::string& capability, const std::string& driver) {
  Facts facts = machine_without_gpu();
  add_card(facts, Vendor::nvidia, model, "nvidia");
  facts.system.kernel.modules->emplace_back("nvidia_uvm");
  for (const char* node : {"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    facts.system.device_nodes->push_back({node, NodeAccess::allowed, "root", "666"});
  }
  Nvidia& nvidia = facts.nvidia;
  const std::string library = "/usr/lib/x86_64-linux-gnu/libcuda.so." + driver;
  nvidia.module_version = nvidia.library_version = known(driver);
  nvidia.open_module = known(Version(capability) >= Version{10});
  nvidia.libraries->push_back({library, DriverLibraryKind::driver, driver});
  const CudaDevice card{.model = model,
                        .pci_address = card_address,
                        .compute_capability = capability,
                        .memory_bytes = card_memory,
                        .context_status = known(0)};
  nvidia.cuda = {known(library), known(cuda_ceiling(Version(driver)).text()), known(0), known(std::vector{card})};
  nvidia.nvml = {known("/usr/lib/x86_64-linux-gnu/libnvidia-ml.so." + driver), known(0), known(driver),
                 known(std::vector{idle_nvml_device(model, capability)})};
  return facts;
}

Facts amd_machine(const std::string& gfx) {
  Facts facts = machine_without_gpu();
  add_card(facts, Vendor::amd, "AMD Radeon", "amdgpu").render_node = known("/dev/dri/renderD128");
  for (const char* node : {"/dev/kfd", "/dev/dri/renderD128"}) {
    facts.system.device_nodes->push_back({node, NodeAccess::allowed, "render", "660"});
  }
  facts.amd.gpus = known(std::vector{KfdGpu{.pci_address = card_address, .gfx = gfx}});
  facts.amd.rocm_version = known("6.4.1");
  return facts;
}

Report judge(Facts facts) {
  correlate_devices(facts);
  Report report = diagnose(std::move(facts), all_rules(), Language::en);
  // tests/e2e/test_causes_reached.py reads this file.
  static const auto reached = Host::live().variable("GPUDOCTOR_REACHED");
  if (reached) {
    std::ofstream file(*reached, std::ios::app);
    for (const Finding& finding : report.findings) file << finding.id << '\n';
  }
  return report;
}

Report judge_again(Report saved) {
  Report report = diagnose(std::move(saved.facts), all_rules(), Language::en);
  report.redacted = saved.redacted;
  return report;
}

std::string verdict(const Facts& facts, std::string_view cause_id) {
  const Report report = judge(facts);
  for (const Finding& finding : report.findings) {
    if (finding.id == cause_id) return name_of(finding.severity);
  }
  for (const Undecided& doubt : report.undecided) {
    if (doubt.id == cause_id) return "undecided";
  }
  return has(report.passed, cause_id) ? "passed" : "not applicable";
}

Finding finding_in(const Report& report, std::string_view cause_id) {
  for (const Finding& finding : report.findings) {
    if (finding.id == cause_id) return finding;
  }
  throw std::runtime_error(cat("the report has no ", cause_id));
}

std::string fix_text(const Finding& finding) {
  std::string text;
  for (const Fix& fix : finding.fixes) text += cat(fix.text, '\n', fix.command.value_or(""), '\n');
  return text;
}

Tree::Tree() : root_((std::filesystem::temp_directory_path() / "gpudoctor-test-XXXXXX").string()) {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
}

Tree::~Tree() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

void Tree::write(const std::string& path, std::string_view content) const {
  std::filesystem::create_directories(dir_name(root_ + path));
  std::ofstream(root_ + path, std::ios::binary) << content;
}

void Tree::link(const std::string& path, const std::string& target) const {
  std::filesystem::create_directories(dir_name(root_ + path));
  std::filesystem::create_symlink(target, root_ + path);
}

}  // namespace gpudoctor::testing
