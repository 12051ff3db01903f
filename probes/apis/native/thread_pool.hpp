#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace gpudoctor {

// Threads that share out a range of work items. Each starts on the same part every time, so that memory stays near
// the core that first touched it, and then helps the others, so that slow cores hold nobody up.
class ThreadPool {
 public:
  using Work = std::function<void(std::uint32_t first, std::uint32_t end)>;

  explicit ThreadPool(unsigned threads);
  ~ThreadPool();

  // Returns when all items are done. They are handed out `grain` at a time; less than two grains wake no thread.
  void run(std::uint32_t items, std::uint32_t grain, const Work& work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpudoctor
