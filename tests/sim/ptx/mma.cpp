// mma.sync and wgmma on halves: D = A * B + C, with the matrices spread over a warp as the PTX manual lays them out.
#include <cstring>

#include "sim/ptx/numbers.hpp"

namespace sim::ptx {
namespace {

template <int K>
void multiply(const Instruction& op, Lanes* registers, Mask mask) {
  if (mask != all_lanes) throw Error("mma.sync in a warp that has diverged");
  constexpr int a_count = K / 4, b_count = K / 8;
  float a[16][K], b[K][8], sums[16][8];
  const bool in_halves = op.type.bits == 16;
  const auto source = [&](int index, int lane) { return registers[op.sources[index]][lane]; };

  for (int lane = 0; lane < warp_size; ++lane) {
    const int group = lane / 4;
    for (int half = 0; half < 2; ++half) {
      const int place = lane % 4 * 2 + half;
      for (int i = 0; i < a_count; ++i)
        a[group + i % 2 * 8][place + i / 2 * 8] = from_half(source(i, lane) >> 16 * half);
      for (int i = 0; i < b_count; ++i) b[place + i * 8][group] = from_half(source(a_count + i, lane) >> 16 * half);
      for (int i = 0; i < 2; ++i)
        sums[group + i * 8][place] = in_halves ? from_half(source(a_count + b_count + i, lane) >> 16 * half)
                                               : as_float(source(a_count + b_count + 2 * i + half, lane));
    }
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < K; ++k)
      for (int column = 0; column < 8; ++column) sums[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < 2; ++i) {
      const float* pair = &sums[lane / 4 + i * 8][lane % 4 * 2];
      if (in_halves) {
        registers[op.results[i]][lane] = to_half(pair[0]) | to_half(pair[1]) << 16;
      } else {
        for (int half = 0; half < 2; ++half) registers[op.results[2 * i + half]][lane] = bits_of(pair[half]);
      }
    }
  }
}

// Volta's shape: four separate products, each in lanes 4n to 4n + 3 and the four that lie 16 above them.
void multiply_in_quads(const Instruction& op, Lanes* registers, Mask mask) {
  if (mask != all_lanes) throw Error("mma.sync in a warp that has diverged");
  float a[warp_size][4], b[warp_size][4];
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int k = 0; k < 4; ++k) {
      a[lane][k] = from_half(registers[op.sources[k / 2]][lane] >> k % 2 * 16);
      b[lane][k] = from_half(registers[op.sources[2 + k / 2]][lane] >> k % 2 * 16);
    }
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < 8; ++i) {
      const int row_lane = (lane & 29) + (i & 2), column_lane = (lane & 14) + (i & 1) + (i & 4) * 4;
      float sum = as_float(registers[op.sources[4 + i]][lane]);
      for (int k = 0; k < 4; ++k) sum += a[row_lane][k] * b[column_lane][k];
      registers[op.results[i]][lane] = bits_of(sum);
    }
  }
}

// One warp's 16 rows of m64nNk16. A is in registers, and B in shared memory, in unswizzled blocks of 8 x 8.
void multiply_with_shared(const Instruction& op, Lanes* registers, Mask mask) {
  if (mask != all_lanes) throw Error("wgmma in a warp that has diverged");
  const auto field = [&](int at) { return (registers[op.sources[4]][0] >> at & 0x3FFF) << 4; };
  float a[16][16];
  for (int lane = 0; lane < warp_size; ++lane)
    for (int i = 0; i < 8; ++i)
      a[lane / 4 + i / 2 % 2 * 8][lane % 4 * 2 + i % 2 + i / 4 * 8] =
          from_half(registers[op.sources[i / 2]][lane] >> i % 2 * 16);
  for (std::size_t column = 0; column < 2 * op.results.size(); ++column) {
    float sums[16]{};
    for (std::size_t k = 0; k < 16; ++k) {
      const Bits address = field(0) + k / 8 * field(16) + column / 8 * field(32) + column % 8 * 16 + k % 8 * 2;
      if (address + 2 > op.shared->size()) throw Error("wgmma reads outside shared memory");
      std::uint16_t half = 0;
      std::memcpy(&half, &(*op.shared)[address], 2);
      const float b = from_half(half);
      for (int row = 0; row < 16; ++row) sums[row] += a[row][k] * b;
    }
    for (std::size_t row = 0; row < 16; ++row) {
      Bits& sum = registers[op.results[column / 8 * 4 + row / 8 * 2 + column % 2]][row % 8 * 4 + column % 8 / 2];
      sum = bits_of(as_float(sum) + sums[row]);
    }
  }
}

}  // namespace

void decode_wgmma(const Opcode& opcode, Instruction& instruction) {
  const std::size_t columns = 2 * instruction.results.size();
  if (!opcode.text.ends_with("m64n" + std::to_string(columns) + "k16.f32.f16.f16") || instruction.sources.size() != 9)
    throw Error("the interpreter does not know " + opcode.text);
  instruction.sources.insert(instruction.sources.end(), instruction.results.begin(), instruction.results.end());
  instruction.pipe = tensor;
  instruction.compute = multiply_with_shared;
  instruction.operations = static_cast<int>(16 * columns * 16);
}

void decode_mma(const Opcode& opcode, Instruction& instruction) {
  instruction.pipe = tensor;
  if (opcode.text.ends_with("m8n8k4.row.col.f32.f16.f16.f32") && instruction.results.size() == 8 &&
      instruction.sources.size() == 12) {
    instruction.compute = multiply_in_quads;
    instruction.operations = 4 * 8 * 8 * 4;
    return;
  }
  const std::size_t k = opcode.has("m16n8k8") ? 8 : opcode.has("m16n8k16") ? 16 : 0;
  if (k == 0 || opcode.types.size() != 4 || opcode.types[1].bits != 16 || opcode.types[0].bits != opcode.types[3].bits)
    throw Error("the interpreter does not know " + opcode.text);
  const std::size_t sums = instruction.type.bits / 8;
  if (instruction.results.size() != sums || instruction.sources.size() != k / 4 + k / 8 + sums)
    throw Error("wrong number of operands for " + opcode.text);
  instruction.compute = k == 8 ? multiply<8> : multiply<16>;
  instruction.operations = 16 * 8 * k;
}

}  // namespace sim::ptx
