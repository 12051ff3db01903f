// Whether Vulkan has a driver for the cards, for a program that needs one. Only its manifests are read.
#include "rules/rules.hpp"
#include "rules/causes.hpp"
#include "rules/package/advice.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

Remedy install_vulkan_driver(const System& facts, const Device& card) {
  if (card.vendor == Vendor::nvidia)
    return {say(facts.system.container ? "vulkan.start-with-graphics" : "vulkan.install-nvidias")};
  return {say("vulkan.install-mesa"),
          install_packages(facts, {{Distro::debian, "mesa-vulkan-drivers"},
                                   {Distro::fedora, "mesa-vulkan-drivers"},
                                   {Distro::arch, card.vendor == Vendor::amd ? "vulkan-radeon" : "vulkan-intel"}})};
}

Outcome no_vulkan_driver(const System& facts, const Program& program) {
  const auto cards = facts.candidate_cards.empty() ? gpus(facts) : facts.candidate_cards;
  if (!program.installed || program.backend != Backend::vulkan || cards.empty()) return not_applicable();
  const Device& card = *cards.front();
  const auto& drivers = program.installed->vulkan_drivers;
  const auto is_reached = [&](const Device* one) {
    return (one == &card || !one->integrated) && reaches_by_vulkan(*program.installed, *one);
  };
  if (std::ranges::any_of(gpus(facts), is_reached)) return pass();
  // WSL's driver reaches the card through Direct3D, and has no vendor in its name.
  if (!drivers || (facts.system.wsl && reaches_by_vulkan(*program.installed, {.vendor = Vendor::other})))
    return undecided(say("vulkan.not-asked"));
  RawFinding draft = finding_about(facts, program, cause::vulkan_no_driver)
                         .titled(say_of(program, "vulkan.no-driver.title").with("model", card.model))
                         .because(say_of(program, "package.built-for").with("backend", "Vulkan"), program.source)
                         .because(say("vulkan.no-manifest").with("model", card.model), drivers);
  if (card.vendor == Vendor::nvidia && program.known) draft.fix(fitting_build(facts, program));
  draft.fix(install_vulkan_driver(facts, card));
  return program.gpu_optional ? draft.as(Severity::info) : draft;
}

}  // namespace

std::vector<Rule> vulkan_rules() { return {{cause::vulkan_no_driver, each_program<no_vulkan_driver>}}; }

}  // namespace gpudoctor
