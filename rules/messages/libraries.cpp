// Whether a library that failed to load is absent, off the path, or there in another version.
#include <algorithm>

#include "base/pattern.hpp"
#include "base/version.hpp"
#include "knowledge/nvidia.hpp"
#include "knowledge/packages.hpp"
#include "rules/messages/signs.hpp"

namespace gpudoctor {
namespace {

// cudart and 11.0 for libcudart.so.11.0 and for cudart64_110.dll.
struct LibraryName {
  std::string stem;
  Version version;
};

LibraryName parse_library_name(const std::string& file) {
  static const Pattern parts(R"(^(?:lib)?(.*?)(?:(?:32|64)_(\d+).*\.dll|\.dll|\.so\.?([\d.]*)|\.([\d.]*)dylib)$)");
  const Strings match = parts.search(lower(file)).value_or(Strings{"", file, "", "", ""});
  std::string version = match[2] + match[3] + match[4];
  if (match[2].size() == 3 || (match[2].size() == 2 && match[2][0] > '5')) version.insert(version.size() - 1, 1, '.');
  return {match[1], Version(version)};
}

// cuDNN's parts, such as cudnn_ops, change their names between its major versions.
bool are_rivals(const LibraryName& one, const LibraryName& other) {
  if (!one.version || !other.version) return false;
  if (one.stem.starts_with("cudnn") && other.stem.starts_with("cudnn")) return one.version[0] != other.version[0];
  return one.stem == other.stem;
}

// Whether this release of CUDA has a library of this very name. Empty for one with versions of its own, like cuDNN.
std::optional<bool> is_part_of(const std::string& file, const Version& cuda) {
  const LibraryName name = parse_library_name(file);
  const CudaLibrary* library = cuda_library(file);
  // The table lacks NPP and nvJPEG, which have CUDA's number as cuBLAS has.
  if (name.stem.starts_with("npp") || name.stem == "nvjpeg") library = cuda_library("libcublas");
  if (!name.version || !library || library->sonames.size() < 2) return std::nullopt;
  const Version own = library_suffix(library->file_name(cuda));
  const std::size_t parts = own[0] < 11 ? std::min(own.size(), name.version.size()) : 1;
  return own && own.first(parts) == name.version.first(parts);
}

Sign library_sign(const std::string& name, const LogEvent& failed, const LogEvent* other = nullptr) {
  Sign sign{name, {evidence_from(failed)}, say("symptoms." + name).with("library", failed.name)};
  if (other) sign.evidence.push_back(evidence_from(*other));
  return sign;
}

// The CUDA releases that the program runs on, each with the line that says so.
std::vector<std::pair<Version, RawEvidence>> runtimes_in_use(const System& facts) {
  std::vector<std::pair<Version, RawEvidence>> found;
  for (const LogEvent& seen : facts.log.seen_libraries) {
    const bool loaded = contains(lower(seen.text), "successfully opened") &&
                        (contains(seen.name, "cudart") || contains(seen.name, "cublas"));
    const Version own = loaded ? parse_library_name(seen.name).version : Version();
    const Version release = loaded ? own.first(own[0] < 11 ? 2 : 1)
                            : seen.name.starts_with("cuda-") && contains(seen.text, "cudatoolkit")
                                ? Version(seen.name.substr(5))
                                : Version();
    if (release) found.emplace_back(release, evidence_from(seen));
  }
  for (const Program& framework : facts.programs) {
    const Version release(framework.backend == Backend::cuda ? framework.runtime_version.value_or("") : "");
    if (!release) continue;
    found.emplace_back(
        release, RawEvidence{quote(cat(framework.name, ", CUDA ", release.text())), framework.source, framework.line});
  }
  return found;
}

// The listed package that holds this library in some version: nvidia-cudnn-cu12, or conda's cudnn.
const Distribution* package_holding(const System& facts, const std::string& file) {
  const CudaLibrary* known = cuda_library(file);
  if (!known || !facts.python.distributions) return nullptr;
  const std::string& part = known->component;
  const Distribution* found = nullptr;
  for (const Distribution& listed : *facts.python.distributions) {
    if (listed.name != part && listed.name != "nvidia-" + part && !listed.name.starts_with(cat("nvidia-", part, "-cu")))
      continue;
    if (!found || Version(listed.version).first(1) == parse_library_name(file).version.first(1)) found = &listed;
  }
  return found;
}

Sign judge_runtime_library(const System& facts, const LogEvent& failed) {
  const LibraryName wanted = parse_library_name(failed.name);
  const LogEvent* sibling = nullptr;
  const LogEvent* same_release = nullptr;
  const LogEvent* other_release = nullptr;
  for (const LogEvent& seen : facts.log.seen_libraries) {
    if (seen.name == failed.name || seen.name.starts_with(failed.name + '.')) {
      if (failed.name.ends_with(".so") && seen.name != failed.name) continue;
      return library_sign("library-elsewhere", failed, &seen);
    }
    if (seen.name.starts_with("cuda-")) {
      if (const auto same = is_part_of(failed.name, Version(seen.name.substr(5))))
        (*same ? same_release : other_release) = &seen;
    } else if (const LibraryName name = parse_library_name(seen.name); are_rivals(name, wanted)) {
      sibling = &seen;
    }
  }
  if (const Distribution* package = wanted.version ? package_holding(facts, failed.name) : nullptr) {
    const LogEvent entry{"", cat(package->name, ' ', package->version), package->source, package->line};
    const bool fits = Version(package->version)[0] == wanted.version[0];
    return library_sign(fits ? "library-likely-elsewhere" : "library-in-other-version", failed, &entry);
  }
  if (sibling) return library_sign("library-in-other-version", failed, sibling);
  if (other_release && !same_release) return library_sign("library-in-other-version", failed, other_release);
  for (const auto& [built, item] : runtimes_in_use(facts)) {
    if (same_release || is_part_of(failed.name, built) != false) continue;
    Sign sign = library_sign("library-in-other-version", failed);
    sign.evidence.push_back(item);
    return sign;
  }
  if (same_release && !contains(same_release->text, "+cu"))
    return library_sign("library-likely-elsewhere", failed, same_release);
  return library_sign("library-absent", failed);
}

// Minor releases of CUDA mix from 11 on.
bool same_cuda(const Version& one, const Version& other) {
  const std::size_t parts = one[0] < 11 && one.size() > 1 && other.size() > 1 ? 2 : 1;
  return one.first(parts) == other.first(parts);
}

// A runtime that is too old for the card, or too new for the driver, may load and start, and then fail in obscure ways.
void compare_runtimes(const System& facts, Signs& signs) {
  const Version driver(facts.nvidia.module_version.value_or(facts.nvidia.nvml.driver_version.value_or("")));
  const Version ceiling = facts.nvidia.cuda.version ? Version(*facts.nvidia.cuda.version) : cuda_ceiling(driver);
  if (const auto& nvcc = facts.toolkits.active; nvcc && ceiling && Version(nvcc->version)[0] > ceiling[0]) {
    signs.add({"nvcc-newer-than-driver", {{quote("nvcc " + nvcc->version), nvcc.source, nvcc.line}}});
  }
  const auto compare_to_driver = [&](const Version& release, const RawEvidence& item) {
    if (ceiling && release > ceiling && !same_cuda(release, ceiling)) signs.add({"runtime-newer-than-driver", {item}});
  };
  // An install command or an image names the runtime too, and is often all that a report says of it.
  static const Pattern asked_for(R"(\+cu\d|whl/cu\d|pytorch-cuda|cuda-runtime-cu|nvidia/cuda:)");
  for (const LogEvent& seen : facts.log.seen_libraries) {
    if (seen.name.starts_with("cuda-") && asked_for.found_in(seen.text)) {
      compare_to_driver(Version(seen.name.substr(5)), evidence_from(seen));
    }
  }
  for (const auto& [release, item] : runtimes_in_use(facts)) {
    compare_to_driver(release, item);
    for (const Device* card : gpus(facts, Vendor::nvidia)) {
      const NvidiaArchitecture* generation = architecture_of(compute_capability(*card));
      if (!generation || release[0] >= generation->first_cuda[0]) continue;
      signs.add({"runtime-older-than-card", {item}});
      // Earlier cards ran older code well enough. From Ampere on it starts after minutes, and may compute nonsense.
      const bool loaded = contains(lower(item.text.values.front().second), "successfully opened");
      if (loaded && generation->capability[0] >= 8) signs.add({"old-runtime-loaded", {item}});
    }
  }
}

// Some builds bring no CUDA of their own, and take the one that is installed.
void compare_toolkits(const System& facts, Signs& signs) {
  for (const Program& framework : facts.programs) {
    const Build* build = framework.published;
    if (!build || build->backend != Backend::cuda || !build->note.starts_with("system-")) continue;
    const LogEvent* other = nullptr;
    bool has_own = package_holding(facts, "libcudart.so") != nullptr;
    for (const LogEvent& seen : facts.log.seen_libraries) {
      if (!seen.name.starts_with("cuda-")) continue;
      if (same_cuda(Version(seen.name.substr(5)), build->runtime)) {
        has_own = true;
      } else {
        other = &seen;
      }
    }
    if (!other || has_own) continue;
    const Message need = say("symptoms.needs-cuda")
                             .with("name", build->distribution)
                             .with("version", framework.version)
                             .with("cuda", build->runtime.text());
    signs.add({"other-cuda-installed", {{need, framework.source, framework.line}, evidence_from(*other)}});
  }
}

// OpenMMLab's and Detectron2's reports name the compiler that built their operators.
void compare_extension_compiler(const System& facts, Signs& signs) {
  static const Pattern release(R"((?i)CUDA compiler:? (?:CUDA )?(\d+\.\d))");
  const Sign* stated = signs.find("extension-compiler");
  const Framework* torch = find_framework(facts.frameworks, "torch");
  if (!stated || !torch || !torch->runtime_version) return;
  const RawEvidence line = stated->evidence.front();
  const Version compiler(release.capture(line.text.values.front().second).value_or(""));
  if (!compiler || same_cuda(compiler, Version(*torch->runtime_version))) return;
  signs.add({"extension-for-other-cuda",
             {line, {quote("torch, CUDA " + *torch->runtime_version), torch->source, torch->line}}});
}

// The driver's libraries carry its version in their names.
void compare_driver_libraries(const System& facts, Signs& signs) {
  static const Pattern versioned(R"(^lib(?:cuda|nvidia-ml)\.so\.(\d{3}\.[\d.]+)$)");
  const auto& module = facts.nvidia.module_version;
  if (!module) return;
  const LogEvent* other = nullptr;
  for (const LogEvent& seen : facts.log.seen_libraries) {
    const auto version = versioned.capture(seen.name);
    if (!version || contains(seen.text, "compat")) continue;
    if (Version(*version).first(2) == Version(*module).first(2)) return;
    other = &seen;
  }
  if (other) signs.add({"driver-library-differs", {evidence_from(*other)}});
}

}  // namespace

void add_library_signs(const System& facts, Signs& signs) {
  compare_runtimes(facts, signs);
  compare_toolkits(facts, signs);
  compare_extension_compiler(facts, signs);
  compare_driver_libraries(facts, signs);
  static const Pattern driver(
      "^(cuda|nvcuda|nvidia-ml|nvml|nvidia-ptxjitcompiler|nvidia-fatbinaryloader|nvcuvid|nvidia-encode)$");
  static const Pattern runtime(
      "^(cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|cufile|nccl|nvrtc|nvjitlink|nvjpeg|nvtoolsext|npp|"
      "nvshmem"
      "|nvvm|zlibwapi|miopen|rocblas|rocfft|rocsolver|rocrand|roctx|roctracer|hip|amdhip|rccl|hsa-runtime|mcwamp|sycl|"
      "mkl_|ze_loader"
      "|gpuarray|nvfatbin|rocsparse|rocm_smi|amd_comgr|migraphx|msvcp|vcruntime|omp1)");
  static const Pattern optional("^(nvinfer|nvonnxparser|cupti)");
  const auto seen = [&](const LogEvent& failed) {
    return std::ranges::any_of(facts.log.seen_libraries, [&](const LogEvent& other) {
      return other.name == failed.name && contains(lower(other.text), "successfully opened");
    });
  };
  for (const LogEvent& failed : facts.log.failed_libraries) {
    const std::string stem = parse_library_name(failed.name).stem;
    // NCCL and RCCL look for plugins that few have.
    if (seen(failed) || stem.starts_with("nccl-") || stem.starts_with("rccl-")) continue;
    // TensorFlow makes a device only once it has every library that it needs.
    const Sign* working = signs.find("tensorflow-made-device");
    if (working && contains(failed.text, "dlerror") && working->evidence.front().line > failed.line) continue;
    // Many PyTorch programs import TensorFlow only for its logging.
    const bool bystander = signs.find("gpu-in-use") && !signs.find("gpu-libraries-skipped|only-cpu-listed");
    if (bystander && stem == "cudart" && contains(failed.text, "dlerror")) continue;
    if (failed.name == "libcuda.so" || failed.name == "libnvidia-ml.so") {
      signs.add(library_sign("driver-link-absent", failed));
    } else if (driver.found_in(stem)) {
      signs.add(library_sign("driver-library-absent", failed));
    } else if (stem == "ze_intel_gpu") {
      signs.add(library_sign("level-zero-driver-absent", failed));
    } else if (stem == "torch_cuda" || stem == "c10_cuda") {
      signs.add({"torch-lacks-cuda-library", {evidence_from(failed)}});
    } else if (stem == "torch_hip" || stem == "c10_hip") {
      signs.add({"torch-lacks-rocm-library", {evidence_from(failed)}});
    } else if (stem == "c10" || stem == "torch" || stem == "torch_cpu" || stem == "torch_python") {
      signs.add(library_sign("library-likely-elsewhere", failed));
    } else if (stem == "opencl") {
      signs.add(library_sign("opencl-loader-absent", failed));
    } else if (runtime.found_in(stem) ||
               (optional.found_in(stem) && contains(failed.text, "Error:") && !contains(failed.text, "dlerror"))) {
      Sign sign = judge_runtime_library(facts, failed);
      // TensorFlow only logs a failed load, and goes on.
      sign.own_failure = contains(failed.text, "Error:") && !contains(failed.text, "dlerror");
      signs.add(std::move(sign));
      if (stem.starts_with("hip") || stem.starts_with("amdhip") || stem.starts_with("roc"))
        signs.add({"wants-rocm", {evidence_from(failed)}});
    }
  }
}

}  // namespace gpudoctor
