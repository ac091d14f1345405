/* The steps of format/skeleton.h. Threads draw groups, or pieces, in turn. */
#include "format/skeleton.h"
#include "device/cpu/kernels.h"
#include "device/cpu/parallel.h"
#include "device/cpu/subnormals.h"

#include <string.h>

/* A squared norm found by differences is trusted until it falls to this many epsilons of itself. */
static const double TRUSTED_EPSILONS = 1000;

/* Each row of the group is a column here: its `samples`, and then its row of T. The first `rank`
 * are the skeleton, and the samples of the others are orthogonal to theirs. */
struct sketch {
  const struct kernels *kernels;
  scalar *at;
  int32_t samples, size, stride, rank;
  int32_t rows[LARGEST_NODE];                         /* by column: which of the group's it is */
  real squares[LARGEST_NODE], measured[LARGEST_NODE]; /* by column */
  float weights[LARGEST_NODE];                        /* by row of the group */
};

static scalar *column_of(const struct sketch *sketch, int32_t j) {
  return sketch->at + (int64_t)j * sketch->stride;
}

static void add_piece(struct sketch *sketch, const struct piece *piece, int axis,
                      const scalar *random) {
  const struct strided own = piece->factors[axis], other = piece->factors[!axis];
  struct product product = {.rows = sketch->samples,
                            .depth = piece->sizes[!axis],
                            .a = random,
                            .a_stride = sketch->samples};
  if (piece->rank != DENSE) {
    product.columns = piece->rank;
    product.c = column_of(sketch, sketch->size);
    product.c_stride = sketch->samples;
    product.b = (struct coefficients){other.at, other.along, other.deep, false};
    product.overwrite = true;
    sketch->kernels->multiply(&product);
    product.a = product.c;
    product.depth = piece->rank;
  }
  product.columns = piece->sizes[axis];
  product.c = column_of(sketch, piece->offsets[axis]);
  product.c_stride = sketch->stride;
  product.b = (struct coefficients){own.at, own.deep, own.along, false};
  product.overwrite = false;
  sketch->kernels->multiply(&product);
  if (piece->weights[axis])
    memcpy(sketch->weights + piece->offsets[axis], piece->weights[axis],
           sizeof(float) * (size_t)piece->sizes[axis]);
}

static real measure(struct sketch *sketch, int32_t j) {
  scalar sum = 0;
  sketch->kernels->subtract_dots(sketch->samples, 1, column_of(sketch, j), 0, true,
                                 column_of(sketch, j), &sum);
  return sketch->squares[j] = sketch->measured[j] = -real_part(sum);
}

