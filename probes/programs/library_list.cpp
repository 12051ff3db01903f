// Turns the predicted process into the facts about each library that a framework needs.
#include <algorithm>
#include <set>

#include "knowledge/packages.hpp"
#include "probes/programs/inspection.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t most_symbols = 3;

void note_symbol(Strings& symbols, const std::string& symbol) {
  if (symbols.size() < most_symbols) add_once(symbols, symbol);
}

// The interpreter and the GPU driver supply these, and neither is the package's business.
bool is_supplied_from_outside(const ImportedSymbol& symbol) {
  const std::string& name = symbol.name;
  const bool driver_call = name.starts_with("cu") && name.size() > 2 && is_upper(name[2]);
  return name.starts_with("Py") || name.starts_with("_Py") || driver_call || name.starts_with("nvml");
}

// Visual C++ 14.40 stopped setting a std::mutex up through a call. An older msvcp140.dll crashes on the first lock.
bool needs_newer_mutex(const Binary& user, const Binary& runtime) {
  const auto imports = [&user](const char* name) { return find_by(user.imports, &ImportedSymbol::name, name); };
  const Version first{14, 40};
  const Version offered(runtime.file_version);
  return offered[0] == 14 && offered < first && Version(user.linker_version) >= first && imports("_Mtx_lock") &&
         !imports("_Mtx_init_in_situ");
}

class LibraryList {
 public:
  LibraryList(Inspection& inspection, const LibraryIndex& index, const std::vector<NeededLibrary>& inherited)
      : inspection_(inspection),
        site_(inspection.site),
        loader_(inspection.loader),
        framework_(inspection.framework),
        index_(index),
        own_folder_(inspection.folder + "/") {
    for (const NeededLibrary& library : inherited) inherited_.insert(library_key(library.name));
  }

  void add_step(const LoadStep& step) {
    const std::vector<Load> closure = loader_.closure_of(step.load);
    for (const Load& load : closure) add_load(load, step);
    const auto is_there = [](const Load& load) {
      return load.module || is_driver_library(load.name) || is_python_dll(load.name);
    };
    const bool complete = std::ranges::all_of(closure, is_there);
    for (const Load& load : closure) {
      if (!load.module || inspection_.is_of_base(*load.module) || !checked_.insert(load.module.get()).second) continue;
      check_versions(*load.module);
      if (complete && step.purpose != NeededFor::extras) complete_.push_back(load.module.get());
    }
  }

  void finish() {
    const auto unresolved = loader_.unresolved(complete_);
    for (const Module* module : complete_) {
      if (!unresolved.contains(module)) continue;
      for (const ImportedSymbol& symbol : unresolved.at(module)) {
        const auto provider = loader_.mapped(symbol.library);
        if (is_supplied_from_outside(symbol) || (provider && provider->taken_on_trust)) continue;
        Entry* culprit = culprit_for(*module, symbol);
        note_symbol(culprit ? culprit->library.missing_symbols : framework_.unresolved_symbols, symbol.name);
        if (culprit) culprit->library.needed_by = base_name(module->path);
      }
    }
    for (Entry& entry : entries_) {
      if (is_worth_listing(entry)) framework_.libraries.push_back(std::move(entry.library));
    }
  }

 private:
  struct Entry {
    NeededLibrary library;
    bool quiet = false;  // listed only if something is wrong with it
  };

  Entry* entry_named(const std::string& name) {
    const auto place = lookup(places_, library_key(name));
    return place ? &entries_[*place] : nullptr;
  }

  void note_unloadable_own_file(const Load& load) {
    const std::string path = site_.host.resolved(load.stopped_at->path);
    if (load.why_stopped.absence != Absence::failed) {
      framework_.unread = cat(path, ": ", load.why_stopped.detail);
    } else if (!find_by(framework_.damaged, &DamagedFile::path, path)) {
      framework_.damaged.push_back({path, load.why_stopped.detail});
    }
  }

  // A conda prefix's lib, or whatever LD_LIBRARY_PATH names, can hide a wheel's copy from inside the environment.
  bool may_hide_wheel(const std::string& name, const std::string& path, FoundVia via) const {
    return cuda_library(name) && (via == FoundVia::variable || !site_.packages_hold(path));
  }

  std::vector<LibraryCopy> copies_in_wheels(const std::string& name, const std::string& path) const {
    NeededLibrary library{.name = name, .path = site_.host.resolved(path)};
    index_.add_alternatives(library, path);
    return erased_if(library.other_copies, [this](const LibraryCopy& copy) { return !site_.packages_hold(copy.path); });
  }

  bool stops_at_own_file(const Load& load) const {
    const auto& [path, via, trusted] = *load.stopped_at;
    return site_.holds(path) && !(may_hide_wheel(load.name, path, via) && !copies_in_wheels(load.name, path).empty());
  }

