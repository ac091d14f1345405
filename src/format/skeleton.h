/* The two steps by which an executor merges blocks into the hierarchical formats.
 *
 * Some pieces of a matrix share a group of n rows. An interpolative decomposition picks r of those
 * rows, the skeleton, such that each other row is a combination of them in all the pieces at once.
 * With the same for groups of columns, a piece A is P C Qᵀ, where the interpolations P and Q belong
 * to its groups, and the core C is A's own entries in the two skeletons.
 *
 *   FIND_SKELETONS  sketches each group's pieces by a random matrix, and picks rows of the sketch
 * by Gram-Schmidt with pivoting until what is left is small enough. GATHER_CORES    copies each
 * piece's part of its core.
 *
 * Cores are the pieces of the next level. An error in a skeleton's row reaches all the rows that it
 * stands for, so until a core is final, each row and column of it is multiplied by its weight: the
 * norm of its column in the product of all interpolations so far. */
#ifndef ILIUM_FORMAT_SKELETON_H
#define ILIUM_FORMAT_SKELETON_H

#include "format/blr.h"

enum skeleton_step { FIND_SKELETONS, GATHER_CORES };

/* Entry (i, k) is at[i * along + k * deep]. */
struct strided {
  const void *at;
  int32_t along, deep;
};

/* The arrays are by axis. A piece of low rank is -F₀ F₁ᵀ. For a dense one F₀ is the piece, and F₁
 * its transpose. */
struct piece {
  struct strided factors[2];
  const float *weights[2];      /* that its entries carry, or NULL for ones */
  void *core;                   /* NULL if a skeleton is empty */
  int32_t groups[2];            /* in `groups` */
  int16_t offsets[2], sizes[2]; /* within them */
  int16_t rank;                 /* or DENSE */
  bool is_final;                /* its core is */
};

/* The last three fields receive the results. */
struct group {
  int32_t axis, size;
  int32_t first_member, member_count; /* in `members`, which are pieces */
  float allowance;                    /* the squared Frobenius norm that they may lose together */
  int32_t rank;
  void *interpolation; /* as in struct linear_map */
  float *weights;      /* of the skeleton */
};

struct skeleton_tables {
  ilium_scalar scalar;
  enum skeleton_step step;
  int32_t piece_count, group_count;
  const struct piece *pieces;
  struct group *groups;
  const int32_t *members;
  const void *random; /* real numbers in (-1, 1), as scalars */

  /* Each of these threads or thread blocks has scratch space for a group of the largest size. */
  int32_t workers, largest_group;
  void *scratch;
};

/* The columns of a group's sketch. Fewer would fit the interpolation to the sketch's noise. */
EVERYWHERE int32_t sketch_size(int32_t group) { return ROUND_UP(group + group / 4 + 8, 8); }

/* Each row of a sketch is followed by its row of T. */
EVERYWHERE int32_t sketch_stride(int32_t group) { return sketch_size(group) + ROUND_UP(group, 8); }

/* After the sketch there is room for that of one factor. Gathering needs three quarter blocks. */
EVERYWHERE int64_t skeleton_scratch(int32_t group) {
  return MAX(sketch_stride(group) * group + sketch_size(group) * HIGHEST_RANK,
             3 * CLUSTER * CLUSTER / 4);
}

/* The members of a group take their random matrices from different places of one array. */
enum { RANDOM_PLACES = 16381, RANDOM_STEP = 61 };

EVERYWHERE int32_t random_place(int32_t member) {
  return member % RANDOM_PLACES * RANDOM_STEP % RANDOM_PLACES;
}

/* Whether `rank` rows will do, if they leave this squared norm of the sketch. The random numbers
 * have variance 1/3. A fit of r coefficients to s samples leaves (s - r) / s of the best error in
 * the samples, and has s / (s - r) of it elsewhere. */
EVERYWHERE bool skeleton_suffices(const struct group *group, int32_t rank, double left) {
  const double samples = sketch_size(group->size), spare = samples - rank;
  return rank == group->size || 3 * left * samples <= group->allowance * spare * spare;
}

EVERYWHERE const uint16_t *skeleton_places(const struct group *group, int64_t scalar_bytes) {
  return (const uint16_t *)((const char *)group->interpolation +
                            scalar_bytes * (group->size - group->rank) * group->rank);
}

/* What a piece's row i is multiplied by, on its way to this place of the core. */
EVERYWHERE float core_scale(const struct piece *piece, const struct group *group, int axis,
                            int32_t i, int32_t place) {
  return (piece->is_final ? 1 : group->weights[place]) /
         (piece->weights[axis] ? piece->weights[axis][i] : 1);
}

#endif
