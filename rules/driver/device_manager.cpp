// What Windows itself says of a card: the problem code that Device Manager shows.
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/driver/remedies.hpp"
#include "rules/driver/rules.hpp"

namespace gpudoctor {
namespace {

// MicrosoftDocs/windows-driver-docs, install/device-manager-error-messages.md
enum ProblemCode : int {
  cannot_start = 10,
  no_resources = 12,
  needs_restart = 14,
  disabled = 22,
  disabled_by_firmware = 29,
  reported_problems = 43,
  blocked_driver = 48,
  unsigned_driver = 52,
};

Remedy install_vendors_driver(const System& facts, const Device& card) {
  if (card.vendor == Vendor::nvidia) return install_nvidia_driver(facts);
  return {say(card.vendor == Vendor::amd ? "driver.amd-download" : "driver.intel-download"), then_reboot()};
}

Remedy enable_card(const System& facts, const PciGpu& card) {
  const bool has_cmdlets = Version(facts.system.os.version.value_or(""))[0] >= 10;
  if (!has_cmdlets || !card.device_id) return {say("driver.enable-in-manager"), run({"devmgmt.msc"})};
  const std::string find =
      cat("Get-PnpDevice -PresentOnly -Class Display -InstanceId 'PCI\\*&DEV_", hex(*card.device_id, 4), "&*'");
  return {say("driver.enable-card"), as_administrator(in_shell(FixKind::run, find + " | Enable-PnpDevice"))};
}

RawFinding stopped_card(const System& facts, const Device& card, const PciGpu& on_bus) {
  const int code = *on_bus.problem_code;
  if (code == no_resources) {
    return finding(cause::hardware_fault).titled(say("driver.no-resources")).fix(say("driver.above-4g"), then_reboot());
  }
  RawFinding draft = finding(code == unsigned_driver ? cause::driver_secure_boot : cause::driver_not_loaded);
  draft.titled(say(code == disabled ? "driver.card-disabled" : "driver.card-stopped").with("code", code));
  draft.explained(say(code == unsigned_driver ? "driver.signature-refused" : "driver.not-started"));
  if (code == disabled) return draft.fix(enable_card(facts, on_bus));
  if (code == disabled_by_firmware) return draft.fix(say("driver.enable-in-firmware"), then_reboot());
  if (code != unsigned_driver && code != blocked_driver) draft.fix(reboot(facts, say("driver.restart-windows")));
  if (code == cannot_start || code == reported_problems) draft.likely({cause::hardware_fault});
  return code == needs_restart ? draft : draft.fix(install_vendors_driver(facts, card));
}

// One installer brings both halves, and its DLLs often outlive the driver.
RawFinding card_without_driver(const System& facts, const Device& card, const PciGpu& on_bus) {
  RawFinding draft = finding(cause::driver_missing).fix(install_vendors_driver(facts, card));
  const std::string& shown = on_bus.driver.detail;
  return draft.because(shown.empty() ? say("driver.unbound") : say("driver.shown-as").with("name", shown),
                       on_bus.driver);
}

}  // namespace

Outcome windows_driver_missing(const System& facts) {
  Outcome outcome;
  for (const Device* card : is_windows(facts) ? gpus(facts) : std::vector<const Device*>{}) {
    const PciGpu* on_bus = pci_view(facts, *card);
    if (!on_bus || card->usable || card->vendor == Vendor::intel || !is_meant_for_compute(facts, *card)) continue;
    if (!on_bus->driver.is_absent()) {
      outcome += on_bus->driver ? pass() : undecided(on_bus->driver);
      continue;
    }
    RawFinding draft = card_without_driver(facts, *card, *on_bus).about(card).as(loss_of(facts, *card));
    cite_card(draft, facts, *card);
    outcome += draft;
  }
  return outcome;
}

Outcome windows_driver_stopped(const System& facts) {
  Outcome outcome;
  for (const Device* card : gpus(facts)) {
    const PciGpu* on_bus = pci_view(facts, *card);
    if (!on_bus || !on_bus->problem_code || !on_bus->driver || !is_meant_for_compute(facts, *card)) continue;
    if (card->usable || on_bus->problem_code.is(0)) {
      outcome += pass();
      continue;
    }
    RawFinding draft = stopped_card(facts, *card, *on_bus).about(card).as(loss_of(facts, *card));
    cite_card(draft, facts, *card);
    outcome += draft.because(say("driver.problem-code").with("code", *on_bus->problem_code), on_bus->problem_code);
  }
  return outcome;
}

}  // namespace gpudoctor
