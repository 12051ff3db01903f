// Whether the installed build is one for this machine's kind of card, system and processor.
#include <algorithm>

#include "actions/resolver.hpp"
#include "knowledge/packages.hpp"
#include "rules/causes.hpp"
#include "rules/hints.hpp"
#include "rules/package/advice.hpp"
#include "rules/package/package.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

// An extension follows its framework, and a package that nobody has asked about may have a GPU part that nobody wants.
bool build_decides_device(const Program& framework) {
  if (framework.installed) return !framework.gpu_optional && (framework.known || framework.named);
  return !framework.extends && !framework.gpu_optional && !has_trait(framework, Trait::chooses_device);
}

// Then this one most likely came along as another package's dependency.
bool another_framework_uses(const System& facts, const Device& card) {
  return std::ranges::any_of(facts.programs, [&](const Program& other) {
    const auto is_lacking = [](const NeededLibrary& one) {
      return !one.path && cuda_library(one.name) && one.needed_for != NeededFor::extras;
    };
    return !other.installed && build_decides_device(other) && vendor_of_backend(other.backend) == card.vendor &&
           std::ranges::none_of(other.libraries, is_lacking);
  });
}

// The package that asks for this CPU build by its name, and does its own work with another program that has GPU code.
const Distribution* wants_as_helper(const System& facts, const Program& framework) {
  const bool name_chooses = framework.package && conflicting_packages_of(framework.package->name);
  if (!name_chooses || has(facts.named_programs, framework.name) || !facts.python.distributions) return nullptr;
  return find_where(*facts.python.distributions, [&](const Distribution& user) {
    const auto asks_for_it = [&](const Dependency& need) {
      return need.name == framework.package->name && need.extra.empty();
    };
    const auto works_for_it = [&](const Program& other) {
      const bool is_its_own = other.package == &user || requires_program(user, other.name);
      return is_its_own && other.name != framework.name && vendor_of_backend(other.backend) && !other.gpu_optional;
    };
    return user.dependencies && std::ranges::any_of(*user.dependencies, asks_for_it) &&
           std::ranges::any_of(facts.programs, works_for_it);
  });
}

// Most people with an integrated Radeon never mean to compute on it.
bool is_gpu_optional(const System& facts, const Program& framework) {
  if (framework.installed) return facts.compute_cards.empty() || facts.target.integrated_radeon;
  return facts.compute_cards.empty() ||
         reason_to_stay_on_cpu(facts.target, {.framework = framework.name, .version = framework.version});
}

RawFinding unfit_build(const System& facts, const Program& framework, const std::string& cause, const Device& card) {
  const char* key = framework.backend == Backend::cpu ? "package.no-gpu-code" : "package.built-for";
  RawFinding draft = finding_about(facts, framework, cause);
  draft.titled(say_of(framework, cause + ".title").with("backend", backend_title(*framework.backend)))
      .because(say_of(framework, key).with("backend", backend_label(framework)), framework.source, framework.line);
  draft.because(say("package.has-card").with("model", card.model), card.name);
  if (framework.assumed_backend) draft.likely({cause::package_wrong_python});
  if (framework.installed) {
    if (is_gpu_optional(facts, framework) && !framework.named)
      draft.as(Severity::info).explained(say_of(framework, "package.integrated-radeon"));
    return draft.fix(fitting_build(facts, framework));
  }
  if (const Distribution* user = framework.backend == Backend::cpu ? wants_as_helper(facts, framework) : nullptr) {
    return draft.as(Severity::info)
        .explained(say_of(framework, "package.helper").with("user", user->name))
        .fix(say("package.leave-helper").with("user", user->name));
  }
  if (is_gpu_optional(facts, framework)) {
    return draft.as(Severity::info)
        .explained(say_of(framework, "package.integrated-radeon"))
        .fix(say("package.ask-plan").with("name", framework.name));
  }
  draft.fix(install_gpu_build(facts, framework.name, framework.version));
  if (another_framework_uses(facts, card)) draft.as(Severity::info).explained(say_of(framework, "package.bystander"));
  return draft;
}

Outcome without_cards(const System& facts) {
  return facts.known.all_cards ? pass() : undecided(say("package.cards-unknown"));
}

Outcome cpu_build(const System& facts, const Program& framework) {
  if (!build_decides_device(framework)) return not_applicable();
  if (!framework.backend) return undecided(say_of(framework, "package.backend-unknown"));
  if (framework.backend != Backend::cpu) return pass();
  const auto& cards = facts.candidate_cards;
  if (cards.empty()) return without_cards(facts);
  return unfit_build(facts, framework, cause::package_cpu_build, *cards.front());
}

Outcome wrong_vendor(const System& facts, const Program& framework) {
  const auto vendor = vendor_of_backend(framework.backend);
  if (!vendor || !build_decides_device(framework) || uses_only_encoder(framework)) return not_applicable();
  const auto& cards = facts.candidate_cards;
  if (cards.empty()) return without_cards(facts);
  const auto own = gpus(facts, *vendor);
  const auto can_serve = [&](const Device* card) { return !card->integrated || card->vendor == cards.front()->vendor; };
  if (std::ranges::any_of(own, can_serve)) return pass();
  // A log may show one card of several, and a driver speaks for a card that it does not show.
  if (!facts.known.all_cards && vendor == Vendor::nvidia && driver_version(facts.nvidia)) return pass();
  RawFinding draft = unfit_build(facts, framework, cause::package_wrong_vendor, *cards.front());
  return facts.known.all_cards ? draft : draft.likely({cause::driver_missing});
}

