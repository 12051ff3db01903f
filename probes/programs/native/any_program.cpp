// A program of which nothing is known but its files.
#include <set>

#include "probes/programs/native/native.hpp"

namespace gpudoctor {
namespace {

bool is_windows_file(const Host& host, const std::string& path) {
  const auto file = host.open(path);
  return file && (*file)->read(0, 2) == "MZ";
}

Host with_library_path(const Host& host, const std::string& path, Strings folders) {
  if (folders.empty() || is_windows_file(host, path)) return host;
  Environment environment = host.environment();
  append(folders, library_path(host));
  environment["LD_LIBRARY_PATH"] = join(folders, ":");
  return host.with_environment(std::move(environment));
}

// The place of an executable takes that of an environment without packages.
Site site_around(const Host& host, const std::string& path) {
  const std::string real = host.resolved(path);
  const std::string folder = dir_name(real);
  const std::string above = dir_name(folder);
  const bool is_shared = has({"/", "/usr", "/usr/local", "/usr/lib", host.variable("HOME").value_or("/")}, above);
  const std::string prefix = !is_shared && has({"bin", "lib"}, base_name(folder)) ? above : folder;
  const EnvironmentKind kind = is_shared ? EnvironmentKind::system : EnvironmentKind::embedded;
  return {host, {real, prefix, prefix, {}, kind, is_windows_file(host, real)}, {}};
}

Loader started_loader(const Site& site, const Strings& searched_first) {
  if (!site.interpreter.windows_layout) return started_process(site);
  Loader loader(site.host, dll_search(site.host, PathUse::always), site.interpreter.executable);
  loader.add_folders(searched_first);
  return loader;
}

// The versions of one library that a program tries in turn, such as libcuda.so and libcuda.so.1.
using Alternatives = std::map<std::string, Strings>;

void open_one_of(Inspection& loaded, const Strings& names, const std::shared_ptr<const Module>& caller) {
  const auto* there = find_where(
      names, [&](const std::string& name) { return Loader(loaded.loader).open(name, caller).module != nullptr; });
  loaded.open(there ? *there : *std::ranges::max_element(names), caller, NeededFor::gpu);
}

// A program names what it will open, although nothing shows when, or whether it can do without.
class NamedLibraries {
 public:
  explicit NamedLibraries(const StartedProgram& started) : started_(started) {
    for (const Load& load : started.loaded.all_loads()) {
      const auto& module = load.module;
      if (!module || is_the_systems(module->via) || is_vendors_library(load.name) || !read_.insert(module.get()).second)
        continue;
      for (const std::string& name : libraries_named_in(started.host, *module)) add(name, module);
    }
  }

  // It asks for CUDA's libraries by their versions only if it computes with them.
  Inspection with_cuda_libraries() const {
    Inspection loaded = started_.loaded;
    for (const auto& [stem, names] : of_apis_) {
      const bool computes = has({"libcudart", "libcublas", "libcudnn", "libcufft"}, stem);
      if (computes && library_suffix(*std::ranges::max_element(names))) open_one_of(loaded, names, callers_.at(stem));
    }
    return loaded;
  }

  Builds of_plugins() const {
    Builds builds;
    for (const auto& [path, caller] : plugins_) {
      Inspection loaded = started_.loaded;
      loaded.framework.source = path;
      loaded.load_file(path, NeededFor::gpu, caller);
      append(builds, builds_in(loaded, started_.index));
    }
    return builds;
  }

  Builds of_apis() const {
    Builds builds;
    for (const auto& [stem, names] : of_apis_) {
      if (cuda_library(stem) || contains(stem, "ggml")) continue;
      const Backend backend = backend_behind(stem).value_or(Backend::cpu);
      Inspection loaded = backend == Backend::cuda ? with_cuda_libraries() : started_.loaded;
      open_one_of(loaded, names, callers_.at(stem));
      builds.push_back(finish_build(loaded, backend, started_.index));
      builds.back().gpu_optional = true;
    }
    return builds;
  }

 private:
  void add(const std::string& name, const std::shared_ptr<const Module>& caller) {
    if (is_dll(name) != started_.loaded.on_windows() || started_.loaded.loader.mapped(name)) return;
    if (backend_behind(name) && is_vendors_library(name)) {
      of_apis_[library_stem(name)].push_back(name);
      callers_.emplace(library_stem(name), caller);
      return;
    }
    const auto found = Loader(started_.loaded.loader).open(name, caller).module;
    const std::string beside = path_in(dir_name(caller->real_path), name);
    for (const std::string& path :
         {found ? found->path : beside, cat(started_.site.interpreter.prefix, "/lib/", name)}) {
      const auto binary =
          found && is_the_systems(found->via) ? Fact<Binary>() : read_binary(started_.host, path, Depth::outline);
      if (binary && reaches_gpu(*binary) && !is_vendors_library(name)) plugins_.emplace(path, caller);
    }
  }

  const StartedProgram& started_;
  std::set<const Module*> read_;
  Alternatives of_apis_;
  std::map<std::string, std::shared_ptr<const Module>> callers_;
  std::map<std::string, std::shared_ptr<const Module>> plugins_;
};

Builds builds_of_unknown(const StartedProgram& started) {
  const NamedLibraries named(started);
  const auto guessed = [](Builds builds) {
    for (Framework& build : builds) {
      for (NeededLibrary& library : build.libraries) library.guessed = library.needed_for == NeededFor::gpu;
    }
    return builds;
  };
  Builds builds = guessed(builds_in(named.with_cuda_libraries(), started.index));
  append(builds, named.of_plugins());
  if (std::ranges::all_of(builds, &Framework::gpu_optional)) append(builds, guessed(named.of_apis()));
  return builds;
}

}  // namespace

StartedProgram::StartedProgram(const Host& machine, const std::string& path, const Strings& searched_first)
    : host(with_library_path(machine, path, searched_first)),
      site(site_around(host, path)),
      index(site),
      loaded(site, started_loader(site, searched_first), base_name(path), dir_name(site.interpreter.executable)),
      executable(loaded.load_file(site.interpreter.executable, NeededFor::importing)) {
  loaded.framework.source = site.interpreter.executable;
  // A library may be some program's plugin, and get symbols from that.
  loaded.framework.binds_symbols = !is_library_file(path);
}

void read_any_program(const Host& host, InstalledProgram& program) {
  const auto file = host.open(program.path);
  if (!file || (*file)->read(0, 2) == "#!") {
    program.unread = cat(program.path, ": ", file ? "a script, and not the program that it starts" : file.detail);
    return;
  }
  const StartedProgram started(host, program.path);
  const bool is_ggml = uses_ggml(started.loaded);
  Builds builds = is_ggml ? builds_in(started.loaded, started.index) : builds_of_unknown(started);
  if (builds.empty()) {
    builds.push_back(finish_build(started.loaded, Backend::cpu, started.index));
    // Any other may start the program that does the work, or load a plugin that it finds only then.
    builds.back().gpu_optional = !is_ggml && !application(program.name);
  }
  set_builds(program, std::move(builds));
}

}  // namespace gpudoctor
