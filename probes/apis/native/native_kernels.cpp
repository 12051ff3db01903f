// Highway compiles this file once for each instruction set. Only its headers are used, so the choice among the sets
// is made here: the library that would make it exists on some systems only as a shared one.
#include "probes/apis/native/native_kernels.hpp"

#include <utility>

#include "probes/bench/tests/pattern.hpp"

#if !defined(__x86_64__) && !defined(HWY_COMPILE_ONLY_STATIC)
#define HWY_COMPILE_ONLY_STATIC
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "probes/apis/native/native_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>
// And highway.h before this.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace gpudoctor::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::uint32_t;

template <class Real>
using Tag = hn::CappedTag<Real, 64 / sizeof(Real)>;
template <class Real>
constexpr uint32_t lanes = hn::MaxLanes(Tag<Real>());
using Floats = hn::Vec<Tag<float>>;
constexpr Tag<float> floats;
constexpr Tag<uint32_t> words;

// Latency times pipes is at most 10 on x86, which has 16 registers, and 16 on ARM, which has 32.
constexpr uint32_t chains = HWY_ARCH_X86 ? 12 : 24;

// The chains are a parameter pack, so that each is a register of its own under any compiler.
template <class Real, class... Chain>
HWY_INLINE uint32_t run_chains(const KernelArgument* arguments, Chain... x) {
  const Tag<Real> tag;
  const auto constant = [&](int at) { return static_cast<Real>(arguments[at].as<float>()); };
  const auto flip = hn::Set(tag, constant(5));
  const auto sign = hn::Set(tag, constant(6));
  const auto step = hn::Set(tag, constant(7));
  for (auto trips = arguments[1].as<uint32_t>(); trips > 0; --trips) {
    for (int flips = 0; flips < 31; ++flips) ((x = hn::MulAdd(x, flip, x)), ...);
    ((x = hn::MulAdd(x, sign, step)), ...);
  }
  Real results[chains * lanes<Real>];
  Real* next = results;
  ((hn::StoreU(x, tag, next), next += lanes<Real>), ...);
  uint32_t total = 0;
  for (const Real result : results) total += static_cast<std::int32_t>(result - constant(4));
  return total;
}

template <class Real, uint32_t... chain>
uint32_t start_chains(const KernelArgument* arguments, uint32_t id, std::integer_sequence<uint32_t, chain...>) {
  const uint32_t seed = seed_of(id, arguments[2].as<uint32_t>()) & arguments[3].as<uint32_t>();
  Real first[chains * lanes<Real>];
  for (uint32_t at = 0; at < chains * lanes<Real>; ++at) first[at] = Real(arguments[4].as<float>()) + Real(seed + at);
  return run_chains<Real>(arguments, hn::LoadU(Tag<Real>(), first + chain * lanes<Real>)...);
}

template <class Real>
void arithmetic(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  for (uint32_t id = first; id < end; ++id)
    arguments[0].as<uint32_t*>()[id] =
        start_chains<Real>(arguments, id, std::make_integer_sequence<uint32_t, chains>());
}

void fill(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  auto* data = arguments[0].as<uint32_t*>();
  const uint32_t run = arguments[1].as<uint32_t>() * lanes<uint32_t>;
  const auto salt = arguments[2].as<uint32_t>();
  for (uint32_t at = first * run; at < end * run; ++at) data[at] = pattern_at(at, salt);
}

void add_up(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  auto* out = arguments[1].as<uint32_t*>();
  const std::size_t quarter = arguments[2].as<uint32_t>() / 4 * lanes<uint32_t>;
  for (uint32_t id = first; id < end; ++id) {
    const uint32_t* next = arguments[0].as<const uint32_t*>() + id * 4 * quarter;
    auto total = hn::Zero(words);
    for (const uint32_t* last = next + quarter; next < last; next += lanes<uint32_t>) {
      const auto low = hn::Add(hn::Load(words, next), hn::Load(words, next + quarter));
      const auto high = hn::Add(hn::Load(words, next + 2 * quarter), hn::Load(words, next + 3 * quarter));
      total = hn::Add(total, hn::Add(low, high));
    }
    out[id] += hn::GetLane(hn::SumOfLanes(words, total));
  }
}