// A 64-bit processor also runs its 32-bit forerunner's programs, and Windows on ARM those for x86.
Outcome executable_for_another_processor(const System& facts, const Program& program) {
  const auto& processor = facts.system.cpu.architecture;
  if (!program.machine || !processor || !facts.known.processor || is_windows(facts)) return not_applicable();
  if (*program.machine == *processor || *program.machine == (*processor == "x86_64" ? "i386" : "arm")) return pass();
  return finding_about(facts, program, cause::package_platform_unsupported)
      .titled(say_of(program, "package.other-processor.title"))
      .explained(say("program.other-processor").with("processor", *processor))
      .because(say_of(program, "package.built-for").with("backend", *program.machine), program.source)
      .fix(say_of(program, "program.for-processor").with("processor", *processor));
}

Outcome binaries_for_another_processor(const System& facts, const Program& framework) {
  if (framework.installed && framework.installed->kind != ProgramKind::python)
    return executable_for_another_processor(facts, framework);
  if (!framework.machine || !facts.python.bits) return not_applicable();
  const int bits = has({"i386", "arm"}, *framework.machine) ? 32 : 64;
  const auto& processor = facts.system.cpu.architecture;
  const bool foreign = facts.known.processor && bits == 64 && processor && *processor != *framework.machine;
  if (bits == *facts.python.bits && !foreign) return pass();
  return finding_about(facts, framework, cause::package_platform_unsupported)
      .titled(say_of(framework, "package.other-processor.title"))
      .explained(say("package.other-processor"))
      .because(say_of(framework, "package.built-for").with("backend", *framework.machine), framework.source)
      .because(say("package.python-bits").with("bits", *facts.python.bits).with("processor", processor.value_or("?")),
               facts.python.bits)
      .fix(say("package.use-64-bit-python"));
}

// Before anything is installed, since nothing can be.
Outcome narrow_python(const System& facts) {
  const Fact<int>& bits = facts.python.bits;
  if (!bits || !facts.frameworks.empty() || facts.compute_cards.empty()) return not_applicable();
  if (*bits == 64) return pass();
  return finding(cause::package_platform_unsupported)
      .about(facts.python, {})
      .as(Severity::warning)
      .titled(say("package.narrow-python.title"))
      .explained(say("package.narrow-python"))
      .because(
          say("package.python-bits").with("bits", *bits).with("processor", facts.system.cpu.architecture.value_or("?")),
          bits)
      .fix(say("package.use-64-bit-python"));
}

// The makers publish a GPU build of this release, only not for this system.
Outcome no_build_for_platform(const System& facts, const Program& framework) {
  if (framework.installed || framework.backend != Backend::cpu || !build_decides_device(framework) ||
      facts.compute_cards.empty())
    return not_applicable();
  if (!facts.system.os.family) return undecided(facts.system.os.family);
  const Target& target = facts.target;
  const Wish newest{.framework = framework.name};
  const Build* anywhere = pick_build({.platform = "linux-x86_64", .vendor = target.vendor}, newest).build;
  const Build* here = pick_build({.platform = target.platform, .vendor = target.vendor}, newest).build;
  // A Jetson's builds are NVIDIA's, and in no table.
  if (!anywhere || target.platform.starts_with("jetson")) return not_applicable();
  // AMD's builds for Windows only lag behind; package.cpu-build says which to take.
  if (here && here->has_device_packages()) return pass();
  if (here && here->release.first(2) >= std::min(Version(framework.version), anywhere->release).first(2)) return pass();
  return unfit_build(facts, framework, cause::package_platform_unsupported, *facts.compute_cards.front())
      .because(say_of(framework, "package.no-build-for").with("platform", target.platform), facts.system.os.family);
}

Outcome cpu_isa(const System& facts, const Program& framework) {
  if (framework.instruction_sets.empty()) return not_applicable();
  const Fact<Strings>& offered = facts.system.cpu.instruction_sets;
  if (!offered) return undecided(offered);
  Strings lacking = erased_if(framework.instruction_sets, [&](const std::string& set) { return has(*offered, set); });
  if (lacking.empty()) return pass();
  return finding_about(facts, framework, cause::package_cpu_isa)
      .because(say_of(framework, "package.needs-instructions").with("sets", join(lacking, ", ")), framework.source)
      .because(say("package.lacks-instructions").with("model", facts.system.cpu.model.value_or("CPU")), offered);
}

// With no card in sight, it is only a guess that one was meant to be used.
Outcome only_cpu_builds(const System& facts) {
  const Event* build = find_event(facts, "cpu-build");
  const auto is_for_cpu = [](const Framework& one) { return one.extends || one.backend == Backend::cpu; };
  if (!build || !std::ranges::all_of(facts.frameworks, is_for_cpu)) return not_applicable();
  return Confirmation{hint::only_cpu_builds, build->evidence};
}

Outcome tensorflow_after_windows(const System& facts) {
  const Framework* installed = find_program(facts, "tensorflow");
  if (!installed || Version(installed->version) < Version{2, 11}) return not_applicable();
  return Confirmation{hint::tensorflow_on_windows,
                      {{quote("tensorflow " + installed->version), installed->source, installed->line}}};
}

}  // namespace

std::vector<Rule> build_rules() {
  return {{cause::package_platform_unsupported, each_program<binaries_for_another_processor>},
          {cause::package_platform_unsupported, each_program<no_build_for_platform>},
          {cause::package_platform_unsupported, narrow_python},
          {cause::package_platform_unsupported, tensorflow_after_windows},
          {cause::package_cpu_isa, each_program<cpu_isa>},
          {cause::package_cpu_build, each_program<cpu_build>},
          {cause::package_cpu_build, only_cpu_builds},
          {cause::package_wrong_vendor, each_program<wrong_vendor>}};
}

}  // namespace gpudoctor
