#include "rules/verdict/software.hpp"

#include <algorithm>

#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

std::optional<Message> why_undecided(const Diagnosis& diagnosis, const Program& program) {
  for (const auto& [id, outcome] : diagnosis.outcomes) {
    for (const UndecidedReason& doubt : outcome.undecided_reasons) {
      // A service's variables may be unreadable, and a symbol that nothing offers may or may not be called.
      const bool decides = decides_gpu_use(id) || (program.installed && (program.named || program.own_view));
      if (doubt.framework == program.name && decides && !has(diagnosis.ignored, id)) return doubt.reason;
    }
  }
  if (program.unread) return say("package.unread").with("detail", *program.unread);
  if (program.backend || program.extends) return std::nullopt;
  return say_of(program, "package.backend-unknown");
}

// An ignored cause may still keep a program from the GPU. Where its use of one is only guessed, so may a note.
bool has_fault(const Diagnosis& diagnosis, const std::string& name, bool notes_count = false) {
  return std::ranges::any_of(diagnosis.outcomes, [&](const auto& entry) {
    return std::ranges::any_of(entry.second.findings, [&](const RawFinding& draft) {
      return draft.framework == name && (notes_count || draft.severity != Severity::info);
    });
  });
}

// Those that the build's own API opens.
Cards cards_for(const Diagnosis& diagnosis, const Program& program, const Cards& ready) {
  const bool is_guess = program.gpu_optional && program.installed;
  if (!program.backend || program.backend == Backend::cpu || (program.gpu_optional && !is_guess) ||
      why_undecided(diagnosis, program) || has_fault(diagnosis, program.name, is_guess))
    return {};
  const std::string_view api = api_of(*program.backend);
  return erased_if(ready, [&](const Device* card) {
    const System& facts = diagnosis.facts;
    if (program.backend == Backend::vulkan) return !program.installed || !reaches_by_vulkan(*program.installed, *card);
    if (vendor_of_backend(program.backend).value_or(card->vendor) != card->vendor) return true;
    if (is_kept_from(program, *card)) return true;
    // A service may open what this user may not.
    if (program.own_view && program.backend == Backend::rocm) return !kfd_view(facts, *card);
    return facts.known.drivers_asked && !api.empty() && !has(card->apis, api);
  });
}

Cards cards_for(const Diagnosis& diagnosis, const InstalledProgram& installed, const Cards& ready) {
  const System& facts = diagnosis.facts;
  if (const Program* own = find_program(facts, installed.name)) {
    const Program* base = find_program(facts, own->extends.value_or(""));
    if (base && cards_for(diagnosis, *base, ready).empty()) return {};
    return cards_for(diagnosis, base && !own->known && own->backend == Backend::cpu ? *base : *own, ready);
  }
  Cards cards;
  for (const std::string& name : installed.uses) {
    const Program* used = find_program(facts, name);
    if (!used || has_fault(diagnosis, name) || has_fault(diagnosis, installed.name)) return {};
    if (has_trait(name, ApplicationTrait::part) || used->extends) continue;
    if (!used->gpu_optional && why_undecided(diagnosis, *used)) return {};
    if (cards.empty()) cards = cards_for(diagnosis, *used, ready);
  }
  return cards;
}

std::string title_of(const std::string& name, const std::string& version) {
  return std::string(trim(cat(package_title(name), ' ', split(version, '+').front())));
}

void add_working(Software& software, const std::string& title, const Cards& cards, bool in_python) {
  if (cards.empty()) return;
  add_once(software.working, title);
  software.python_works = software.python_works || in_python;
  for (const Device* card : cards) {
    if (std::ranges::find(software.cards, card) == software.cards.end()) software.cards.push_back(card);
  }
}

// With names given, only those are the answer, and only their doubts leave it open.
bool is_asked_about(const System& facts, const std::string& name) {
  return facts.named_programs.empty() || has(facts.named_programs, name);
}

