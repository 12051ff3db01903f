#include "base/resources.hpp"
#include "base/unicode.hpp"
#include "os/process.hpp"
#include "os/trust.hpp"
#include "probes/programs/programs.hpp"

namespace gpudoctor {
namespace {

constexpr std::string_view answer_marker = "gpudoctor-trial ";

ImportTest import_test_of(const Exit& exit) {
  constexpr std::size_t most_lines = 12, longest_line = 400;
  ImportTest trial;
  std::map<std::string, std::string> told;
  for (const std::string& line : lines(cat(exit.output, '\n', exit.errors))) {
    const std::size_t colon = line.find(':');
    if (line.starts_with(answer_marker) && colon != std::string::npos) {
      told[line.substr(answer_marker.size(), colon - answer_marker.size())] =
          printable(line.substr(colon + 1, longest_line));
    } else if (line.find_first_not_of(" \t\r^~") != std::string::npos) {  // Python underlines with these
      trial.output.push_back(printable(line.substr(0, longest_line)));
    }
  }
  if (trial.output.size() > most_lines) trial.output.erase(trial.output.begin(), trial.output.end() - most_lines);
  trial.version = lookup(told, "version");
  trial.device = lookup(told, "device");
  // The script names a result only when it has run to its end.
  if (const auto result = enum_named<ImportResult>(told["result"])) {
    trial.result = *result;
    return trial;
  }
  if (exit.how == Exit::How::crashed) trial.result = ImportResult::crashed;
  if (exit.how == Exit::How::timed_out || exit.how == Exit::How::interrupted) trial.result = ImportResult::timed_out;
  trial.error = lookup(told, "error").value_or(exit.detail);
  return trial;
}

}  // namespace

void try_frameworks(const Host& host, const Python& python, double deadline, std::vector<Framework>& frameworks) {
  Strings files = python.search_path.value_or({});
  files.push_back(*python.executable);
  Environment environment = host.environment();
  // The trial leaves no file in the environment, and takes no more of a shared card than it needs.
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false";
  environment["TF_FORCE_GPU_ALLOW_GROWTH"] = "true";
  std::vector<std::function<void()>> jobs;
  for (Framework& framework : frameworks) {
    if (framework.extends) continue;
    Strings imported = files;
    if (is_absolute(framework.source)) imported.push_back(framework.source);
    const Clearance clearance =
        clearance_for(imported, framework.backend == Backend::cuda ? nvidia_nodes() : gpu_nodes());
    if (clearance.why_untrusted) {
      framework.trial = {.result = ImportResult::not_run, .error = clearance.why_untrusted->detail};
      continue;
    }
    jobs.emplace_back([&, owner = clearance.owner] {
      const Exit exit = run_process({.arguments = {*python.executable, "-", framework.name},
                                     .environment = environment,
                                     .input = std::string(resource("probes/programs/python/import_test.py")),
                                     .deadline = deadline,
                                     .owner = owner});
      // In some containers root may not change users.
      const bool refused = owner && exit.how == Exit::How::not_started;
      framework.trial =
          refused ? ImportTest{.result = ImportResult::not_run, .error = *python.executable} : import_test_of(exit);
    });
  }
  in_parallel(jobs);
}

}  // namespace gpudoctor
