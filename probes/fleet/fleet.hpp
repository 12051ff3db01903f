// Gathers the reports of many machines, as text.
#pragma once

#include <functional>

#include "base/text.hpp"

namespace gpudoctor {

// What came from one machine.
struct Delivery {
  std::string machine;
  std::string text;
  std::string failure = {};  // why there is no text
};

using Receiver = std::function<void(Delivery)>;

struct SavedFile {
  std::string path;
  std::string failure = {};  // why it cannot be read
};

// Takes files, folders, or "-". Throws an InputError for a path that does not exist.
std::vector<SavedFile> list_saved(const Strings& paths);
// A file that cannot be read is a delivery too.
void gather_saved(const std::vector<SavedFile>& files, std::size_t largest_report, const Receiver& receive);

struct SlurmRun {
  Strings srun_options;
  Strings check_options;
  double timeout = 0;
};

// Runs the check on each node through srun. Throws an InputError when Slurm itself cannot be asked.
void gather_through_slurm(const SlurmRun& run, const Receiver& receive);

}  // namespace gpudoctor
