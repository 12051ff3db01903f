// Values as they lie in registers.
#pragma once

#include <bit>
#include <cmath>

#include "sim/ptx/program.hpp"

namespace sim::ptx {

using Bits = std::uint64_t;

inline Bits truncated(Bits value, int bits) { return value & (~Bits{0} >> (64 - bits)); }

// Without a branch or a signed shift, so that a loop over the lanes is vectorised.
inline Bits extended(Bits value, Type type) {
  const Bits sign = Bits{type.kind == 's'} << (type.bits - 1);
  return (truncated(value, type.bits) ^ sign) - sign;
}

inline float as_float(Bits bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }
inline double as_double(Bits bits) { return std::bit_cast<double>(bits); }
inline Bits bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
inline Bits bits_of(double value) { return std::bit_cast<Bits>(value); }

inline float from_half(Bits half) {
  const Bits sign = (half & 0x8000) << 16, rest = (half & 0x7fff) << 13;
  if ((half & 0x7c00) == 0x7c00) return as_float(sign | 0x7f800000 | rest);
  return as_float(sign | rest) * 0x1p112F;
}

// Rounds to nearest, ties to even.
inline Bits to_half(double value) {
  const Bits sign = bits_of(value) >> 48 & 0x8000;
  const double size = std::fabs(value);
  if (std::isnan(value)) return 0x7fff;
  if (size >= 65520) return sign | 0x7c00;
  if (size < 0x1p-14) return sign | (bits_of(size + 0x1p28) & 0x7ff);
  const Bits bits = bits_of(size) - (Bits{1008} << 52);
  return sign | (bits + (Bits{1} << 41) - 1 + (bits >> 42 & 1)) >> 42;
}

inline double read_real(Bits bits, int width) {
  return width == 16 ? from_half(bits) : width == 32 ? as_float(bits) : as_double(bits);
}

inline Bits write_real(double value, int width) {
  return width == 16 ? to_half(value) : width == 32 ? bits_of(static_cast<float>(value)) : bits_of(value);
}

}  // namespace sim::ptx