static void bring_largest_forward(struct sketch *sketch) {
  const int32_t k = sketch->rank;
  int32_t best = k;
  for (int32_t j = k + 1; j < sketch->size; ++j)
    if (sketch->squares[j] > sketch->squares[best]) best = j;
  scalar *a = column_of(sketch, k), *b = column_of(sketch, best);
  for (int32_t i = 0; i < sketch->samples + k; ++i) {
    const scalar kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
  const int32_t row = sketch->rows[best];
  sketch->rows[best] = sketch->rows[k];
  sketch->rows[k] = row;
  sketch->squares[best] = sketch->squares[k];
  sketch->measured[best] = sketch->measured[k];
}

/* Takes c times the next pivot p out of each later column y. With y = rest + Σ T skeleton, its row
 * of T loses c times p's, and gains c. Gives the squared norm of all the rests. */
static double add_pivot(struct sketch *sketch) {
  bring_largest_forward(sketch);
  const int32_t k = sketch->rank++, later = sketch->size - sketch->rank;
  const real square = measure(sketch, k);
  scalar *pivot = column_of(sketch, k), shares[LARGEST_NODE];
  if (later == 0) return 0;
  memset(shares, 0, sizeof *shares * (size_t)later);
  sketch->kernels->subtract_dots(sketch->samples, later, pivot + sketch->stride, sketch->stride,
                                 true, pivot, shares);
  for (int32_t j = 0; j < later; ++j) shares[j] = conjugate(shares[j]) * (-1 / square);
  pivot[sketch->samples + k] = -1;
  sketch->kernels->multiply(&(struct product){.rows = sketch->samples + k + 1,
                                              .columns = later,
                                              .depth = 1,
                                              .c = pivot + sketch->stride,
                                              .a = pivot,
                                              .c_stride = sketch->stride,
                                              .b = {shares, 0, 1, false}});
  const real trusted = (real)(TRUSTED_EPSILONS * scalar_epsilon(SCALAR_TYPE));
  double left = 0;
  for (int32_t j = sketch->rank; j < sketch->size; ++j) {
    const scalar share = shares[j - sketch->rank];
    sketch->squares[j] -= real_part(share * conjugate(share)) * square;
    left += sketch->squares[j] < trusted * sketch->measured[j] ? measure(sketch, j)
                                                               : sketch->squares[j];
  }
  return left;
}

/* T was fitted to weighted rows, and is stored for plain ones. */
static void store_skeleton(const struct sketch *sketch, struct group *group) {
  const int32_t rank = group->rank = sketch->rank, others = sketch->size - rank;
  scalar *t = group->interpolation;
  uint16_t *places = (uint16_t *)(t + others * rank);
  float inverses[LARGEST_NODE];
  for (int32_t j = 0; j < sketch->size; ++j) {
    places[sketch->rows[j]] = (uint16_t)j;
    inverses[j] = 1 / sketch->weights[sketch->rows[j]];
  }
  for (int32_t k = 0; k < rank; ++k) {
    const float weight = sketch->weights[sketch->rows[k]];
    real square = 1;
    for (int32_t j = rank; j < sketch->size; ++j) {
      const scalar entry = column_of(sketch, j)[sketch->samples + k];
      square += real_part(entry * conjugate(entry));
      *t++ = entry * (weight * inverses[j]);
    }
    group->weights[k] = weight * sqrtf((float)square);
  }
}

static void find_skeleton(const struct skeleton_tables *tables, const struct kernels *kernels,
                          struct group *group, scalar *scratch) {
  struct sketch sketch = {.kernels = kernels,
                          .at = scratch,
                          .samples = sketch_size(group->size),
                          .size = group->size,
                          .stride = sketch_stride(group->size)};
  memset(scratch, 0, sizeof *scratch * (size_t)(sketch.stride * sketch.size));
  for (int32_t j = 0; j < sketch.size; ++j) {
    sketch.rows[j] = j;
    sketch.weights[j] = 1;
  }
  for (int32_t m = 0; m < group->member_count; ++m)
    add_piece(&sketch, &tables->pieces[tables->members[group->first_member + m]], group->axis,
              (const scalar *)tables->random + random_place(m));
  double left = 0;
  for (int32_t j = 0; j < sketch.size; ++j) left += measure(&sketch, j);
  while (!skeleton_suffices(group, sketch.rank, left)) left = add_pivot(&sketch);
  store_skeleton(&sketch, group);
}

/* A piece's rows, or columns, that are in the skeleton. */
struct selection {
  int32_t count;
  int32_t rows[LARGEST_NODE], places[LARGEST_NODE];
  real scales[LARGEST_NODE];
};

static void select_rows(const struct skeleton_tables *tables, const struct piece *piece, int axis,
                        struct selection *chosen) {
  const struct group *group = &tables->groups[piece->groups[axis]];
  const uint16_t *places = skeleton_places(group, sizeof(scalar)) + piece->offsets[axis];
  chosen->count = 0;
  for (int32_t i = 0; i < piece->sizes[axis]; ++i) {
    if (places[i] >= group->rank) continue;
    chosen->rows[chosen->count] = i;
    chosen->places[chosen->count] = places[i];
    chosen->scales[chosen->count++] = core_scale(piece, group, axis, i, places[i]);
  }
}

/* Copies the chosen rows of a factor without gaps. */
static scalar *pack_rows(struct strided factor, const struct selection *chosen, int32_t rank,
                         scalar *to) {
  for (int32_t k = 0; k < rank; ++k)
    for (int32_t i = 0; i < chosen->count; ++i)
      *to++ = ((const scalar *)factor.at)[chosen->rows[i] * factor.along + k * factor.deep];
  return to;
}

static void gather_core(const struct skeleton_tables *tables, const struct kernels *kernels,
                        const struct piece *piece, scalar *scratch) {
  struct selection rows, columns;
  select_rows(tables, piece, ROW_AXIS, &rows);
  select_rows(tables, piece, COLUMN_AXIS, &columns);
  if (rows.count == 0 || columns.count == 0) return;
  struct strided from = piece->factors[ROW_AXIS];
  if (piece->rank != DENSE) {
    scalar *right = pack_rows(from, &rows, piece->rank, scratch);
    scalar *product = pack_rows(piece->factors[COLUMN_AXIS], &columns, piece->rank, right);
    kernels->multiply(&(struct product){.rows = rows.count,
                                        .columns = columns.count,
                                        .depth = piece->rank,
                                        .c = product,
                                        .a = scratch,
                                        .c_stride = rows.count,
                                        .a_stride = rows.count,
                                        .b = {right, columns.count, 1, false},
                                        .overwrite = true});
    from = (struct strided){product, 1, rows.count};
    for (int32_t i = 0; i < rows.count; ++i) rows.rows[i] = i;
    for (int32_t j = 0; j < columns.count; ++j) columns.rows[j] = j;
  }
  const int32_t stride = tables->groups[piece->groups[ROW_AXIS]].rank;
  for (int32_t j = 0; j < columns.count; ++j) {
    const scalar *column = (const scalar *)from.at + columns.rows[j] * from.deep;
    scalar *to = (scalar *)piece->core + columns.places[j] * stride;
    for (int32_t i = 0; i < rows.count; ++i)
      to[rows.places[i]] = column[rows.rows[i]] * (rows.scales[i] * columns.scales[j]);
  }
}

struct drawing {
  const struct skeleton_tables *tables;
  const struct kernels *kernels;
  atomic_int next;
};

static void draw_work(void *argument, int part, int parts) {
  (void)parts;
  struct drawing *drawing = argument;
  const struct skeleton_tables *tables = drawing->tables;
  const bool finds = tables->step == FIND_SKELETONS;
  scalar *scratch = (scalar *)tables->scratch + part * skeleton_scratch(tables->largest_group);
  const unsigned mode = flush_subnormals();
  for (int32_t k = drawing->next++; k < (finds ? tables->group_count : tables->piece_count);
       k = drawing->next++) {
    if (finds)
      find_skeleton(tables, drawing->kernels, &tables->groups[k], scratch);
    else if (tables->pieces[k].core)
      gather_core(tables, drawing->kernels, &tables->pieces[k], scratch);
  }
  restore_subnormals(mode);
}

void TYPED(cpu_skeletonize)(const struct executor *executor, const struct skeleton_tables *tables) {
  parallel_run(tables->workers, draw_work,
               &(struct drawing){.tables = tables, .kernels = kernels_for(executor->instructions)});
}