void exponential(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  const auto* in = arguments[0].as<const float*>();
  auto* out = arguments[1].as<float*>();
  const uint32_t run = arguments[2].as<uint32_t>() * lanes<float>;
  const Floats shift = hn::Set(floats, arguments[3].as<float>());
  for (uint32_t at = first * run; at < end * run; at += lanes<float>)
    hn::Store(hn::Exp(floats, hn::Add(hn::Load(floats, in + at), shift)), floats, out + at);
}

// A column of the dense kernels is two vectors, which makes eight chains of a tile's four rows.
constexpr std::size_t column_width = 2 * lanes<float>;

struct Pair {
  Floats low;
  Floats high;
};

HWY_INLINE void accumulate(Pair& sum, Floats factor, Floats low, Floats high) {
  sum.low = hn::MulAdd(factor, low, sum.low);
  sum.high = hn::MulAdd(factor, high, sum.high);
}

HWY_INLINE void store_finished(Floats sum, uint32_t finish, const float* other, float* out) {
  const Floats beside = finish == 0 ? sum : hn::Load(floats, other);
  hn::Store(finish == 1 ? hn::Sub(sum, beside) : hn::IfThenElseZero(hn::Gt(beside, hn::Zero(floats)), sum), floats,
            out);
}

void dense_product(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  const uint32_t tiles = arguments[4].as<uint32_t>() / 4;
  const auto depth = arguments[5].as<uint32_t>();
  const std::size_t pitch = arguments[6].as<uint32_t>() * column_width;
  const std::size_t row_stride = arguments[7].as<uint32_t>();
  const auto depth_stride = arguments[8].as<uint32_t>();
  const auto finish = arguments[9].as<uint32_t>();
  const float* other = arguments[2].as<const float*>() + arguments[10].as<uint32_t>() * pitch;
  auto* out = arguments[3].as<float*>();
  for (uint32_t id = first; id < end; ++id) {
    const float* weight = arguments[0].as<const float*>() + id % tiles * 4 * row_stride;
    const float* in = arguments[1].as<const float*>() + id / tiles * column_width;
    Pair a{hn::Zero(floats), hn::Zero(floats)}, b = a, c = a, d = a;
    for (uint32_t k = 0; k < depth; ++k, weight += depth_stride, in += pitch) {
      const Floats low = hn::Load(floats, in);
      const Floats high = hn::Load(floats, in + lanes<float>);
      accumulate(a, hn::Set(floats, weight[0]), low, high);
      accumulate(b, hn::Set(floats, weight[row_stride]), low, high);
      accumulate(c, hn::Set(floats, weight[2 * row_stride]), low, high);
      accumulate(d, hn::Set(floats, weight[3 * row_stride]), low, high);
    }
    std::size_t at = id % tiles * 4 * pitch + id / tiles * column_width;
    for (const Pair& sum : {a, b, c, d}) {
      store_finished(sum.low, finish, other + at, out + at);
      store_finished(sum.high, finish, other + at + lanes<float>, out + at + lanes<float>);
      at += pitch;
    }
  }
}

// Four rows of errors against two of inputs, over `run` floats out of every `stride`.
void gradient_tile(const float* errors, const float* in, std::size_t pitch, std::size_t first, std::size_t run,
                   std::size_t stride, float* out, std::size_t out_pitch) {
  Pair a{hn::Zero(floats), hn::Zero(floats)}, b = a, c = a, d = a;
  for (; first < pitch; first += stride) {
    for (std::size_t at = first; at < HWY_MIN(first + run, pitch); at += lanes<float>) {
      const Floats low = hn::Load(floats, in + at);
      const Floats high = hn::Load(floats, in + pitch + at);
      accumulate(a, hn::Load(floats, errors + at), low, high);
      accumulate(b, hn::Load(floats, errors + pitch + at), low, high);
      accumulate(c, hn::Load(floats, errors + 2 * pitch + at), low, high);
      accumulate(d, hn::Load(floats, errors + 3 * pitch + at), low, high);
    }
  }
  for (const Pair& sum : {a, b, c, d}) {
    out[0] = hn::GetLane(hn::SumOfLanes(floats, sum.low));
    out[1] = hn::GetLane(hn::SumOfLanes(floats, sum.high));
    out += out_pitch;
  }
}

