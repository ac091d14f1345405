/* One step of coarsening: grows small, tightly knit clusters and contracts each to a vertex.
 *
 * Clusters of eight shrink a graph in a third as many passes as matched pairs do. The vertices
 * are cut into consecutive pieces and no cluster leaves its piece, so threads need not agree on
 * anything. That costs little, because neighbours have nearby numbers. Where they do not, as in
 * a bushy tree, the clusters stay small, and the step is done again in one piece. */
#include "order/dissection/separator.h"

#include "support/numbers.h"

#include <string.h>

struct coarsening {
  const struct graph *fine;
  struct graph *coarse;
  int pieces, cluster_size;
  int32_t weight_limit;
  uint64_t seed;
  int32_t *clusters;     /* by fine vertex */
  int32_t *next_members; /* by fine vertex: the next of its cluster, or -1 */
  int32_t *founders;     /* a piece's clusters' first members, from the piece's start */
  int32_t *weights;      /* likewise, their weights */
  int32_t cluster_starts[MAX_PIECES + 1];
  int64_t entry_starts[MAX_PIECES + 1], entries[MAX_PIECES];
};

/* The free vertices around a growing cluster, within the piece [first, first + count). */
struct fringe {
  int32_t first, count;
  int32_t *pulls; /* from `first`: strength of the edges to the cluster; negative once taken */
  int32_t *candidates;
  int32_t candidate_count;
};

/* A cluster's members lie in a few breadth-first levels, and later clusters' just after them. */
static inline struct vertex read_member(const struct graph *fine, int32_t v) {
  if (v + 2 * PREFETCH_DISTANCE < fine->n) {
    __builtin_prefetch(&fine->vertices[v + 2 * PREFETCH_DISTANCE]);
    __builtin_prefetch(neighbours_of(fine, v + PREFETCH_DISTANCE));
  }
  return fine->vertices[v];
}

static void widen_fringe(const struct graph *fine, int32_t member, struct fringe *fringe) {
  const struct vertex vertex = read_member(fine, member);
  const int32_t *neighbours = fine->neighbours + vertex.start;
  const uint16_t *strengths = fine->strengths ? fine->strengths + vertex.start : NULL;
  const uint32_t first = (uint32_t)fringe->first, outside = (uint32_t)fringe->count;
  int32_t *pulls = fringe->pulls, *candidates = fringe->candidates;
  int32_t count = fringe->candidate_count;
  for (int32_t k = 0; k < vertex.degree; k++) {
    const uint32_t u = MIN((uint32_t)neighbours[k] - first, outside);
    const int32_t pull = pulls[u];
    candidates[count] = (int32_t)u;
    count += pull == 0;
    pulls[u] = pull + ((strengths ? strengths[k] : 1) & ~(pull >> 31));
  }
  fringe->candidate_count = count;
}

/* The earliest of the most strongly pulled candidates, or -1. */
static int32_t strongest_candidate(const struct fringe *fringe) {
  int64_t best = 0;
  for (int32_t k = 0; k < fringe->candidate_count; k++) {
    const int64_t key = fringe->pulls[fringe->candidates[k]] * (INT64_C(1) << 32) - k;
    best = MAX(best, key);
  }
  return best > 0 ? fringe->first + fringe->candidates[(uint32_t)-best] : -1;
}

static void join(struct coarsening *c, struct fringe *fringe, int32_t v, int32_t cluster) {
  const int32_t founder = c->founders[fringe->first + cluster];
  c->clusters[v] = cluster;
  c->next_members[v] = v == founder ? -1 : c->next_members[founder];
  if (v != founder) c->next_members[founder] = v;
  c->weights[fringe->first + cluster] += c->fine->vertices[v].weight;
  fringe->pulls[v - fringe->first] = -1;
}

static void grow_cluster(struct coarsening *c, struct fringe *fringe, int32_t cluster) {
  const int32_t *weight = &c->weights[fringe->first + cluster];
  for (int size = 1; size < c->cluster_size; size++) {
    const int32_t v = strongest_candidate(fringe);
    if (v < 0 || *weight + c->fine->vertices[v].weight > c->weight_limit) break;
    join(c, fringe, v, cluster);
    if (size + 1 < c->cluster_size) widen_fringe(c->fine, v, fringe);
  }
  for (int32_t k = 0; k < fringe->candidate_count; k++) fringe->pulls[fringe->candidates[k]] >>= 31;
}

/* The cluster with room that a vertex without free neighbours is most tied to, or -1. */
static int32_t find_shelter(const struct coarsening *c, const struct fringe *fringe, int32_t v) {
  const struct vertex vertex = c->fine->vertices[v];
  int32_t shelter = -1;
  float best = 0;
  for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
    const int32_t u = c->fine->neighbours[e];
    if (u < fringe->first || u >= fringe->first + fringe->count) continue;
    const int32_t weight = c->weights[fringe->first + c->clusters[u]] + vertex.weight;
    const float tie = (c->fine->strengths ? (float)c->fine->strengths[e] : 1) / (float)weight;
    if (weight > c->weight_limit || tie <= best) continue;
    best = tie;
    shelter = c->clusters[u];
  }
  return shelter;
}

