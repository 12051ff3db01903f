// OpenCL is optional: its absence is a remark, unless something here computes through it.
#include <algorithm>

#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/driver/packages.hpp"
#include "rules/rules.hpp"

namespace gpudoctor {
namespace {

std::vector<OpenclPlatform> all_platforms(const System& facts) {
  std::vector<OpenclPlatform> platforms;
  for (const Icd& icd : facts.opencl.icds.value_or({})) {
    if (icd.platforms) platforms.insert(platforms.end(), icd.platforms->begin(), icd.platforms->end());
  }
  return platforms;
}

// An implementation that nobody asked, as in an image, may hold the platform or the device that seems to be missing.
std::optional<Origin> unasked_icd(const System& facts) {
  const bool starting =
      std::ranges::any_of(facts.stuck_calls, [&](const StuckCall& stuck) { return may_be_starting(facts, stuck); });
  for (const Icd& icd : facts.opencl.icds.value_or({})) {
    const Absence why = icd.platforms.absence;
    const bool was_asked =
        why == Absence::not_present || why == Absence::crashed || (why == Absence::timed_out && !starting);
    if (!icd.platforms && !icd.load_error && !was_asked) return icd.platforms.origin();
  }
  return std::nullopt;
}

Remedy install_opencl(const System& facts, const Device* card) {
  if (is_windows(facts)) return {say("opencl.comes-with-driver")};
  if (!card) {
    return {say("opencl.install-pocl"),
            install_packages(facts,
                             {{Distro::debian, "pocl-opencl-icd"}, {Distro::fedora, "pocl"}, {Distro::arch, "pocl"}})};
  }
  if (card->vendor == Vendor::nvidia) {
    if (facts.system.wsl || is_tegra(facts)) return {say("opencl.not-offered")};
    if (facts.system.container) {
      const char* write = "mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd";
      return {say("opencl.register-nvidia"), as_administrator(in_shell(FixKind::run, write))};
    }
    return {say("opencl.install-vendor").with("vendor", "NVIDIA"), install_nvidia_library(facts, ComputeApi::opencl)};
  }
  if (card->vendor == Vendor::amd) {
    return {say("opencl.install-for-amd"), install_packages(facts, {{Distro::debian, "mesa-opencl-icd"},
                                                                    {Distro::fedora, "rocm-opencl"},
                                                                    {Distro::arch, "rocm-opencl-runtime"}})};
  }
  if (card->vendor != Vendor::intel) return {say("opencl.install-vendor").with("vendor", card->model)};
  return install_intel_runtime(facts, ComputeApi::opencl, say("opencl.install-vendor").with("vendor", "Intel"));
}

// The discrete card, if there is one.
const Device* main_card(const System& facts) {
  const auto cards = gpus(facts);
  const auto discrete = std::ranges::find_if(cards, [](const Device* card) { return !card->integrated; });
  return discrete != cards.end() ? *discrete : cards.empty() ? nullptr : cards.front();
}

RawFinding opencl_gap(const System& facts, const char* cause) {
  const auto user = opencl_user(facts);
  RawFinding draft = finding(cause).as(user || facts.asked_about_opencl ? Severity::error : Severity::info);
  if (user) draft.because(say("opencl.needed-by").with("package", *user), facts.python.distributions);
  cite_variable(draft, facts, "OCL_ICD_VENDORS");
  return draft;
}

// The implementations that lie in the Python environment and whose library is there.
std::vector<Icd> environment_icds(const System& facts) {
  return erased_if(facts.opencl.environment ? facts.opencl.environment->icds : std::vector<Icd>{},
                   [](const Icd& icd) { return icd.load_error.value.has_value(); });
}

bool is_blind_to_system(const System& facts) {
  return facts.opencl.environment && !facts.opencl.environment->sees_system;
}

// PoCL and Oclgrind compute on the CPU, but conda-forge's PoCL has a back end for CUDA.
bool environment_may_offer(const System& facts, const Device& card) {
  const bool pocl_may = card.vendor == Vendor::nvidia && find_distribution(facts.python, "pocl-cuda");
  return std::ranges::any_of(environment_icds(facts), [pocl_may](const Icd& icd) {
    const std::string name = base_name(icd.library);
    return contains(name, "pocl") ? pocl_may : !contains(name, "oclgrind");
  });
}

std::optional<ImportResult> import_result(const System& facts) {
  const Framework* pyopencl = find_framework(facts.frameworks, "pyopencl");
  return pyopencl && pyopencl->trial ? std::optional(pyopencl->trial->result) : std::nullopt;
}

Outcome environment_not_run(const System& facts) {
  if (import_result(facts) == ImportResult::ran_on_gpu) return pass();
  Outcome outcome =
      undecided(say(is_blind_to_system(facts) ? "opencl.only-own-not-run" : "opencl.environment-not-run"));
  outcome.undecided_reasons.front().framework = "pyopencl";
  return outcome;
}

// The system's implementations, which only the environment's own loader could have been asked about.
bool waits_for_own_loader(const System& facts) {
  const auto loads = [](const Icd& icd) { return !icd.load_error; };
  return facts.opencl.environment && facts.opencl.environment->sees_system && facts.opencl.loader.is_absent() &&
         std::ranges::any_of(facts.opencl.icds.value_or({}), loads);
}

RawFinding& link_system_into_conda(RawFinding& draft, const System& facts) {
  draft.because(say("opencl.own-folder"), facts.opencl.environment.value_or(EnvironmentOpencl{}).vendors);
  const std::string prefix = facts.python.prefix.value_or("");
  return draft.fix(say("opencl.link-system"),
                   run({"conda", "install", "-c", "conda-forge", "-p", prefix, "ocl-icd-system"}, FixKind::install));
}

Outcome no_platform(const System& facts) {
  const Opencl& opencl = facts.opencl;
  if (!environment_icds(facts).empty()) return pass();
  if (waits_for_own_loader(facts)) return environment_not_run(facts);
  if (is_blind_to_system(facts)) {
    RawFinding draft = opencl_gap(facts, cause::opencl_no_platform);
    if (opencl.icds.value_or({}).empty()) draft.fix(install_opencl(facts, main_card(facts)));
    return link_system_into_conda(draft, facts);
  }
  if (!all_platforms(facts).empty() && !opencl.loader.is_absent()) return pass();
  if (!opencl.loader.is_absent()) {
    if (!opencl.icds.is_settled()) return opencl_user(facts) ? undecided(opencl.icds) : not_applicable();
    if (const auto unasked = unasked_icd(facts)) return undecided(*unasked);
  }
  RawFinding draft = opencl_gap(facts, cause::opencl_no_platform);
  const bool lacks_loader = opencl.loader.is_absent() && !opencl.environment;
  if (lacks_loader) draft.because(say("opencl.no-loader"), opencl.loader);
  if (lacks_loader && !opencl.icds.value_or({}).empty()) {
    return draft.fix(say("opencl.install-loader"), install_packages(facts, {{Distro::debian, "ocl-icd-libopencl1"},
                                                                            {Distro::fedora, "ocl-icd"},
                                                                            {Distro::arch, "ocl-icd"},
                                                                            {Distro::suse, "libOpenCL1"}}));
  }
  if (opencl.icds.is_settled()) draft.because(say("opencl.none-registered"), opencl.icds);
  return draft.fix(install_opencl(facts, main_card(facts)));
}

Remedy repair_icd(const System& facts, const std::string& file) {
  if (is_windows(facts) || !file.ends_with(".icd")) return {say("opencl.reinstall")};
  return {say("opencl.reinstall-or-disable"), as_root(run({"mv", file, file + ".disabled"}))};
}

Outcome broken_icd(const System& facts) {
  Outcome outcome = undecided_if_unreadable(facts.opencl.icds);
  const std::vector<Icd> icds = facts.opencl.icds.value_or({});
  for (const Icd& icd : icds) {
    if (!icd.load_error) {
      outcome += icd.platforms ? pass() : undecided(icd.platforms);
      continue;
    }
    RawFinding draft =
        finding(cause::opencl_broken_icd).because(say("opencl.names").with("library", icd.library), icd.file);
    draft.because(quote(*icd.load_error), icd.load_error);
    if (icd.library.ends_with('\r')) {
      draft.fix(say("opencl.crlf"), as_root(run({"sed", "-i", "s/\\r$//", icd.file})));
    } else {
      draft.fix(repair_icd(facts, icd.file));
    }
    outcome += draft;
  }
  for (const StuckCall& stuck : facts.stuck_calls) {
    if (stuck.api != "opencl") continue;
    RawFinding draft = finding(cause::opencl_broken_icd);
    cite_stuck_call(draft, stuck);
    draft.titled(say("opencl.stuck").with("call", stuck.call));
    for (const Icd& icd : icds) {
      if (icd.library != stuck.library && icd.file != stuck.library) continue;
      draft.because(say("opencl.names").with("library", icd.library), icd.file).fix(repair_icd(facts, icd.file));
    }
    outcome += doubt_about(facts, stuck).value_or(draft);
  }
  return outcome;
}

Outcome no_gpu_device(const System& facts) {
  const Device* card = main_card(facts);
  const auto platforms = all_platforms(facts);
  if (!card) return not_applicable();
  const bool in_system = has(card->apis, "opencl");
  const std::vector<Icd> own = environment_icds(facts);
  if (in_system && !is_blind_to_system(facts)) return pass();
  const bool may_offer = environment_may_offer(facts, *card) || waits_for_own_loader(facts);
  if (may_offer && import_result(facts) != ImportResult::cpu_only) return environment_not_run(facts);
  if (const auto unasked = unasked_icd(facts); unasked && !is_blind_to_system(facts)) return undecided(*unasked);
  if (own.empty() && (platforms.empty() || is_blind_to_system(facts))) return not_applicable();

  RawFinding draft = opencl_gap(facts, cause::opencl_no_gpu_device).about(card);
  cite_card(draft, facts, *card);
  for (const Icd& icd : own)
    draft.because(say("opencl.own-lacks-gpu").with("library", base_name(icd.library)), icd.file);
  if (is_blind_to_system(facts)) {
    if (!in_system) draft.fix(install_opencl(facts, card));
    return link_system_into_conda(draft, facts);
  }
  bool has_idle_rusticl = false;
  for (const OpenclPlatform& platform : platforms) {
    draft.because(say("opencl.platform-lacks").with("platform", platform.name), facts.opencl.icds);
    has_idle_rusticl = has_idle_rusticl || (lower(platform.name) == "rusticl" && platform.devices.empty());
  }
  if (has_idle_rusticl && (card->vendor == Vendor::amd || card->vendor == Vendor::intel)) {
    return draft.fix(say("opencl.enable-rusticl"),
                     set_variable("RUSTICL_ENABLE", card->vendor == Vendor::amd ? "radeonsi" : "iris"));
  }
  return draft.fix(install_opencl(facts, card));
}

}  // namespace

std::vector<Rule> opencl_rules() {
  return {{cause::opencl_no_platform, no_platform},
          {cause::opencl_broken_icd, broken_icd},
          {cause::opencl_no_gpu_device, no_gpu_device}};
}

}  // namespace gpudoctor
