// The frameworks, and the three things that people call "the CUDA version".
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

std::vector<Cell> framework_row(const Framework& framework, const Style& style) {
  std::string backend = framework.backend ? backend_title(*framework.backend) : "";
  if (framework.runtime_version) backend += " " + *framework.runtime_version;
  const std::string range = range_of_targets(framework.architectures);
  return {{package_title(framework.name)},
          {framework.version},
          {backend},
          {range, Tone::faint},
          import_cell(framework, style)};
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
  if (table.rows.empty()) return;
  document.push_back({word(say("render.frameworks"), style.language), {std::move(table)}});
  if (auto versions = cuda_versions(facts, style); !versions.empty()) {
    document.push_back({word(say("render.cuda"), style.language), std::move(versions)});
  }
  for (const Framework& framework : facts.frameworks) add_framework_details(document, framework, style);
}

}  // namespace gpudoctor
