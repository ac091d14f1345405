/* The update of a region by earlier pivots. A small one reads its operands where they lie. A large
 * one packs them across the panel's tiles, so that it passes over the region seldom, or goes to
 * the BLAS on a processor for which there are no kernels of its own. */
#include "backend/cpu/factor.h"
#include "support/blas.h"

/* Packing pays once each operand is used this often, in an update at least this deep. */
enum { LEAST_PACKED_SIDE = 48, LEAST_PACKED_DEPTH = 24 };

/* A product into one tile of a region's columns, with only its operands and depth left to fill. */
static inline struct product product_into(const struct bench *bench, struct region region,
                                          int32_t column, bool overwrite) {
  const struct columns c = front_columns(bench, region.side, column);
  return (struct product){.rows = region.row_end - region.row_begin,
                          .columns = MIN(bench->plan->tiling.tile, region.column_end - column),
                          .c = c.at + region.row_begin,
                          .c_stride = c.stride,
                          .b.conjugated = bench->conjugated,
                          .overwrite = overwrite,
                          .lower = true,
                          .diagonal = column - region.row_begin};
}

static void multiply_by_blas(const struct product *p) {
  const int32_t top = MAX(p->diagonal, 0);
  BLAS(gemm)
  (CblasColMajor, CblasNoTrans, p->b.conjugated ? CblasConjTrans : CblasTrans, p->rows - top,
   p->columns, p->depth, BLAS_SCALAR(-1), p->a + top, (int)p->a_stride, p->b.at, (int)p->b.down,
   BLAS_SCALAR(!p->overwrite), p->c + top, (int)p->c_stride);
}

static void update_in_place(const struct bench *bench, struct region region, int32_t begin,
                            int32_t end, bool overwrite, void (*multiply)(const struct product *)) {
  const int32_t tile = bench->plan->tiling.tile;
  for (int32_t j = region.column_begin; j < MIN(region.column_end, region.row_end); j += tile) {
    struct product product = product_into(bench, region, j, overwrite);
    for (int32_t k = begin; k < end; k += tile) {
      const struct columns own = panel_columns(bench, region.side, k);
      product.depth = MIN(tile, end - k);
      product.a = own.at + region.row_begin;
      product.a_stride = product.b.down = own.stride;
      product.b.at = panel_columns(bench, !region.side, k).at + j;
      product.b.across = 1;
      multiply(&product);
      product.overwrite = false;
    }
  }
}

static void pack_panel(const struct bench *bench, int side, int32_t row_begin, int32_t row_end,
                       int32_t begin, int32_t end, int32_t height, scalar *to) {
  const int32_t tile = bench->plan->tiling.tile;
  for (int32_t k = begin; k < end; k += tile) {
    const struct columns from = panel_columns(bench, side, k);
    bench->kernels->pack(&(struct packing){.rows = row_end - row_begin,
                                           .columns = MIN(tile, end - k),
                                           .height = height,
                                           .depth = end - begin,
                                           .from = from.at + row_begin,
                                           .stride = from.stride,
                                           .to = to + (k - begin) * height});
  }
}

static void update_packed(const struct bench *bench, struct region region, int32_t begin,
                          int32_t end, bool overwrite) {
  const struct kernels *kernels = bench->kernels;
  const int32_t depth = end - begin, height = PACKED_SLIVERS * kernels->block_rows;
  scalar *a = bench->scratch, *b = a + height * depth;
  pack_panel(bench, !region.side, region.column_begin, region.column_end, begin, end,
             kernels->block_columns, b);
  for (struct region part = region; part.row_begin < region.row_end; part.row_begin += height) {
    part.row_end = MIN(region.row_end, part.row_begin + height);
    pack_panel(bench, region.side, part.row_begin, part.row_end, begin, end, kernels->block_rows,
               a);
    for (int32_t j = part.column_begin; j < MIN(part.column_end, part.row_end);
         j += bench->plan->tiling.tile) {
      struct product product = product_into(bench, part, j, overwrite);
      product.packed = true;
      product.depth = depth;
      product.a = a;
      product.b.at = b + (j - part.column_begin) * depth;
      kernels->multiply(&product);
    }
  }
}

void TYPED(update_region)(const struct bench *bench, struct region region, int32_t depth_begin,
                          int32_t depth_end, bool overwrite) {
  const int32_t rows = region.row_end - region.row_begin;
  const bool large = rows > CPU_TILE && depth_end - depth_begin >= LEAST_PACKED_DEPTH &&
                     region.column_end - region.column_begin >= LEAST_PACKED_SIDE;
  if (!large || bench->prefers_blas) {
    update_in_place(bench, region, depth_begin, depth_end, overwrite,
                    large ? multiply_by_blas : bench->kernels->multiply);
    return;
  }
  for (int32_t k = depth_begin; k < depth_end; k += PACKED_DEPTH)
    update_packed(bench, region, k, MIN(k + PACKED_DEPTH, depth_end),
                  overwrite && k == depth_begin);
}
