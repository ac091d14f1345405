#include "backend/cpu/machine.h"

enum instructions machine_instructions(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return INSTRUCTIONS_AVX512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return INSTRUCTIONS_AVX2;
#endif
  return INSTRUCTIONS_PORTABLE;
}

void machine_describe(enum instructions instructions, int threads, ilium_scalar scalar,
                      struct machine *machine) {
  const double bytes = (double)scalar_size(scalar) / sizeof(double);
  const double work = bytes * (scalar_is_complex(scalar) ? 2 : 1);
  const bool many = threads > 4;
  *machine = (struct machine){
      .tiling = {.tile = CPU_TILE,
                 .unit_rows = many ? 384 : 768,
                 .unit_columns = 256,
                 .group = 256,
                 .strip = 1024,
                 .small_front = CPU_TILE},
      .capacity = {.slots = threads, .max_depth = 1024},
      .costs = {.unit = 0.5,
                .multiply_add = work * (instructions == INSTRUCTIONS_PORTABLE ? 1e-4 : 5e-5),
                .entry = bytes * 1e-3,
                .pivot = 0.1},
      .amalgamation = {.front_cost = 4000, .contribution_cost = 10},
      .longest_subtree = 1e5,
      .workspace_share = 0.1,
      .workspace_bytes = 16 << 20,
  };
}

int64_t machine_scratch_bytes(const struct plan *plan, ilium_scalar scalar) {
  int64_t rows = 0;
  for (int32_t f = 0; f < plan->front_count; ++f) rows = MAX(rows, plan->fronts[f].rows);
  const int64_t size = (int64_t)scalar_size(scalar), depth = MIN(rows, PACKED_DEPTH);
  const int64_t columns = MIN(ROUND_UP(rows, CPU_TILE), plan->tiling.unit_columns);
  const int64_t packed = depth * (PACKED_SLIVERS * LARGEST_SLIVER_BYTES + columns * size);
  const int64_t swept = MIN(rows, SWEEP_ROWS) * SOLVE_WIDTH * size;
  return MAX(packed, swept);
}
