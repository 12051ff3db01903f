#include "probes/fleet/fleet.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "cli/check_options.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/ticket.hpp"
#include "knowledge/nvidia.hpp"
#include "os/process.hpp"
#include "report/fleet/summary.hpp"
#include "report/load.hpp"

namespace gpudoctor {
namespace {

// Holds deliveries until there are enough to share among the cores.
class Intake {
 public:
  explicit Intake(FleetSummary& summary) : summary_(summary) {}

  void take(Delivery delivery) {
    if (!delivery.failure.empty()) return summary_.add_failure(delivery.machine, std::move(delivery.failure));
    bytes_ += delivery.text.size() + sizeof delivery;
    waiting_.push_back(std::move(delivery));
    if (bytes_ > batch_bytes) flush();
  }

  void flush() {
    for_each_in_parallel(waiting_.size(), std::clamp(std::thread::hardware_concurrency(), 1U, 8U),
                         [&](std::size_t index) { count(waiting_[index]); });
    waiting_.clear();
    bytes_ = 0;
  }

 private:
  void count(const Delivery& delivery) {
    summary_.add(delivery.machine, delivery.text);
    const std::string_view text = trim(delivery.text);
    const bool is_bare =
        text.starts_with('{') && text.ends_with('}') && contains(text.substr(0, 32), "\"schema_version\"");
    if (is_bare || std::ranges::none_of(reports_in(text), &FoundReport::whole)) return;
    if (const auto line = failure_beside_reports(delivery.text))
      summary_.add_failure(delivery.machine + " (other text)", "it is no report: " + *line);
  }

  static constexpr std::size_t batch_bytes = std::size_t{8} << 20;

  FleetSummary& summary_;
  std::vector<Delivery> waiting_;
  std::size_t bytes_ = 0;
};

class FleetCommand : public Command {
 public:
  std::string name() const override { return "fleet"; }
  std::string summary() const override { return "Group many machines by root cause, and find the odd ones"; }

  std::vector<Option> options() override {
    return {{"paths", "PATH", "Reports, folders or JSON Lines; with --slurm, srun's options after --", &arguments_},
            {"--slurm", "", "Run the check on each node through srun", &slurm_},
            {"--strict", "", "Make warnings, odd machines and missing reports fail", &strict_},
            python_option(probe_options_.interpreter),
            {"--no-kernels", "", "Launch nothing on the nodes", &no_kernels_},
            timeout_option(probe_options_.timeout)};
  }

  int run(const Output& output) override {
    FleetSummary summary(judge_in(output.style.language));
    Intake intake(summary);
    const Receiver receive = [&](Delivery delivery) { intake.take(std::move(delivery)); };
    if (slurm_) {
      gather_through_slurm({arguments_, check_options(), timeout()}, receive);
    } else {
      if (arguments_.empty())
        throw InputError("fleet needs files or folders of reports, - for standard input, or --slurm");
      if (no_kernels_ || probe_options_.interpreter) throw InputError("--python and --no-kernels go with --slurm");
      const std::vector<SavedFile> files = list_saved(arguments_);
      for (const SavedFile& file : files) refuse_to_overwrite(Strings{file.path}, output);
      gather_saved(files, max_report_bytes, receive);
    }
    intake.flush();
    Report report = summary.conclude();
    report.command = name();
    emit(report, output);
    return interrupted() ? exit_status::interrupted : exit_status_of(report, strict_);
  }

 private:
  // A node's cards are not known from here, and most have no more than eight.
  double timeout() const { return probe_options_.timeout.value_or(default_timeout(8)); }

  Strings check_options() const {
    if (!arguments_.empty() && !arguments_.front().starts_with('-')) {
      throw InputError(cat("with --slurm, only srun's options may follow, not '", arguments_.front(), "'"));
    }
    Strings options = {"--timeout=" + fixed(timeout(), 3)};
    if (no_kernels_) options.emplace_back("--no-kernels");
    if (probe_options_.interpreter) options.push_back("--python=" + *probe_options_.interpreter);
    return options;
  }

  Strings arguments_;
  ProbeOptions probe_options_;
  bool slurm_ = false;
  bool strict_ = false;
  bool no_kernels_ = false;
};

}  // namespace

std::unique_ptr<Command> fleet_command() { return std::make_unique<FleetCommand>(); }

}  // namespace gpudoctor
