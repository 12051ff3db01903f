#include "cli/check_options.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace gpudoctor {
namespace {

class Devices : public Command {
 public:
  std::string name() const override { return "devices"; }
  std::string summary() const override { return "List CPUs and GPUs, without running a kernel"; }
  std::vector<Option> options() override { return {timeout_option(check_options_.probe_options.timeout)}; }

  int run(const Output& output) override {
    emit(check_options_.run(name(), output.style.language), output);
    return exit_status::healthy;
  }

 private:
  CheckOptions check_options_{.probe_options = {.toolkits = false, .python = false, .kernels = false}};
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<Devices>(); }

}  // namespace gpudoctor
