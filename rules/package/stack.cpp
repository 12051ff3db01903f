#include "rules/package/stack.hpp"

#include <algorithm>

#include "knowledge/build_tag.hpp"
#include "knowledge/packages.hpp"
#include "rules/causes.hpp"
#include "rules/install/target.hpp"

namespace gpudoctor {
namespace {

// What is known already stays.
void fill_in(Framework& framework, const BuildTag& tag) {
  if (!framework.backend) framework.backend = tag.backend;
  if (!framework.runtime_version && framework.backend == tag.backend) framework.runtime_version = tag.runtime;
}

std::vector<const Distribution*> distributions_of(const Facts& facts, std::string_view name) {
  std::vector<const Distribution*> found;
  if (!facts.python.distributions) return found;
  for (const Distribution& distribution : *facts.python.distributions) {
    const GpuPackage* package = package_of_distribution(distribution.name);
    if (package && package->name == name) found.push_back(&distribution);
  }
  return found;
}

bool lists_nvidia_packages(const Facts& facts) {
  const auto& listed = facts.python.distributions;
  return listed &&
         std::ranges::any_of(*listed, [](const Distribution& one) { return one.name.starts_with("nvidia-cu"); });
}

// What PyPI serves under this name and version. Where the system is unknown, only if Linux and Windows agree.
const Build* build_on_pypi(const Facts& facts, const Distribution& package) {
  const Build* build = build_of(package.name, package.version, target_of(facts).platform);
  if (!build || facts.system.os.family || lists_nvidia_packages(facts)) return build;
  const Build* windows = build_of(package.name, package.version, "windows-x86_64");
  return windows && windows->backend == build->backend ? build : nullptr;
}

const Build* published_build(const Facts& facts, const Installed& framework, bool has_twin) {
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

void read_names(Installed& framework, const std::vector<const Distribution*>& packages) {
  fill_in(framework, parse_build_tag(local_tag(framework.version)));
  for (const Distribution* package : packages) {
    // Of twins either may be on disk, but JAX's packages all count.
    if (packages.size() > 1 && framework.name != "jax") break;
    for (const std::string& tag : {local_tag(package->version), package->build, package->name}) {
      if (framework.name != "numba") fill_in(framework, parse_build_tag(tag));
    }
  }
}

// Numba is built with no CUDA. What counts is the release of the NVVM that it compiles with.
std::optional<std::string> nvvm_release(const Facts& facts, const Framework& numba) {
  if (numba.libraries.empty() || !numba.libraries.front().path) return {};
  const NeededLibrary& nvvm = numba.libraries.front();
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

void complete(const Facts& facts, Installed& framework) {
  const auto packages = distributions_of(facts, framework.name);
  framework.package = find_distribution(facts.python, framework.distribution.value_or(""));
  if (!framework.package && !packages.empty()) framework.package = packages.front();
  if (framework.version.empty() && framework.package) framework.version = framework.package->version;
  const GpuPackage* known = gpu_package(framework.name);
  if (known && !known->extends.empty()) framework.extends = known->extends;
  if (framework.name == "numba") framework.runtime_version = nvvm_release(facts, framework);
  read_names(framework, packages);

  framework.published = published_build(facts, framework, packages.size() > 1);
  const Build* build = framework.published;
  // A partial list, such as collect_env's, may leave out JAX's plugin.
  if (!build || (framework.name == "jax" && !framework.backend)) return;
  framework.assumed_backend = !framework.backend;
  framework.backend = build->backend;
  if (!framework.runtime_version && build->runtime) framework.runtime_version = build->runtime.text();
  if (framework.architectures.empty() && !framework.machine && framework.damaged.empty()) {
    framework.architectures = build->architectures;
    framework.assumed_architectures = true;
  }
}

}  // namespace

std::vector<Installed> installed_frameworks(const Facts& facts) {
  std::vector<Installed> all;
  for (const Framework& framework : facts.frameworks) all.push_back({framework});
  for (const GpuPackage& known : gpu_packages()) {
    const auto packages = distributions_of(facts, known.name);
    if (packages.empty() || find_framework(facts.frameworks, known.name)) continue;
    const Distribution& first = *packages.front();
    all.push_back({{.name = known.name, .version = first.version, .source = first.source, .line = first.line}});
  }
  for (Installed& framework : all) complete(facts, framework);
  return all;
}

const Installed* installed_named(const std::vector<Installed>& frameworks, std::string_view name) {
  const auto found = std::ranges::find_if(frameworks, [name](const Installed& one) { return one.name == name; });
  return found == frameworks.end() ? nullptr : &*found;
}

Outcome for_each_framework(const Facts& facts, Outcome (*judge)(const Facts&, const Installed&)) {
  Outcome outcome;
  for (const Installed& framework : installed_frameworks(facts)) {
    Outcome own = judge(facts, framework);
    for (UndecidedReason& doubt : own.undecided_reasons) doubt.framework = framework.name;
    outcome += own;
  }
  return outcome;
}

RawFinding finding_about(const Facts& facts, const Framework& framework, std::string cause_id) {
  return finding(std::move(cause_id)).about(facts.python, framework.extends.value_or(framework.name));
}

Message say_of(const Framework& framework, std::string key) {
  return say(std::move(key)).with("package", package_title(framework.name)).with("version", framework.version);
}

std::string backend_label(const Framework& framework) {
  const std::string title = framework.backend ? backend_title(*framework.backend) : "?";
  return framework.runtime_version ? cat(title, ' ', *framework.runtime_version) : title;
}

bool decides_gpu_use(std::string_view cause_id) {
  return has({cause::package_cpu_build, cause::package_arch_missing, cause::package_fails_to_run, cause::driver_too_old,
              cause::library_missing, cause::opencl_no_platform, cause::opencl_no_gpu_device},
             cause_id);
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

bool knows_all_cards(const Facts& facts) {
  return facts.source == FactSource::machine || (facts.source == FactSource::image && facts.pci.gpus);
}

std::optional<bool> has_card_for(const Facts& facts, const Framework& framework) {
  const auto vendor = vendor_of_backend(framework.backend);
  if (!(vendor ? gpus(facts, *vendor) : gpus(facts)).empty()) return true;
  return knows_all_cards(facts) ? std::optional(false) : std::nullopt;
}

bool is_prerelease(std::string_view version) {
  const std::string_view release = version.substr(0, version.find('+'));
  return contains(release, "dev") || contains(release, "a") || local_tag(version).starts_with("git");
}

bool built_for_another_runtime(const Framework& extension, const Framework& base) {
  if (!extension.backend || !base.backend || extension.backend == Backend::cpu) return false;
  if (extension.backend != base.backend) return true;
  const Version own(extension.runtime_version.value_or(""));
  const Version other(base.runtime_version.value_or(""));
  if (extension.backend != Backend::cuda || !own || !other) return false;
  // Minor versions mix from CUDA 11 on, but torchaudio 0.13 to 2.11.0 refuses to start with another
  // (_check_cuda_version in its wheels).
  const Version release(extension.version);
  const bool refuses = extension.name == "torchaudio" && release >= Version{0, 13} && release < Version{2, 11, 1};
  const bool exact = own.size() > 1 && other.size() > 1 && (refuses || own[0] < 11);
  return own.first(exact ? 2 : 1) != other.first(exact ? 2 : 1);
}

}  // namespace gpudoctor
