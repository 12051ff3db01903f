#include "binary/loader.hpp"

#include <mutex>

#include "knowledge/packages.hpp"

namespace gpudoctor {
namespace {

class DllSearch : public SearchOrder {
 public:
  DllSearch(const Host& host, PathUse path_use) : host_(host), path_use_(path_use), windows_(windows_folder(host)) {}

  std::vector<Candidate> candidates(const std::string& name, const Request& request) const override {
    // Installers put these beside Windows' own files, and each may be stale.
    const bool added_to_windows = cuda_library(name) || is_msvc_runtime(name) || library_stem(name) == "libzlibwapi";
    const bool supplied = is_python_dll(name) || lower(name) == "ucrtbase.dll";
    const bool narrow_process = request.program && request.program->binary->bits == 32;
    const std::string system = windows_ + (narrow_process ? "/SysWOW64" : "/System32");
    std::vector<Candidate> found;
    const auto add = [&](const std::string& folder, FoundVia via) {
      const auto file = lookup(files_in(folder), lower(name));
      if (!file) return;
      if (lower(folder) == lower(system)) via = FoundVia::system;  // whichever step leads there
      found.push_back({*file, via, supplied || (via == FoundVia::system && !added_to_windows)});
    };
    for (const Module* owner = request.requester; owner; owner = owner->needed_by.get()) {
      add(dir_name(owner->path), FoundVia::rpath);
    }
    if (request.program) add(dir_name(request.program->path), FoundVia::rpath);
    for (const std::string& folder : request.added_folders) add(folder, FoundVia::runpath);
    add(system, FoundVia::system);
    if (path_use_ == PathUse::never || (path_use_ == PathUse::native_code && !request.from_native_code)) return found;
    add(windows_, FoundVia::system);
    add(".", FoundVia::rpath);
    for (const std::string& folder : host_.search_path("PATH")) {
      if (!folder.empty()) add(folder, FoundVia::variable);
    }
    return found;
  }

 private:
  // By their names in lower case: Windows ignores case, also where the disk that is read does not.
  const std::map<std::string, std::string>& files_in(const std::string& folder) const {
    const std::scoped_lock lock(mutex_);
    const auto [listing, is_new] = listings_.try_emplace(folder);
    for (const std::string& name : is_new ? host_.list(folder).value_or({}) : Strings{}) {
      listing->second.emplace(lower(name), path_in(folder, name));
    }
    return listing->second;
  }

  const Host& host_;
  PathUse path_use_;
  std::string windows_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::map<std::string, std::string>> listings_;
};

}  // namespace

std::shared_ptr<const SearchOrder> dll_search(const Host& host, PathUse path_use) {
  return std::make_shared<DllSearch>(host, path_use);
}

std::string windows_folder(const Host& host) { return portable_path(host.variable("SystemRoot").value_or("/Windows")); }

std::string programs_folder(const Host& host) {
  return portable_path(host.variable("ProgramFiles").value_or("/Program Files"));
}

}  // namespace gpudoctor