void dense_gradient(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  const auto rows = arguments[3].as<uint32_t>();
  const auto depth = arguments[4].as<uint32_t>();
  const std::size_t pitch = arguments[5].as<uint32_t>() * column_width;
  const auto slices = arguments[6].as<uint32_t>();
  const std::size_t run = arguments[7].as<uint32_t>() * column_width;
  const uint32_t across = depth / 4;
  const uint32_t tiles = rows / 4 * across;
  for (uint32_t id = first; id < end; ++id) {
    const std::size_t slice = id / tiles;
    const std::size_t row = id % tiles / across * 4;
    for (const uint32_t k : {id % across * 4, id % across * 4 + 2})
      gradient_tile(arguments[0].as<const float*>() + row * pitch, arguments[1].as<const float*>() + k * pitch, pitch,
                    slice * run, run, slices * run, arguments[2].as<float*>() + (slice * rows + row) * depth + k,
                    depth);
  }
}

// The number of weights and the run are multiples of 16.
void dense_update(const KernelArgument* arguments, uint32_t first, uint32_t end) {
  const auto* weights = arguments[0].as<const float*>();
  const auto* partial = arguments[1].as<const float*>();
  const std::size_t count = arguments[3].as<uint32_t>();
  const auto slices = arguments[4].as<uint32_t>();
  const std::size_t run = arguments[5].as<uint32_t>();
  const Floats rate = hn::Set(floats, arguments[6].as<float>());
  for (std::size_t at = first * run; at < HWY_MIN(end * run, count); at += lanes<float>) {
    Floats gradient = hn::Zero(floats);
    for (uint32_t slice = 0; slice < slices; ++slice)
      gradient = hn::Add(gradient, hn::Load(floats, partial + slice * count + at));
    hn::Store(hn::NegMulAdd(rate, gradient, hn::Load(floats, weights + at)), floats, arguments[2].as<float*>() + at);
  }
}

constexpr NativeKernel table[] = {
    {KernelSet::fp32, "arithmetic", arithmetic<float>, lanes<float>, 1},
    {KernelSet::fp64, "arithmetic", arithmetic<double>, lanes<double>, 1},
    {KernelSet::memory, "fill", fill, lanes<uint32_t>, 1},
    {KernelSet::memory, "add_up", add_up, lanes<uint32_t>, 1},
    {KernelSet::small, "exponential", exponential, lanes<float>, 8},
    {KernelSet::dense, "dense_product", dense_product, column_width, 32},
    {KernelSet::dense, "dense_gradient", dense_gradient, column_width, 64},
    {KernelSet::dense, "dense_update", dense_update, column_width, 32},
};

NativeKernels compiled() { return {hwy::TargetName(HWY_TARGET), chains, table, table + sizeof table / sizeof *table}; }

}  // namespace gpudoctor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace gpudoctor {

std::vector<NativeKernels> native_kernels() {
  std::vector<NativeKernels> sets;
#if HWY_ARCH_X86
  const auto offer = [&sets](NativeKernels (*compiled)(), bool runs) {
    if (compiled && runs) sets.push_back(compiled());
  };
  const auto all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned basic = 0, extended = 0, saved_registers = 0, unused = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
  if (all(basic, bit_OSXSAVE)) __asm__("xgetbv" : "=a"(saved_registers), "=d"(unused) : "c"(0));
  const bool avx2 =
      all(saved_registers, 0x6) && all(basic, bit_FMA | bit_F16C) && all(extended, bit_AVX2 | bit_BMI | bit_BMI2);
  const unsigned avx512 = bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
  offer(HWY_CHOOSE_AVX3(compiled), avx2 && all(saved_registers, 0xE0) && all(extended, avx512));
  offer(HWY_CHOOSE_AVX2(compiled), avx2);
  offer(HWY_CHOOSE_SSSE3(compiled), all(basic, bit_SSSE3));
#endif
  sets.push_back(HWY_STATIC_DISPATCH(compiled)());
  return sets;
}

}  // namespace gpudoctor
#endif
