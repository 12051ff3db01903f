#include "binary/loader.hpp"

#include <algorithm>
#include <set>

#include "knowledge/packages.hpp"

namespace gpudoctor {

Loader::Loader(const Host& host, std::shared_ptr<const SearchOrder> search, const std::string& program)
    : host_(&host), search_(std::move(search)) {
  const auto real_program = host.real_path(program);
  if (!real_program) return;
  program_ = find(*real_program, nullptr, false).module;
  if (program_) open(*real_program);
}

Load Loader::open(const std::string& name, std::shared_ptr<const Module> caller) {
  from_native_code_ = caller != nullptr;
  Load load = find(name, caller, false);
  // The list grows while it is walked, which gives the loader's breadth-first order.
  for (std::size_t next = 0; next < modules_.size(); ++next) {  // NOLINT(modernize-loop-convert)
    caller = modules_[next];
    if (dependencies_.contains(caller.get())) continue;
    std::vector<Load>& dependencies = dependencies_[caller.get()];
    for (const std::string& needed : caller->binary->needed) dependencies.push_back(find(needed, caller, true));
  }
  return load;
}

Load Loader::find(const std::string& name, const std::shared_ptr<const Module>& requester, bool linked) {
  Load load{name, requester, mapped(name), {}, {}};
  if (load.module) return load;  // a name that is mapped already wins before any search
  if (contains(name, "/")) {
    try_candidate(load, {name, FoundVia::preload}, linked);
    return load;
  }
  std::vector<Candidate> candidates =
      search_->candidates(name, {requester.get(), program_.get(), added_folders_, from_native_code_});
  for (const std::string& folder : last_resort_) candidates.push_back({cat(folder, '/', name), FoundVia::preload});
  for (const Candidate& candidate : candidates) {
    if (try_candidate(load, candidate, linked)) break;
  }
  if (!load.module) return load;
  load.stopped_at.reset();
  by_name_.emplace(library_key(name), load.module);
  return load;
}

// Returns whether the search ends here. A file for another processor is passed over; a corrupt one is not.
bool Loader::try_candidate(Load& load, const Candidate& candidate, bool linked) {
  if (!host_->is_file(candidate.path)) return false;
  const std::string real_path = host_->resolved(candidate.path);
  for (const auto& module : modules_) {
    if (module->real_path == real_path) load.module = module;
  }
  if (load.module) return true;

  const bool searching = load.name != candidate.path;
  Fact<Binary> binary = candidate.taken_on_trust ? Fact<Binary>({.machine = machine_}, candidate.path)
                                                 : read_binary(*host_, candidate.path);
  if (!binary) {
    if (searching && binary.absence == Absence::no_permission) return false;
    load.stopped_at = candidate;
    load.why_stopped = binary.origin();
    return true;
  }
  if (machine_.empty()) machine_ = binary->machine;
  if (searching && binary->machine != machine_) {
    // Windows names such a file, with error 193, when it finds no other.
    if (is_dll(load.name) && !load.stopped_at) {
      load.stopped_at = candidate;
      load.why_stopped = absent(Absence::unsupported, candidate.path, "built for " + binary->machine);
    }
    return false;
  }
  // Windows refuses a file for another processor before it looks at what that needs.
  const bool is_refused = binary->machine != machine_ && !binary->linker_version.empty();
  // The cache also lists what was built by hand, as under /usr/local.
  const bool is_packaged =
      is_the_systems(candidate.via) && (real_path.starts_with("/usr/lib") || real_path.starts_with("/lib"));
  if (is_refused || (trusts_system_ && is_packaged && !cuda_library(load.name))) {
    binary->version_needs.clear();
    binary->needed.clear();
    binary->imports.clear();
  }
  if (is_dll(candidate.path)) binary->soname = library_key(base_name(candidate.path));
  load.module = std::make_shared<Module>(Module{candidate.path, real_path, candidate.via,
                                                std::make_shared<Binary>(std::move(*binary)),
                                                linked ? load.requester : nullptr, candidate.taken_on_trust});
  modules_.push_back(load.module);
  if (!load.module->binary->soname.empty()) by_name_.emplace(load.module->binary->soname, load.module);
  return true;
}

std::shared_ptr<const Module> Loader::mapped(const std::string& name) const {
  return lookup(by_name_, library_key(name)).value_or(nullptr);
}

const std::vector<Load>& Loader::dependencies_of(const Module& module) const { return dependencies_.at(&module); }

std::vector<Load> Loader::closure_of(const Load& load) const {
  std::vector<Load> closure{load};
  std::set<const Module*> seen;
  for (std::size_t next = 0; next < closure.size(); ++next) {
    const Module* module = closure[next].module.get();
    if (module && seen.insert(module).second) append(closure, dependencies_of(*module));
  }
  return closure;
}

// Every mapped module counts as a provider, whatever its scope: that can hide a fault, and never invents one.
std::map<const Module*, std::vector<ImportedSymbol>> Loader::unresolved(
    const std::vector<const Module*>& modules) const {
  std::vector<std::uint32_t> wanted;
  std::vector<bool> maybe_wanted(std::size_t{1} << 20);  // spares most exports the binary search
  for (const Module* module : modules) {
    for (const ImportedSymbol& symbol : module->binary->imports) {
      wanted.push_back(symbol_hash(symbol.name));
      maybe_wanted[wanted.back() % maybe_wanted.size()] = true;
    }
  }
  std::vector<std::uint32_t> offered;
  for (const auto& module : modules_) {
    for (const std::uint32_t hash : module->binary->exports) {
      if (maybe_wanted[hash % maybe_wanted.size()]) offered.push_back(hash);
    }
  }
  std::ranges::sort(offered);

  std::map<const Module*, std::vector<ImportedSymbol>> missing;
  auto hash = wanted.begin();
  for (const Module* module : modules) {
    for (const ImportedSymbol& symbol : module->binary->imports) {
      if (!std::ranges::binary_search(offered, *hash++)) missing[module].push_back(symbol);
    }
  }
  return missing;
}

}  // namespace gpudoctor
