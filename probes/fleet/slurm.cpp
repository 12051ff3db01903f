// One srun a node, so that a node that is slow or crashes costs only its own report.
#include <cmath>
#include <mutex>

#include "base/resources.hpp"
#include "probes/fleet/fleet.hpp"
#include "probes/fleet/nodes.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t sruns_at_once = 64;
constexpr int needs_copy = 97;  // as on-node.sh answers
constexpr double longest_queueing = 10;
// For the prolog, the program's copy and the kernels.
constexpr double start_and_kernels = 15;

class NodeRunner {
 public:
  NodeRunner(const Host& host, const SlurmRun& run, const NodeChoice& choice)
      : host_(host), run_(run), choice_(choice), srun_(slurm_program(host, "srun")) {}

  Delivery check(const SlurmNode& node) {
    if (!node.unavailable.empty()) return {node.name, "", node.unavailable};
    Exit exit = launch(node, false);
    if (exit.how == Exit::How::exited && exit.status == needs_copy) exit = launch(node, true);
    if (exit.how == Exit::How::timed_out || exit.how == Exit::How::interrupted) abandoned_ = true;
    if (contains(exit.output, "\"schema_version\"")) return {node.name, std::move(exit.output)};
    return {node.name, "", failure_of(exit)};
  }

  // A job outlives an srun that was killed.
  void cancel_abandoned() const {
    if (!abandoned_ || is_inside_job(host_)) return;
    Launch cancel{{slurm_program(host_, "scancel"), "--name=" + job_name_}, host_.environment(), "", now() + 5};
    cancel.outlasts_interrupt = true;
    run_process(cancel);
  }

 private:
  double queueing() const { return std::ceil(std::min(run_.timeout, longest_queueing)); }
  double patience() const { return queueing() + run_.timeout + start_and_kernels; }

  Exit launch(const SlurmNode& node, bool with_copy) const {
    if (interrupted()) return {Exit::How::interrupted};
    Strings command = with_copy ? Strings{"/bin/sh", "-c", R"(exec "$@" <"$0")", program_} : Strings{};
    const auto add = [&](const Strings& words) { append(command, words); };
    add({srun_, "--chdir=/", "--immediate=" + fixed(queueing(), 0), "--time=" + fixed(std::ceil(patience() / 60), 0)});
    if (!is_inside_job(host_)) add({"--partition=" + node.partition});
    // Without this, the job would be kept from the very cards that it is to check.
    if (!is_inside_job(host_) && !choice_.asks_for_gpus && node.gpus > 0) add({cat("--gres=gpu:", node.gpus)});
    add(choice_.other_options);
    add({"--job-name=" + job_name_, "--nodes=1", "--ntasks=1", "--nodelist=" + node.name});
    add({"/bin/sh", "-c", std::string(resource("probes/fleet/on-node.sh")), "sh", with_copy ? "-" : program_, size_});
    add({"check", "--format=jsonl"});
    add(run_.check_options);
    Environment environment = host_.environment();
    environment["SLURM_OVERLAP"] = "1";  // as an option, Slurm before 20.11 would refuse it
    return run_process({command, environment, "", now() + patience()});
  }

  std::string failure_of(const Exit& exit) const {
    if (exit.how == Exit::How::interrupted) return "interrupted before it answered";
    if (exit.how == Exit::How::timed_out) return cat("the node is slow: no report within ", fixed(patience(), 0), " s");
    Strings said = lines(trim(exit.errors));
    std::erase_if(said, [](const std::string& line) { return line.starts_with("srun: job "); });
    if (said.size() > 3) said.erase(said.begin(), said.end() - 3);
    return cat(contains(exit.errors, "Unable to allocate") ? "no job could start there: " : "the check failed: ",
               said.empty() ? exit.detail : join(said, "; "));
  }

  const Host& host_;
  const SlurmRun& run_;
  const NodeChoice& choice_;
  std::string srun_;
  std::string program_ = own_executable();
  std::string size_ = cat(host_.info(program_).value_or({}).size);
  std::string job_name_ = cat("gpudoctor-", own_process_id(), '-', fixed(now() * 1000, 0));
  std::atomic<bool> abandoned_ = false;
};

}  // namespace

void gather_through_slurm(const SlurmRun& run, const Receiver& receive) {
  const Host host = Host::live();
  const NodeChoice choice = read_node_choice(run.srun_options);
  NodeRunner runner(host, run, choice);
  const std::vector<SlurmNode> nodes = list_nodes(host, choice, run.timeout);
  catch_interrupts();
  std::mutex receiving;
  for_each_in_parallel(nodes.size(), sruns_at_once, [&](std::size_t index) {
    Delivery delivery = runner.check(nodes[index]);
    const std::scoped_lock lock(receiving);
    receive(std::move(delivery));
  });
  runner.cancel_abandoned();
}

}  // namespace gpudoctor
