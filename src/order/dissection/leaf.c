/* Orders a part that is not dissected further. As Pellegrini, Roman and Amestoy showed, degrees
 * should count the halo: the vertices of separators around the part. It joins the graph, and is
 * never eliminated. What is too large for rows of bits, or has hubs, goes to CAMD, the constrained
 * minimum degree of Amestoy, Davis and Duff. */
#include "order/dissection/part.h"

#include "order/dissection/least_fill.h"
#include "support/numbers.h"

#include <camd.h>
#include <string.h>

/* The part's vertices, then its halo's. Only the former have lists at first. */
struct leaf {
  int32_t inner_count, count;
  int32_t *starts, *lengths, *lists;
  int32_t entries;
};

/* An open hash table from the input's vertices to the leaf's. */
struct numbering {
  struct slot {
    int32_t vertex, number;
  } * slots;
  int bits;
};

static int32_t number_of(const struct numbering *numbering, int32_t vertex, struct leaf *leaf) {
  const uint32_t mask = UINT32_MAX >> (32 - numbering->bits);
  uint32_t place = (uint32_t)vertex * UINT32_C(0x9e3779b1) >> (32 - numbering->bits);
  for (; numbering->slots[place].vertex != vertex; place = (place + 1) & mask)
    if (numbering->slots[place].vertex < 0) {
      numbering->slots[place] = (struct slot){vertex, leaf->count};
      leaf->lengths[leaf->count] = 0;
      return leaf->count++;
    }
  return numbering->slots[place].number;
}

static void gather_lists(const struct pattern *input, const int32_t *vertices,
                         const struct numbering *numbering, struct leaf *leaf) {
  for (int32_t v = 0; v < leaf->inner_count; v++) number_of(numbering, vertices[v], leaf);
  for (int32_t v = 0; v < leaf->inner_count; v++) {
    leaf->starts[v] = leaf->entries;
    for (int64_t e = input->starts[vertices[v]]; e < input->starts[vertices[v] + 1]; e++) {
      const int32_t u = leaf->lists[leaf->entries++] =
          number_of(numbering, input->indices[e], leaf);
      leaf->lengths[u]++;
    }
  }
  for (int32_t v = 0; v < leaf->inner_count; v++)
    leaf->lengths[v] = (int32_t)(input->starts[vertices[v] + 1] - input->starts[vertices[v]]);
}

static void mirror_into_halo(struct leaf *leaf) {
  for (int32_t h = leaf->inner_count; h < leaf->count; h++)
    leaf->starts[h] = leaf->entries += leaf->lengths[h];
  for (int32_t v = 0; v < leaf->inner_count; v++)
    for (int32_t e = leaf->starts[v]; e < leaf->starts[v] + leaf->lengths[v]; e++)
      if (leaf->lists[e] >= leaf->inner_count) leaf->lists[--leaf->starts[leaf->lists[e]]] = v;
}

/* camd_2 is CAMD's core, which allocates nothing. Gives the leaf's vertices in order, or NULL. */
static int32_t *call_camd(struct workspace *workspace, struct leaf *leaf, int32_t room) {
  enum { SIZES, NEXT, ORDER, HEAD, ELEMENTS, DEGREES, MARKS, SETS, BUCKETS, ARRAYS };
  const int64_t size = (int64_t)leaf->count + 1;
  int32_t *work = TAKE(workspace, int32_t, ARRAYS * size);
  if (has_failed(workspace)) return NULL;
  mirror_into_halo(leaf);
  for (int32_t v = 0; v < leaf->count; v++) work[SETS * size + v] = v >= leaf->inner_count;
  double control[CAMD_CONTROL];
  camd_defaults(control);
  control[CAMD_DENSE] = -1;
  camd_2(leaf->count, leaf->starts, leaf->lists, leaf->lengths, room, leaf->entries,
         work + SIZES * size, work + NEXT * size, work + ORDER * size, work + HEAD * size,
         work + ELEMENTS * size, work + DEGREES * size, work + MARKS * size, control, NULL,
         work + SETS * size, work + BUCKETS * size);
  return work + ORDER * size;
}

/* Least fill would feed a hub's clique for too long. */
static bool suits_bits(const struct leaf *leaf) {
  if (leaf->inner_count > MOST_BIT_ROWS || leaf->count > MOST_WORDS * WORD_BITS) return false;
  int32_t most = 0;
  for (int32_t v = 0; v < leaf->inner_count; v++) most = MAX(most, leaf->lengths[v]);
  return (int64_t)most * leaf->inner_count <= (int64_t)LEAF_HUB * leaf->entries;
}

/* Gives the part's vertices in order, or NULL. */
static int32_t *order_in_bits(struct workspace *workspace, const struct leaf *leaf) {
  const int32_t n = leaf->inner_count, words = DIVIDE_UP(leaf->count, WORD_BITS);
  uint64_t *rows = TAKE(workspace, uint64_t, n * words);
  int32_t *order = TAKE(workspace, int32_t, n);
  if (has_failed(workspace)) return NULL;
  memset(rows, 0, sizeof *rows * (size_t)n * (size_t)words);
  for (int32_t v = 0; v < n; v++) {
    uint64_t *row = rows + (int64_t)v * words;
    row[v / WORD_BITS] = UINT64_C(1) << v % WORD_BITS;
    for (int32_t e = leaf->starts[v]; e < leaf->starts[v] + leaf->lengths[v]; e++)
      row[(uint32_t)leaf->lists[e] / WORD_BITS] |= UINT64_C(1) << leaf->lists[e] % WORD_BITS;
  }
  order_by_least_fill(n, words, rows, order);
  return order;
}

bool order_leaf(struct workspace *workspace, struct dissection *dissection,
                const struct part *part) {
  const struct pattern *input = dissection->input;
  const int32_t n = part->graph.n;
  int32_t *vertices = part->labels, *order = dissection->order + part->first;
  int64_t entries = 0;
  for (int32_t v = 0; v < n; v++) {
    order[v] = vertices[v] = dissection->vertex_of_label[vertices[v]];
    __builtin_prefetch(&input->indices[input->starts[vertices[v]]]);
    entries += input->starts[vertices[v] + 1] - input->starts[vertices[v]];
  }
  const int64_t most = MIN(n + entries, input->n), room = 3 * entries + 2 * most;
  if (n <= 2 || entries == 0 || room >= INT32_MAX) return true;

  struct numbering numbering = {.bits = 1};
  while (INT64_C(1) << numbering.bits < most + most / 4) numbering.bits++;
  numbering.slots = TAKE(workspace, struct slot, INT64_C(1) << numbering.bits);
  struct leaf leaf = {.inner_count = n};
  leaf.starts = TAKE(workspace, int32_t, most);
  leaf.lengths = TAKE(workspace, int32_t, most);
  leaf.lists = TAKE(workspace, int32_t, room);
  if (has_failed(workspace)) return false;
  memset(numbering.slots, -1, sizeof *numbering.slots << numbering.bits);
  gather_lists(input, vertices, &numbering, &leaf);
  const int32_t *chosen = suits_bits(&leaf) ? order_in_bits(workspace, &leaf)
                                            : call_camd(workspace, &leaf, (int32_t)room);
  if (!chosen) return false;
  for (int32_t k = 0, placed = 0; placed < n; k++)
    if (chosen[k] < n) order[placed++] = vertices[chosen[k]];
  return true;
}
