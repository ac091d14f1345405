/* Residuals, inner products and sums of vectors, all computed in double. */
#include "backend/cpu/crew.h"
#include "backend/cpu/kernels.h"
#include "matrix/lists.h"

/* Rows whose entries stay in the cache while every vector passes over them. */
enum { CACHED_ROWS = 256 };

struct wide {
  double re, im;
};

/* The modulus, without hypot's care where the squares are safe. */
static inline double size_of(double re, double im) {
  if (!IS_COMPLEX) return fabs(re);
  const double square = re * re + im * im;
  return square > 1e-290 && square < 1e290 ? sqrt(square) : hypot(re, im);
}

static inline struct wide widened(scalar x) {
  return (struct wide){real_part(x), imaginary_part(x)};
}

static inline struct wide plus_product(struct wide sum, struct wide a, struct wide b) {
  if (!IS_COMPLEX) return (struct wide){sum.re + a.re * b.re, 0};
  return (struct wide){sum.re + (a.re * b.re - a.im * b.im), sum.im + (a.re * b.im + a.im * b.re)};
}

struct residual {
  const struct matrix_tables *matrix;
  bool conjugated;
  int32_t count;
  const scalar *b, *x;
  scalar *r;
  double *weights;
  struct residual_norms *norms; /* each part raises these to its own */
};

