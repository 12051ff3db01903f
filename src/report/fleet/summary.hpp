// Sums up many machines' reports, one at a time, without keeping them.
#pragma once

#include <mutex>

#include "engine/diagnose.hpp"
#include "report/fleet/peers.hpp"

namespace gpudoctor {

class FleetSummary {
 public:
  explicit FleetSummary(Judge judge) : judge_(std::move(judge)) {}

  // Both may be called from several threads. Text that is no machine's report is listed as unreadable.
  // Several reports in one text count as NAME#1, NAME#2 and so on.
  void add(const std::string& machine, std::string_view text);
  void add_failure(const std::string& machine, std::string reason);

  // Its findings are the root causes, each as the first machine that has it shows it.
  Report conclude();

 private:
  struct Group {
    Strings machines;
    std::string example;
    Finding finding;
    Report report;
  };

  void add_report(const std::string& machine, std::string_view text);
  Finding worded(const Group& group) const;

  Judge judge_;
  std::mutex mutex_;
  Fleet fleet_;
  Peers peers_;
  std::map<std::string, Group> groups_;
  std::map<std::pair<std::string, std::string>, NotChecked> not_checked_;
};

}  // namespace gpudoctor
