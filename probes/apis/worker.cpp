#include "probes/apis/worker.hpp"

#include <array>
#include <cstdlib>
#include <mutex>

#include "base/log.hpp"
#include "os/console.hpp"
#include "os/input.hpp"

namespace gpudoctor {
namespace {

// A worker writes one line a message, and the first character says which kind.
enum : char { calling = 'C', publishing = 'P', finished = 'F' };

// A driver may take its time to let go of a process that has nothing more to say.
constexpr double farewell_seconds = 0.3;

bool is_worker = false;

void send_message(char kind, std::string_view text) {
  if (!is_worker) return;
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  send_to_parent(cat(kind, text, '\n'));
}

}  // namespace

void announce(std::string_view call) { send_message(calling, call); }

void publish_json(const std::string& json) { send_message(publishing, json); }

std::optional<StuckCall> run_worker(const WorkerJob& job, const std::function<void(std::string_view json)>& receive) {
  std::string call;
  bool done = false;
  const auto on_line = [&](std::string_view line, double& deadline) {
    if (line.starts_with(calling)) {
      call = line.substr(1);
      if (job.seconds_per_call) deadline = now() + *job.seconds_per_call;
    } else if (line.starts_with(publishing)) {
      receive(line.substr(1));
    } else if (line.starts_with(finished)) {
      done = true;
      deadline = std::min(deadline, now() + farewell_seconds);
    }
  };
  const double start = now();
  const Strings command{own_executable(), std::string(worker_flag), job.name};
  const Exit exit =
      run_process({command, job.environment, job.request, job.deadline, on_line, job.stop, false, job.owner});
  log_debug(cat("worker ", job.name, ": ", fixed(now() - start, 3), " s, last call ", call));
  for (const std::string& line : lines(exit.errors)) log_debug(cat("worker ", job.name, " printed: ", line));

  if (done || exit.how == Exit::How::interrupted) return std::nullopt;
  const bool timed_out = exit.how == Exit::How::timed_out;
  // A worker that never reached a vendor's code says nothing about the driver.
  const Absence how = call.empty() ? Absence::failed : timed_out ? Absence::timed_out : Absence::crashed;
  const std::string detail = timed_out ? fixed(now() - start, 1) + " s" : exit.detail;
  return StuckCall{job.name, call.empty() ? "worker " + job.name : call, {}, how, detail};
}

void serve_as_worker(std::string_view name) {
  reserve_stdout();
  is_worker = true;
  const WorkerMain work = find_worker(name);
  if (work == nullptr) std::_Exit(2);
  std::string request;
  std::array<char, 16384> buffer;
  const ByteReader read = open_input("-");
  while (const std::size_t got = read(buffer.data(), buffer.size())) request.append(buffer.data(), got);
  work(request);
  send_message(finished, {});
  // Drivers hang and crash in their exit handlers too.
  std::_Exit(0);
}

}  // namespace gpudoctor
