#include "rules/causes.hpp"
#include "rules/rules.hpp"

namespace gpudoctor {
namespace {

Outcome untrusted_path(const System& facts) {
  if (facts.system.untrusted_places.empty()) return not_applicable();
  RawFinding draft = finding(cause::access_untrusted_path);
  for (const std::string& place : facts.system.untrusted_places) {
    draft.because(say(place == "." ? "places.current-folder" : "places.untrusted").with("path", place), "");
  }
  return draft;
}

Outcome dead_mount(const System& facts) {
  if (facts.system.dead_mounts.empty()) return not_applicable();
  RawFinding draft = finding(cause::access_dead_mount);
  for (const std::string& folder : facts.system.dead_mounts) {
    draft.because(say("places.dead").with("path", folder), "/proc/self/mounts");
    draft.fix(say("places.unmount"), as_root(run({"umount", "-l", folder})));
  }
  return draft;
}

}  // namespace

std::vector<Rule> places_rules() {
  return {{cause::access_untrusted_path, untrusted_path}, {cause::access_dead_mount, dead_mount}};
}

}  // namespace gpudoctor
