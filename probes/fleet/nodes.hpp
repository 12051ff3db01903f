// Which nodes a Slurm run covers.
#pragma once

#include "os/process.hpp"

namespace gpudoctor {

// The user's srun options, without those that choose nodes: each node gets an srun of its own.
struct NodeChoice {
  std::optional<std::string> nodelist;
  std::optional<std::string> exclude;
  std::optional<std::string> partition;
  std::optional<std::string> count;
  Strings other_options;
  bool asks_for_gpus = false;
};

struct SlurmNode {
  std::string name;
  std::string partition;
  int gpus = 0;
  std::string unavailable;  // why no job can start there
};

NodeChoice read_node_choice(const Strings& srun_options);
// Inside a job, its own nodes; else those that sinfo lists. Throws an InputError when there is none.
std::vector<SlurmNode> list_nodes(const Host& host, const NodeChoice& choice, double timeout);
bool is_inside_job(const Host& host);
// Throws an InputError when it is not on PATH.
std::string slurm_program(const Host& host, const std::string& name);

}  // namespace gpudoctor