static void raise_shared(double *shared, double own) {
  double seen;
  __atomic_load(shared, &seen, __ATOMIC_RELAXED);
  while (
      !isnan(seen) && !(own <= seen) &&
      !__atomic_compare_exchange(shared, &seen, &own, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static void measure_part(void *argument, int part, int parts) {
  const struct residual *all = argument;
  const int64_t n = all->matrix->n, end = crew_share(n, part + 1, parts);
  for (int32_t v = 0; v < all->count; ++v) {
    double largest = 0;
    for (int64_t i = crew_share(n, part, parts); i < end; ++i)
      largest =
          larger(largest, size_of(real_part(all->x[v * n + i]), imaginary_part(all->x[v * n + i])));
    raise_shared(&all->norms[v].x, largest);
  }
}

static inline double ratio(double residual, double denominator) {
  return residual == 0 ? 0 : residual / denominator;
}

static inline void residual_of_row(const struct residual *all, int32_t v, int32_t i,
                                   struct residual_norms *norms) {
  const struct matrix_tables *matrix = all->matrix;
  const int64_t offset = (int64_t)v * matrix->n;
  const scalar *values = matrix->values, *x = all->x + offset;
  struct wide product = {0, 0};
  double absolute = 0, row_sum = 0, row_largest = 0;
  for (int64_t e = matrix->starts[i]; e < matrix->starts[i + 1]; ++e) {
    const struct wide a =
        widened(conjugate_if(all->conjugated, values[matrix->origins ? matrix->origins[e] : e]));
    const struct wide known = widened(x[matrix->columns[e]]);
    const double size = size_of(a.re, a.im);
    product = plus_product(product, a, known);
    absolute += size * size_of(known.re, known.im);
    row_sum += size;
    row_largest = MAX(row_largest, size);
  }
  const struct wide b = widened(all->b ? all->b[offset + i] : 0);
  const struct wide r = {b.re - product.re, b.im - product.im};
  all->r[offset + i] = make_scalar((real)r.re, (real)r.im);

  const double b_size = size_of(b.re, b.im), r_size = size_of(r.re, r.im);
  const double strict = ratio(r_size, absolute + b_size), reach = row_largest * norms->x;
  const bool regular =
      row_is_regular(absolute + b_size, reach, b_size, matrix->n, scalar_epsilon(SCALAR_TYPE));
  norms->b = larger(norms->b, b_size);
  norms->residual = larger(norms->residual, r_size);
  norms->matrix = larger(norms->matrix, row_sum);
  norms->strict = larger(norms->strict, strict);
  if (regular)
    norms->regular = larger(norms->regular, strict);
  else
    norms->exceptional = larger(norms->exceptional, ratio(r_size, absolute + reach));
  if (v == 0 && all->weights) all->weights[i] = absolute + (regular ? b_size : reach);
}

static void residual_part(void *argument, int part, int parts) {
  const struct residual *all = argument;
  const struct pattern rows = rows_of(all->matrix);
  struct residual_norms own[SOLVE_WIDTH];
  for (int32_t v = 0; v < all->count; ++v) own[v] = (struct residual_norms){.x = all->norms[v].x};
  const int32_t end = pattern_part_start(&rows, part + 1, parts);
  for (int32_t top = pattern_part_start(&rows, part, parts); top < end; top += CACHED_ROWS)
    for (int32_t v = 0; v < all->count; ++v) {
      struct residual_norms norms = own[v];
      for (int32_t i = top; i < MIN(top + CACHED_ROWS, end); ++i)
        residual_of_row(all, v, i, &norms);
      own[v] = norms;
    }
  for (int32_t v = 0; v < all->count; ++v) {
    raise_shared(&all->norms[v].b, own[v].b);
    raise_shared(&all->norms[v].residual, own[v].residual);
    raise_shared(&all->norms[v].matrix, own[v].matrix);
    raise_shared(&all->norms[v].strict, own[v].strict);
    raise_shared(&all->norms[v].regular, own[v].regular);
    raise_shared(&all->norms[v].exceptional, own[v].exceptional);
  }
}

void TYPED(cpu_residual)(const struct context *context, const struct matrix_tables *matrix,
                         bool conjugated, int32_t count, const void *b, const void *x, void *r,
                         double *weights, struct residual_norms *norms) {
  struct residual all = {matrix, conjugated, count, b, x, r, weights, norms};
  for (int32_t v = 0; v < count; ++v) norms[v] = (struct residual_norms){0};
  if (matrix->n == 0) return;
  crew_run(crew_size(context, (int64_t)matrix->n * count), measure_part, &all);
  crew_run(crew_size(context, (matrix->entries + matrix->n) * count), residual_part, &all);
}

struct system_residuals {
  struct residual whole;
  const struct systems *systems;
};

static void system_residuals_part(void *argument, int part, int parts) {
  const struct system_residuals *all = argument;
  for (int32_t s = part; s < all->systems->count; s += parts) {
    const int32_t top = all->systems->starts[s];
    const struct matrix_tables rows = system_rows(all->whole.matrix, all->systems, s);
    struct residual own = all->whole;
    struct residual_norms norms = {0};
    own.matrix = &rows;
    own.b += top;
    own.r += top;
    for (int32_t i = top; i < top + rows.n; ++i)
      norms.x = larger(norms.x, size_of(real_part(own.x[i]), imaginary_part(own.x[i])));
    for (int32_t i = 0; i < rows.n; ++i) residual_of_row(&own, 0, i, &norms);
    own.norms[s] = norms;
  }
}

void TYPED(cpu_system_residuals)(const struct context *context, const struct matrix_tables *matrix,
                                 const struct systems *systems, bool conjugated, const void *b,
                                 const void *x, void *r, struct residual_norms *norms) {
  struct system_residuals all = {{matrix, conjugated, 1, b, x, r, NULL, norms}, systems};
  crew_run(crew_size(context, matrix->entries), system_residuals_part, &all);
}

/* The rows are always cut into the same stretches, so that the sum does not depend on the crew. */
struct inner_product {
  int32_t n;
  const scalar *x, *y;
  const double *weights;
  struct wide sums[MOST_PARTS];
};

static void dot_part(void *argument, int part, int parts) {
  struct inner_product *all = argument;
  for (int stretch = part; stretch < MOST_PARTS; stretch += parts) {
    struct wide sum = {0, 0};
    const int64_t end = crew_share(all->n, stretch + 1, MOST_PARTS);
    for (int64_t i = crew_share(all->n, stretch, MOST_PARTS); i < end; ++i) {
      const double w = all->weights ? all->weights[i] : 1;
      const struct wide x = widened(all->x[i]), y = widened(all->y[i]);
      if (w > 0)
        sum = plus_product(sum, (struct wide){x.re / w, -x.im / w},
                           (struct wide){y.re / w, y.im / w});
    }
    all->sums[stretch] = sum;
  }
}

void TYPED(cpu_dot)(const struct context *context, int32_t n, const void *x, const void *y,
                    const double *weights, double sum[2]) {
  struct inner_product all = {.n = n, .x = x, .y = y, .weights = weights};
  crew_run(crew_size(context, n), dot_part, &all);
  sum[0] = sum[1] = 0;
  for (int stretch = 0; stretch < MOST_PARTS; ++stretch) {
    sum[0] += all.sums[stretch].re;
    sum[1] += all.sums[stretch].im;
  }
}

struct combination {
  int32_t n;
  struct wide alpha;
  const scalar *x;
  bool add;
  scalar *y;
};

static void combine_part(void *argument, int part, int parts) {
  const struct combination all = *(const struct combination *)argument;
  const int64_t end = crew_share(all.n, part + 1, parts);
  for (int64_t i = crew_share(all.n, part, parts); i < end; ++i) {
    const struct wide sum =
        plus_product(widened(all.add ? all.y[i] : 0), all.alpha, widened(all.x[i]));
    all.y[i] = make_scalar((real)sum.re, (real)sum.im);
  }
}

void TYPED(cpu_combine)(const struct context *context, int32_t n, const double alpha[2],
                        const void *x, bool add, void *y) {
  struct combination all = {n, {alpha[0], alpha[1]}, x, add, y};
  crew_run(crew_size(context, n / 2), combine_part, &all);
}
