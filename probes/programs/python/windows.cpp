#include "probes/programs/python/windows.hpp"

namespace gpudoctor {
namespace {

std::string toolkits_folder(const Host& host) { return programs_folder(host) + "/NVIDIA GPU Computing Toolkit/CUDA"; }

}  // namespace

Loader started_on_windows(const Site& site) {
  const Interpreter& python = site.interpreter;
  // conda's Python is patched to use the environment's folders, and in some releases PATH.
  const bool conda = site.host.is_directory(python.base_prefix + "/conda-meta");
  const bool strict = !conda && python.release() >= Version{3, 8};
  const PathUse path_use = !python.store_package.empty() ? PathUse::never
                           : strict                      ? PathUse::native_code
                                                         : PathUse::always;
  // A venv's python.exe only starts the installation's.
  const std::string installed = python.base_prefix + "/python.exe";
  Loader loader(site.host, dll_search(site.host, path_use),
                site.host.is_file(installed) ? installed : python.executable);
  if (conda) loader.add_folders(site.host.glob("Library/bin", python.base_prefix));
  return loader;
}

// CUDA 13 moved them one level down.
Strings toolkit_dll_folders(const Host& host, const std::string& root) {
  return host.glob_each({"bin", "bin/x64"}, root);
}

Strings dll_folders_of_cuda(const Host& host, const std::string& release) {
  const auto chosen = host.variable("CUDA_PATH_V" + replace_all(release, ".", "_"));
  return toolkit_dll_folders(host, chosen ? portable_path(*chosen) : cat(toolkits_folder(host), "/v", release));
}

Strings known_dll_folders(const Site& site) {
  const Host& host = site.host;
  Strings folders;
  const auto add = [&](const std::string& under, std::initializer_list<const char*> patterns) {
    for (const std::string& folder : under.empty() ? Strings{} : host.glob_each(patterns, portable_path(under))) {
      if (host.is_directory(folder)) add_once(folders, host.resolved(folder));
    }
  };
  for (const std::string& folder : site.path.folders) add(folder, {"nvidia/*/bin", "nvidia/*/bin/x86_64", "torch/lib"});
  add(site.interpreter.prefix, {"Library/bin"});
  add(host.variable("CONDA_PREFIX").value_or(""), {"Library/bin"});
  for (const std::string& folder : host.search_path("PATH")) add(folder, {"."});
  // cuDNN came as a zip to copy into the toolkit by hand, and often lands in the wrong folder of it.
  Strings toolkits = host.glob("v*", toolkits_folder(host));
  toolkits.insert(toolkits.begin(), host.variable("CUDA_PATH").value_or(""));
  for (const std::string& root : toolkits) add(root, {"bin", "bin/x64", ".", "bin/bin", "*/bin", "lib/x64"});
  add(programs_folder(host), {"NVIDIA/CUDNN/*/bin", "NVIDIA/CUDNN/*/bin/*", "NVIDIA/CUDNN/*/bin/*/x64"});
  add(dir_name(windows_folder(host)), {"cuda/bin", "tools/cuda/bin", "cudnn*/bin"});
  add(host.variable("USERPROFILE").value_or(""), {"Downloads/cudnn*/bin", "Downloads/cudnn*/*/bin"});
  add(windows_folder(host), {"System32"});
  return folders;
}

}  // namespace gpudoctor