void add_framework(Software& software, const Diagnosis& diagnosis, const Program& framework, const Cards& ready) {
  const System& facts = diagnosis.facts;
  const auto doubt = why_undecided(diagnosis, framework);
  if (doubt) software.not_checked.push_back({framework.name, framework.version, *doubt});
  const bool is_named = has(facts.named_programs, framework.name);
  if (framework.extends && !is_named) return;
  const std::string title = title_of(framework.name, framework.version);
  software.found.push_back(title);
  if (!is_asked_about(facts, framework.name) || (framework.gpu_optional && !is_named)) return;
  const Program* base = find_program(facts, framework.extends.value_or(""));
  const Cards cards = doubt ? Cards{} : cards_for(diagnosis, base ? *base : framework, ready);
  add_working(software, title, cards, true);
  if (doubt && !software.doubt) software.doubt = doubt;
  if (is_named && cards.empty() && !software.doubt && !has_fault(diagnosis, base ? base->name : framework.name))
    software.doubt = say("verdict.not-shown").with("package", title);
}

bool is_part_of_another(const System& facts, const InstalledProgram& program) {
  if (application(program.name)) return has_trait(program.name, ApplicationTrait::part);
  return program.backends.empty() || is_required(facts, program.name);
}

void add_installed(Software& software, const Diagnosis& diagnosis, const InstalledProgram& program,
                   const Cards& ready) {
  const System& facts = diagnosis.facts;
  const Program* own = find_program(facts, program.name);
  const auto doubt = own              ? why_undecided(diagnosis, *own)
                     : program.unread ? say("verdict.unread").with("detail", *program.unread)
                     : !program.uses.empty()
                         ? std::optional<Message>()
                         : say(application(program.name) ? "verdict.no-binaries" : "verdict.no-check");
  if (doubt) software.not_checked.push_back({program.name, program.version, *doubt});
  const bool is_named = has(facts.named_programs, program.name);
  if (!is_named && (doubt || is_part_of_another(facts, program))) return;
  const std::string title = title_of(program.name, program.version);
  const bool in_python = program.kind == ProgramKind::python || !program.uses.empty();
  (in_python ? software.found : software.found_native).push_back(title);
  if (!is_asked_about(facts, program.name)) return;
  const Cards cards = cards_for(diagnosis, program, ready);
  add_working(software, title, cards, in_python);
  if (is_named && cards.empty() && !software.doubt && !has_fault(diagnosis, program.name))
    software.doubt = doubt.value_or(say("verdict.not-shown").with("package", title));
}

}  // namespace

Software software_of(const Diagnosis& diagnosis, const Cards& ready) {
  const System& facts = diagnosis.facts;
  Software software;
  for (const Program& program : facts.programs) {
    if (!program.installed) add_framework(software, diagnosis, program, ready);
  }
  for (const Distribution& package : facts.python.distributions.value_or({})) {
    if (is_unjudged_gpu_software(package.name) &&
        !find_by(facts.installed(), &InstalledProgram::name, program_of_distribution(package.name)))
      software.not_checked.push_back({package.name, package.version, say("verdict.no-check")});
  }
  for (const InstalledProgram& program : facts.installed()) add_installed(software, diagnosis, program, ready);
  for (const ProjectEnvironment& other : facts.python.unread_environments) {
    for (const Distribution& package : other.frameworks)
      software.not_checked.push_back(
          {package.name, package.version, say("verdict.other-environment").with("path", shell_quote(other.prefix))});
  }
  return software;
}

std::optional<Message> scope_of(const Python& python, const Software& software) {
  const std::string native = join(software.found_native, ", ");
  if (!native.empty() && software.found.empty()) return say("verdict.found-native").with("native", native);
  if (python.executable.is_absent()) return say("verdict.no-python");
  if (!python.executable || !python.distributions) return std::nullopt;
  const char* key = !native.empty()                ? "verdict.found-both"
                    : !software.found.empty()      ? "verdict.found"
                    : software.not_checked.empty() ? "verdict.no-program"
                                                   : "verdict.no-judged-program";
  return say(key)
      .with("python", *python.executable)
      .with("programs", join(software.found, ", "))
      .with("native", native);
}

}  // namespace gpudoctor
