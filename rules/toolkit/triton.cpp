#include "rules/toolkit/triton.hpp"

#include "knowledge/nvidia.hpp"
#include "rules/causes.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

bool compiles_here(const System& facts, const Program& program) {
  return program.installed && program.installed->compilers && has_card_for(facts, program) == true;
}

Remedy install_headers(const System& facts) {
  const std::string python = "python" + Version(facts.python.version.value_or("3")).first(2).text();
  return {say("toolkit.install-headers"),
          install_packages(facts, {{Distro::debian, python + "-dev"}, {Distro::fedora, python + "-devel"}})};
}

}  // namespace

Outcome lacks_host_tools(const System& facts, const Program& program) {
  if (!compiles_here(facts, program)) return not_applicable();
  const Compilers& tools = *program.installed->compilers;
  if (!tools.c_compiler.is_absent() && !tools.python_header.is_absent())
    return tools.c_compiler ? pass() : not_applicable();
  RawFinding draft =
      finding_about(facts, program, cause::toolkit_missing).explained(say_of(program, "toolkit.compiles-launchers"));
  if (tools.python_header.is_absent()) {
    draft.titled(say_of(program, "toolkit.no-headers.title"))
        .because(say("toolkit.no-header"), tools.python_header)
        .fix(install_headers(facts));
  }
  if (!tools.c_compiler.is_absent()) return draft;
  draft.titled(say_of(program, "toolkit.no-c-compiler.title"));
  if (tools.c_compiler.source == "CC") {
    return draft.because(say("toolkit.no-such-cc").with("name", tools.c_compiler.detail), tools.c_compiler)
        .fix(say("access.unset").with("name", "CC"), unset_variable("CC"));
  }
  return draft.because(say("toolkit.no-c-compiler"), tools.c_compiler)
      .fix(say("toolkit.install-c-compiler"), install_packages(facts, {{Distro::debian, "gcc libc6-dev"},
                                                                       {Distro::fedora, "gcc"},
                                                                       {Distro::arch, "gcc"},
                                                                       {Distro::suse, "gcc"}}));
}

Outcome ptxas_older_than_card(const System& facts, const Program& program) {
  const Assembler* ptxas = compiles_here(facts, program) && program.backend == Backend::cuda
                               ? assembler_of(facts, *program.installed)
                               : nullptr;
  if (!ptxas || !ptxas->cuda || facts.candidate_cards.empty()) return not_applicable();
  const Device& card = *facts.candidate_cards.front();
  const NvidiaArchitecture* architecture = architecture_of(compute_capability(card));
  if (!architecture) return undecided(say("package.architecture-unknown").with("model", card.model));
  if (Version(*ptxas->cuda) >= architecture->first_cuda) return pass();
  const auto worded = [&](const char* key) {
    return say_of(program, key)
        .with("model", card.model)
        .with("cuda", *ptxas->cuda)
        .with("needed", architecture->first_cuda.text())
        .with("name", ptxas->variable);
  };
  RawFinding draft = finding_about(facts, program, cause::toolkit_arch_unsupported)
                         .titled(worded("toolkit.old-ptxas.title"))
                         .because(worded("toolkit.old-ptxas"), ptxas->path);
  for (const CudaToolkit& toolkit : facts.toolkits.installed.value_or({})) {
    if (toolkit.has_nvcc && Version(toolkit.version) >= architecture->first_cuda)
      return draft.fix(worded("toolkit.use-ptxas"), set_variable(ptxas->variable, toolkit.path + "/bin/ptxas"));
  }
  return draft.fix(worded("toolkit.newer-ptxas"));
}

}  // namespace gpudoctor
