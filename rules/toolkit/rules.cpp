// The CUDA compiler. Prebuilt frameworks never call it, so its faults matter only to those who compile.
#include <algorithm>

#include "knowledge/nvidia.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/driver/packages.hpp"
#include "rules/package/program.hpp"
#include "rules/rules.hpp"
#include "rules/toolkit/triton.hpp"

namespace gpudoctor {
namespace {

// The installed package that runs nvcc when it is used.
const Distribution* compiling_package(const System& facts) {
  for (const char* name : {"pycuda", "deepspeed"}) {
    if (const Distribution* found = find_distribution(facts.python, name)) return found;
  }
  return nullptr;
}

// Beside a prebuilt framework, a toolkit is most often a leftover that nothing calls.
RawFinding compiler_fault(const System& facts, const char* cause) {
  RawFinding draft = finding(cause).as(has_framework_for(facts, Backend::cuda) ? Severity::info : Severity::warning);
  if (const Distribution* package = compiling_package(facts)) {
    draft.as(Severity::error)
        .because(say("toolkit.needed-by").with("package", package->name), package->source, package->line);
  }
  return draft;
}

// Nor does the machine's health rest on such a toolkit's compiler.
Outcome compiler_unknown(const System& facts) {
  const Origin& gcc = facts.toolkits.gcc_version;
  return compiling_package(facts) || !has_framework_for(facts, Backend::cuda) ? undecided(gcc)
                                                                              : undecided(why_absent(gcc));
}

void cite_toolkit(RawFinding& draft, const Fact<CudaToolkit>& toolkit) {
  draft.because(say("toolkit.active").with("version", toolkit->version).with("path", toolkit->path), toolkit);
}

Outcome judge_absent_nvcc(const System& facts) {
  const Toolkits& toolkits = facts.toolkits;
  const CudaToolkit* spare = nullptr;
  if (toolkits.installed) {
    for (const CudaToolkit& one : *toolkits.installed) {
      if (one.has_nvcc && (!spare || Version(one.version) > Version(spare->version))) spare = &one;
    }
  }
  if (!compiling_package(facts) && !spare) return not_applicable();
  RawFinding draft = compiler_fault(facts, cause::toolkit_missing).because(say("toolkit.no-nvcc"), toolkits.nvcc);
  if (!compiling_package(facts)) draft.as(Severity::info);
  cite_variable(draft, facts, "CUDA_HOME");
  if (!spare) return draft;
  draft.titled(say("toolkit.off-path"))
      .because(say("toolkit.active").with("version", spare->version).with("path", spare->path), toolkits.installed);
  return draft.fix(say("toolkit.add-to-path").with("path", spare->path),
                   use_toolkit({.folder = spare->path, .on_path = true}));
}

Outcome compiler_missing(const System& facts) {
  const Toolkits& toolkits = facts.toolkits;
  if (!has_nvidia_card(facts)) return not_applicable();
  if (!toolkits.nvcc && !(toolkits.active && toolkits.active->has_nvcc)) {
    if (toolkits.nvcc.is_absent()) return judge_absent_nvcc(facts);
    return compiling_package(facts) ? undecided(toolkits.nvcc) : not_applicable();
  }
  if (is_windows(facts) || toolkits.gcc_version) return pass();
  if (!toolkits.gcc_version.is_absent()) return compiler_unknown(facts);
  RawFinding draft = compiler_fault(facts, cause::toolkit_missing).titled(say("toolkit.no-host-compiler"));
  if (!compiling_package(facts)) draft.as(Severity::info);
  return draft.because(say("toolkit.no-gcc"), toolkits.gcc_version)
      .fix(say("toolkit.install-gcc"), install_packages(facts, {{Distro::debian, "g++"},
                                                                {Distro::fedora, "gcc-c++"},
                                                                {Distro::arch, "gcc"},
                                                                {Distro::suse, "gcc-c++"}}));
}

// Debian's and Ubuntu's own toolkit calls a compiler of its choice, and so does one that a variable points elsewhere.
bool has_own_host_compiler(const System& facts) {
  const std::string& path = facts.toolkits.active->path;
  return path == "/usr" || path.starts_with("/usr/lib/") || variable(facts, "NVCC_CCBIN") ||
         variable(facts, "CUDAHOSTCXX") || contains(variable(facts, "NVCC_PREPEND_FLAGS").value_or(""), "ccbin");
}

Outcome host_compiler_too_new(const System& facts) {
  const Fact<CudaToolkit>& toolkit = facts.toolkits.active;
  const Fact<std::string>& gcc = facts.toolkits.gcc_version;
  if (!toolkit) return undecided_if_unreadable(toolkit);
  if (!toolkit->has_nvcc || gcc.is_absent() || is_windows(facts) || has_own_host_compiler(facts))
    return not_applicable();
  if (!gcc) return compiler_unknown(facts);
  const CudaRelease* release = cuda_release(Version(toolkit->version));
  const std::optional<int> newest = toolkit->max_gcc || !release ? toolkit->max_gcc : release->max_gcc;
  if (!newest) return undecided(say("toolkit.unknown-release").with("version", toolkit->version));
  if (Version(*gcc)[0] <= *newest) return pass();

  RawFinding draft = compiler_fault(facts, cause::toolkit_host_compiler);
  // A log lists the versions of a machine on which nothing may have been compiled.
  if (!facts.known.files) draft.as(Severity::info);
  cite_toolkit(draft, toolkit);
  draft.because(say("toolkit.gcc-too-new").with("gcc", *gcc).with("newest", *newest), gcc);
  int usable = 0;
  for (const std::string& other : facts.toolkits.other_gcc_versions.value_or({})) {
    if (Version(other)[0] <= *newest) usable = std::max(usable, Version(other)[0]);
  }
  if (usable == 0) {
    usable = *newest;
    draft.fix(say("toolkit.install-older-gcc").with("version", usable), install_gcc(facts, usable));
  }
  return draft.fix(say("toolkit.name-gcc").with("version", usable),
                   set_variable("NVCC_PREPEND_FLAGS", cat("-ccbin g++-", usable)));
}

Outcome judge_target(const System& facts, const Device& card) {
  const Fact<CudaToolkit>& toolkit = facts.toolkits.active;
  const Version capability = compute_capability(card);
  const CudaRelease* release = cuda_release(Version(toolkit->version));
  if (!capability) return undecided(say("driver.unknown-card").with("model", card.model));
  if (!release || !release->min_capability || !release->max_capability) {
    return undecided(say("toolkit.unknown-release").with("version", toolkit->version));
  }
  const bool dropped = capability < release->min_capability;
  if (!dropped && capability <= release->max_capability) return pass();

  RawFinding draft = compiler_fault(facts, cause::toolkit_arch_unsupported).about(card);
  if (!facts.known.files) draft.as(Severity::info);
  cite_toolkit(draft, toolkit);
  draft.because(say("toolkit.range")
                    .with("first", sm_name(release->min_capability))
                    .with("last", sm_name(release->max_capability))
                    .with("card", sm_name(capability)),
                "cuda-releases.csv");
  const NvidiaArchitecture* known = architecture_of(capability);
  if (known && dropped && known->last_cuda)
    draft.fix(say("toolkit.use-older").with("version", known->last_cuda.text()));
  if (known && !dropped) draft.fix(say("toolkit.use-newer").with("version", known->first_cuda.text()));
  return draft;
}

Outcome cannot_target_card(const System& facts) {
  Outcome outcome;
  if (!facts.toolkits.active) return undecided_if_unreadable(facts.toolkits.active);
  if (!facts.toolkits.active->has_nvcc) return outcome;
  for (const Device* card : gpus(facts, Vendor::nvidia)) {
    if (!is_masked_out(facts, *card)) outcome += judge_target(facts, *card);
  }
  return outcome;
}

}  // namespace

std::vector<Rule> toolkit_rules() {
  return {{cause::toolkit_missing, compiler_missing},
          {cause::toolkit_host_compiler, host_compiler_too_new},
          {cause::toolkit_arch_unsupported, cannot_target_card},
          {cause::toolkit_missing, each_program<lacks_host_tools>},
          {cause::toolkit_arch_unsupported, each_program<ptxas_older_than_card>}};
}

}  // namespace gpudoctor
