#include "plan/plan.hpp"

#include <algorithm>

#include "actions/fit.hpp"
#include "actions/shell.hpp"
#include "base/pattern.hpp"
#include "knowledge/build_tag.hpp"
#include "knowledge/nvidia.hpp"
#include "knowledge/rocm.hpp"
#include "resolve/platform.hpp"
#include "rules/package/keep.hpp"

namespace gpudoctor {
namespace {

void move_elsewhere(Facts& facts, const Elsewhere& elsewhere) {
  if (elsewhere.is_here()) return;
  facts.nvidia = {};
  if (elsewhere.driver) facts.nvidia.module_version = {*elsewhere.driver, "--driver"};
  if (elsewhere.cards.empty() && !gpus(facts, Vendor::nvidia).empty()) return;
  facts.amd = {};
  facts.devices.clear();
  for (const std::string& card : elsewhere.cards) {
    facts.devices.push_back(
        {.model = card, .vendor = card.starts_with("gfx") ? Vendor::amd : Vendor::nvidia, .architecture = card});
  }
  if (facts.devices.empty()) facts.devices.push_back({.vendor = Vendor::nvidia});
}

Message driver_advice(const BranchRange& branches, const Version& least) {
  const Version first = std::max(least, Version{branches.oldest});
  if (!branches.newest) return say("plan.driver-from").with("first", first.text());
  if (first[0] > *branches.newest) return say("plan.no-common-driver");
  return say(first[0] == 0 ? "plan.driver-to" : "plan.driver-range")
      .with("first", first.text())
      .with("last", *branches.newest);
}

// Why the card cannot work yet, whatever is installed in Python.
std::optional<Message> driver_obstacle(const System& facts, const Target& target, const Elsewhere& elsewhere) {
  if (target.vendor == Vendor::amd && facts.amd.gpus.is_absent() && !target.wsl) {
    return say("plan.no-amd-driver").with("model", facts.candidate_cards.front()->model);
  }
  if (target.vendor != Vendor::nvidia || target.platform.starts_with("jetson")) return std::nullopt;
  const std::string model = facts.candidate_cards.front()->model;
  const Version driver(driver_version(facts.nvidia).value_or(""));
  if (!driver && !target.cuda_ceiling)
    return elsewhere.is_here() ? std::optional(say("plan.no-driver").with("model", model)) : std::nullopt;
  // A card that CUDA opens is supported, whatever the tables say.
  const BranchRange branches = branches_for(target.cards);
  if (!driver || facts.candidate_cards.front()->cuda_ordinal) return std::nullopt;
  if (driver[0] >= branches.oldest && driver[0] <= branches.newest.value_or(driver[0])) return std::nullopt;
  return say("plan.wrong-driver").with("driver", driver.text()).with("model", model);
}

// With the newest driver that the cards can have.
Target with_best_driver(Target target) {
  const auto last = branches_for(target.cards).newest;
  target.cuda_ceiling = last ? cuda_ceiling(Version{*last}) : Version();
  return target;
}

std::vector<Message> plan_without_driver(Plan& plan, const Target& present, const Wish& wish, Message obstacle) {
  std::vector<Message> reasons = {std::move(obstacle)};
  const Target target = with_best_driver(present);
  const Resolution resolution = pick_build(target, wish);
  if (target.cards.empty()) {
    reasons.push_back(say("plan.ask-again"));
    return reasons;
  }
  if (resolution.build) {
    plan.version = resolution.version;
    plan.variant = resolution.build->variant;
    reasons.push_back(say("plan.card-supported")
                          .with("cards", join(target.cards, ", "))
                          .with("package", plan.package)
                          .with("version", *plan.version)
                          .with("variant", *plan.variant));
  } else {
    reasons.insert(reasons.end(), resolution.reasons.begin(), resolution.reasons.end());
  }
  if (target.vendor == Vendor::nvidia) {
    reasons.push_back(driver_advice(branches_for(target.cards),
                                    resolution.build ? driver_needed(*resolution.build, target) : Version()));
  }
  if (resolution.build) reasons.push_back(say("plan.ask-again"));
  return reasons;
}

std::vector<Message> plan_with_driver(Plan& plan, const System& facts, const Target& target, const Wish& wish) {
  const Resolution resolution = pick_build(target, wish);
  if (!resolution.build) return resolution.reasons;
  const Installation installation = installation_of(facts, target, wish, resolution);
  plan.command = render_fix(facts, install(installation)).command;
  plan.version = resolution.version;
  plan.variant = resolution.build->variant;
  if (!goes_through_conda(facts, installation)) return resolution.reasons;
  // conda-forge numbers and tags its own builds.
  if (wish.version.empty()) plan.version.reset();
  if (!wish.cpu) plan.variant = cat("cu", Version(installation.conda_cuda)[0]);
  return {say("install.from-conda").with("package", plan.package)};
}

// WSL lends every vendor's GPU as /dev/dxg, and only NVIDIA's library says which card is behind it.
bool has_unseen_gpu(const System& facts) {
  return facts.system.wsl && gpus(facts).empty() && !nodes_matching(facts, "/dev/dxg").empty();
}

std::vector<Message> plan_for_unseen_gpu(const System& facts, const Target& target, Wish wish) {
  std::vector<Message> reasons = {say("plan.gpu-behind-wsl")};
  const Framework* installed = find_framework(facts.frameworks, wish.framework);
  if (installed && installed->backend.value_or(Backend::cpu) != Backend::cpu) {
    reasons.push_back(say("plan.keep-installed").with("package", installed->name).with("version", installed->version));
  }
  reasons.push_back(say("plan.name-the-card"));
  wish.cpu = true;
  if (const Resolution cpu = pick_build(target, wish); cpu.build) {
    reasons.push_back(
        say("plan.ask-for-cpu").with("package", package_named(wish.framework)->pip_name).with("version", cpu.version));
  }
  return reasons;
}

// Every release comes to PyPI, so only the lack of a build of the newest one rests on the makers' own indexes.
Indexes indexes_behind(const Wish& wish, const Build* picked) {
  if (picked && picked->release == newest_release(wish.framework)) return Indexes::pypi;
  const auto is_elsewhere = [&](const Build& build) {
    return build.framework == wish.framework && !build.index.empty() && (!picked || build.backend == picked->backend);
  };
  return std::ranges::any_of(builds(), is_elsewhere) ? Indexes::all : Indexes::pypi;
}

// What the tables lack may have come out since, and after a month so may something newer than their newest.
std::optional<Message> age_of_tables(const Target& target, const Wish& wish, std::chrono::sys_days today) {
  const Build* picked = pick_build(target, wish).build;
  const Indexes indexes = indexes_behind(wish, picked);
  const auto age = (today - tables_day(indexes)).count();
  const bool old = age > 30;
  const bool is_open = Version(wish.version).size() < 3;
  if (picked && !(old && is_open)) return {};
  return say(old ? "plan.old-tables" : "plan.tables-date").with("date", tables_date(indexes)).with("days", age);
}

// A script runs whatever it is given, so the command is one that changes nothing, in sh as in PowerShell.
Plan plan_to_keep(const System& facts, const Program& installed, Language language) {
  const std::string name = package_named(installed.name)->pip_name;
  const auto about = [&](const char* key) {
    return word(say(key).with("package", name).with("version", installed.version), language);
  };
  std::string variant = local_tag(installed.version);
  if (variant.empty())
    variant = installed.published ? installed.published->variant : std::string(name_of(*installed.backend));
  return {.package = name,
          .version = split(installed.version, '+').front(),
          .variant = variant,
          .command = render_fix(facts, inspect({"echo", about("plan.kept")})).command,
          .reason = about("plan.nothing-newer")};
}

}  // namespace

Plan plan_install(Facts here, Wish wish, const Elsewhere& elsewhere, Language language, std::chrono::sys_days today) {
  move_elsewhere(here, elsewhere);
  const System facts = resolve(std::move(here));
  const Target& target = facts.target;
  Plan plan{.package = package_named(wish.framework)->pip_name};
  const bool unseen = has_unseen_gpu(facts);
  if (unseen && wish.variant.empty()) {
    plan.reason = word(in_a_row(plan_for_unseen_gpu(facts, target, wish)), language);
    return plan;
  }
  const std::optional<Program> installed = installed_gpu_build(facts, wish.framework);
  const auto fallback = installed ? std::nullopt : reason_to_stay_on_cpu(target, wish);
  const bool no_gpu = !target.vendor && wish.variant.empty();
  wish.cpu = no_gpu || fallback || wish.variant == "cpu";
  const auto obstacle = wish.cpu ? std::nullopt : driver_obstacle(facts, target, elsewhere);
  if (installed && !obstacle && elsewhere.is_here() && is_worth_keeping(facts, *installed, wish))
    return plan_to_keep(facts, *installed, language);
  std::vector<Message> reasons =
      obstacle ? plan_without_driver(plan, target, wish, *obstacle) : plan_with_driver(plan, facts, target, wish);
  if (fallback) reasons.insert(reasons.begin(), *fallback);
  if (!target.vendor && wish.variant != "cpu" && !unseen) {
    reasons.insert(reasons.begin(), say(gpus(facts).empty() ? "plan.no-gpu" : "plan.weak-gpu"));
    reasons.push_back(say("plan.elsewhere"));
  } else if (plan.command && !wish.cpu && target.cards.empty() && target.vendor != Vendor::intel) {
    reasons.push_back(say("plan.unknown-card"));
  }
  if (const auto age = obstacle ? std::nullopt : age_of_tables(target, wish, today)) reasons.push_back(*age);
  plan.reason = word(in_a_row(std::move(reasons)), language);
  return plan;
}

std::optional<std::string> architecture_named(std::string_view name) {
  static const Pattern numbers(R"(^(?:sm_?|compute_)?(\d{1,2})\.?(\d)[af]?$)");
  std::string text = lower(trim(name));
  if (gfx_target(text)) return text;
  const auto parts = numbers.search(text);
  const Version capability = parts ? Version(cat(parts->at(1), '.', parts->at(2))) : Version();
  for (const NvidiaArchitecture& architecture : nvidia_architectures()) {
    if (lower(architecture.name) == text || (parts && architecture.capability == capability))
      return sm_name(architecture.capability);
  }
  // Jetsons have no PCI id, and so no row.
  return parts && has({"5.3", "6.2", "7.2", "8.7"}, capability.text()) ? std::optional(sm_name(capability))
                                                                       : std::nullopt;
}

}  // namespace gpudoctor
