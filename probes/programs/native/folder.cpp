// An application of which only the folder is known.
#include "base/error.hpp"
#include "os/os.hpp"
#include "probes/programs/native/native.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t most_entries = 50'000;
constexpr std::size_t most_builds = 16;

struct FolderFile {
  std::string path;
  Binary binary;
};

std::vector<FolderFile> binaries_under(const Host& host, const std::string& folder) {
  const auto paths = files_under(host, folder, most_entries);
  if (!paths)
    throw InputError(cat("--program ", folder, ": more than ", most_entries, " files; name the program's own folder"));
  std::vector<FolderFile> files;
  for (const std::string& path : *paths) {
    const bool may_be_one =
        is_library_file(path) || path.ends_with(".exe") || os::is_runnable(host.info(path).value_or({}));
    auto binary = may_be_one ? read_binary(host, path, Depth::outline) : Fact<Binary>();
    if (binary) files.push_back({path, std::move(*binary)});
  }
  return files;
}

// Those with GPU code tell most. One that an executable links is judged through that, which must start too.
Strings telling_paths(const std::vector<FolderFile>& files) {
  const bool any_code = std::ranges::any_of(files, [](const FolderFile& file) {
    return has_gpu_code(file.binary) && !is_vendors_library(base_name(file.path));
  });
  Strings paths;
  for (const auto& [path, binary] : files) {
    const bool tells = has_gpu_code(binary) || (reaches_gpu(binary) && (!any_code || contains(path, "ggml-")));
    if (!tells || is_vendors_library(base_name(path))) continue;
    const Strings names = {library_key(binary.soname), library_key(base_name(path))};
    const auto* user = find_where(files, [&](const FolderFile& other) {
      return !is_library_file(other.path) && std::ranges::any_of(other.binary.needed, [&](const std::string& name) {
        return has(names, library_key(name));
      });
    });
    add_once(paths, user ? user->path : path);
  }
  paths.resize(std::min(paths.size(), most_builds));
  return paths;
}

}  // namespace

void read_folder(const Host& host, InstalledProgram& program) {
  const std::vector<FolderFile> files = binaries_under(host, program.path);
  Strings library_folders;
  for (const FolderFile& file : files) {
    if (is_library_file(file.path)) add_once(library_folders, dir_name(file.path));
  }
  Builds builds;
  for (const std::string& path : telling_paths(files)) {
    // Its launcher may put any of its folders on the loader's path.
    const StartedProgram started(host, path, library_folders);
    append(builds, builds_in(started.loaded, started.index));
  }
  if (builds.empty()) builds.push_back({.backend = Backend::cpu, .source = program.path, .gpu_optional = true});
  set_builds(program, std::move(builds));
}

}  // namespace gpudoctor