/* Numbers the piece's clusters from zero. */
static void cluster_piece(struct workspace *workspace, void *argument, int piece) {
  struct coarsening *c = argument;
  const int32_t first = piece_start(c->fine->n, c->pieces, piece);
  const int32_t count = piece_start(c->fine->n, c->pieces, piece + 1) - first;
  struct fringe fringe = {.first = first, .count = count};
  fringe.pulls = TAKE(workspace, int32_t, count + 1);
  fringe.candidates = TAKE(workspace, int32_t, count + 1);
  if (has_failed(workspace)) return;
  memset(fringe.pulls, 0, (size_t)count * sizeof *fringe.pulls);
  fringe.pulls[count] = -1; /* stands for all vertices of other pieces */

  uint64_t seed = c->seed;
  const int32_t offset = seed ? random_below(&seed, count) : 0;
  int32_t cluster_count = 0;
  int64_t entries = 0;
  for (int32_t k = offset; k < offset + count; k++) {
    const int32_t v = first + (k < count ? k : k - count);
    entries += c->fine->vertices[v].degree;
    if (fringe.pulls[v - first] < 0) continue;
    fringe.candidate_count = 0;
    widen_fringe(c->fine, v, &fringe);
    int32_t cluster = fringe.candidate_count == 0 ? find_shelter(c, &fringe, v) : -1;
    if (cluster < 0) {
      cluster = cluster_count++;
      c->founders[first + cluster] = v;
      c->weights[first + cluster] = 0;
    }
    join(c, &fringe, v, cluster);
    grow_cluster(c, &fringe, cluster);
  }
  c->cluster_starts[piece + 1] = cluster_count;
  /* Each later member of a cluster has an edge within it, which both its ends list. */
  c->entry_starts[piece + 1] = entries - 2 * (int64_t)(count - cluster_count) + 1;
}

static void renumber_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct coarsening *c = argument;
  const int32_t end = piece_start(c->fine->n, c->pieces, piece + 1);
  const int32_t offset = c->cluster_starts[piece];
  for (int32_t v = piece_start(c->fine->n, c->pieces, piece); v < end; v++)
    c->clusters[v] += offset;
}

/* Writes a cluster's list and gives its length. `sums` is zero before and after. */
static int32_t contract_cluster(const struct coarsening *c, int32_t cluster, int32_t founder,
                                int64_t start, uint32_t *sums) {
  const struct graph *fine = c->fine;
  const int32_t *clusters = c->clusters;
  int32_t *list = c->coarse->neighbours + start;
  int32_t degree = 0;
  sums[cluster] = 1; /* keeps the cluster out of its own list */
  for (int32_t v = founder; v >= 0; v = c->next_members[v]) {
    const struct vertex vertex = read_member(fine, v);
    for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
      const int32_t other = clusters[fine->neighbours[e]];
      const uint32_t sum = sums[other];
      list[degree] = other;
      degree += sum == 0;
      sums[other] = MIN(sum + (fine->strengths ? fine->strengths[e] : 1), UINT16_MAX);
    }
  }
  sums[cluster] = 0;
  for (int32_t k = 0; k < degree; k++) {
    c->coarse->strengths[start + k] = (uint16_t)sums[list[k]];
    sums[list[k]] = 0;
  }
  return degree;
}

static void contract_piece(struct workspace *workspace, void *argument, int piece) {
  struct coarsening *c = argument;
  uint32_t *sums = TAKE(workspace, uint32_t, c->coarse->n);
  if (has_failed(workspace)) return;
  memset(sums, 0, (size_t)c->coarse->n * sizeof *sums);
  int32_t place = piece_start(c->fine->n, c->pieces, piece);
  int64_t start = c->entry_starts[piece];
  for (int32_t v = c->cluster_starts[piece]; v < c->cluster_starts[piece + 1]; v++, place++) {
    const int32_t degree = contract_cluster(c, v, c->founders[place], start, sums);
    c->coarse->vertices[v] = (struct vertex){start, degree, c->weights[place]};
    start += degree;
  }
  c->entries[piece] = start - c->entry_starts[piece];
}

static bool find_clusters(struct workspace *workspace, struct coarsening *c) {
  if (!team_run(workspace, c->pieces, cluster_piece, c)) return false;
  for (int piece = 0; piece < c->pieces; piece++) {
    c->cluster_starts[piece + 1] += c->cluster_starts[piece];
    c->entry_starts[piece + 1] += c->entry_starts[piece];
  }
  if (c->pieces == 1) return true;
  if (c->cluster_starts[c->pieces] <= SCATTERED_COARSENING * c->fine->n)
    return team_run(workspace, c->pieces, renumber_piece, c);
  c->pieces = 1;
  return find_clusters(workspace, c);
}

bool coarsen(struct workspace *workspace, const struct graph *fine, int pieces, int cluster_size,
             uint64_t seed, struct graph *coarse, int32_t **clusters) {
  struct coarsening c = {
      .fine = fine, .coarse = coarse, .pieces = pieces, .cluster_size = cluster_size, .seed = seed};
  c.weight_limit = 1 + fine->weight / FEWEST_CLUSTERS;
  *clusters = c.clusters = TAKE(workspace, int32_t, fine->n);
  c.next_members = TAKE(workspace, int32_t, fine->n);
  c.founders = TAKE(workspace, int32_t, fine->n);
  c.weights = TAKE(workspace, int32_t, fine->n);
  if (!find_clusters(workspace, &c)) return false;
  pieces = c.pieces;

  *coarse = (struct graph){.n = c.cluster_starts[pieces], .weight = fine->weight};
  coarse->vertices = TAKE(workspace, struct vertex, coarse->n);
  coarse->neighbours = TAKE(workspace, int32_t, c.entry_starts[pieces]);
  coarse->strengths = TAKE(workspace, uint16_t, c.entry_starts[pieces]);
  if (!team_run(workspace, pieces, contract_piece, &c)) return false;
  for (int piece = 0; piece < pieces; piece++) coarse->entries += c.entries[piece];
  return true;
}
