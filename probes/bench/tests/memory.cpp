// The host's side of ../source/memory.cl. A round reads the whole buffer once.
#include <algorithm>

#include "probes/bench/tests/pattern.hpp"
#include "probes/bench/tests/test.hpp"

namespace gpudoctor {
namespace {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20;

// So far past the last cache that it serves next to nothing, and long enough for a launch's start not to count.
std::int64_t wanted_bytes(const DeviceTraits& device, bool quick) {
  if (device.cpu && quick) return std::clamp(4 * device.cache_bytes, 64 * mebibyte, 1024 * mebibyte);
  if (device.cpu) return std::clamp(16 * device.cache_bytes, 256 * mebibyte, 4096 * mebibyte);
  return std::min(std::max(16 * device.cache_bytes, device.units * (quick ? 1 : 8) * mebibyte), 2048 * mebibyte);
}

// Writing the sums costs bandwidth that is not counted, so an item of a GPU reads as many vectors as still leave each
// unit 2,048 items. On an H100, 128 in place of 64 gain 2%.
std::uint32_t vectors_per_item(const KernelBackend& device, const DeviceKernel& kernel, std::int64_t bytes) {
  const std::int64_t vector_bytes = std::int64_t{4} * kernel.width;
  if (kernel.group_size == 1) return mebibyte / vector_bytes;
  return std::clamp<std::int64_t>(bytes / vector_bytes / (device.traits().units * 2048), 64, 128) / 4 * 4;
}

class MemoryTest final : public BenchTest {
 public:
  MemoryTest(KernelBackend& device, std::uint32_t width, std::int64_t bytes, bool full_size)
      : device_(device),
        add_up_(device.load(KernelSet::memory, "add_up", width)),
        count_(vectors_per_item(device, add_up_, bytes)),
        items_(std::max<std::int64_t>(bytes / item_bytes() / add_up_.group_size, 1) * add_up_.group_size),
        full_size_(full_size),
        data_(device.allocate(items_ * item_bytes())),
        out_(device.allocate(items_ * sizeof(std::uint32_t))) {
    // The pattern depends only on the index, so the two kernels' groups need not be of one size.
    DeviceKernel fill = device.load(KernelSet::memory, "fill", width);
    fill.group_size = std::min(fill.group_size, add_up_.group_size);
    device.launch(fill, items_, {data_, count_, salt});
    device.finish();
  }

  TestShape shape() const override {
    const std::int64_t bytes = items_ * item_bytes();
    return {.amount = static_cast<double>(bytes),
            .description = cat(items_, " items, vectors of ", add_up_.width),
            .buffer_bytes = bytes,
            .full_size = full_size_};
  }

  double run(std::uint32_t rounds) override {
    const std::vector<std::uint32_t> start(items_, ++start_);
    device_.upload(out_, start.data(), items_ * sizeof(std::uint32_t));
    return device_.time([&] {
      for (std::uint32_t round = 0; round < rounds; ++round) device_.launch(add_up_, items_, {data_, out_, count_});
    });
  }

  // The words that an item reads are an arithmetic series, in 32-bit arithmetic.
  void verify(std::uint32_t rounds) override {
    const std::uint32_t size = add_up_.group_size;
    const std::uint32_t width = add_up_.width;
    verify_words(device_, out_, items_, [&](std::uint32_t item) {
      const std::uint32_t first_vector = item / size * size * count_ + item % size;
      const std::uint32_t vectors = count_ * first_vector + count_ / 2 * (count_ - 1) * size;
      const std::uint32_t indices = vectors * width * width + count_ * (width * (width - 1) / 2);
      return start_ + rounds * pattern_at(indices, count_ * width * salt);
    });
  }

 private:
  static constexpr std::uint32_t salt = 0x5BD1E995;

  std::int64_t item_bytes() const { return std::int64_t{4} * count_ * add_up_.width; }

  KernelBackend& device_;
  DeviceKernel add_up_;
  std::uint32_t count_;  // vectors that an item reads
  std::uint32_t items_;
  bool full_size_;
  Buffer data_;
  Buffer out_;
  std::uint32_t start_ = 0;
};

// What the device can read in a second, going by a small buffer. Only an emulator is slow enough for this to bind.
std::int64_t bytes_in_a_second(KernelBackend& device, std::uint32_t width) {
  MemoryTest small(device, width, mebibyte, false);
  double least = 1e9;
  for (int attempt = 0; attempt < 4; ++attempt) least = std::min(least, small.run(1));
  small.verify(1);
  return static_cast<std::int64_t>(small.shape().amount / std::max(least, 1e-6));
}

}  // namespace

std::unique_ptr<BenchTest> memory_test(KernelBackend& device, std::uint32_t width, bool quick) {
  const DeviceTraits traits = device.traits();
  std::int64_t bytes = std::min({wanted_bytes(traits, quick), traits.spare_bytes, bytes_in_a_second(device, width)});
  // Free memory is an estimate, and others allocate too.
  for (;; bytes /= 2) {
    try {
      return std::make_unique<MemoryTest>(device, width, bytes, 2 * bytes >= wanted_bytes(traits, quick));
    } catch (const CannotMeasure& error) {
      if (error.reason != WhyUnmeasured::out_of_memory || bytes <= mebibyte) throw;
    }
  }
}

}  // namespace gpudoctor
