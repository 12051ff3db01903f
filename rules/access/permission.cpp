// Device files that this user may not open.
#include <algorithm>

#include "rules/access/rules.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"

namespace gpudoctor {
namespace {

bool is_open_to_user(const DeviceNode& node) { return node.access == NodeAccess::allowed; }

Remedy gain_access(const System& facts, const std::vector<DeviceNode>& refused) {
  Strings groups;
  for (const DeviceNode& node : refused) {
    if (node.access == NodeAccess::blocked) return {say("access.ask-administrator")};
    const bool group_may_write = (parse_int(node.mode, 8).value_or(0) & 0060) == 0060;
    if (!group_may_write || node.group.empty() || node.group == "root") {
      if (!node.path.starts_with("/dev/nvidia")) return {say("access.add-udev-rule").with("path", node.path)};
      return {say("access.open-nvidia-nodes").with("path", node.path), then_reboot()};
    }
    add_once(groups, node.group);
  }
  if (facts.system.container) return {say("access.group-add").with("groups", join(groups, ", "))};
  return {say("access.join").with("groups", join(groups, ", ")),
          as_root({FixKind::run,
                   {{Invocation{.arguments = {"usermod", "-aG", join(groups, ",")}, .last_from_variable = "USER"}}}})};
}

RawFinding refusal(const System& facts, const std::vector<DeviceNode>& refused) {
  RawFinding draft = finding(cause::access_permission).fix(gain_access(facts, refused));
  for (const DeviceNode& node : refused) {
    draft.because(node.access == NodeAccess::blocked
                      ? say("access.blocked").with("path", node.path)
                      : say("access.denied").with("path", node.path).with("mode", node.mode).with("group", node.group),
                  node.path);
  }
  return draft;
}

void add_refused(std::vector<DeviceNode>& refused, const System& facts, const std::string& path) {
  for (const DeviceNode& node : nodes_matching(facts, path)) {
    if (!is_open_to_user(node)) refused.push_back(node);
  }
}

Outcome judge_render_nodes(const System& facts, const Device& card) {
  if (!facts.system.device_nodes) return undecided(facts.system.device_nodes);
  std::vector<DeviceNode> refused;
  if (card.vendor == Vendor::amd) add_refused(refused, facts, "/dev/kfd");
  const PciGpu* on_bus = pci_view(facts, card);
  if (on_bus && on_bus->render_node) add_refused(refused, facts, *on_bus->render_node);
  if (refused.empty()) return pass();
  // A job or a container that was given some of the cards is closed to the others.
  const auto siblings = gpus(facts, card.vendor);
  const bool has_another =
      std::ranges::any_of(siblings, [&](const Device* other) { return other != &card && other->usable; });
  if (has_another && refused.back().access == NodeAccess::blocked) return pass();
  return refusal(facts, refused).about(card).as(loss_of(facts, card));
}

}  // namespace

// A scheduler closes some cards' files by design, so the fault is a closed control file, or no open card at all.
Outcome nvidia_permission(const System& facts) {
  const Fact<int>& nvml = facts.nvidia.nvml.status;
  const bool nvml_says = nvml.is(nvml_error::no_permission) || nvml.is(nvml_error::blocked_by_os);
  if (!has_nvidia_card(facts) && !nvml_says) return not_applicable();
  if (cuda_works(facts)) return pass();
  std::vector<DeviceNode> refused;
  for (const char* path :
       {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvmap", "/dev/nvhost-ctrl-gpu", "/dev/nvgpu/*/ctrl", "/dev/dxg"}) {
    add_refused(refused, facts, path);
  }
  const auto cards = nvidia_card_nodes(facts);
  if (std::ranges::none_of(cards, is_open_to_user)) refused.insert(refused.end(), cards.begin(), cards.end());
  if (refused.empty() && !nvml_says) return facts.system.device_nodes ? pass() : undecided(facts.system.device_nodes);

  RawFinding draft = refused.empty() ? finding(cause::access_permission) : refusal(facts, refused);
  if (nvml_says) cite_nvml_failure(draft, nvml);
  if (refused.empty()) draft.fix(say(is_windows(facts) ? "access.run-elevated" : "access.ask-administrator"));
  return draft;
}

Outcome render_permission(const System& facts) {
  Outcome outcome;
  if (!uses_linux_modules(facts) || facts.only_services_named) return outcome;
  for (const Device* card : gpus(facts)) {
    if (card->vendor != Vendor::nvidia && is_meant_for_compute(facts, *card))
      outcome += judge_render_nodes(facts, *card);
  }
  return outcome;
}

}  // namespace gpudoctor
