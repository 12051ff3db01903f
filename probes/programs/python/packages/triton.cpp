// Triton compiles each kernel with its own ptxas, and a launcher for it with the machine's C compiler
// (its runtime/build.py and backends/nvidia/compiler.py).
#include "probes/programs/native/native.hpp"
#include "probes/programs/python/packages/packages.hpp"

namespace gpudoctor {
namespace {

std::optional<std::string> release_of_ptxas(const Host& host, const std::string& path) {
  static const Pattern banner(R"(Cuda compilation tools, release (\d+\.\d+))");
  const auto file = host.open(path);
  const auto binary = file ? read_binary(**file, Depth::outline) : Fact<Binary>();
  const Strings found = binary ? find_constants(**file, *binary, banner, 1) : Strings{};
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<Assembler> assemblers_in(const Host& host, const std::string& folder) {
  std::vector<Assembler> found;
  for (const std::string& own : host.glob_each({"backends/nvidia/bin/ptxas*", "third_party/cuda/bin/ptxas*"}, folder)) {
    const bool for_blackwell = contains(base_name(own), "blackwell");
    const std::string variable = for_blackwell ? "TRITON_PTXAS_BLACKWELL_PATH" : "TRITON_PTXAS_PATH";
    const std::string chosen = portable_path(host.variable(variable).value_or(""));
    const std::string path = host.is_file(chosen) ? chosen : own;
    found.push_back({path, release_of_ptxas(host, path), variable, for_blackwell});
  }
  return found;
}

Fact<std::string> c_compiler(const Host& host) {
  const auto chosen = host.nonempty_variable("CC");
  for (const std::string& name : chosen ? Strings{*chosen} : Strings{"gcc", "clang"}) {
    const auto path =
        contains(name, "/") ? (host.is_file(name) ? std::optional(name) : std::nullopt) : find_command(host, name);
    if (path) return {*path, chosen ? "CC" : "PATH"};
  }
  return absent(Absence::not_present, chosen ? "CC" : "PATH", chosen.value_or(""));
}

// It lies in the installation that has the standard library.
Fact<std::string> python_header(const Site& site) {
  const Interpreter& python = site.interpreter;
  const std::string name = "python" + python.release().text();
  Fact<std::string> header;
  for (const std::string& prefix : {python.base_prefix, dir_name(dir_name(site.host.resolved(python.executable)))}) {
    const Strings found = site.host.glob(cat("include/", name, "*/Python.h"), prefix);
    if (!found.empty()) return {found.front(), found.front()};
    if (!site.host.glob(cat("lib*/", name, "*/os.py"), prefix).empty())
      header = absent(Absence::not_present, cat(prefix, "/include/", name, "/Python.h"));
  }
  return header;
}

}  // namespace

void read_triton(Package& package) {
  const Site& site = package.site();
  const auto folder = site.package_folder("triton");
  if (!folder) return;
  Compilers compilers{.assemblers = assemblers_in(site.host, *folder)};
  // The build for Windows brings a C compiler along.
  if (!site.interpreter.windows_layout) {
    compilers.c_compiler = c_compiler(site.host);
    compilers.python_header = python_header(site);
  }
  Builds builds;
  const auto add = [&](Backend backend) {
    builds.push_back(
        {.backend = backend, .source = *folder, .distribution = package.distribution.name, .compiles_kernels = true});
  };
  if (!compilers.assemblers.empty()) add(Backend::cuda);
  if (site.host.is_directory(*folder + "/backends/amd")) add(Backend::rocm);
  package.program.compilers = std::move(compilers);
  set_builds(package.program, std::move(builds));
}

}  // namespace gpudoctor
