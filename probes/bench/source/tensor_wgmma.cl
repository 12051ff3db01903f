// Hopper's tensor cores, which mma.sync feeds to under two thirds of their rate. The sums are those of tensor.cl.
// Four warps multiply 64 x 16 halves from their registers with 16 x 128 halves from shared memory.
#define EIGHT_SUMS(at)                                                                                 \
  "+f"(x[at]), "+f"(x[at + 1]), "+f"(x[at + 2]), "+f"(x[at + 3]), "+f"(x[at + 4]), "+f"(x[at + 5]), \
      "+f"(x[at + 6]), "+f"(x[at + 7])
#define SUMS                                                                                                    \
  EIGHT_SUMS(0), EIGHT_SUMS(8), EIGHT_SUMS(16), EIGHT_SUMS(24), EIGHT_SUMS(32), EIGHT_SUMS(40), EIGHT_SUMS(48), \
      EIGHT_SUMS(56)
#define WGMMA                                                                                       \
  "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"                                           \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, " \
  "%21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, " \
  "%40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, " \
  "%59, %60, %61, %62, %63}, {%64, %65, %66, %67}, %68, 1, 1, 1, 0;\n\t"
#define TWICE(code) code code
#define TILE_WORDS (16 * 128 / 2)

__kernel void tensor(__global uint* out, uint trips, uint salt, uint seed_mask, uint left, uint right) {
  __local uint tile[TILE_WORDS] __attribute__((aligned(128)));
  for (uint at = get_local_id(0); at < TILE_WORDS; at += get_local_size(0)) tile[at] = right;
  __asm__ volatile("fence.proxy.async.shared::cta;\n\tbar.sync 0;" ::: "memory");
  // In units of 16 bytes: the tile's address, and the steps between its 8 x 8 blocks along K and along N.
  const unsigned long descriptor = ((unsigned long)tile & 0x3FFFF) >> 4 | 8UL << 16 | 16UL << 32;
  // Zeros that the assembler cannot know. Given one register four times, it makes a copy for each instruction.
  const uint4 lefts = ((LANES4 + seed_mask) >> 31) + left;

  const uint id = get_global_id(0);
  float x[WIDTH];
#pragma unroll
  for (uint at = 0; at < WIDTH; ++at) x[at] = (SEED(id, salt) & seed_mask) + at;
#pragma unroll 1
  for (uint trip = 0; trip < trips; ++trip) {
    // One statement, since nothing may touch the sums while the products are under way.
    __asm__ volatile("wgmma.fence.sync.aligned;\n\t" TWICE(TWICE(TWICE(TWICE(TWICE(WGMMA)))))
                     "wgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0;"
                     : SUMS
                     : "r"(lefts.x), "r"(lefts.y), "r"(lefts.z), "r"(lefts.w), "l"(descriptor)
                     : "memory");
  }
  uint total = 0;
#pragma unroll
  for (uint at = 0; at < WIDTH; ++at) total += (int)x[at];
  out[id] = total;
}
