#include "actions/resolver.hpp"

#include <algorithm>
#include <set>

#include "actions/fit.hpp"
#include "knowledge/frameworks.hpp"
#include "knowledge/nvidia.hpp"
#include "knowledge/rocm.hpp"
#include "probes/collect.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

std::set<std::string> drivers_for(const NvidiaArchitecture& card) {
  std::set<std::string> drivers;
  for (const CudaRelease& release : cuda_releases()) {
    const int branch = release.linux_driver[0];
    if (branch >= card.first_driver.value_or(0) && branch <= card.last_driver.value_or(branch)) {
      drivers.insert(release.linux_driver.text());
    }
  }
  return drivers;
}

// The errors that check would find once the build is installed.
Strings faults_with(Facts facts, const Resolution& picked) {
  const Build& build = *picked.build;
  facts.python.distributions = known(std::vector<Distribution>{{build.distribution, picked.version}});
  facts.frameworks = {{.name = build.framework,
                       .version = picked.version,
                       .backend = build.backend,
                       .runtime_version = build.runtime.text(),
                       .architectures = build.architectures,
                       .distribution = build.distribution}};
  Strings faults;
  for (const Finding& finding : judge(facts).findings) {
    if (finding.severity == Severity::error) faults.push_back(finding.id);
  }
  return faults;
}

}  // namespace

TEST_CASE("check never faults what plan picks, for any card, driver and Python" * doctest::test_suite("slow")) {
  int picks = 0;
  for (const NvidiaArchitecture& card : nvidia_architectures()) {
    for (const std::string& driver : drivers_for(card)) {
      Facts facts = nvidia_machine(card.name, card.capability.text(), driver);
      correlate_devices(facts);
      std::set<const Build*> judged;
      for (const std::string& python : words("2.7 3.5 3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15")) {
        facts.python.version = known(python);
        const Target target = resolve(facts).target;
        for (const std::string& package : package_names()) {
          const Resolution picked = pick_build(target, {package_named(package)->name});
          if (!picked.build) continue;
          ++picks;
          INFO(card.capability.text(), " ", driver, " ", python, " ", package, " ", picked.version);
          CHECK((Version(python) >= picked.build->python_min && Version(python) <= picked.build->python_max));
          if (judged.insert(picked.build).second) CHECK(join(faults_with(facts, picked), " ") == "");
        }
      }
    }
  }
  CHECK(picks > 5000);
}

TEST_CASE("every GPU build in the tables runs on some card") {
  Strings cards;
  for (const NvidiaArchitecture& card : nvidia_architectures()) cards.push_back(sm_name(card.capability));
  for (const GfxTarget& card : gfx_targets()) cards.push_back(card.gfx);
  for (const Build& build : builds()) {
    INFO(build.distribution, " ", build.release.text(), " ", build.variant);
    CHECK(std::ranges::any_of(cards, [&](const std::string& card) {
      return card.starts_with("gfx") == (build.backend == Backend::rocm) &&
             card_fit(build, {.cards = {card}}) == CardFit::native;
    }));
  }
}

TEST_CASE("the same check does fault a build that was picked for another card") {
  Facts pascal = nvidia_machine("GTX 1060", "6.1", "580.65.06");
  const Target ampere{.platform = "linux-x86_64", .cards = {"sm_86"}};
  const Resolution picked = pick_build(ampere, {.framework = "torch", .version = "2.8.0", .variant = "cu128"});
  REQUIRE(picked.build);
  CHECK(has(faults_with(pascal, picked), "package.arch-missing"));
}

}  // namespace gpudoctor::testing
