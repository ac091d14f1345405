/* The matrix and the plan as an executor's kernels see them. Every pointer is into the executor's
 * own memory, which for the CPU is the host's. */
#ifndef ILIUM_DEVICE_TABLES_H
#define ILIUM_DEVICE_TABLES_H

#include "factors/tables.h"
#include "plan/plan.h"

/* The rows of A, or of Aᵀ. */
struct matrix_tables {
  ilium_scalar scalar;
  int32_t n;
  int64_t entries;
  const int64_t *starts;
  const int32_t *columns;
  const int64_t *origins; /* for Aᵀ, the place of each entry in `values`; NULL for A */
  void *values;
  const double *scales; /* of these rows, as in struct preparation; NULL where none are known */

  ilium_symmetry symmetry; /* these three are as in struct matrix */
  const int64_t *source_starts, *sources;

  /* A block-diagonal matrix is independent systems, of which s has the rows and columns
   * system_starts[s] .. system_starts[s + 1]. Any other is one, and has no starts. */
  int32_t system_count;
  const int32_t *system_starts;
};

/* One system's rows, counted from 0. Its columns keep the numbers of the whole. */
EVERYWHERE struct matrix_tables system_rows(const struct matrix_tables *matrix, int32_t system) {
  struct matrix_tables rows = *matrix;
  rows.starts += matrix->system_starts[system];
  rows.scales += matrix->system_starts[system];
  rows.n = matrix->system_starts[system + 1] - matrix->system_starts[system];
  return rows;
}

/* What a factorization found, on the scaled matrix. Sizes are magnitudes, |re| + |im|, and a NaN
 * counts as larger than any number. */
struct factor_report {
  double largest_entry;      /* of the matrix */
  double largest_multiplier; /* of L; not kept for Cholesky */
  double largest_upper;      /* of U, or of L D, with the pivots; not kept for Cholesky */
  double largest_inverse;    /* of the inverted pivots, where Cholesky's pivot is the square */
  int32_t perturbed;         /* pivots that were replaced for being negligible */
  int32_t indefinite; /* nonzero once a Cholesky pivot was not positive; work may then stop */
  int32_t crowded;    /* a packed contribution had no room. That stops work by `indefinite` too */
  int32_t flaws;      /* of the matrix, if the plan `inspects` it */
};

/* What a GPU finds of a matrix. A symmetry's flaw times FLAW_BEYOND_ROUNDING is set too if rounding
 * cannot account for it. */
enum flaw {
  FLAW_NOT_FINITE = 1,
  FLAW_NOT_POSITIVE = 2,
  FLAW_NOT_SYMMETRIC = 4,
  FLAW_NOT_HERMITIAN = 8
};
enum { FLAW_BEYOND_ROUNDING = 4 };

static inline struct value_facts facts_of_flaws(int32_t flaws) {
  const bool inexact = (flaws & FLAW_NOT_SYMMETRIC) && (flaws & FLAW_NOT_HERMITIAN);
  const int32_t kept = inexact ? flaws / FLAW_BEYOND_ROUNDING : flaws;
  const struct value_facts facts = {!(flaws & FLAW_NOT_FINITE), !(kept & FLAW_NOT_SYMMETRIC),
                                    !(kept & FLAW_NOT_HERMITIAN), !(flaws & FLAW_NOT_POSITIVE),
                                    inexact};
  return facts;
}

/* The larger of two magnitudes, where a NaN is larger than any number. */
static inline double larger(double a, double b) { return b > a || b != b ? b : a; }

static inline void join_report(struct factor_report *all, const struct factor_report *own) {
  all->largest_entry = larger(all->largest_entry, own->largest_entry);
  all->largest_multiplier = larger(all->largest_multiplier, own->largest_multiplier);
  all->largest_upper = larger(all->largest_upper, own->largest_upper);
  all->largest_inverse = larger(all->largest_inverse, own->largest_inverse);
  all->perturbed += own->perturbed;
  all->indefinite |= own->indefinite;
  all->crowded |= own->crowded;
}

static inline bool is_overgrown(const struct factor_report *report, double entry_limit) {
  return entry_limit > 0 && report->largest_entry > entry_limit && report->largest_entry <= DBL_MAX;
}

