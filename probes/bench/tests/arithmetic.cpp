// The host's side of ../source/arithmetic.cl and tensor.cl. A round is one trip of the kernel's loop.
#include "probes/bench/tests/pattern.hpp"
#include "probes/bench/tests/test.hpp"

namespace gpudoctor {
namespace {

constexpr std::uint32_t steps_in_a_trip = 32;

// Keeps every value of a chain a whole number that its type holds exactly.
struct ExactRange {
  float base;  // where the type's last bit is worth one
  std::uint32_t seed_mask;
  std::uint32_t most_trips;
};

ExactRange exact_range(KernelSet set) {
  if (set == KernelSet::fp16) return {0x1p10F, 0x3F, 700};
  if (set == KernelSet::tensor) return {0, 0xFFFF, 4000};  // tensor cores add with fewer bits than fp32 has
  return {set == KernelSet::fp64 ? 0x1p52F : 0x1p23F, 0xFFFFF, 1U << 22};
}

class ArithmeticTest final : public BenchTest {
 public:
  ArithmeticTest(KernelBackend& device, KernelSet set, std::uint32_t width)
      : device_(device),
        tensor_(set == KernelSet::tensor),
        range_(exact_range(set)),
        kernel_(device.load(set, tensor_ ? "tensor" : "arithmetic", width)),
        items_(kernel_.groups * kernel_.group_size),
        out_(device.allocate(items_ * sizeof(std::uint32_t))) {}

  TestShape shape() const override {
    const double multiply_adds =
        static_cast<double>(items_) * values() * steps_in_a_trip * (tensor_ ? kernel_.depth : 1);
    return {.amount = 2 * multiply_adds,
            .most_rounds = range_.most_trips,
            .description = cat(items_, " items, ", kernel_.chains, " chains of ", kernel_.width)};
  }

  double run(std::uint32_t trips) override {
    constexpr std::uint32_t two_fp16_ones = 0x3C003C00;
    salt_ = pattern_at(salt_, 1);
    return device_.time([&] {
      if (tensor_) {
        device_.launch(kernel_, items_, {out_, trips, salt_, range_.seed_mask, two_fp16_ones, two_fp16_ones});
      } else {
        device_.launch(kernel_, items_, {out_, trips, salt_, range_.seed_mask, range_.base, -2.0F, -1.0F, 1.0F});
      }
    });
  }

  // An item's values start at seed, seed + 1, ... and all gain the same.
  void verify(std::uint32_t trips) override {
    const std::uint32_t count = values();
    const std::uint32_t gain = tensor_ ? trips * steps_in_a_trip * kernel_.depth : trips;
    verify_words(device_, out_, items_, [&](std::uint32_t item) {
      return count * ((seed_of(item, salt_) & range_.seed_mask) + gain) + count * (count - 1) / 2;
    });
  }

 private:
  std::uint32_t values() const { return kernel_.chains * kernel_.width; }

  KernelBackend& device_;
  bool tensor_;
  ExactRange range_;
  DeviceKernel kernel_;
  std::uint32_t items_;
  Buffer out_;
  std::uint32_t salt_ = 1;
};

}  // namespace

std::unique_ptr<BenchTest> arithmetic_test(KernelBackend& device, KernelSet set, std::uint32_t width) {
  return std::make_unique<ArithmeticTest>(device, set, width);
}

}  // namespace gpudoctor