  void add_load(const Load& load, const LoadStep& step) {
    const bool by_path = contains(load.name, "/");
    const bool foreign_to_extension = load.requester && inspection_.is_of_base(*load.requester);
    if (foreign_to_extension || (inherited_.contains(library_key(load.name)) && !load.module)) return;
    if (load.stopped_at && (by_path || stops_at_own_file(load))) {
      if (!framework_.extends || by_path) note_unloadable_own_file(load);
      return;
    }
    // Python brings these along, which cannot be seen where its program cannot be read.
    const bool with_python = !load.module && !loader_.program() && lower(load.name).starts_with("vcruntime");
    if (by_path || is_python_dll(load.name) || with_python) return;
    if (load.module && load.module->taken_on_trust && !is_driver_library(load.name)) return;
    if (Entry* known = entry_named(load.name)) {
      known->library.needed_for = std::min(known->library.needed_for, step.purpose);
      return;
    }
    const bool own = load.module && load.module->path.starts_with(own_folder_) && !contains(load.module->path, "/../");
    places_.emplace(library_key(load.name), entries_.size());
    entries_.push_back(
        {described(load, step.purpose), step.only_if_troubled || framework_.extends ||
                                            (own && !cuda_library(load.name) && !is_driver_library(load.name))});
  }

  NeededLibrary described(const Load& load, NeededFor purpose) const {
    const std::string requester = load.requester ? load.requester->path : "";
    NeededLibrary library{
        .name = load.name, .needed_by = requester.empty() ? "" : base_name(requester), .needed_for = purpose};
    if (load.module) {
      library.path = load.module->real_path;
      library.via = load.module->via;
      library.folder = dir_name(load.module->path);
      library.bundled = site_.holds(load.module->path);
    } else if (load.stopped_at) {
      library.path = load.stopped_at->path;
      library.via = load.stopped_at->via;
      library.folder = dir_name(load.stopped_at->path);
      library.unloadable = load.why_stopped.detail;
    }
    if (library.path) library.version = index_.version_of(*library.path);
    if (!library.bundled && !is_driver_library(load.name)) index_.add_alternatives(library, requester);
    if (library.bundled && may_hide_wheel(load.name, load.module->path, load.module->via))
      library.other_copies = copies_in_wheels(load.name, load.module->path);
    if (load.module && cuda_library(load.name))
      library.lacks_bundled_functions = lacks_functions(*load.module, library);
    return library;
  }

  bool lacks_functions(const Module& taken, const NeededLibrary& library) const {
    if (library.other_copies.empty() || !library.other_copies.front().bundled) return false;
    const auto own = read_binary(site_.host, library.other_copies.front().path);
    if (!own) return false;
    const std::set<std::uint32_t> offered(taken.binary->exports.begin(), taken.binary->exports.end());
    return std::ranges::any_of(own->exports, [&](std::uint32_t hash) { return !offered.contains(hash); });
  }

  void check_versions(const Module& module) {
    const auto runtime = loader_.mapped("msvcp140.dll");
    if (Entry* entry = entry_named("msvcp140.dll");
        entry && runtime && needs_newer_mutex(*module.binary, *runtime->binary)) {
      note_symbol(entry->library.missing_symbols, "std::mutex (Visual C++ 14.40)");
      entry->library.needed_by = base_name(module.path);
    }
    for (const VersionNeed& need : module.binary->version_needs) {
      const auto provider = loader_.mapped(need.library);
      Entry* entry = entry_named(need.library);
      // Against a library with no versions at all, the loader only warns.
      if (!provider || !entry || provider->binary->versions.empty() || has(provider->binary->versions, need.version))
        continue;
      note_symbol(entry->library.missing_symbols, need.version);
      entry->library.needed_by = base_name(module.path);
    }
  }

  // ELF names the library only for a versioned symbol. Otherwise NVIDIA's prefixes tell: ncclCommSplit is NCCL's.
  Entry* culprit_for(const Module& module, const ImportedSymbol& symbol) {
    if (!symbol.library.empty()) return entry_named(symbol.library);
    Entry* displaced = nullptr;
    for (const Load& dependency : loader_.dependencies_of(module)) {
      Entry* entry = entry_named(dependency.name);
      if (!entry) continue;
      if (cuda_library(dependency.name) && symbol.name.starts_with(library_stem(dependency.name).substr(3)))
        return entry;
      const auto& copies = entry->library.other_copies;
      if (!displaced && entry->library.via == FoundVia::variable && !copies.empty() && copies.front().bundled)
        displaced = entry;
    }
    return displaced;
  }

  bool is_worth_listing(const Entry& entry) const {
    const NeededLibrary& library = entry.library;
    // A recorded tree without even the C library says nothing about the system's other libraries.
    const bool has_system =
        loader_.mapped("libc.so.6") || loader_.mapped("kernel32.dll") || !site_.host.glob("/lib/ld-musl-*").empty();
    if (!library.path) return has_system || cuda_library(library.name);
    const bool displaced = !library.other_copies.empty() && library.other_copies.front().bundled;
    return !entry.quiet || library.unloadable || !library.missing_symbols.empty() || (displaced && !framework_.extends);
  }

  const Inspection& inspection_;
  const Site& site_;
  const Loader& loader_;
  Framework& framework_;
  const LibraryIndex& index_;
  std::string own_folder_;
  std::set<std::string> inherited_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> places_;  // of each among those
  std::set<const Module*> checked_;
  std::vector<const Module*> complete_;  // those whose libraries are all there, so that every symbol must resolve
};

}  // namespace

void list_libraries(Inspection& inspection, const std::vector<LoadStep>& steps, const LibraryIndex& index,
                    const std::vector<NeededLibrary>& inherited) {
  LibraryList list(inspection, index, inherited);
  for (const LoadStep& step : steps) list.add_step(step);
  list.finish();
}

}  // namespace gpudoctor