struct pivot_rules {
  /* The pivot on the diagonal, or the 2x2 one that the tree marks, is taken if it is at least this
   * part of the rest of its column within the tile. Otherwise LU takes the column's largest entry,
   * and LDLᵀ searches the tile as Bunch and Kaufman's bounded (rook) rule does. With 0, LU never
   * exchanges rows. */
  double threshold;
  double negligible; /* a smaller pivot is replaced by this, with its sign if it has one */
  double
      multiplier_limit; /* a pivot fails if its column of L has an entry that is not below this */

  /* A smaller pivot of a front is set aside, unless its whole column is at hand and shows that it
   * would not fail. It fails with an infinite multiplier, but gets the inverse 0, so the other
   * pivots are those of the matrix without its row and column. */
  double vanishing;
};

enum phase {
  PHASE_UPDATE,
  PHASE_PANEL,
  PHASE_ASSEMBLY,
  PHASE_SMALL_FRONT,
  PHASE_WAIT,
  PHASE_COUNT
};

/* Nanoseconds on the executor's clock. It starts zeroed, so the earliest start is kept as the
 * largest complement. */
struct portion_time {
  uint64_t not_begin, end;
  uint64_t spent[PHASE_COUNT]; /* summed over the portion's units */
};

struct plan_tables {
  struct factor_tables factors; /* that it fills */
  struct pivot_rules rules;
  double entry_limit; /* if it is not 0, the lean form stops where an entry is larger */
  bool inspects;      /* a GPU looks for the matrix's flaws as it starts */

  /* Panels from this scalar on are on the device, and factors.size of them. It is 0 unless the
   * factors overflow, and go through the device in segments. */
  int64_t segment_begin;

  /* As in struct tree, struct layout, struct plan and struct schedule. */
  int32_t job_count, portion_count;
  const uint8_t *likely_pairs;
  const int32_t *front_of;
  const struct operation *operations;
  const struct routine *routines;
  const struct job *jobs;
  const int32_t *dependencies;
  const struct portion *portions;
  const int64_t *first_tickets;
  struct tiny_subtrees tiny;
  uint8_t *is_factored; /* by front, before the replay; NULL without tiny subtrees */
  bool is_live; /* the portions are one batch that was collected just now, and wait for nothing */

  int64_t *destinations; /* by matrix entry: its offset in the factors, or -1 if its side is not
                            stored */
  void *workspace;

  struct factor_report *report;
  struct portion_time *times;         /* by portion, or NULL when no trace is wanted */
  const struct task_runtime *runtime; /* what runs the jobs, or NULL for the device's own replay */
};

/* Sets the destination of entry e, unless that belongs to a compressed front. Then it gives the
 * block, of which the caller takes a place for place_entry, and otherwise -1. */
EVERYWHERE int64_t locate_entry(const struct plan_tables *plan, int32_t row, int32_t column,
                                int64_t e, struct spot *spot) {
  const struct factor_tables *factors = &plan->factors;
  const int32_t i = factors->row_position[row], j = factors->column_position[column];
  const int side = i < j ? UPPER : LOWER;
  if (side >= method_sides(factors->method)) return plan->destinations[e] = -1;
  const int32_t f = plan->front_of[MIN(i, j)];
  const struct front *front = &factors->fronts[f];
  const int32_t down = row_of_position(front, factors->borders, MAX(i, j));
  const int32_t across = MIN(i, j) - front->first_pivot;
  if (is_compressed(factors->lowrank.clusterings, f))
    return block_of_entry(&factors->lowrank.clusterings[f], factors->lowrank.cuts, factors->method,
                          side, down, across, spot);
  plan->destinations[e] =
      front->panels[side] + down + trapezoid_column(front->stride, factors->tiling.tile, across);
  return -1;
}

/* The workspace follows the factors. */
EVERYWHERE void place_entry(const struct plan_tables *plan, int64_t e, struct spot spot,
                            int64_t place) {
  plan->factors.lowrank.spots[place] = spot;
  plan->destinations[e] = plan->factors.size + plan->factors.lowrank.first_entry + place;
}

#endif
