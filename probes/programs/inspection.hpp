// What a program's reader is written with: it replays the program's start, or its import, on a predicted process.
#pragma once

#include "binary/loader.hpp"
#include "knowledge/packages.hpp"
#include "probes/programs/library_index.hpp"

namespace gpudoctor {

// A file or a name that the framework loads, and what came of it.
struct LoadStep {
  Load load;
  NeededFor purpose = NeededFor::importing;
  bool only_if_troubled = false;  // loaded late, so left out of the list while it is in order
};

class Inspection {
 public:
  Inspection(const Site& environment, Loader process, const std::string& name, std::string package_folder);

  const Site& site;
  Loader loader;
  Framework framework;
  const std::string folder;
  const Distribution* distribution;  // null for a source tree, and for what a cut-off install left

  // What is mapped now belongs to this framework, which answers for it.
  void extend(const std::string& base);
  bool is_of_base(const Module& module) const;

  // A file of the package, empty if it cannot be read. The first that can becomes the framework's source.
  std::string text(const std::string& file);
  // Takes the version of cuDNN from what the distribution requires of pip.
  void expect_required_cudnn();
  bool on_windows() const { return site.interpreter.windows_layout; }
  Version runtime() const { return Version(framework.runtime_version.value_or("")); }

  // Loads the package's files that match. Returns the first, if it loads. Without a `caller` they are imported.
  std::shared_ptr<const Module> load(const std::string& pattern, NeededFor purpose = NeededFor::importing,
                                     const std::shared_ptr<const Module>& caller = {});
  std::shared_ptr<const Module> load_file(const std::string& path, NeededFor purpose,
                                          const std::shared_ptr<const Module>& caller = {});
  // The import cannot do without one of these files.
  std::shared_ptr<const Module> load_required(const Strings& patterns);
  // Asks the loader for a name, as `caller` would at run time.
  std::shared_ptr<const Module> open(const std::string& name, const std::shared_ptr<const Module>& caller,
                                     NeededFor purpose);
  // As `caller` would at run time: CUDA libraries by their stems, in the versions of this build.
  void open_cuda(const Strings& stems, const std::shared_ptr<const Module>& caller, NeededFor purpose);
  // Loads by path whatever NVIDIA's pip packages have of these, as some frameworks do before anything else.
  void preload_from_pip(const Strings& stems);

  // Sets the back end, and the CUDA version if it is still unknown, from the libraries that were linked.
  void infer_backend();
  // Reads the GPU code of the loaded files whose names match.
  void read_gpu_code(const Strings& patterns);
  // A target that the environment's own rocBLAS lacks fails at the first matrix product, so it counts as partial.
  void limit_to_rocblas();
  void limit_to(const Strings& rocblas_targets);

  // Each request so far, with what it led to.
  std::vector<Load> all_loads() const;

  // `inherited` are the libraries that the framework under an extension has listed already.
  Framework finish(const LibraryIndex& index, const std::vector<NeededLibrary>& inherited = {});

 private:
  std::string file_name_of(const std::string& stem) const;
  void open_cudnn_parts();

  std::vector<LoadStep> steps_;
  std::size_t base_modules_ = 0;
};

// The process before it has run any code of its own.
Loader started_process(const Site& site);
// libcudnn is a front, which opens these by name when they are first used.
Strings cudnn_parts(int major, bool windows);

// Fills in framework.libraries, and what is damaged or unresolved.
void list_libraries(Inspection& inspection, const std::vector<LoadStep>& steps, const LibraryIndex& index,
                    const std::vector<NeededLibrary>& inherited);

}  // namespace gpudoctor
