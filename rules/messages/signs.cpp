#include "rules/messages/signs.hpp"

#include <algorithm>

#include "knowledge/nvidia.hpp"
#include "knowledge/rocm.hpp"
#include "knowledge/xid.hpp"

namespace gpudoctor {
namespace {

RawEvidence evidence_at(Message text, const Origin& origin) { return {std::move(text), origin.source, origin.line}; }

void add_platform_signs(const System& facts, Signs& signs) {
  if (facts.system.os.family) signs.add({*facts.system.os.family});
  if (facts.system.cpu.architecture.is("aarch64")) signs.add({"arm"});
  if (facts.system.soc) signs.add({"jetson"});
  for (const KernelEvent& event : facts.system.kernel.events.value_or({})) {
    const std::string kind = xid_meaning(event).kind;
    if (kind != "application" && kind != "contained") continue;
    signs.add({kind + "-xid", {{quote(event.text), facts.system.kernel.events.source, event.line}}});
  }
}

void add_dkms_signs(const System& facts, Signs& signs) {
  const auto modules = facts.nvidia.dkms.value_or({});
  const auto& kernel = facts.system.os.kernel;
  const auto serves = [&](const auto& module) { return has(module.kernels, *kernel); };
  if (modules.empty() || !kernel || std::ranges::any_of(modules, serves)) return;
  const Message listed = quote(cat(modules[0].name, ' ', modules[0].version, ": ", join(modules[0].kernels, ", ")));
  signs.add({"module-for-other-kernel", {evidence_at(listed, facts.nvidia.dkms), evidence_at(quote(*kernel), kernel)}});
}

void add_card_signs(const System& facts, Signs& signs) {
  const auto cards = gpus(facts);
  const Origin& listing = facts.nvidia.nvml.devices ? facts.nvidia.nvml.devices.origin()
                          : facts.pci.gpus          ? facts.pci.gpus.origin()
                          : facts.amd.gpus          ? facts.amd.gpus.origin()
                                                    : facts.nvidia.cuda.devices.origin();
  for (const Device* card : cards) {
    Sign sign{name_of(card->vendor) + "-card"};
    if (listing.line > 0 && !card->model.empty()) {
      sign.evidence.push_back(evidence_at(say("symptoms.card").with("model", card->model), listing));
    }
    if (!card->integrated && !is_integrated_gfx(card->architecture.value_or("")))
      signs.add({"discrete-" + sign.name, sign.evidence});
    signs.add(std::move(sign));
    const NvidiaArchitecture* generation = architecture_of(compute_capability(*card));
    for (const auto& module : facts.nvidia.dkms.value_or({})) {
      if (!generation || !generation->last_driver || Version(module.version)[0] <= *generation->last_driver) continue;
      signs.add(
          {"driver-newer-than-card", {evidence_at(quote(cat(module.name, ' ', module.version)), facts.nvidia.dkms)}});
    }
  }
  if (!cards.empty() && std::ranges::all_of(cards, [](const Device* card) { return card->integrated; })) {
    signs.add({"only-integrated-card"});
  }
  if (std::ranges::any_of(facts.nvidia.nvml.devices.value_or({}), is_on_grace)) signs.add({"grace-card"});
  if (have_no_nvswitch(cards)) signs.add({"cards-without-switch"});
  const auto agents = facts.amd.gpus.value_or({});
  const auto is_integrated = [](const KfdGpu& agent) { return is_integrated_gfx(agent.gfx); };
  const auto integrated = std::ranges::find_if(agents, is_integrated);
  if (integrated != agents.end() && !std::ranges::all_of(agents, is_integrated)) {
    signs.add(
        {"integrated-beside-card", {evidence_at(say("symptoms.card").with("model", integrated->gfx), facts.amd.gpus)}});
  }
  const auto& driver = facts.nvidia.nvml.driver_version;
  if (driver) signs.add({"driver-answers", {evidence_at(say("symptoms.driver").with("version", *driver), driver)}});
  if (const auto& module = facts.nvidia.module_version) {
    signs.add({"module-loaded", {evidence_at(say("symptoms.module").with("version", *module), module)}});
  }
}

// A CUDA context and its libraries take up to about 2 GiB that a framework does not count as its own.
void add_memory_signs(const System& facts, Signs& signs) {
  if (const auto& view = facts.log.memory) {
    const std::int64_t others = view->total_bytes - view->free_bytes - view->own_bytes;
    const bool mostly = others > view->total_bytes / 5 * 2 && others > (std::int64_t{2} << 30);
    const Message figures = say("symptoms.memory")
                                .with("own", format_bytes(view->own_bytes))
                                .with("free", format_bytes(view->free_bytes))
                                .with("total", format_bytes(view->total_bytes));
    signs.add({mostly || others > view->total_bytes / 4 * 3 ? "others-hold-memory" : "memory-is-own",
               {evidence_at(figures, view)}});
  }
  for (const NvmlDevice& card : facts.nvidia.nvml.devices.value_or({})) {
    const auto& used = card.state.memory_used_bytes;
    if (!used || !card.memory_bytes || is_on_grace(card) || *used < *card.memory_bytes / 4 * 3) continue;
    const Message figures =
        say("symptoms.memory-used").with("used", format_bytes(*used)).with("total", format_bytes(*card.memory_bytes));
    signs.add({"listed-as-full", {evidence_at(figures, used)}});
  }
}

// Cards slow themselves down from 83 to 93 degrees on, by model.
void add_heat_signs(const System& facts, Signs& signs) {
  constexpr int hot = 90;
  for (const NvmlDevice& card : facts.nvidia.nvml.devices.value_or({})) {
    const auto& degrees = card.state.temperature_c;
    if (degrees.value_or(0) < hot || card.state.clock_reasons) continue;
    signs.add({"card-is-hot", {evidence_at(say("symptoms.temperature").with("degrees", *degrees), degrees)}});
  }
}

// Extensions are compiled against the framework's CUDA, which conda names in its cudatoolkit package.
void add_toolkit_signs(const System& facts, Signs& signs) {
  const auto& nvcc = facts.toolkits.active;
  if (!nvcc) return;
  for (const LogEvent& seen : facts.log.seen_libraries) {
    if (!seen.name.starts_with("cuda-") || !contains(seen.text, "cudatoolkit")) continue;
    if (Version(seen.name.substr(5))[0] == Version(nvcc->version)[0]) continue;
    signs.add({"nvcc-differs-from-conda", {evidence_from(seen), evidence_at(quote("nvcc " + nvcc->version), nvcc)}});
  }
}

void add_framework_signs(const System& facts, Signs& signs) {
  for (const Framework& framework : facts.frameworks) {
    if (!framework.backend || framework.extends || framework.gpu_optional) continue;
    const Message build = say("symptoms.build")
                              .with("name", framework.name)
                              .with("version", framework.version)
                              .with("backend", name_of(*framework.backend));
    signs.add({name_of(*framework.backend) + "-build", {{build, framework.source, framework.line}}});
  }
  const auto is_for_cpu = [](const Framework& one) { return one.extends || one.backend == Backend::cpu; };
  if (!std::ranges::all_of(facts.frameworks, is_for_cpu)) signs.add({"may-have-gpu-build"});
  for (const Distribution& listed : facts.python.distributions.value_or({})) {
    const RawEvidence entry{quote(cat(listed.name, ' ', listed.version)), listed.source, listed.line};
    signs.add({"lists-" + listed.name, {entry}});
    const Sign* missing = signs.find("module-not-found");
    const std::string module = listed.name.substr(0, listed.name.find('-'));
    if (missing && contains(missing->evidence.front().text.values.front().second, module))
      signs.add({"module-is-listed", {entry}});
    if (module == "tensorflow" && has({"tensorflow", "tensorflow-intel"}, listed.name) &&
        Version(listed.version) >= Version{2, 11}) {
      signs.add({"tensorflow-after-2.10", {entry}});
    }
  }
  const Framework* tensorflow = find_framework(facts.frameworks, "tensorflow");
  if (tensorflow && Version(tensorflow->version) >= Version{2, 11}) {
    signs.add({"tensorflow-after-2.10",
               {{quote("tensorflow " + tensorflow->version), tensorflow->source, tensorflow->line}}});
  }
}

}  // namespace

RawEvidence evidence_from(const LogEvent& line) { return {quote(line.text), line.source, line.line}; }

Signs::Signs(const System& facts) {
  for (const LogEvent& symptom : facts.log.symptoms) add({symptom.name, {evidence_from(symptom)}});
  add_platform_signs(facts, *this);
  add_card_signs(facts, *this);
  add_dkms_signs(facts, *this);
  add_memory_signs(facts, *this);
  add_heat_signs(facts, *this);
  add_framework_signs(facts, *this);
  add_toolkit_signs(facts, *this);
  add_library_signs(facts, *this);
  if (facts.log.last_error) add({"ends-in-error"});
  if (find("work-went-on") || (find("gpu-in-use") && !facts.log.last_error)) add({"runs-well"});
}

const Sign* Signs::find(std::string_view names) const {
  for (const std::string& name : split(names, '|')) {
    const auto sign = std::ranges::find_if(signs_, [&](const Sign& one) { return one.name == name; });
    if (sign != signs_.end()) return &*sign;
  }
  return nullptr;
}

void Signs::add(Sign sign) {
  if (!find(sign.name)) signs_.push_back(std::move(sign));
}

}  // namespace gpudoctor
