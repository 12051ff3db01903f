#include "probes/fleet/nodes.hpp"

#include <set>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "os/trust.hpp"

namespace gpudoctor {
namespace {

// Reads "-w a", "-wa", "--nodelist a" or "--nodelist=a" at `at`, and moves on to its last word.
bool take_option(const Strings& options, std::size_t& at, const std::string& letter, const std::string& name,
                 std::optional<std::string>& value) {
  const std::string& option = options[at];
  if (option == letter || option == name) {
    if (++at == options.size()) throw InputError(cat("srun's option ", option, " needs a value"));
    value = options[at];
    return true;
  }
  if (!option.starts_with(letter) && !option.starts_with(name + '=')) return false;
  value = option.substr(option.starts_with(letter) ? letter.size() : name.size() + 1);
  return true;
}

Strings ask_slurm(const Host& host, Strings command, double timeout) {
  const std::string name = command.front();
  command.front() = slurm_program(host, name);
  const Exit exit = run_process({command, host.environment(), "", now() + timeout});
  if (exit.how == Exit::How::timed_out) throw InputError(cat(name, " did not answer in time: is slurmctld running?"));
  if (!exit.succeeded())
    throw InputError(cat(name, " failed: ", exit.errors.empty() ? exit.detail : trim(exit.errors)));
  return lines(exit.output);
}

// From "gpu:a100:4(S:0-1),shard:32".
int gpus_in_gres(const std::string& gres) {
  static const Pattern count(R"((?:^|,)gpu:(?:[^:,(]+:)?(\d{1,4})\b)");
  int total = 0;
  for (const Strings& match : count.search_all(gres)) total += std::stoi(match[1]);
  return total;
}

// A star after the state means that the node does not respond, and a tilde that it is powered down.
std::string why_unavailable(const std::string& state, const std::string& reason) {
  static const Pattern out_of_service("down|drain|fail|future|inval|unknown|power|[*~]");
  if (!out_of_service.found_in(state)) return {};
  return cat("the node is ", replace_all(replace_all(state, "*", " and not responding"), "~", " and powered down"),
             reason.empty() || reason == "none" ? "" : ": " + reason);
}

}  // namespace

NodeChoice read_node_choice(const Strings& srun_options) {
  NodeChoice choice;
  std::optional<std::string> tasks;
  for (std::size_t at = 0; at < srun_options.size(); ++at) {
    if (take_option(srun_options, at, "-w", "--nodelist", choice.nodelist) ||
        take_option(srun_options, at, "-x", "--exclude", choice.exclude) ||
        take_option(srun_options, at, "-p", "--partition", choice.partition) ||
        take_option(srun_options, at, "-N", "--nodes", choice.count) ||
        take_option(srun_options, at, "-n", "--ntasks", tasks)) {
      continue;
    }
    const std::string& option = choice.other_options.emplace_back(srun_options[at]);
    choice.asks_for_gpus |= option.starts_with("--gres") || option.starts_with("--gpus") || option.starts_with("-G");
  }
  return choice;
}

bool is_inside_job(const Host& host) { return host.variable("SLURM_JOB_ID") && host.variable("SLURM_JOB_NODELIST"); }

std::string slurm_program(const Host& host, const std::string& name) {
  const auto path = host.which(name);
  if (!path) throw InputError(cat("fleet --slurm needs ", name, ", which is not on PATH"));
  if (const auto why_untrusted = clearance_for({*path}).why_untrusted) {
    throw InputError(cat(*path, " is not run as root, since another user could change ", why_untrusted->detail));
  }
  return *path;
}

std::vector<SlurmNode> list_nodes(const Host& host, const NodeChoice& choice, double timeout) {
  const auto expanded = [&](const std::optional<std::string>& ranges) {
    const Strings names = ranges ? ask_slurm(host, {"scontrol", "show", "hostnames", *ranges}, timeout) : Strings{};
    return std::set(names.begin(), names.end());
  };
  const auto ranges = choice.nodelist || !is_inside_job(host) ? choice.nodelist : host.variable("SLURM_JOB_NODELIST");
  const std::set<std::string> wanted = expanded(ranges);
  const std::set<std::string> excluded = expanded(choice.exclude);
  Strings sinfo = {"sinfo", "--noheader", "--Node", "--format=%N|%P|%G|%T|%E"};
  if (choice.partition) sinfo.push_back("--partition=" + *choice.partition);

  std::map<std::string, SlurmNode> nodes;
  for (const std::string& name : wanted) nodes[name] = {name, "", 0, "Slurm lists no such node here"};
  for (const std::string& line : ask_slurm(host, sinfo, timeout)) {
    const Strings cells = split(line, '|');
    if (cells.size() < 5 || (ranges && !wanted.contains(cells[0]))) continue;
    // A node may be in several partitions. The default one has a star.
    SlurmNode& node = nodes[cells[0]];
    if (!node.partition.empty() && !cells[1].ends_with('*')) continue;
    node = {cells[0], replace_all(cells[1], "*", ""), gpus_in_gres(cells[2]), why_unavailable(cells[3], cells[4])};
    // A job keeps a node that is draining.
    if (is_inside_job(host) && cells[3] == "draining") node.unavailable.clear();
  }

  std::int64_t room = choice.count ? parse_int(*choice.count).value_or(0) : std::int64_t{1} << 40;
  std::vector<SlurmNode> chosen;
  for (const auto& [name, node] : nodes) {
    if (!excluded.contains(name) && (!node.unavailable.empty() || room-- > 0)) chosen.push_back(node);
  }
  if (chosen.empty()) throw InputError("Slurm lists no node that these options choose");
  return chosen;
}

}  // namespace gpudoctor
