// Properties of any report, on reports that a seeded generator fills field by field.
#include <random>

#include "base/host_ranges.hpp"
#include "model/json.hpp"
#include "report/load.hpp"
#include "report/redact.hpp"
#include "rules/rules.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

class Filler {
 public:
  explicit Filler(unsigned seed) : dice_(seed) {}

  void fill(const Type& type, void* value) {
    using Kind = Type::Kind;
    switch (type.kind) {
      case Kind::boolean:
        return put(value, below(2) == 0);
      case Kind::int32:
        return put(value, below(300) - 10);
      case Kind::int64:
        return put(value, std::int64_t{below(1000)} << below(40));
      case Kind::real:
        return put(value, below(100'000) / 7.0);
      case Kind::text:
        return put(value, text());
      case Kind::choice:
        return put(value, below(static_cast<int>(split(type.choices, ',').size())));
      case Kind::fact:
        type.origin(value).source = text();
        [[fallthrough]];
      case Kind::optional:
        if (below(3) > 0) fill(*type.element, type.add(value, {}));
        return;
      case Kind::list:
      case Kind::map:
        for (int count = below(3); count > 0; --count) fill(*type.element, type.add(value, cat("KEY", count)));
        return;
      case Kind::record:
        for (const Field& field : type.fields) fill(*field.type, field.in(value));
    }
  }

 private:
  template <class T>
  static void put(void* place, T value) {
    *static_cast<T*>(place) = std::move(value);
  }
  int below(int limit) { return static_cast<int>(dice_() % static_cast<unsigned>(limit)); }
  std::string text() {
    static const Strings pieces = split(
        "torch|12.4|sm_86|/home/mira/venv|mira|10.2.3.4|https://a:b@example.org/|token=abcdefgh| |\n|\"|\\|{|}|显卡|"
        "<user-1>|-->|```|GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc3f|/device:GPU:0|\x1b[0m",
        '|');
    std::string joined;
    for (int count = below(4); count > 0; --count) joined += pieces[below(static_cast<int>(pieces.size()))];
    return joined;
  }

  std::mt19937 dice_;
};

Report random_report(unsigned seed) {
  Report report;
  Filler(seed).fill(report_type(), &report);
  report.schema_version = current_schema_version;
  return report;
}

std::string json_of(const Report& report) { return write_json(report_type(), &report, Layout::one_line); }

}  // namespace

TEST_CASE("any report survives a round trip, bare or inside other text") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO(seed);
    const std::string json = json_of(random_report(seed));
    CHECK(json_of(load_report(json)) == json);
    CHECK(json_of(load_report("It says:\n" + json + "\nAny idea?")) == json);
  }
}

TEST_CASE("any facts can be judged, and redacting twice changes nothing more") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    INFO(seed);
    const Report once =
        redact(diagnose(random_report(seed).facts, all_rules(), Language::en), judge_again, Language::en);
    CHECK(json_of(redact(once, judge_again, Language::en)) == json_of(once));
  }
}

TEST_CASE("hosts are written as ranges that keep their padding") {
  CHECK(host_ranges({"gpu02", "gpu01", "gpu09", "gpu10", "login"}) == "gpu[01-02,09-10],login");
  CHECK(host_ranges({"n10", "n9", "n011", "n"}) == "n,n[9-10,011]");
  CHECK(host_ranges({"r1n1.lab", "r1n2.lab", "r2n1.lab"}) == "r1n[1-2].lab,r2n1.lab");
  CHECK(host_ranges({"7", "8", "n99999999999999999999"}) == "[7-8],n99999999999999999999");
}

}  // namespace gpudoctor::testing
