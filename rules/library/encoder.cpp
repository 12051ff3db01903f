#include "rules/library/encoder.hpp"

#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

// GA100, GH100 and GB100 are made for computing alone (developer.nvidia.com/video-encode-decode-support-matrix).
bool lacks_encoder(const Device* card) {
  return has({"sm_80", "sm_90", "sm_100", "sm_103"}, card->architecture.value_or(""));
}

bool has_no_encoder(const System& facts) {
  const auto cards = gpus(facts, Vendor::nvidia);
  return !cards.empty() && std::ranges::all_of(cards, lacks_encoder);
}

}  // namespace

Outcome encoder_missing(const System& facts, const Program& program) {
  if (!uses_only_encoder(program) || has_no_encoder(facts) || lacks_libcuda(facts)) return not_applicable();
  if (has_card_for(facts, program) != true) return undecided(say_of(program, "library.only-nvenc"));
  const NeededLibrary* library = find_where(program.libraries, [](auto& one) { return is_encoder_library(one.name); });
  if (library->path) return pass();
  RawFinding draft = finding_about(facts, program, cause::library_missing)
                         .titled(say_of(program, "library.missing.title").with("library", library->name))
                         .explained(say("library.encoder"))
                         .because(say("library.not-found").with("library", library->name), library->needed_by);
  if (facts.system.container) {
    cite_variable(draft, facts, "NVIDIA_DRIVER_CAPABILITIES");
    return draft.fix(
        say("container.start-with").with("options", "-e NVIDIA_DRIVER_CAPABILITIES=compute,utility,video"));
  }
  const Version driver(driver_version(facts.nvidia).value_or(""));
  const std::map<Distro, std::string> packages = {{Distro::ubuntu, cat("libnvidia-encode-", driver[0])},
                                                  {Distro::debian, "libnvidia-encode1"}};
  return draft.fix(say("library.install-encoder"),
                   driver ? on_linux_host(facts, install_packages(facts, packages)) : Action());
}

Outcome card_without_encoder(const System& facts, const Program& program) {
  if (!uses_only_encoder(program) || !has_no_encoder(facts)) return not_applicable();
  const Device& card = *gpus(facts, Vendor::nvidia).front();
  return finding_about(facts, program, cause::hardware_no_feature)
      .titled(say("library.no-encoder.title").with("model", card.model))
      .explained(say("library.no-encoder"))
      .because(say("package.card-is").with("model", card.model).with("architecture", *card.architecture), card.name)
      .fix(say("library.encode-on-cpu"));
}

}  // namespace gpudoctor
