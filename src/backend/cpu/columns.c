/* The kernels that write one column, and the table of all kernels for this instruction set. */
#include "backend/cpu/vector.h"

/* Independent sums, enough to hide the latency of a multiply-add. */
enum { CHAINS = 4 };

INLINE vector_bits subtract_vectors(const int vectors, int32_t rows, int32_t depth, const scalar *a,
                                    int64_t stride, int64_t ahead, const struct coefficients *b,
                                    const scalar *from, scalar *to, vector_bits largest) {
  vector sums[CHAINS][PARTS];
  UNROLLED for (int v = 0; v < vectors; ++v) {
    UNROLLED for (int part = 0; part < PARTS; ++part) sums[v][part] = (vector){0};
  }
  for (int32_t k = 0; k < depth; ++k) {
    const real *factor = (const real *)(b->at + k * b->down);
    UNROLLED for (int v = 0; v < vectors; ++v) {
      const scalar *place = a + k * stride + v * VECTOR_ROWS;
      if (ahead && v * VECTOR_ROWS % LINE_ROWS == 0) prefetch(place, ahead);
      const vector column =
          v < vectors - 1 ? load(place) : load_first(place, rows - v * VECTOR_ROWS);
      UNROLLED for (int part = 0; part < PARTS; ++part) sums[v][part] += column * factor[part];
    }
  }
  UNROLLED for (int v = 0; v < vectors; ++v) {
    const int32_t i = v * VECTOR_ROWS, left = v < vectors - 1 ? VECTOR_ROWS : rows - i;
    const vector result =
        load_first(from + i, left) - join_parts(sums[v][0], sums[v][PARTS - 1], b->conjugated);
    store_first(to + i, left, result);
    largest = raise_largest(largest, result);
  }
  return largest;
}

static real subtract_columns(int32_t rows, int32_t depth, const scalar *a, int64_t stride,
                             int64_t ahead, const struct coefficients *b, const scalar *from,
                             scalar *to) {
  vector_bits largest = {0};
  for (int32_t i = 0; i < rows; i += CHAINS * VECTOR_ROWS) {
    const int32_t left = rows - i;
    if (left > 3 * VECTOR_ROWS)
      largest =
          subtract_vectors(4, left, depth, a + i, stride, ahead, b, from + i, to + i, largest);
    else if (left > 2 * VECTOR_ROWS)
      largest =
          subtract_vectors(3, left, depth, a + i, stride, ahead, b, from + i, to + i, largest);
    else if (left > VECTOR_ROWS)
      largest =
          subtract_vectors(2, left, depth, a + i, stride, ahead, b, from + i, to + i, largest);
    else
      largest =
          subtract_vectors(1, left, depth, a + i, stride, ahead, b, from + i, to + i, largest);
  }
  return largest_lane(largest);
}

/* The sum of a x, from the sums of the lanes' products with x and with x's parts swapped. */
INLINE scalar finish_dot(vector straight, vector crossed, bool conjugated) {
  if (!IS_COMPLEX) return sum_lanes(straight);
  return make_scalar(sum_lanes(conjugated ? straight : straight * -part_signs()),
                     sum_lanes(conjugated ? crossed * -part_signs() : crossed));
}

static void subtract_dots(int32_t rows, int32_t columns, const scalar *a, int64_t stride,
                          bool conjugated, const scalar *x, scalar *y) {
  for (int32_t first = 0; first < columns; first += CHAINS) {
    const scalar *column[CHAINS];
    vector straight[CHAINS], crossed[CHAINS];
    UNROLLED for (int j = 0; j < CHAINS; ++j) {
      column[j] = a + MIN(first + j, columns - 1) * stride;
      straight[j] = crossed[j] = (vector){0};
    }
    for (int32_t i = 0; i < rows; i += VECTOR_ROWS) {
      const vector known = load_first(x + i, rows - i);
      UNROLLED for (int j = 0; j < CHAINS; ++j) {
        const vector entries = load_first(column[j] + i, rows - i);
        prefetch(column[j] + i, 2 * CHAINS * stride);
        straight[j] += entries * known;
        if (IS_COMPLEX) crossed[j] += entries * swap_pairs(known);
      }
    }
    UNROLLED for (int j = 0; j < CHAINS; ++j) {
      if (first + j < columns) y[first + j] -= finish_dot(straight[j], crossed[j], conjugated);
    }
  }
}

static real combine(int32_t rows, scalar alpha, const scalar *x, scalar beta, const scalar *y,
                    scalar *to) {
  vector_bits largest = {0};
  for (int32_t i = 0; i < rows; i += VECTOR_ROWS) {
    vector result = times(load_first(x + i, rows - i), alpha);
    if (y) result += times(load_first(y + i, rows - i), beta);
    store_first(to + i, rows - i, result);
    largest = raise_largest(largest, result);
  }
  return largest_lane(largest);
}

static void add_runs(const struct run *runs, int32_t count, int32_t first, const scalar *from,
                     scalar *to, int64_t from_ahead, int64_t to_ahead) {
  for (int32_t r = 0; r < count; ++r) {
    const scalar *source = from + runs[r].from;
    scalar *target = to + runs[r].to;
    const int32_t rows = runs[r].rows;
    int32_t i = MAX(first - runs[r].from, 0);
    for (; i + VECTOR_ROWS <= rows; i += VECTOR_ROWS) {
      prefetch(source + i, from_ahead);
      prefetch(target + i, to_ahead);
      store(target + i, load(target + i) + load(source + i));
    }
    if (i < rows)
      store_first(target + i, rows - i,
                  load_first(target + i, rows - i) + load_first(source + i, rows - i));
  }
}

const struct kernels KERNEL(kernels) = {
    .block_rows = BLOCK_ROWS,
    .block_columns = BLOCK_COLUMNS,
    .multiply = KERNEL(multiply),
    .pack = KERNEL(pack),
    .solve = KERNEL(solve),
    .subtract_columns = subtract_columns,
    .subtract_dots = subtract_dots,
    .combine = combine,
    .add_runs = add_runs,
};
