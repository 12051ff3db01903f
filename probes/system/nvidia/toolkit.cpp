#include "probes/system/nvidia/nvidia.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "os/process.hpp"

namespace gpudoctor {
namespace {

class ToolkitProbe {
 public:
  ToolkitProbe(const Host& host, double deadline) : host_(host), deadline_(deadline) {}

  Toolkits run() const {
    Toolkits toolkits{
        .installed = installed(), .gcc_version = gcc_version(), .other_gcc_versions = other_gcc_versions()};
    if (!host_.is_live()) return toolkits;  // an image has no PATH
    const auto nvcc = host_.which("nvcc");
    toolkits.nvcc = nvcc ? Fact<std::string>(*nvcc, "PATH") : absent(Absence::not_present, "nvcc");
    toolkits.active = absent(Absence::not_present, "CUDA_HOME");
    for (const auto& [source, folder] : chosen_folders()) {
      auto toolkit = toolkit_in(folder);
      if (toolkit && !toolkits.active) toolkits.active = {std::move(*toolkit), source};
    }
    return toolkits;
  }

 private:
  // What the environment points at, the strongest first.
  std::vector<std::pair<std::string, std::string>> chosen_folders() const {
    std::vector<std::pair<std::string, std::string>> folders;
    for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
      if (const auto folder = host_.nonempty_variable(name)) folders.emplace_back(name, *folder);
    }
    if (const auto nvcc = host_.which("nvcc")) folders.emplace_back("PATH", dir_name(dir_name(host_.resolved(*nvcc))));
    return folders;
  }

  Fact<std::vector<CudaToolkit>> installed() const {
    Strings folders;
    const auto add = [&](const std::string& folder) {
      if (const auto real = host_.real_path(folder)) add_once(folders, *real);
    };
    for (const auto& [source, folder] : chosen_folders()) add(folder);
    for (const std::string& folder : host_.glob_each({"/usr/local/cuda*", "/opt/cuda*"})) add(folder);
    if (const auto programs = host_.variable("ProgramFiles")) {
      for (const std::string& folder : host_.glob("NVIDIA GPU Computing Toolkit/CUDA/v*", *programs)) add(folder);
    }
    std::vector<CudaToolkit> toolkits;
    for (const std::string& folder : folders) {
      if (auto toolkit = toolkit_in(folder)) toolkits.push_back(std::move(*toolkit));
    }
    return {std::move(toolkits), "CUDA_HOME, PATH, /usr/local"};
  }

  std::optional<CudaToolkit> toolkit_in(const std::string& folder) const {
    CudaToolkit toolkit{.path = host_.resolved(folder)};
    const std::string nvcc = folder + (host_.is_file(folder + "/bin/nvcc.exe") ? "/bin/nvcc.exe" : "/bin/nvcc");
    toolkit.has_nvcc = host_.is_file(nvcc);
    auto version = version_in_files(folder);
    static const Pattern release(R"(release (\d+\.\d+))");
    if (!version && toolkit.has_nvcc) version = release.capture(output_of({nvcc, "--version"}));
    if (!version) return std::nullopt;
    toolkit.version = *version;
    static const Pattern gcc_limit(R"(#if __GNUC__ > (\d{1,3}))");
    if (const auto limit = gcc_limit.capture(start_of_header(folder, "crt/host_config.h")))
      toolkit.max_gcc = int_or_zero(*limit);
    return toolkit;
  }

  std::optional<std::string> version_in_files(const std::string& folder) const {
    static const Pattern in_json(R"re("cuda"\s*:\s*\{[^}]*"version"\s*:\s*"(\d+\.\d+))re");
    static const Pattern in_text(R"(CUDA Version (\d+\.\d+))");
    static const Pattern in_header(R"(#define\s+CUDA_VERSION\s+(\d{4,5}))");
    if (auto version = in_json.capture(host_.read(folder + "/version.json").value_or(""))) return version;
    if (auto version = in_text.capture(host_.read(folder + "/version.txt").value_or(""))) return version;
    const auto number = parse_int(in_header.capture(start_of_header(folder, "cuda.h")).value_or(""));
    return number ? std::optional(cat(*number / 1000, '.', *number % 1000 / 10)) : std::nullopt;
  }

  // conda keeps the headers under targets/ only.
  std::string start_of_header(const std::string& folder, const std::string& name) const {
    Strings places = host_.glob("targets/*/include/" + name, folder);
    places.push_back(cat(folder, "/include/", name));
    const auto file = host_.open(places.front());
    return file ? (*file)->read(0, 65536) : "";
  }

  std::string output_of(const Strings& arguments) const {
    if (!host_.is_live()) return {};
    return run_process(
               {.arguments = arguments, .environment = host_.environment(), .deadline = std::min(deadline_, now() + 2)})
        .output;
  }

  Fact<std::string> gcc_version() const {
    const std::string chosen = host_.variable("NVCC_CCBIN").value_or("");
    const auto gcc = host_.is_file(chosen) ? chosen
                     : host_.is_live()     ? host_.which("gcc")
                                           : host_.real_path("/usr/bin/gcc").value;
    if (!gcc) return absent(Absence::not_present, "gcc");
    static const Pattern in_name(R"(g(?:cc|\+\+)-(\d+(?:\.\d+)*)$)");
    static const Pattern printed(R"(^(\d+(?:\.\d+)*))");
    auto version = in_name.capture(host_.real_path(*gcc).value_or(""));
    if (!version) version = printed.capture(output_of({*gcc, "-dumpversion"}));
    return version ? Fact<std::string>(*version, *gcc) : absent(Absence::failed, *gcc, "no version");
  }

  Fact<Strings> other_gcc_versions() const {
    Strings versions;
    for (const std::string& path : host_.glob("/usr/bin/g++-*")) {
      const std::string version = path.substr(path.rfind('-') + 1);
      if (parse_int(version)) versions.push_back(version);
    }
    return {std::move(versions), "/usr/bin"};
  }

  const Host& host_;
  double deadline_;
};

}  // namespace

Toolkits probe_toolkits(const Host& host, double deadline) { return ToolkitProbe(host, deadline).run(); }

}  // namespace gpudoctor
