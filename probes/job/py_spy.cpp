#include "probes/job/py_spy.hpp"

#include <utility>

#include "base/error.hpp"
#include "model/json.hpp"
#include "os/process.hpp"

namespace gpudoctor {
namespace {

// Each dump is a new process and costs about 10 ms, so only the first ones come quickly.
constexpr int quick_dumps_per_process = 24;
constexpr double quick_pause = 0.2;
constexpr double slow_pause = 2;
constexpr int most_failures = 8;

struct SpiedThread {
  std::optional<int> os_thread_id;
  std::optional<std::string> thread_name;
  std::vector<Frame> frames;
  GPUDOCTOR_FIELDS(os_thread_id, thread_name, frames)
};

}  // namespace

std::vector<Frame> parse_py_spy(std::string_view json, int pid) {
  try {
    const auto threads = from_json<std::vector<SpiedThread>>(json);
    for (const SpiedThread& thread : threads) {
      if (thread.os_thread_id == pid || thread.thread_name == "MainThread") return thread.frames;
    }
    // The interpreter lists its first thread last.
    return threads.empty() ? std::vector<Frame>{} : threads.back().frames;
  } catch (const InputError&) {
    return {};
  }
}

PySpy::~PySpy() {
  stop_ = true;
  if (thread_.joinable()) thread_.join();
}

void PySpy::aim_at(std::vector<int> pids) {
  const std::lock_guard lock(mutex_);
  targets_ = std::move(pids);
  if (program_ && !targets_.empty() && !thread_.joinable()) thread_ = std::thread([this] { run(); });
}

std::vector<PySpy::Sample> PySpy::take_samples() {
  const std::lock_guard lock(mutex_);
  return std::exchange(samples_, {});
}

Fact<std::string> PySpy::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

void PySpy::run() {
  for (std::size_t turn = 0; !stop_ && failures_in_a_row_ < most_failures; ++turn) {
    std::unique_lock lock(mutex_);
    const std::vector<int> targets = targets_;
    lock.unlock();
    if (!targets.empty()) dump(targets[turn % targets.size()]);
    const bool quick = turn < quick_dumps_per_process * targets.size();
    const double next = now() + (quick ? quick_pause / static_cast<double>(targets.size()) : slow_pause);
    while (!stop_ && now() < next) sleep_for(std::min(0.1, next - now()));
  }
}

void PySpy::dump(int pid) {
  const Exit exit =
      run_process({.arguments = {program_.value_or(""), "dump", "--json", "--nonblocking", "--pid", cat(pid)},
                   .environment = host_.environment(),
                   .deadline = now() + 5,
                   .stop = &stop_});
  const auto state = thread_state(host_, pid, pid);
  std::vector<Frame> frames = parse_py_spy(exit.output, pid);
  const std::lock_guard lock(mutex_);
  failures_in_a_row_ = frames.empty() ? failures_in_a_row_ + 1 : 0;
  if (!frames.empty() && state) {
    status_ = {"py-spy", program_.value_or("")};
    samples_.push_back({pid, *state, std::move(frames)});
  } else if (!status_ && !stop_) {
    const bool refused = contains(lower(exit.errors), "permission") || contains(exit.errors, "not permitted");
    status_ = absent(refused ? Absence::no_permission : Absence::failed, "py-spy", exit.detail);
  }
}

}  // namespace gpudoctor
