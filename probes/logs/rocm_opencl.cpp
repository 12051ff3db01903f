// rocminfo, TensorFlow on ROCm, and clinfo in Debian's layout, AMD's and --list.
#include <algorithm>

#include "knowledge/rocm.hpp"
#include "probes/logs/readers.hpp"

namespace gpudoctor {
namespace {

void read_hsa_agents(const Paste& paste, Facts& facts) {
  static const Pattern agent(R"(Name: (gfx[0-9a-f]{3,4}) ?(?:Uuid: \S+ ?)?Marketing Name: ?(.{0,60}?) ?Vendor Name)");
  static const Pattern units(R"(Compute Unit: (\d{1,4}))");
  static const Pattern tensorflow(R"(name: (.{3,70}?) ?(?:AMDGPU ISA|ROCm AMDGPU Arch): (gfx[0-9a-f]{3,4}))");
  for (const auto& [match, text] : paste.sections(agent, 1200)) {
    KfdGpu card{.model = match[2], .gfx = match[1]};
    if (const auto count = units.capture(text)) card.compute_units = std::stoi(*count);
    list_in(facts.amd.gpus, paste, match).push_back(std::move(card));
  }
  for (const Paste::Match& match : facts.amd.gpus ? std::vector<Paste::Match>() : paste.find_all(tensorflow)) {
    auto& cards = list_in(facts.amd.gpus, paste, match);
    const auto same = [&](const KfdGpu& card) { return card.model == match[1]; };
    if (std::ranges::none_of(cards, same)) cards.push_back({.model = match[1], .gfx = match[2]});
  }
}

// An override makes every card report one architecture, whatever it is.
void compare_boards(const Paste& paste, Facts& facts) {
  static const Pattern board(R"(Board name: (.{3,50}?) ?(?:Device Topology.{0,900}? )?Name: (gfx[0-9a-f]{3,4}))");
  std::vector<KfdGpu> cards = facts.amd.gpus.value_or({});
  if (contains(paste.text(), "Board name")) {
    for (const Paste::Match& match : paste.find_all(board)) cards.push_back({.model = match[1], .gfx = match[2]});
  }
  static const Pattern vulkan(R"(([\w ]{3,50}) \(RADV (GFX[0-9A-F]{3,4})\))");
  for (const Paste::Match& match : paste.find_all(vulkan)) {
    for (const KfdGpu& card : cards) {
      if (!card.model.empty() && match[1].ends_with(card.model) && card.gfx != lower(match[2])) {
        add_symptom(paste, facts, "architecture-misreported", match);
      }
    }
  }
}

OpenclDevice opencl_device(std::string_view model, std::string_view type, std::string_view details) {
  static const Pattern vendor(R"(Vendor:? ([A-Z].{0,30}))");
  OpenclDevice device{.model = std::string(model), .vendor = vendor_named_in(model)};
  if (device.vendor == Vendor::other) device.vendor = vendor_named_in(vendor.capture(details).value_or(""));
  device.type = type == "GPU" ? OpenclDeviceType::gpu : type == "CPU" ? OpenclDeviceType::cpu : OpenclDeviceType::other;
  if (contains(details, "cl_khr_fp64")) device.fp64 = true;
  if (contains(details, "Double-precision Floating-point support (n/a)")) device.fp64 = false;
  return device;
}

std::vector<OpenclDevice> opencl_devices(std::string_view text) {
  static const Pattern debian(R"(Device Name (.{2,120}?) ?(Device Vendor .{0,900}?)Device Type (GPU|CPU|Acc))");
  static const Pattern amd(R"(Device Type: CL_DEVICE_TYPE_(GPU|CPU|ACC))");
  static const Pattern amd_name(R"((?:Board name| Name): (.{2,80}?) ?(?:Device Topology|Vendor:|Max compute))");
  std::vector<OpenclDevice> devices;
  const bool debian_layout = contains(text, "Device Name ");
  const Pattern& start = debian_layout ? debian : amd;
  std::size_t end = 0;
  while (const auto match = start.search_from(text, end)) {
    std::string_view details = text.substr(end, 8000);
    details = details.substr(0, details.find(debian_layout ? "Device Name " : "Device Type:"));
    devices.push_back(debian_layout ? opencl_device(match->at(1), match->at(3), cat(match->at(2), details))
                                    : opencl_device(amd_name.capture(details).value_or(""), match->at(1), details));
  }
  return devices;
}

void read_clinfo(const Paste& paste, Facts& facts) {
  static const Pattern heading(R"(Platform Name:? ([^:]{2,60}?) ?Number of devices:? (\d{1,2}))");
  const auto listed = paste.sections(heading, 100000);
  bool has_gpu = false;
  bool complete = true;
  for (const auto& [match, section] : listed) {
    OpenclPlatform platform{.name = match[1],
                            .devices = opencl_devices(section.substr(0, section.find("NULL platform")))};
    complete = complete && std::ssize(platform.devices) >= std::stoi(match[2]);
    for (const OpenclDevice& device : platform.devices) has_gpu = has_gpu || device.type == OpenclDeviceType::gpu;
    Icd icd{.file = paste.origin(match.begin).source, .platforms = paste.fact(std::vector{std::move(platform)}, match)};
    list_in(facts.opencl.icds, paste, match).push_back(std::move(icd));
  }
  if (has_gpu) add_symptom(paste, facts, "opencl-lists-gpu", listed.front().first);
  if (!listed.empty() && !has_gpu && complete) add_symptom(paste, facts, "opencl-lists-no-gpu", listed.front().first);
  // A listing that is cut off would read as one without a GPU.
  if (!has_gpu && !complete) facts.opencl.icds = {};
}

// clinfo --list and hashcat give a device's name and not its type.
void read_device_names(const Paste& paste, Facts& facts) {
  static const Pattern entry(R"((?:-- |\* )Device #\d+: )");
  static const Pattern processor(
      R"(^(?:pthread|cpu)-|^(?:\w+ Gen )?Intel\(R\) (?:Core|Xeon)|^AMD (?:Ryzen|EPYC)|^Intel\(R\) FPGA)");
  static const Pattern hashcat_entry(R"(^[^,]{3,60}, (?:\d+/\d+ MB|skipped))");
  for (const auto& [match, text] : paste.sections(entry, 90)) {
    if (match[0].starts_with('*') && !hashcat_entry.found_in(text)) continue;
    add_symptom(paste, facts, processor.found_in(text) ? "opencl-lists-cpu" : "opencl-lists-gpu", match);
  }
}

// The target that rocBLAS or ggml says it works on.
void read_chosen_target(const Paste& paste, Facts& facts) {
  static const Pattern chosen(
      R"((?i)(?:gpu arch ?:|gpu_type=|tensilelibrary_lazy_|device 0: amd radeon graphics,) ?(gfx[0-9a-f]{3,4}))");
  for (const Paste::Match& match : paste.find_all(chosen)) {
    if (is_integrated_gfx(match[1])) add_symptom(paste, facts, "integrated-architecture", match);
  }
}

}  // namespace

void read_rocm_and_opencl(const Paste& paste, Facts& facts) {
  static const Pattern rocm(R"(/opt/rocm-(\d+\.\d+(?:\.\d+)?))");
  facts.amd.rocm_version = paste.find(rocm);
  if (contains(paste.text(), "gfx")) {
    read_hsa_agents(paste, facts);
    compare_boards(paste, facts);
    read_chosen_target(paste, facts);
  }
  if (contains(paste.text(), "Device #")) read_device_names(paste, facts);
  if (contains(paste.text(), "Number of devices")) read_clinfo(paste, facts);
}

}  // namespace gpudoctor
