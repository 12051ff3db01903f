// Tensor cores, for CUDA alone: fp16 products added up in fp32, in eight independent accumulators.
// Every element of both factors is one, so each instruction adds DEPTH to every element, whatever its layout.
#if DEPTH == 4
#define MMA(x)                                                                                                \
  __asm__ volatile(                                                                                           \
      "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %8}, {%9, %9}," \
      " {%0, %1, %2, %3, %4, %5, %6, %7};"                                                                    \
      : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3]), "+f"(x[4]), "+f"(x[5]), "+f"(x[6]), "+f"(x[7])        \
      : "r"(left), "r"(right));
#elif DEPTH == 8
#define MMA(x)                                                                                               \
  __asm__ volatile(                                                                                          \
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4}, {%5}, {%0, %1, %2, %3};" \
      : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])                                                       \
      : "r"(left), "r"(right));
#else
#define MMA(x)                                                                                          \
  __asm__ volatile(                                                                                     \
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%5, %5}," \
      " {%0, %1, %2, %3};"                                                                              \
      : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])                                                  \
      : "r"(left), "r"(right));
#endif

__kernel void tensor(__global uint* out, uint trips, uint salt, uint seed_mask, uint left, uint right) {
  const uint id = get_global_id(0);
  float x[8][WIDTH];
#pragma unroll
  for (uint at = 0; at < 8 * WIDTH; ++at) x[at / WIDTH][at % WIDTH] = (SEED(id, salt) & seed_mask) + at;
#pragma unroll 1
  for (uint trip = 0; trip < trips; ++trip) {
#pragma unroll
    for (uint step = 0; step < 8 * 32; ++step) MMA(x[step % 8])
  }
  uint total = 0;
#pragma unroll
  for (uint at = 0; at < 8 * WIDTH; ++at) total += (int)x[at / WIDTH][at % WIDTH];
  out[id] = total;
}
