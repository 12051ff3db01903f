// The CPU itself, on every usable thread.
#include <new>
#include <span>

#include "os/process.hpp"
#include "probes/apis/apis.hpp"
#include "probes/apis/entry.hpp"
#include "probes/apis/matcher.hpp"
#include "probes/apis/native/native_kernels.hpp"
#include "probes/apis/native/thread_pool.hpp"

namespace gpudoctor {
namespace {

class NativeBackend final : public KernelBackend {
 public:
  NativeBackend(const DeviceTraits& cpu, const NativeKernels& kernels)
      : traits_(cpu), kernels_(kernels), threads_(cpu.units) {}

  DeviceTraits traits() const override { return traits_; }

  std::vector<std::uint32_t> widths(KernelSet set) const override {
    const NativeKernel* kernel = find_by(table_, &NativeKernel::set, set);
    return kernel ? std::vector{kernel->width} : std::vector<std::uint32_t>();
  }

  DeviceKernel load(KernelSet set, const std::string& name, std::uint32_t width) override {
    const auto* kernel =
        find_where(table_, [&](const NativeKernel& one) { return one.set == set && one.name == name; });
    if (!kernel) throw CannotMeasure(WhyUnmeasured::unsupported);
    return {.handle = std::make_shared<NativeKernel>(*kernel),
            .width = width,
            .chains = kernels_.chains,
            .groups = static_cast<std::uint32_t>(traits_.units * 64)};
  }

  Buffer allocate(std::size_t bytes) override {
    static constexpr std::align_val_t cache_line{64};
    return {::operator new(bytes, cache_line), [](void* memory) { ::operator delete(memory, cache_line); }};
  }
  Buffer allocate_pinned(std::size_t bytes) override { return allocate(bytes); }
  void upload(const Buffer& to, const void* from, std::size_t bytes) override { std::memcpy(to.get(), from, bytes); }
  void download(void* to, const Buffer& from, std::size_t bytes) override { std::memcpy(to, from.get(), bytes); }

  void launch(const DeviceKernel& kernel, std::uint32_t items, KernelArguments arguments) override {
    const auto* native = static_cast<const NativeKernel*>(kernel.handle.get());
    const KernelArgument* values = arguments.begin();
    threads_.run(items, native->grain,
                 [native, values](std::uint32_t first, std::uint32_t end) { native->run(values, first, end); });
  }
  void finish() override {}

  double time(const std::function<void()>& work) override {
    announce(kernels_.instruction_set);
    const double start = now();
    work();
    return now() - start;
  }

 private:
  DeviceTraits traits_;
  NativeKernels kernels_;
  std::span<const NativeKernel> table_{kernels_.begin, kernels_.end};
  ThreadPool threads_;
};

}  // namespace

std::unique_ptr<KernelBackend> open_native(const DeviceTraits& cpu, const NativeKernels& kernels) {
  return std::make_unique<NativeBackend>(cpu, kernels);
}

Api native_api() {
  const auto open = [](const KernelJob& job) {
    return open_native({true, job.threads, job.cache_bytes, job.spare_bytes}, native_kernels().front());
  };
  return {.name = "native",
          .merge = [](const Facts&, std::vector<Device>&, Device& cpu) { add_api(cpu, "native"); },
          .route = [](const Host& host, const Facts& facts, const Device& device) -> std::optional<Route> {
            if (device.type != DeviceType::CPU) return std::nullopt;
            return Route{job_for(facts, device, "native"), host.environment(), {}};
          },
          .open = open};
}

}  // namespace gpudoctor
