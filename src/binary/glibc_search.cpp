#include "binary/loader.hpp"

#include <set>

#include "binary/linker_cache.hpp"

namespace gpudoctor {
namespace {

class GlibcSearch : public SearchOrder {
 public:
  explicit GlibcSearch(const Host& host)
      : cache_(read_linker_cache(host)),
        variable_(library_path(host)),
        system_(host.glob_each(
            {"/lib/*-linux-gnu*", "/usr/lib/*-linux-gnu*", "/lib64", "/usr/lib64", "/lib", "/usr/lib"})) {}

  std::vector<Candidate> candidates(const std::string& name, const Request& request) const override {
    const Module* program = request.program;
    std::vector<Candidate> found;
    std::set<std::string> seen;  // Bazel repeats each folder many times
    const auto add = [&](const Strings& folders, const Module* owner, FoundVia via) {
      for (const std::string& folder : folders) {
        std::string path = cat(expanded(folder, owner), '/', name);
        if (seen.insert(path).second) found.push_back({std::move(path), via});
      }
    };
    const auto add_rpath = [&](const Module* owner) {
      if (owner && owner->binary->runpath.empty()) add(owner->binary->rpath, owner, FoundVia::rpath);
    };
    const Module* requester = request.requester ? request.requester : program;
    if (requester && requester->binary->runpath.empty()) {
      for (const Module* owner = requester; owner; owner = owner->needed_by.get()) add_rpath(owner);
      add_rpath(program);
    }
    add(variable_, program, FoundVia::variable);
    if (requester) add(requester->binary->runpath, requester, FoundVia::runpath);
    for (const CachedLibrary& library : cache_) {
      if (library.name == name) found.push_back({library.path, FoundVia::cache});
    }
    add(system_, nullptr, FoundVia::system);
    return found;
  }

 private:
  static std::string expanded(const std::string& folder, const Module* owner) {
    if (folder.empty()) return ".";
    if (!owner || !contains(folder, "$")) return folder;
    const std::string origin = dir_name(owner->path);
    const std::string with_origin = replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin);
    return replace_all(with_origin, "$PLATFORM", owner->binary->machine);
  }

  std::vector<CachedLibrary> cache_;
  Strings variable_;
  Strings system_;
};

}  // namespace

Strings library_path(const Host& host) {
  const auto variable = host.nonempty_variable("LD_LIBRARY_PATH");
  Strings folders = variable ? split(replace_all(*variable, ";", ":"), ':') : Strings{};
  std::ranges::replace(folders, std::string(), std::string("."));
  return folders;
}

std::shared_ptr<const SearchOrder> glibc_search(const Host& host) { return std::make_shared<GlibcSearch>(host); }

}  // namespace gpudoctor
