// Copies between host and device. A round is one copy, and the copy back verifies it.
#include <algorithm>

#include "probes/bench/tests/pattern.hpp"
#include "probes/bench/tests/test.hpp"

namespace gpudoctor {
namespace {

class TransferTest final : public BenchTest {
 public:
  TransferTest(KernelBackend& device, Direction direction, bool pinned)
      : device_(device),
        direction_(direction),
        words_(std::clamp<std::int64_t>(device.traits().spare_bytes, 1 << 20, 32 << 20) / 4),
        remote_(device.allocate(bytes())),
        sent_(host_memory(pinned && direction == Direction::upload)),
        received_(host_memory(pinned && direction == Direction::download)) {
    auto* sent = static_cast<std::uint32_t*>(sent_.get());
    for (std::uint32_t at = 0; at < words_; ++at) sent[at] = pattern_at(at, 0);
  }

  TestShape shape() const override { return {.amount = static_cast<double>(bytes()), .buffer_bytes = bytes()}; }

  double run(std::uint32_t rounds) override {
    // A new word on every page shows a copy that was skipped.
    auto* sent = static_cast<std::uint32_t*>(sent_.get());
    for (std::uint32_t at = 0; at < words_; at += 1024) ++sent[at];
    if (direction_ == Direction::download) upload();
    return device_.time([&] {
      for (std::uint32_t round = 0; round < rounds; ++round) direction_ == Direction::upload ? upload() : download();
    });
  }

  void verify(std::uint32_t /*rounds*/) override {
    if (direction_ == Direction::upload) download();
    if (std::memcmp(sent_.get(), received_.get(), bytes()) == 0) return;
    const auto* sent = static_cast<const std::uint32_t*>(sent_.get());
    const auto [expected, found] = std::mismatch(sent, sent + words_, static_cast<std::uint32_t*>(received_.get()));
    throw WrongResult(expected - sent, *found, *expected);
  }

 private:
  std::size_t bytes() const { return words_ * sizeof(std::uint32_t); }
  Buffer host_memory(bool pinned) {
    if (pinned) return device_.allocate_pinned(bytes());
    return {::operator new(bytes()), [](void* memory) { ::operator delete(memory); }};
  }
  void upload() { device_.upload(remote_, sent_.get(), bytes()); }
  void download() { device_.download(received_.get(), remote_, bytes()); }

  KernelBackend& device_;
  Direction direction_;
  std::uint32_t words_;
  Buffer remote_;
  Buffer sent_;
  Buffer received_;
};

}  // namespace

std::unique_ptr<BenchTest> transfer_test(KernelBackend& device, Direction direction, bool pinned) {
  return std::make_unique<TransferTest>(device, direction, pinned);
}

}  // namespace gpudoctor
