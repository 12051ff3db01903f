#include "rules/verdict/verdict.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

Report diagnosed(const std::vector<Rule>& rules, const Strings& ignored = {}) {
  return diagnose({}, {rules, verdict_on}, Language::en, ignored);
}

Outcome on_gpu(const char* id, int number) { return finding(id).about(Device{.name = cat("/device:GPU:", number)}); }

const Rule lost_card{"hardware.fault", [](const System&) { return on_gpu("hardware.fault", 0); }};
const Rule failed_start{"driver.init-failed", [](const System&) { return on_gpu("driver.init-failed", 0); }};
const Rule failed_start_elsewhere{"driver.init-failed", [](const System&) { return on_gpu("driver.init-failed", 1); }};
const Rule hot_card{"hardware.throttled", [](const System&) { return on_gpu("hardware.throttled", 1); }};
const Rule wrong_wheel{"package.cpu-build", [](const System&) { return Outcome(finding("package.cpu-build")); }};

}  // namespace

TEST_CASE("a consequence names its root") {
  const Report report = diagnosed({failed_start, lost_card});
  CHECK(report.primary == "hardware.fault");
  CHECK(finding_in(report, "driver.init-failed").caused_by == "hardware.fault");
}

TEST_CASE("a root explains nothing about another card") {
  CHECK_FALSE(finding_in(diagnosed({failed_start_elsewhere, lost_card}), "driver.init-failed").caused_by);
}

TEST_CASE("the primary goes by severity, then from the bottom of the stack") {
  CHECK(diagnosed({hot_card, wrong_wheel}).primary == "package.cpu-build");
  CHECK(diagnosed({wrong_wheel, failed_start}).primary == "driver.init-failed");
}

TEST_CASE("an ignored cause is listed and does not count") {
  const Report report = diagnosed({hot_card, wrong_wheel}, {"package.cpu-build"});
  CHECK(report.status == Status::warning);
  CHECK(report.findings.size() == 2);
}

TEST_CASE("an ignored cause takes its symptom along, and hides no other fault") {
  CHECK_FALSE(diagnosed({failed_start, lost_card}, {"hardware.fault"}).primary);
  const Rule no_driver{"driver.missing", [](const System&) { return on_gpu("driver.missing", 0); }};
  const Rule stub{"driver.stub", [](const System&) { return on_gpu("driver.stub", 0); }};
  CHECK(diagnosed({no_driver, stub}, {"driver.missing"}).primary == "driver.stub");
}

TEST_CASE("a doubt outranks a pass, and nothing judged is not healthy") {
  const Report report = diagnosed({{"hardware.fault", [](const System&) { return pass(); }},
                                   {"hardware.fault", [](const System&) { return undecided(no_permission()); }}});
  CHECK(report.passed.empty());
  CHECK(report.undecided.size() == 1);
  CHECK(report.status == Status::undecided);
}

}  // namespace gpudoctor::testing
