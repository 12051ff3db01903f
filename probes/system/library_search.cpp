#include "probes/system/library_search.hpp"

#include "binary/loader.hpp"

namespace gpudoctor {
namespace {

std::optional<std::string> native_elf_machine(const Host& host) {
  if (const auto program = host.open(host.is_live() ? "/proc/self/exe" : "/bin/sh")) return elf_machine(**program);
  // A recorded tree may hold no program.
  const bool x86 = host.exists("/usr/lib/x86_64-linux-gnu");
  if (x86 == host.exists("/usr/lib/aarch64-linux-gnu")) return std::nullopt;
  return x86 ? "x86_64" : "aarch64";
}

}  // namespace

LibrarySearch::LibrarySearch(const Host& host)
    : host_(host),
      machine_(native_elf_machine(host)),
      chosen_folders_(library_path(host)),
      cache_(read_linker_cache(host)) {
  for (const std::string& folder :
       host.glob_each({"/lib/*64-linux-gnu", "/usr/lib/*64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}))
    add_once(default_folders_, host.resolved(folder));
}

// The loader passes over a library for another processor, and stops at any other file, even a broken one.
bool LibrarySearch::is_candidate(const std::string& path) const {
  const auto file = host_.open(path);
  if (!file || (*file)->read(0, 5) == "\177ELF\1") return false;
  const auto machine = elf_machine(**file);
  return !machine || !machine_ || machine == machine_;
}

std::vector<Fact<std::string>> LibrarySearch::places_of(const std::string& name) const {
  if (contains(name, "/")) return {Fact<std::string>(name, name)};
  std::vector<Fact<std::string>> places;
  places.reserve(chosen_folders_.size() + default_folders_.size() + 1);
  for (const std::string& folder : chosen_folders_) places.emplace_back(cat(folder, '/', name), "LD_LIBRARY_PATH");
  for (const CachedLibrary& entry : cache_) {
    if (entry.name == name) places.emplace_back(entry.path, "/etc/ld.so.cache");
  }
  for (const std::string& folder : default_folders_) places.emplace_back(cat(folder, '/', name), folder);
  return places;
}

Fact<std::string> LibrarySearch::find(const std::string& name) const {
  for (const Fact<std::string>& place : places_of(name)) {
    if (is_candidate(*place)) return place;
  }
  return absent(Absence::not_present, name);
}

std::optional<std::string> LibrarySearch::damage_of(const std::string& path) const {
  const auto file = host_.open(path);
  if (!file) return std::nullopt;
  if ((*file)->size() > 0 && (*file)->read(0, 4) != "\177ELF") return "the file is not an ELF library";
  const Fact<Binary> binary = read_binary(**file);
  return !binary && binary.absence == Absence::failed ? std::optional(binary.detail) : std::nullopt;
}

std::optional<BrokenLibrary> LibrarySearch::broken(const std::string& name) const {
  std::optional<BrokenLibrary> damaged;
  std::optional<BrokenLibrary> foreign;
  for (const Fact<std::string>& place : places_of(name)) {
    if (!is_candidate(*place)) {
      // 32-bit copies in their own folders are normal.
      const bool misplaced = has(default_folders_, dir_name(*place)) && contains(dir_name(*place), "64");
      if (const auto binary = misplaced ? read_binary(host_, *place) : Fact<Binary>())
        foreign = {name, host_.resolved(*place), "the file is built for " + binary->machine};
    } else if (const auto damage = damage_of(*place)) {
      if (!damaged) damaged = {name, host_.resolved(*place), *damage};
    } else {
      if (damaged) damaged->hides = host_.resolved(*place);
      return damaged;
    }
  }
  return damaged ? damaged : foreign;
}

Fact<std::string> LibrarySearch::find_sound(const std::string& name) const {
  if (const auto file = broken(name)) return absent(Absence::failed, file->path, file->reason);
  return find(name);
}

Strings LibrarySearch::copies(const std::string& pattern, const Strings& more_folders) const {
  Strings folders = chosen_folders_;
  for (const CachedLibrary& entry : cache_) {
    if (wildcard_match(pattern, entry.name)) add_once(folders, dir_name(entry.path));
  }
  for (const std::string& folder : default_folders_) add_once(folders, folder);
  for (const std::string& folder : more_folders) add_once(folders, folder);
  Strings files;
  for (const std::string& folder : folders) {
    for (const std::string& path : host_.glob(pattern, folder)) {
      if (is_candidate(path)) add_once(files, host_.resolved(path));
    }
  }
  return files;
}

}  // namespace gpudoctor
