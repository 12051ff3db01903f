__kernel void fill(__global VECTOR(uint) * data, uint count, uint salt) {
  const uint size = get_local_size(0);
  uint at = get_group_id(0) * size * count + get_local_id(0);
  for (uint done = 0; done < count; ++done, at += size) data[at] = PATTERN(LANE_NUMBERS + at * WIDTH, salt);
}

// Each item adds up `count` vectors, a multiple of 4. Neighbouring items read neighbouring vectors, as a GPU wants;
// a CPU runs groups of one item, which reads four straight runs. The sums of several launches add up.
__kernel void add_up(__global const VECTOR(uint) * data, __global uint* out, uint count) {
  const uint size = get_local_size(0), quarter = size * (count / 4);
  __global const VECTOR(uint)* next = data + (get_group_id(0) * size * count + get_local_id(0));
  VECTOR(uint) total = 0;
  for (uint done = 0; done < count; done += 4, next += size)
    total += (next[0] + next[quarter]) + (next[2 * quarter] + next[3 * quarter]);
  const uint id = get_global_id(0);
  out[id] += SUM_OF_LANES(total);
}
