// How a card did under our load, against what it should do.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

struct BenchScore {
  const Device* device = nullptr;
  const DeviceLoad* load = nullptr;  // through the most direct API
  // For fp32 and for memory, the API that did best: a poor compiler is not the card's fault.
  std::vector<const Measurement*> figures;
  std::vector<const LoadSample*> computing;  // the samples taken under arithmetic or memory load
  bool is_share = false;                     // of a card, so that the card's peak is not ours to reach

  // The median clock under that load, or in one test, as a share of the rated clock.
  std::optional<double> clock_share(const std::string& test = {}) const;
  // Whether most samples give this reason for their clock.
  bool held_by(const std::string& reason) const;

  bool can_judge(const Measurement& figure) const;
  // `at_clock` is the share of its rated clock that the card is excused for.
  bool is_far_below(const Measurement& figure, double at_clock = 1) const;
  bool falls_short() const;
  // "fp32 reached 5,100 GFLOP/s, 40% of the peak..." for each figure that is far below.
  void cite_shortfall(RawFinding& draft) const;
};

// One for each GPU that `bench` ran on.
std::vector<BenchScore> scores(const System& facts);

std::string as_percent(double share);

}  // namespace gpudoctor
