// The tables refer to one another by name, and a misspelt name would only make a row never hold.
#include <set>

#include "base/pattern.hpp"
#include "base/table.hpp"
#include "engine/catalog.hpp"
#include "knowledge/messages.hpp"
#include "rules/messages/signs.hpp"
#include "tests/unit/logs.hpp"

namespace gpudoctor::testing {
namespace {

// The signs that code derives, each with a log that gives it.
std::map<std::string, std::string> derived_signs() {
  const auto absent_library = [](const char* name) { return cat(name, ": cannot open shared object file\n"); };
  const auto agent = [](const char* gfx) { return cat("Name: ", gfx, "\nMarketing Name: Radeon\nVendor Name: AMD\n"); };
  const std::string memory = "Tried to allocate 1.00 GiB (GPU 0; 16.00 GiB total capacity; ";
  const std::string intel = "00:02.0 VGA compatible controller: Intel Corporation UHD Graphics 620";
  return {
      {"application-xid", "NVRM: Xid (PCI:0000:01:00): 31, pid=9, Ch 00000008"},
      {"architecture-misreported", agent("gfx1030") + "deviceName = Radeon (RADV GFX1100)"},
      {"architecture-overridden", "HSA_OVERRIDE_GFX_VERSION=11.0.0"},
      {"listed-as-full", smi_table("Tesla T4", "550.54.14", "12.4", 12000)},
      {"grace-card", smi_table("NVIDIA GH200 480GB")},
      {"cards-without-switch", smi_table()},
      {"card-is-hot", replace_all(smi_table(), "41C", "94C")},
      {"driver-library-differs", "kernel reported version is: 550.54.14\nlibcuda reported version is: 550.90.7"},
      {"ends-in-error", "KeyError: 'x'"},
      {"extension-for-other-cuda", "torch 2.1.0+cu121\nMMCV CUDA Compiler: 11.8"},
      {"lists-nvidia-cublas-cu12", "nvidia-cublas-cu12 12.1.3.1"},
      {"lists-nvidia-cudnn-cu12", "nvidia-cudnn-cu12 9.1.0.70"},
      {"module-for-other-kernel",
       "$ uname -r\n6.8.0-50-generic\nnvidia/550.54.14, 6.8.0-45-generic, x86_64: installed"},
      {"nvcc-newer-than-driver", smi_table("Tesla T4", "470.82.01", "11.4") + "Cuda compilation tools, release 12.2"},
      {"may-have-gpu-build", "torch 2.4.0"},
      {"old-runtime-loaded", smi_table() + "Successfully opened dynamic library libcudart.so.10.0"},
      {"other-cuda-installed", "tensorflow-gpu 1.15.0\nCuda compilation tools, release 11.2"},
      {"runs-well", "Num GPUs Available: 1"},
      {"work-went-on", "step 9 loss: 0.4"},
      {"cpu-build", "torch 2.4.0+cpu"},
      {"cuda-build", "torch 2.4.0+cu121"},
      {"rocm-build", "torch 2.4.0+rocm6.1"},
      {"driver-answers", smi_table()},
      {"driver-library-absent", absent_library("libcuda.so.1")},
      {"driver-package-installed", "nvidia/550.54.14: added"},
      {"integrated-beside-card", agent("gfx1100") + agent("gfx1036")},
      {"integrated-architecture", "rocBLAS error: Cannot read TensileLibrary.dat for GPU arch : gfx1152"},
      {"discrete-amd-card", agent("gfx1100")},
      {"intel-card", intel},
      {"only-integrated-card", intel},
      {"jetson", "JetPack 6.0"},
      {"level-zero-driver-absent", absent_library("libze_intel_gpu.so.1")},
      {"library-absent", absent_library("libcudnn.so.9")},
      {"library-elsewhere", absent_library("libcudnn.so.9") + "/opt/lib/libcudnn.so.9"},
      {"library-in-other-version", absent_library("libcudnn.so.9") + "/opt/lib/libcudnn.so.8"},
      {"library-likely-elsewhere", absent_library("libcudart.so.12") + "PATH=/usr/local/cuda-12.1/bin"},
      {"lists-onnxruntime-gpu", "onnxruntime-gpu 1.18.0"},
      {"lists-pygpu", "pygpu 0.7.6"},
      {"macos", "Python 3.12.1 on darwin"},
      {"windows", "Python 3.12.1 on win32"},
      {"mask-hides-all", "CUDA_VISIBLE_DEVICES=\"\""},
      {"mask-set", "CUDA_VISIBLE_DEVICES=2"},
      {"memory-is-own", memory + "15.00 GiB already allocated; 0 bytes free)"},
      {"others-hold-memory", memory + "1.00 GiB already allocated; 0 bytes free)"},
      {"module-is-listed", "jax 0.4.30\nNo module named 'jax'"},
      {"module-loaded", "kernel reported version is: 550.54.14"},
      {"nvcc-differs-from-conda", "cudatoolkit=11.3\nCuda compilation tools, release 10.1"},
      {"opencl-lists-no-gpu", "Platform Name Clover\nNumber of devices 0"},
      {"opencl-loader-absent", absent_library("libOpenCL.so.1")},
      {"other-version-ran", "torch 2.3.0\npytorch version: 2.4.1"},
      {"runtime-older-than-card", smi_table() + "cudatoolkit=10.2"},
      {"runtime-newer-than-driver", "cudatoolkit=10.1\nPossibly insufficient driver version: 384.130"},
      {"driver-newer-than-card", "GPU 0: Tesla K80 (UUID: GPU-1)\nnvidia/535.54.03: added"},
      {"tensorflow-after-2.10", "tensorflow 2.15.0"},
      {"torch-lacks-cuda-library", absent_library("libtorch_cuda.so")},
      {"torch-lacks-rocm-library", absent_library("libtorch_hip.so")},
      {"wants-rocm", absent_library("libamdhip64.so.6")},
  };
}

std::set<std::string> names_in_meanings() {
  std::set<std::string> names;
  for (const Row& meaning : read_table("rules/messages/meanings.csv")) {
    const std::string all = cat(meaning["symptom"], ' ', meaning["with"], ' ', meaning["unless"]);
    for (const std::string& name : words(replace_all(all, "|", " "))) names.insert(name);
  }
  return names;
}

std::set<std::string> symptoms_of_tables() {
  std::set<std::string> names;
  for (const MessageRecord& record : message_records()) names.emplace(record.name);
  return names;
}

}  // namespace

TEST_CASE("each derived sign follows from its log") {
  for (const auto& sign : derived_signs())
    CHECK_MESSAGE(Signs(resolve(facts_in(sign.second))).find(sign.first), sign.first);
}

TEST_CASE("every symptom and cause that a meaning names exists") {
  const auto symptoms = symptoms_of_tables();
  const auto derived = derived_signs();
  for (const std::string& name : names_in_meanings()) {
    CHECK_MESSAGE((symptoms.contains(name) || derived.contains(name) || is_cause(name)), name);
  }
  for (const Row& meaning : read_table("rules/messages/meanings.csv")) {
    INFO(meaning["symptom"]);
    CHECK(is_cause(meaning["cause"]));
    CHECK(has({"", "error", "warning"}, meaning["severity"]));
    for (const std::string& other : words(meaning["alternatives"]))
      CHECK((is_cause(other) && other != meaning["cause"]));
  }
}

TEST_CASE("each message is found in its example, and not in its near miss") {
  const auto shows = [](std::string_view log, std::string_view name) {
    const Facts facts = facts_in(log);
    return std::ranges::any_of(facts.log.symptoms, [&](const LogEvent& event) { return event.name == name; });
  };
  for (const MessageRecord& record : message_records()) {
    CHECK_MESSAGE(shows(record.example, record.name), record.name);
    CHECK_MESSAGE(!shows(record.near_miss, record.name), record.name);
  }
}

TEST_CASE("every pattern compiles, also those that few texts lead to") {
  for (const MessagePattern& pattern : message_patterns()) CHECK_NOTHROW(Pattern{pattern.regex});
  for (const ErrorWords& one : error_words())
    CHECK_NOTHROW(Pattern{cat(one.subject, '|', one.context, '|', one.complaint)});
}

TEST_CASE("every message has a meaning, is harmless, or marks a format") {
  const auto used = names_in_meanings();
  const Strings formats = words(
      "compiler-version device-properties hsa-listing numbered-error nvidia-smi-details opencl-listing package-list "
      "pci-listing variable memory-figures extension-compiler");
  for (const std::string& name : symptoms_of_tables()) {
    if (!name.starts_with("harmless-")) CHECK_MESSAGE(used.contains(name) != has(formats, name), name);
  }
}

}  // namespace gpudoctor::testing
