// The frameworks and other programs, and the three things that people call "the CUDA version".
#include "knowledge/applications.hpp"
#include "knowledge/nvidia.hpp"
#include "knowledge/packages.hpp"
#include "render/sections/sections.hpp"

namespace gpudoctor {
namespace {

Cell import_cell(const Framework& framework, const Style& style) {
  if (!framework.trial) return {};
  const ImportTest& trial = *framework.trial;
  const Tone tone = trial.result == ImportResult::ran_on_gpu                                          ? Tone::good
                    : trial.result == ImportResult::cpu_only || trial.result == ImportResult::not_run ? Tone::plain
                                                                                                      : Tone::error;
  return {word(say("render.trial." + name_of(trial.result)).with("device", trial.device.value_or("")), style.language),
          tone};
}

// "sm_50 … sm_90 +PTX".
std::string range_of_targets(Strings targets) {
  constexpr std::size_t most_targets = 5;
  if (targets.size() <= most_targets) return join(targets, " ");
  const auto is_ptx = [](const std::string& target) { return target.starts_with("compute_"); };
  const bool has_ptx = !is_ptx(targets.front()) && std::erase_if(targets, is_ptx) > 0;
  return cat(targets.front(), targets.size() > 1 ? " … " + targets.back() : "", has_ptx ? " +PTX" : "");
}

std::string backend_of(const Framework& build) {
  const std::string title = build.backend ? backend_title(*build.backend) : "";
  return build.runtime_version ? cat(title, ' ', *build.runtime_version) : title;
}

std::vector<Cell> framework_row(const Framework& framework, const Style& style) {
  const std::string range = range_of_targets(framework.architectures);
  return {{package_title(framework.name)},
          {framework.version},
          {backend_of(framework)},
          {range, Tone::faint},
          import_cell(framework, style)};
}

std::vector<Cell> program_row(const InstalledProgram& program) {
  Strings backends;
  for (const Framework& build : program.builds) add_once(backends, backend_of(build));
  const std::string range = program.builds.empty() ? "" : range_of_targets(program.builds.front().architectures);
  return {{package_title(program.name)}, {program.version}, {join(backends, ", ")}, {range, Tone::faint}, {}};
}

void add_program_details(Document& document, const InstalledProgram& program, const Style& style) {
  Table table{.rows = {{{word(say("render.program-path"), style.language)}, {program.path}}}};
  for (const Framework& build : program.builds) table.rows.push_back({{backend_of(build)}, {build.source}});
  if (program.service) table.rows.push_back({{"systemd"}, {program.service->unit}});
  for (const auto& [name, value] : program.variables.value_or({})) {
    if (name != "PATH") table.rows.push_back({{name}, {value}});
  }
  document.push_back({package_title(program.name), {std::move(table)}, true});
}

std::vector<Block> cuda_versions(const Facts& facts, const Style& style) {
  Strings builds;
  for (const Framework& framework : facts.frameworks) {
    if (framework.backend == Backend::cuda && framework.runtime_version && !framework.extends)
      add_once(builds, *framework.runtime_version);
  }
  const Version ceiling = cuda_ceiling(Version(driver_version(facts.nvidia).value_or("")));
  const std::string driver = facts.nvidia.cuda.version.value_or(ceiling.text());
  if (builds.empty() || (driver.empty() && !facts.toolkits.active)) return {};
  const auto row = [&](const std::string& key, const std::string& version) {
    return std::vector<Cell>{{word(say(key), style.language)},
                             {version.empty() ? "-" : version},
                             {word(say(key + ".role"), style.language), Tone::faint}};
  };
  return {Table{.rows = {row("render.cuda.build", join(builds, ", ")), row("render.cuda.driver", driver),
                         row("render.cuda.toolkit", facts.toolkits.active ? facts.toolkits.active->version : "")}}};
}

void add_framework_details(Document& document, const Framework& framework, const Style& style) {
  Table libraries;
  for (const NeededLibrary& library : framework.libraries) {
    if (cuda_library(library.name) || !library.path)
      libraries.rows.push_back({{library.name}, {library.path.value_or("-"), Tone::faint}});
  }
  std::vector<Block> blocks;
  if (!framework.architectures.empty()) blocks.emplace_back(Paragraph{join(framework.architectures, " ")});
  if (!libraries.rows.empty()) blocks.emplace_back(std::move(libraries));
  if (framework.trial && !framework.trial->output.empty()) blocks.emplace_back(Listing{framework.trial->output});
  const Message title = say("render.framework-details").with("package", package_title(framework.name));
  if (!blocks.empty()) document.push_back({word(title, style.language), std::move(blocks), true});
}

}  // namespace

void add_frameworks(Document& document, const Report& report, const Style& style) {
  const Facts& facts = report.facts;
  Table table;
  for (const Framework& framework : facts.frameworks) table.rows.push_back(framework_row(framework, style));
  for (const InstalledProgram& program : facts.programs) {
    const bool is_notable =
        application(program.name) || has(facts.named_programs, program.name) || contains(report.headline, program.name);
    if (is_notable || (!program.builds.empty() && (style.verbose || report.command == "report")))
      table.rows.push_back(program_row(program));
  }
  if (table.rows.empty()) return;
  document.push_back({word(say("render.frameworks"), style.language), {std::move(table)}});
  if (auto versions = cuda_versions(facts, style); !versions.empty()) {
    document.push_back({word(say("render.cuda"), style.language), std::move(versions)});
  }
  for (const Framework& framework : facts.frameworks) add_framework_details(document, framework, style);
  for (const InstalledProgram& program : facts.programs) {
    if (program.kind != ProgramKind::python && !program.builds.empty()) add_program_details(document, program, style);
  }
}

}  // namespace gpudoctor
