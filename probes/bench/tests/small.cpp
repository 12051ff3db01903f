// The host's side of ../source/small.cl. A round is one launch.
#include <cmath>

#include "os/process.hpp"
#include "probes/bench/tests/test.hpp"

namespace gpudoctor {
namespace {

// From starting a kernel to knowing that it has ended, which only the host's clock can see.
class LaunchTest final : public BenchTest {
 public:
  explicit LaunchTest(KernelBackend& device)
      : device_(device),
        kernel_(device.load_default(KernelSet::small, "tick")),
        counter_(device.allocate(sizeof ticks_)) {
    device.upload(counter_, &ticks_, sizeof ticks_);
  }

  double run(std::uint32_t rounds) override {
    double seconds = 0;
    device_.time([&] {
      const double start = now();
      for (std::uint32_t round = 0; round < rounds; ++round) {
        device_.launch(kernel_, 1, {counter_});
        device_.finish();
      }
      seconds = now() - start;
    });
    ticks_ += rounds;
    return seconds;
  }

  void verify(std::uint32_t /*rounds*/) override {
    verify_words(device_, counter_, 1, [this](std::uint32_t) { return ticks_; });
  }

 private:
  KernelBackend& device_;
  DeviceKernel kernel_;
  std::uint32_t ticks_ = 0;
  Buffer counter_;
};

class ExpTest final : public BenchTest {
 public:
  explicit ExpTest(KernelBackend& device)
      : device_(device),
        kernel_(device.load_default(KernelSet::small, "exponential")),
        in_(device.allocate(bytes)),
        out_(device.allocate(bytes)) {
    std::vector<float> values(elements);
    for (std::uint32_t at = 0; at < elements; ++at) values[at] = input(at);
    device.upload(in_, values.data(), bytes);
  }

  TestShape shape() const override { return {.amount = elements, .buffer_bytes = bytes}; }

  double run(std::uint32_t rounds) override {
    shift_ = shift_ < 1 ? shift_ + 0.125F : 0;
    const std::uint32_t count = kernel_.group_size == 1 ? 1024 / kernel_.width : 1;
    return device_.time([&] {
      for (std::uint32_t round = 0; round < rounds; ++round)
        device_.launch(kernel_, elements / (count * kernel_.width), {in_, out_, count, shift_});
    });
  }

  void verify(std::uint32_t /*rounds*/) override {
    std::vector<float> found(elements);
    device_.download(found.data(), out_, bytes);
    for (std::uint32_t at = 0; at < elements; ++at) {
      const double expected = std::exp(static_cast<double>(input(at)) + shift_);
      verify_near(at, found[at], expected, expected * 1e-5);
    }
  }

 private:
  static constexpr std::uint32_t elements = 230400;
  static constexpr std::size_t bytes = elements * sizeof(float);

  static float input(std::uint32_t index) { return static_cast<float>(index) / elements; }

  KernelBackend& device_;
  DeviceKernel kernel_;
  Buffer in_;
  Buffer out_;
  float shift_ = 0;
};

}  // namespace

std::unique_ptr<BenchTest> launch_test(KernelBackend& device) { return std::make_unique<LaunchTest>(device); }
std::unique_ptr<BenchTest> exp_test(KernelBackend& device) { return std::make_unique<ExpTest>(device); }

}  // namespace gpudoctor
