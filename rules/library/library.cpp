// Rules on what the loader will do for each library that a framework needs.
#include <algorithm>

#include "actions/resolver.hpp"
#include "knowledge/gpu_code.hpp"
#include "knowledge/packages.hpp"
#include "rules/causes.hpp"
#include "rules/hints.hpp"
#include "rules/library/dll_remedies.hpp"
#include "rules/library/encoder.hpp"
#include "rules/package/advice.hpp"
#include "rules/package/program.hpp"
#include "rules/rules.hpp"

namespace gpudoctor {
namespace {

// Each library has one state, so that no two rules blame the same one.
enum class LibraryState { fine, absent, off_path, other_version, shadowed, old_abi };

Version version_of_copy(const std::optional<std::string>& version) { return Version(version.value_or("")); }

bool is_older_than(const NeededLibrary& library, const LibraryCopy& other) {
  const Version taken = version_of_copy(library.version);
  const Version own = version_of_copy(other.version);
  return taken && own ? taken.first(3) < own.first(3) : library.lacks_bundled_functions;
}

// The environment's copy that the loader passes by. Where it has two, the one that loads may be the right one.
const LibraryCopy* own_copy_of(const NeededLibrary& library) {
  if (library.other_copies.empty() || !library.other_copies.front().bundled) return nullptr;
  const LibraryCopy& copy = library.other_copies.front();
  return !library.bundled || is_older_than(library, copy) ? &copy : nullptr;
}

// Most frameworks refuse a cuDNN of an older minor version than they were compiled with.
bool is_older_cudnn(const Program& framework, const NeededLibrary& library) {
  if (has_trait(framework, Trait::any_cudnn)) return false;
  const Version found = version_of_copy(library.version).first(2);
  return library_stem(library.name) == "libcudnn" && found && found < version_of_copy(framework.cudnn_version).first(2);
}

// NVIDIA's cuDNN for another CUDA installs files of the same names.
const Distribution* overwritten_package(const System& facts, const Program& framework, const NeededLibrary& library) {
  const CudaLibrary* known = cuda_library(library.name);
  if (!known || !library.bundled) return nullptr;
  const Distribution* own =
      find_distribution(facts.python, known->pip_package(version_of_copy(framework.runtime_version)));
  const ConflictingPackages* conflicting =
      own && own->files.value_or({}).changed > 0 ? conflicting_packages_of(own->name) : nullptr;
  for (const std::string& name : conflicting ? conflicting->distributions : Strings{}) {
    if (name != own->name && find_distribution(facts.python, name)) return own;
  }
  return nullptr;
}

bool surely_fails(const Program& framework, const NeededLibrary& library) {
  return library.unloadable || !library.missing_symbols.empty() || is_older_cudnn(framework, library);
}

// The right copy may lie further along the search path, as it usually does on Windows.
bool has_fitting_copy(const Program& framework, const NeededLibrary& library) {
  if (library.other_copies.empty()) return false;
  const Version other = version_of_copy(library.other_copies.front().version);
  return library.unloadable ||
         (is_older_cudnn(framework, library) && other >= version_of_copy(framework.cudnn_version).first(2));
}

LibraryState state_of_unfound(const NeededLibrary& library) {
  if (!library.other_copies.empty()) return LibraryState::off_path;
  return library.other_versions.empty() ? LibraryState::absent : LibraryState::other_version;
}

LibraryState state_of(const System& facts, const Program& framework, const NeededLibrary& library) {
  if (!library.path) return state_of_unfound(library);
  const bool by_variable = library.via == FoundVia::variable;
  if (!surely_fails(framework, library)) {
    if (overwritten_package(facts, framework, library)) return LibraryState::other_version;
    const bool displaces = by_variable && cuda_library(library.name) && own_copy_of(library);
    return displaces && is_older_than(library, *own_copy_of(library)) ? LibraryState::shadowed : LibraryState::fine;
  }
  if (is_msvc_runtime(library.name)) return LibraryState::old_abi;
  if ((is_dll(library.name) || by_variable) && has_fitting_copy(framework, library)) return LibraryState::shadowed;
  const bool of_the_system = has({"libc", "libm", "libstdc++", "libgcc_s", "libgomp"}, library_stem(library.name));
  if (own_copy_of(library) || (by_variable && !library.other_copies.empty() && (of_the_system || library.unloadable))) {
    return LibraryState::shadowed;
  }
  if (library.unloadable) return LibraryState::absent;
  return of_the_system ? LibraryState::old_abi : LibraryState::other_version;
}

// The driver has its own rules, and so has an extension that was built for another torch.
bool is_judged_elsewhere(const System& facts, const Program& framework, const NeededLibrary& library) {
  if (is_driver_library(library.name) || (framework.off_until && !library.path)) return true;
  const Framework* base = find_framework(facts.frameworks, framework.extends.value_or(""));
  return base && (is_torch_library(library.name) || built_for_another_runtime(framework, *base));
}

Libraries libraries_in(LibraryState state, const System& facts, const Program& framework) {
  Libraries found;
  for (const NeededLibrary& library : framework.libraries) {
    if (!is_judged_elsewhere(facts, framework, library) && state_of(facts, framework, library) == state)
      found.push_back(&library);
  }
  std::ranges::stable_sort(found, [](auto* a, auto* b) { return a->needed_for < b->needed_for; });
  return found;
}

// Plain `tensorflow` is a CUDA build that many install for the CPU alone.
bool is_meant_for_gpu(const Program& framework) {
  const auto is_own_cuda = [](const NeededLibrary& library) { return library.bundled && cuda_library(library.name); };
  return framework.distribution != "tensorflow" || std::ranges::any_of(framework.libraries, is_own_cuda);
}

Severity severity_of(const System& facts, const Program& framework, const NeededLibrary& library) {
  const bool stops_import = library.needed_for == NeededFor::importing && library.fails_to_load();
  if (stops_import) return Severity::error;
  if (library.needed_for == NeededFor::extras || framework.gpu_optional) return Severity::info;
  return has_card_for(facts, framework).value_or(is_meant_for_gpu(framework)) ? Severity::error : Severity::info;
}

void add_loaded_file(RawFinding& draft, const System& facts, const Program& framework, const NeededLibrary& library) {
  const auto tell = [&](const std::string& key) { return say_of(framework, key).with("library", library.name); };
  if (library.unloadable) {
    draft.because(tell("library.unloadable").with("detail", *library.unloadable), *library.path);
  } else if (!library.missing_symbols.empty()) {
    draft.because(
        tell("library.lacks").with("symbol", library.missing_symbols.front()).with("requester", library.needed_by),
        *library.path);
  } else if (is_older_cudnn(framework, library)) {
    draft.because(tell("library.older").with("found", *library.version).with("needed", *framework.cudnn_version),
                  *library.path);
  } else if (const Distribution* own = overwritten_package(facts, framework, library)) {
    draft.because(say("package.overwritten").with("package", own->name).with("version", own->version), own->source);
  } else {
    draft.because(tell(library.version ? "library.loads-version" : "library.loads-poorer")
                      .with("found", library.version.value_or("")),
                  *library.path);
  }
}

RawFinding library_finding(const System& facts, const Program& framework, const std::string& cause,
                           const Libraries& libraries) {
  const NeededLibrary& first = *libraries.front();
  RawFinding draft = finding_about(facts, framework, cause).as(severity_of(facts, framework, first));
  draft.titled(say_of(framework, cause + ".title").with("library", first.name));
  if (first.guessed) draft.likely({});
  if (draft.severity == Severity::info) {
    draft.explained(
        say(first.needed_for == NeededFor::extras ? "library.only-some-functions" : "library.only-for-gpu"));
  }
  for (const NeededLibrary* library : libraries) {
    if (library->path) {
      add_loaded_file(draft, facts, framework, *library);
    } else {
      draft.because(say("library.not-found").with("library", library->name), library->needed_by);
    }
    const auto& others = library->other_copies.empty() ? library->other_versions : library->other_copies;
    if (others.empty()) continue;
    const std::string name =
        cat(base_name(others.front().path), others.front().version ? cat(" (", *others.front().version, ')') : "");
    draft.because(
        say(library->other_copies.empty() ? "library.other-version" : "library.other-copy").with("library", name),
        others.front().path);
  }
  return draft;
}

Outcome nothing_found(const Program& framework) {
  if (framework.libraries.empty() && framework.unread)
    return undecided(say("package.unread").with("detail", *framework.unread));
  return framework.libraries.empty() ? not_applicable() : pass();
}

// Whichever of them is reported first, its fix must bring them all.
Libraries libraries_to_install(const System& facts, const Program& framework) {
  Libraries all = libraries_in(LibraryState::absent, facts, framework);
  for (const NeededLibrary* library : libraries_in(LibraryState::other_version, facts, framework))
    all.push_back(library);
  for (const NeededLibrary* library : libraries_in(LibraryState::off_path, facts, framework)) {
    if (!framework.installed && is_required_from_pip(facts, framework, *library) && !own_copy_of(*library))
      all.push_back(library);
  }
  return all;
}

RawFinding with_installation(RawFinding draft, const System& facts, const Program& framework) {
  const Libraries libraries = libraries_to_install(facts, framework);
  if (libraries.empty()) return draft;
  for (Remedy& remedy : (framework.installed ? supply_to_program : supply_libraries)(facts, framework, libraries))
    draft.fix(std::move(remedy));
  return draft;
}

Outcome library_missing(const System& facts, const Program& framework) {
  const Libraries libraries = libraries_in(LibraryState::absent, facts, framework);
  if (libraries.empty()) return nothing_found(framework);
  return with_installation(library_finding(facts, framework, cause::library_missing, libraries), facts, framework);
}

// TensorFlow's oldest GPU builds link the driver, and so do not import on a machine that has no use for one.
Outcome needs_driver_without_card(const System& facts, const Program& framework) {
  if (!facts.known.runtime || framework.extends || has_card_for(facts, framework) != false) return not_applicable();
  for (const NeededLibrary& library : framework.libraries) {
    if (library.path || !is_driver_library(library.name) || library.needed_for != NeededFor::importing) continue;
    return library_finding(facts, framework, cause::library_missing, {&library})
        .explained(say("library.needs-driver-to-import"))
        .fix(framework.installed ? fitting_build(facts, framework)
                                 : install_cpu_build(facts, framework.name, framework.version));
  }
  return not_applicable();
}

Outcome library_wrong_version(const System& facts, const Program& framework) {
  const Libraries libraries = libraries_in(LibraryState::other_version, facts, framework);
  if (libraries.empty()) return nothing_found(framework);
  return with_installation(library_finding(facts, framework, cause::library_wrong_version, libraries), facts,
                           framework);
}

// ONNX Runtime finds pip's libraries only if the program asks it to, and its files do not say whether it does.
Outcome found_only_on_request(const System& facts, const Program& framework) {
  const auto call = framework.settings.find("preload");
  const auto library = std::ranges::find_if(framework.libraries, [](const NeededLibrary& one) {
    return one.via == FoundVia::preload && cuda_library(one.name);
  });
  if (call == framework.settings.end() || library == framework.libraries.end() ||
      has_card_for(facts, framework) == false) {
    return nothing_found(framework);
  }
  return finding_about(facts, framework, cause::library_not_on_path)
      .as(Severity::info)
      .titled(say_of(framework, "library.on-request.title"))
      .because(say("library.other-copy").with("library", library->name), *library->path)
      .fix(say("library.call-preload").with("call", call->second));
}

Outcome library_not_on_path(const System& facts, const Program& framework) {
  const Libraries libraries = libraries_in(LibraryState::off_path, facts, framework);
  if (libraries.empty()) return found_only_on_request(facts, framework);
  if (!facts.known.runtime) return undecided(say("library.path-unknown").with("library", libraries.front()->name));
  return with_installation(library_finding(facts, framework, cause::library_not_on_path, libraries), facts, framework)
      .fix(search_other_copies(facts, libraries));
}

Outcome library_shadowed(const System& facts, const Program& framework) {
  const Libraries libraries = libraries_in(LibraryState::shadowed, facts, framework);
  if (libraries.empty()) return nothing_found(framework);
  const auto any = [&](auto holds) { return std::ranges::any_of(libraries, holds); };
  RawFinding draft = library_finding(facts, framework, cause::library_shadowed, libraries);
  if (!any([&](auto* library) { return surely_fails(framework, *library); })) {
    draft.likely({cause::library_wrong_version});
    if (!any([](auto* library) { return library->lacks_bundled_functions; }))
      draft.as(std::min(*draft.severity, Severity::warning));
  }
  const bool by_variable = !any([](auto* library) { return library->via != FoundVia::variable; });
  if (is_dll(libraries.front()->name)) {
    if (!by_variable) draft.fix(set_dlls_aside(libraries));
    return draft.fix(search_other_dlls(facts, libraries));
  }
  // No variable overrules a path that is built into the program, as conda's lib is.
  for (const NeededLibrary* library : libraries) {
    if (library->via == FoundVia::rpath) draft.fix(say("library.remove-copy").with("path", *library->path));
  }
  return draft.fix(by_variable ? stop_searching(facts, libraries) : search_other_copies(facts, libraries));
}

Outcome library_abi(const System& facts, const Program& framework) {
  const Libraries libraries = libraries_in(LibraryState::old_abi, facts, framework);
  if (!libraries.empty()) {
    const NeededLibrary& library = *libraries.front();
    RawFinding draft = library_finding(facts, framework, cause::library_abi, libraries);
    if (!is_dll(library.name)) return draft.fix(newer_system_library(facts, framework, library));
    for (Remedy& remedy : newer_msvc_runtime(facts, library)) draft.fix(std::move(remedy));
    return draft.explained(say("library.old-msvc"));
  }
  if (framework.extends || framework.unresolved_symbols.empty()) return nothing_found(framework);
  if (framework.binds_symbols) {
    return finding_about(facts, framework, cause::library_abi)
        .likely({cause::library_wrong_version})
        .titled(say_of(framework, "library.unresolved.title"))
        .explained(say("library.unresolved"))
        .because(say_of(framework, "package.lacks-symbol").with("symbol", framework.unresolved_symbols.front()),
                 framework.source)
        .fix(say_of(framework, "library.from-one-build"));
  }
  // A function that is bound lazily may never be called.
  return undecided(say_of(framework, "package.lacks-symbol").with("symbol", framework.unresolved_symbols.front()));
}

template <LibraryState State>
Outcome failed_loads_in(const System& facts) {
  Outcome outcome;
  for (const FailedLoad& load : facts.failed_loads) {
    const char* name = State == LibraryState::other_version ? hint::library_in_other_version
                       : load.assumed_copy                  ? hint::library_likely_elsewhere
                                                            : hint::library_elsewhere;
    if (state_of_unfound(load) == State) outcome += Confirmation{name, {load.other_line}, load.name};
  }
  return outcome;
}

// Some builds bring no CUDA of their own, and take the one that is installed.
Outcome other_cuda_installed(const System& facts, const Program& framework) {
  const Build* build = framework.published;
  if (!build || build->backend != Backend::cuda || !build->note.starts_with("system-") ||
      package_holding(facts, "libcudart.so"))
    return not_applicable();
  const Message need = say("library.needs-cuda")
                           .with("name", build->distribution)
                           .with("version", framework.version)
                           .with("cuda", build->runtime.text());
  Outcome outcome;
  for (const CudaRuntime& runtime : facts.runtimes) {
    if (!runtime.is_on_disk()) continue;
    if (are_compatible(runtime.release, build->runtime)) return not_applicable();
    const std::vector<RawEvidence> lines{{need, framework.source, framework.line}, runtime.line};
    outcome.confirmations = {{hint::other_cuda_installed, lines},
                             {hint::absent_beside_other_cuda, lines},
                             {hint::only_other_cuda_installed, lines}};
  }
  return outcome;
}

}  // namespace

std::vector<Rule> library_rules() {
  return {{cause::library_shadowed, each_program<library_shadowed>},
          {cause::library_wrong_version, each_program<library_wrong_version>},
          {cause::library_wrong_version, failed_loads_in<LibraryState::other_version>},
          {cause::library_wrong_version, each_program<other_cuda_installed>},
          {cause::library_not_on_path, failed_loads_in<LibraryState::off_path>},
          {cause::library_not_on_path, each_program<library_not_on_path>},
          {cause::library_missing, each_program<library_missing>},
          {cause::library_missing, each_program<needs_driver_without_card>},
          {cause::library_missing, each_program<encoder_missing>},
          {cause::hardware_no_feature, each_program<card_without_encoder>},
          {cause::library_abi, each_program<library_abi>}};
}

}  // namespace gpudoctor
