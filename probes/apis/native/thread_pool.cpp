#include "probes/apis/native/thread_pool.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace gpudoctor {

struct ThreadPool::State {
  // One thread's part of the items, on a cache line of its own.
  struct alignas(128) Share {
    std::atomic<std::uint32_t> next = 0;
    std::uint32_t end = 0;
    std::atomic<bool> ready = false;
  };

  explicit State(unsigned threads) : shares(threads) {}

  void work_from(unsigned own) {
    for (unsigned offset = 0; offset < active; ++offset) {
      Share& share = shares[(own + offset) % active];
      while (share.next < share.end) {
        const std::uint32_t first = share.next.fetch_add(grain);
        if (first < share.end) (*work)(first, std::min(first + grain, share.end));
      }
    }
  }

  void serve(unsigned own) {
    const auto called = [&] { return shares[own].ready || stopping; };
    while (true) {
      // Waking from sleep takes longer than a small kernel, so a thread stays up for a moment first.
      for (int spins = 0; spins < 500 && !called(); ++spins) std::this_thread::yield();
      if (!called()) {
        std::unique_lock lock(mutex);
        wake.wait(lock, called);
      }
      if (stopping) return;
      // The caller takes back a call that nobody answered in time.
      if (!shares[own].ready.exchange(false)) continue;
      work_from(own);
      --unfinished;
    }
  }

  void wake_all() {
    const std::lock_guard lock(mutex);
    wake.notify_all();
  }

  std::vector<Share> shares;
  const Work* work = nullptr;
  std::uint32_t grain = 1;
  unsigned active = 0;
  std::atomic<unsigned> unfinished = 0;
  std::atomic<bool> stopping = false;
  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::thread> helpers;
};

ThreadPool::ThreadPool(unsigned threads) : state_(std::make_unique<State>(threads)) {
  try {
    for (unsigned own = 1; own < threads; ++own) state_->helpers.emplace_back([this, own] { state_->serve(own); });
  } catch (const std::system_error&) {
    // A limit on processes: the threads that did start take over the others' shares.
    return;
  }
}

ThreadPool::~ThreadPool() {
  state_->stopping = true;
  state_->wake_all();
  for (std::thread& helper : state_->helpers) helper.join();
}

void ThreadPool::run(std::uint32_t items, std::uint32_t grain, const Work& work) {
  State& state = *state_;
  const auto active = static_cast<unsigned>(std::min<std::size_t>(state.shares.size(), items / grain));
  if (active < 2) return work(0, items);
  state.work = &work;
  state.grain = grain;
  state.active = active;
  state.unfinished = active - 1;
  for (unsigned at = 0; at < active; ++at) {
    state.shares[at].next = std::uint64_t{items} * at / active;
    state.shares[at].end = std::uint64_t{items} * (at + 1) / active;
  }
  for (unsigned at = 1; at < active; ++at) state.shares[at].ready = true;
  state.wake_all();
  state.work_from(0);
  for (unsigned at = 1; at < active; ++at)
    if (state.shares[at].ready.exchange(false)) --state.unfinished;
  while (state.unfinished > 0) std::this_thread::yield();
}

}  // namespace gpudoctor
