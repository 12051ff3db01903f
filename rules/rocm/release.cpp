// The code in ROCm's libraries decides where it can be read. AMD's list speaks only for AMD's own builds for Linux.
#include "rules/rocm/release.hpp"

#include <algorithm>

#include "knowledge/gpu_code.hpp"
#include "knowledge/rocm.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/rocm/override.hpp"

namespace gpudoctor {
namespace {

// Where a release stands against the releases that list a card.
struct Listing {
  const GfxTarget* card = nullptr;  // null where the list does not apply
  bool dropped = false;
  bool too_new = false;
  bool far = false;  // cards often work for some releases outside the list
};

Listing listing_of(const System& facts, const std::string& gfx) {
  const Version release = Version(*facts.amd.rocm_version).first(2);
  const GfxTarget* known = gfx_target(gfx);
  if (!known || !release || is_windows(facts) || facts.amd.rocm_repackaged.is(true)) return {};
  const bool dropped = known->last_rocm && release > known->last_rocm.first(2);
  const bool too_new = known->first_rocm && release < known->first_rocm.first(2);
  return {known, dropped, too_new,
          dropped ? release[0] >= known->last_rocm[0] + 2 : too_new && release[0] < known->first_rocm[0]};
}

RawFinding unsupported_card(const System& facts, const Device& card, const Listing& listing, bool surely_fails) {
  const Amd& amd = facts.amd;
  const std::string& gfx = *card.architecture;
  RawFinding draft = finding(cause::driver_unsupported_gpu).about(card);
  draft.as(surely_fails ? loss_of(facts, card) : Severity::warning)
      .titled(say("rocm.unsupported").with("version", *amd.rocm_version).with("gfx", gfx))
      .because(say("rocm.release").with("version", *amd.rocm_version), amd.rocm_version);
  if (amd.rocm_targets)
    draft.because(say("rocm.holds-code").with("targets", join(*amd.rocm_targets, " ")), amd.rocm_targets);
  if (listing.dropped) {
    const std::string last = listing.card->last_rocm.text();
    draft.because(say("rocm.last").with("gfx", gfx).with("version", last), "rocm.csv");
    return draft.fix(say("rocm.stay-on").with("version", last));
  }
  if (listing.too_new) {
    const std::string first = listing.card->first_rocm.text();
    draft.because(say("rocm.first").with("gfx", gfx).with("version", first), "rocm.csv");
    return draft.fix(say("rocm.upgrade").with("version", first));
  }
  if (listing.card && !listing.card->first_rocm) draft.because(say("rocm.never-listed").with("gfx", gfx), "rocm.csv");
  const auto sibling = run_as_sibling(facts, gfx, amd.rocm_targets.value_or({}));
  return draft.fix(sibling.value_or(Remedy{say("rocm.install-for-card").with("gfx", gfx)}));
}

Outcome judge_by_code(const System& facts, const Device& card, const Listing& listing) {
  const Strings& targets = *facts.amd.rocm_targets;
  const bool has_own_code = code_fit(targets, *card.architecture) == CodeFit::native;
  if (code_fit(targets, architecture_seen(facts, card)) == CodeFit::native) {
    // AMD goes on compiling some libraries for a card that it no longer tests.
    return listing.dropped && !gfx_override_of(facts) ? unsupported_card(facts, card, listing, false) : pass();
  }
  // HIP and OpenCL programs that bring their own code still run.
  RawFinding draft = unsupported_card(facts, card, listing, listing.far || has_framework_for(facts, Backend::rocm));
  if (has_own_code) {
    cite_variable(draft, facts, "HSA_OVERRIDE_GFX_VERSION");
    draft.remedies = {unset_gfx_override()};
  }
  return draft;
}

Outcome judge_by_list(const System& facts, const Device& card, const Listing& listing) {
  const Amd& amd = facts.amd;
  if (is_windows(facts) || amd.rocm_repackaged.is(true) || is_unreadable(amd.rocm_targets))
    return undecided(amd.rocm_targets);
  if (is_unreadable(amd.rocm_repackaged)) return undecided(amd.rocm_repackaged);
  if (!listing.card) return undecided(say("driver.unknown-card").with("model", *card.architecture));
  const bool outside = listing.dropped || listing.too_new;
  if (listing.card->first_rocm && !outside) return pass();
  if (!outside && Version(*amd.rocm_version).first(2) > newest_known_rocm())
    return undecided(say("rocm.newer-than-tables").with("version", *amd.rocm_version));
  return gfx_override_of(facts) ? not_applicable() : unsupported_card(facts, card, listing, listing.far);
}

Outcome judge_release(const System& facts, const Device& card) {
  if (!card.architecture) return undecided(say("driver.unknown-card").with("model", card.model));
  const Listing listing = listing_of(facts, *card.architecture);
  Outcome outcome = facts.amd.rocm_targets ? judge_by_code(facts, card, listing) : judge_by_list(facts, card, listing);
  // An image has no variables, and its programs may well run under the override.
  const bool may_be_overridden = !facts.known.runtime && !sibling_of(*card.architecture).empty();
  return may_be_overridden && !outcome.findings.empty() ? undecided(variable(facts, "HSA_OVERRIDE_GFX_VERSION"))
                                                        : outcome;
}

}  // namespace

// A framework's wheel brings its own ROCm, and then the code in it decides, not the system's release.
Outcome release_lacks_card(const System& facts) {
  const auto has_own_list = [](const Framework& one) {
    return one.backend == Backend::rocm && (!one.architectures.empty() || one.device_packages);
  };
  if (!facts.amd.rocm_version || std::ranges::any_of(facts.frameworks, has_own_list))
    return undecided_if_unreadable(facts.amd.rocm_version);
  Outcome outcome;
  for (const Device* card : gpus(facts, Vendor::amd)) {
    if (is_meant_for_compute(facts, *card)) outcome += judge_release(facts, *card);
  }
  return outcome;
}

}  // namespace gpudoctor
