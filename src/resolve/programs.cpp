#include "resolve/programs.hpp"

#include <algorithm>

#include "knowledge/build_tag.hpp"
#include "knowledge/gpu_code.hpp"

namespace gpudoctor {
namespace {

// What is known already stays.
void fill_in(Framework& framework, const BuildTag& tag) {
  if (!framework.backend) framework.backend = tag.backend;
  if (!framework.runtime_version && framework.backend == tag.backend) framework.runtime_version = tag.runtime;
}

std::vector<const Distribution*> distributions_of(const System& facts, std::string_view name) {
  std::vector<const Distribution*> found;
  const GpuPackage* package = gpu_package(name);
  if (!facts.python.distributions || !package) return found;
  for (const Distribution& distribution : *facts.python.distributions) {
    if (provides(distribution.name, *package)) found.push_back(&distribution);
  }
  return found;
}

bool lists_nvidia_packages(const System& facts) {
  const auto& listed = facts.python.distributions;
  return listed &&
         std::ranges::any_of(*listed, [](const Distribution& one) { return one.name.starts_with("nvidia-cu"); });
}

// What PyPI serves under this name and version. Where the system is unknown, only if Linux and Windows agree.
const Build* build_on_pypi(const System& facts, const Distribution& package) {
  const Build* build = build_of(package.name, package.version, facts.target.platform);
  if (!build || facts.system.os.family || lists_nvidia_packages(facts)) return build;
  const Build* windows = build_of(package.name, package.version, "windows-x86_64");
  return windows && windows->backend == build->backend ? build : nullptr;
}

const Build* published_build(const System& facts, const Program& framework, bool has_twin) {
  const Distribution* package = framework.package;
  if (is_prerelease(framework.version) || (package && package->installer == Installer::conda)) return nullptr;
  const Version runtime(framework.runtime_version.value_or(""));
  for (const Build* build :
       runtime ? builds_of(framework.name, Version(framework.version)) : std::vector<const Build*>{}) {
    if (build->backend == framework.backend && build->runtime == runtime.first(build->runtime.size())) return build;
  }
  const Build* build = package && !runtime && !has_twin ? build_on_pypi(facts, *package) : nullptr;
  return build && build->backend == framework.backend.value_or(build->backend) ? build : nullptr;
}

void read_names(Program& framework, const std::vector<const Distribution*>& packages) {
  fill_in(framework, parse_build_tag(local_tag(framework.version)));
  for (const Distribution* package : packages) {
    // Of twins either may be on disk, but plugins all count.
    if (packages.size() > 1 && !has_trait(framework, Trait::plugins)) break;
    for (const std::string& tag : {local_tag(package->version), package->build, package->name}) {
      if (!has_trait(framework, Trait::nvvm)) fill_in(framework, parse_build_tag(tag));
    }
  }
}

std::optional<std::string> nvvm_release(const System& facts, const Framework& framework) {
  if (framework.libraries.empty() || !framework.libraries.front().path) return {};
  const NeededLibrary& nvvm = framework.libraries.front();
  const auto release = [](const std::string& version) { return Version(version).first(2).text(); };
  if (nvvm.bundled) {
    const bool is_cuda_12 = contains(*nvvm.path, "cuda_nvcc");
    const Distribution* wheel = find_distribution(facts.python, is_cuda_12 ? "nvidia-cuda-nvcc-cu12" : "nvidia-nvvm");
    return wheel ? std::optional(release(wheel->version)) : std::nullopt;
  }
  for (const CudaToolkit& toolkit : facts.toolkits.installed.value_or({})) {
    if (Version(toolkit.version) && nvvm.path->starts_with(toolkit.path + "/nvvm/")) return release(toolkit.version);
  }
  return {};
}

void complete(const System& facts, Program& framework) {
  const auto packages = distributions_of(facts, framework.name);
  framework.package = find_distribution(facts.python, framework.distribution.value_or(""));
  if (!framework.package && !packages.empty()) framework.package = packages.front();
  if (framework.version.empty() && framework.package) framework.version = framework.package->version;
  const GpuPackage* known = gpu_package(framework.name);
  if (known && !known->extends.empty()) framework.extends = known->extends;
  if (has_trait(framework, Trait::nvvm)) framework.runtime_version = nvvm_release(facts, framework);
  read_names(framework, packages);

  framework.published = published_build(facts, framework, packages.size() > 1);
  const Build* build = framework.published;
  // A partial list, such as collect_env's, may leave out the plugin.
  if (!build || (has_trait(framework, Trait::plugins) && !framework.backend)) return;
  framework.assumed_backend = !framework.backend;
  framework.backend = build->backend;
  if (!framework.runtime_version && build->runtime) framework.runtime_version = build->runtime.text();
  if (framework.architectures.empty() && !framework.machine && framework.damaged.empty()) {
    framework.architectures = build->architectures;
    framework.assumed_architectures = true;
  }
}

const InstalledProgram* named_user_of(const System& facts, Backend backend) {
  return find_where(facts.installed(), [&](const InstalledProgram& one) {
    const auto needs_it = [&](const Framework& build) { return build.backend == backend && !build.gpu_optional; };
    return has(facts.named_programs, one.name) && !one.builds.empty() && std::ranges::all_of(one.builds, needs_it);
  });
}

}  // namespace

std::vector<Program> resolve_programs(const System& facts) {
  std::vector<Program> all;
  all.reserve(facts.frameworks.size());
  for (const Framework& framework : facts.frameworks) all.push_back({framework});
  for (const GpuPackage& known : gpu_packages()) {
    const auto packages = distributions_of(facts, known.name);
    if (packages.empty() || find_framework(facts.frameworks, known.name)) continue;
    const Distribution& first = *packages.front();
    all.push_back({{.name = known.name, .version = first.version, .source = first.source, .line = first.line}});
  }
  for (Program& framework : all) complete(facts, framework);
  return all;
}

const Program* find_program(const System& facts, std::string_view name) {
  return find_where(facts.programs, [name](const Program& program) { return program.name == name; });
}

std::string_view api_of(Backend backend) {
  return backend == Backend::cuda     ? "cuda"
         : backend == Backend::rocm   ? "rocm"
         : backend == Backend::opencl ? "opencl"
                                      : "";
}

std::optional<Vendor> vendor_of_backend(std::optional<Backend> backend) {
  if (backend == Backend::cuda) return Vendor::nvidia;
  if (backend == Backend::rocm) return Vendor::amd;
  if (backend == Backend::xpu) return Vendor::intel;
  return {};
}

std::optional<bool> has_card_for(const System& facts, const Framework& framework) {
  const auto vendor = vendor_of_backend(framework.backend);
  if (!(vendor ? gpus(facts, *vendor) : gpus(facts)).empty()) return true;
  return facts.known.all_cards ? std::optional(false) : std::nullopt;
}

bool is_prerelease(std::string_view version) {
  const PythonVersion parsed(version);
  return parsed.stage <= PythonVersion::Stage::alpha || parsed.dev != PythonVersion::not_dev ||
         local_tag(version).starts_with("git");
}

bool built_for_another_runtime(const Framework& extension, const Framework& base) {
  if (!extension.backend || !base.backend || extension.backend == Backend::cpu) return false;
  if (extension.backend != base.backend) return true;
  const Version own(extension.runtime_version.value_or(""));
  const Version other(base.runtime_version.value_or(""));
  if (extension.backend != Backend::cuda || !own || !other) return false;
  // Two releases of CUDA can share a process, and only the listed extensions are known to refuse that.
  const auto lacks_runtime = [](const NeededLibrary& one) { return !one.path && cuda_library(one.name); };
  if (!gpu_package(extension.name) && std::ranges::none_of(extension.libraries, lacks_runtime)) return false;
  // torchaudio 0.13 to 2.11.0 refuses to start with another minor release (_check_cuda_version in its wheels).
  const Version release(extension.version);
  const bool refuses = extension.name == "torchaudio" && release >= Version{0, 13} && release < Version{2, 11, 1};
  return refuses && own.size() > 1 && other.size() > 1 ? own.first(2) != other.first(2) : !are_compatible(own, other);
}

bool has_any_framework(const System& facts) { return find_by(facts.programs, &Program::installed, nullptr); }

bool has_framework_for(const System& facts, Backend backend) {
  return find_by(facts.frameworks, &Framework::backend, backend) || named_user_of(facts, backend);
}

bool is_rocm_set_up(const System& facts) { return facts.amd.rocm_version || has_framework_for(facts, Backend::rocm); }

std::optional<std::string> opencl_user(const System& facts) {
  for (const Framework& framework : facts.frameworks) {
    if (framework.backend == Backend::opencl) return framework.name;
  }
  if (const InstalledProgram* named = named_user_of(facts, Backend::opencl)) return named->name;
  for (const char* name : {"pyopencl", "plaidml"}) {
    if (find_distribution(facts.python, name)) return name;
  }
  return std::nullopt;
}

bool is_wanted(const System& facts, Vendor vendor) {
  return (vendor == Vendor::amd && has_framework_for(facts, Backend::rocm)) ||
         (vendor == Vendor::intel && has_framework_for(facts, Backend::xpu));
}

}  // namespace gpudoctor
