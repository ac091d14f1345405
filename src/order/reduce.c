/* Twins are found by Ashcraft's checksums. A group is named by its leader, its lowest vertex. */
#include "order/reduce.h"

#include "order/blocks.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* A vertex is dense above this many times the root of the order: AMD's own rule. */
enum { DENSE_FACTOR = 10, DENSE = -1, VERTICES_PER_CHUNK = 1024 };

struct grouping {
  const struct pattern *graph;
  const int32_t *partner;
  int64_t dense_degree;
  int32_t block_size;  /* if it is above 1, the groups are runs of this many vertices */
  uint32_t *checksums; /* of each vertex with its neighbours; NULL to leave twins apart */
  int32_t *leaders;    /* by group */
  int threads;
};

int64_t dense_degree(int32_t n) { return (int64_t)(DENSE_FACTOR * sqrt(n)); }

static int32_t partner_of(const int32_t *partner, int32_t v) { return partner ? partner[v] : -1; }

static int64_t degree_of(const struct pattern *graph, int32_t v) {
  return graph->starts[v + 1] - graph->starts[v];
}

static uint32_t checksum(const struct pattern *graph, int32_t v) {
  uint32_t sum = (uint32_t)v * (uint32_t)v;
  for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++)
    sum += (uint32_t)graph->indices[e] * (uint32_t)graph->indices[e];
  return sum;
}

/* Whether v's list, which has u < v at `place`, is u's list with u instead of v. */
static bool are_twins(const struct pattern *graph, int32_t u, int32_t v, int64_t place) {
  const int32_t *of_u = graph->indices + graph->starts[u];
  const int32_t *of_v = graph->indices + graph->starts[v];
  const int64_t degree = degree_of(graph, v);
  if (degree_of(graph, u) != degree || memcmp(of_u, of_v, (size_t)place * sizeof *of_u) != 0)
    return false;
  for (; place + 1 < degree && of_v[place + 1] < v; place++)
    if (of_u[place] != of_v[place + 1]) return false;
  return memcmp(of_u + place + 1, of_v + place + 1, (size_t)(degree - place - 1) * sizeof *of_u) ==
         0;
}

static int32_t find_leader(const struct grouping *grouping, int32_t v) {
  const struct pattern *graph = grouping->graph;
  const int32_t mate = partner_of(grouping->partner, v);
  if (degree_of(graph, v) > grouping->dense_degree) return DENSE;
  if (mate >= 0) return degree_of(graph, mate) > grouping->dense_degree ? DENSE : MIN(v, mate);
  if (!grouping->checksums) return v - v % grouping->block_size;
  for (int64_t e = graph->starts[v]; e < graph->starts[v + 1] && graph->indices[e] < v; e++) {
    const int32_t u = graph->indices[e];
    if (grouping->checksums[u] == grouping->checksums[v] && partner_of(grouping->partner, u) < 0 &&
        are_twins(graph, u, v, e - graph->starts[v]))
      return u;
  }
  return v;
}

/* Gives how many vertices lead a group. */
static int32_t find_leaders(const struct grouping *grouping, int32_t *leader_of) {
  const int32_t n = grouping->graph->n;
  int32_t count = 0;
#pragma omp parallel num_threads(grouping->threads)
  {
    if (grouping->checksums) {
#pragma omp for schedule(dynamic, VERTICES_PER_CHUNK)
      for (int32_t v = 0; v < n; v++) grouping->checksums[v] = checksum(grouping->graph, v);
    }
#pragma omp for schedule(dynamic, VERTICES_PER_CHUNK) reduction(+ : count)
    for (int32_t v = 0; v < n; v++) {
      leader_of[v] = find_leader(grouping, v);
      count += leader_of[v] == v;
    }
  }
  return count;
}

/* Replaces each vertex's leader by its group. */
static void number_groups(const struct grouping *grouping, struct reduction *reduction) {
  int32_t *groups = reduction->groups;
  for (int32_t v = 0, count = 0; v < grouping->graph->n; v++) {
    if (groups[v] == v) {
      grouping->leaders[count] = v;
      reduction->weights[count] = 1;
      groups[v] = count++;
    } else if (groups[v] != DENSE) {
      groups[v] = groups[groups[v]];
      reduction->weights[groups[v]]++;
    }
  }
}

/* Counts a group's neighbours, and writes them if `list` is not NULL. Twins add none to their
 * leader's. `marks`, which runs from DENSE, holds no `mark` before. */
static int32_t list_neighbours(const struct grouping *grouping, const int32_t *groups,
                               int32_t group, int32_t *marks, int32_t mark, int32_t *list) {
  const struct pattern *graph = grouping->graph;
  const int32_t leader = grouping->leaders[group];
  const int32_t members[2] = {leader, partner_of(grouping->partner, leader)};
  int32_t count = 0;
  marks[DENSE] = marks[group] = mark;
  for (int m = 0; m < 2 && members[m] >= 0; m++)
    for (int64_t e = graph->starts[members[m]], end = graph->starts[members[m] + 1]; e < end; e++) {
      const int32_t other = groups[graph->indices[e]];
      if (marks[other] == mark) continue;
      marks[other] = mark;
      if (list) list[count] = other;
      count++;
    }
  return count;
}

static ilium_status connect_groups(struct context *context, const struct grouping *grouping,
                                   struct reduction *reduction) {
  struct pattern *quotient = &reduction->graph;
  const int64_t stride = (int64_t)quotient->n + 1;
  int32_t *all_marks = NEW(context, int32_t, stride * grouping->threads);
  if (!all_marks) return OUT_OF_MEMORY(context);
#pragma omp parallel num_threads(grouping->threads)
  {
    int32_t *marks = all_marks + stride * omp_get_thread_num() + 1;
    memset(marks, 0, (size_t)quotient->n * sizeof *marks);
#pragma omp for schedule(dynamic, VERTICES_PER_CHUNK)
    for (int32_t g = 0; g < quotient->n; g++)
      quotient->starts[g + 1] = list_neighbours(grouping, reduction->groups, g, marks, g + 1, NULL);
#pragma omp single
    {
      quotient->starts[0] = 0;
      for (int32_t g = 0; g < quotient->n; g++) quotient->starts[g + 1] += quotient->starts[g];
      quotient->indices = NEW(context, int32_t, quotient->starts[quotient->n]);
    }
#pragma omp for schedule(dynamic, VERTICES_PER_CHUNK)
    for (int32_t g = 0; g < (quotient->indices ? quotient->n : 0); g++)
      list_neighbours(grouping, reduction->groups, g, marks, -g - 1,
                      quotient->indices + quotient->starts[g]);
  }
  memory_free(all_marks);
  return quotient->indices ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static ilium_status group_vertices(struct context *context, struct grouping *grouping,
                                   struct reduction *reduction) {
  const int32_t count = find_leaders(grouping, reduction->groups);
  if (count == grouping->graph->n) {
    memory_free(reduction->groups);
    *reduction = (struct reduction){.graph = *grouping->graph};
    return ILIUM_OK;
  }
  reduction->graph.n = count;
  reduction->graph.starts = NEW(context, int64_t, (int64_t)count + 1);
  reduction->weights = NEW(context, int32_t, count);
  grouping->leaders = NEW(context, int32_t, count);
  if (!reduction->graph.starts || !reduction->weights || !grouping->leaders)
    return OUT_OF_MEMORY(context);
  number_groups(grouping, reduction);
  return connect_groups(context, grouping, reduction);
}

ilium_status reduce_graph(struct context *context, const struct pattern *graph,
                          const int32_t *partner, int64_t most_neighbours, bool merge_twins,
                          struct reduction *reduction) {
  const int32_t block_size = partner ? 1 : common_block_size(context, graph);
  merge_twins &= block_size == 1;
  struct grouping grouping = {.graph = graph,
                              .block_size = block_size,
                              .partner = partner,
                              .dense_degree = most_neighbours,
                              .checksums = merge_twins ? NEW(context, uint32_t, graph->n) : NULL,
                              .threads =
                                  context_threads_for(context, graph->n + graph->starts[graph->n])};
  *reduction = (struct reduction){.groups = NEW(context, int32_t, graph->n)};
  const ilium_status status = reduction->groups && (grouping.checksums || !merge_twins)
                                  ? group_vertices(context, &grouping, reduction)
                                  : OUT_OF_MEMORY(context);
  memory_free(grouping.checksums);
  memory_free(grouping.leaders);
  return status;
}

void list_ungrouped(int32_t n, const int32_t *partner, const int32_t *groups, int32_t *order) {
  for (int32_t v = 0; v < n; v++) {
    const int32_t mate = partner_of(partner, v);
    if ((groups && groups[v] != DENSE) || (mate >= 0 && mate < v)) continue;
    *order++ = v;
    if (mate > v) *order++ = mate;
  }
}

void expand_order(struct reduction *reduction, int32_t n, const int32_t *partner, int32_t *order) {
  if (!reduction->groups) return;
  int32_t *next_places = reduction->weights, grouped = 0;
  for (int32_t k = 0; k < reduction->graph.n; k++) {
    const int32_t weight = reduction->weights[order[k]];
    next_places[order[k]] = grouped;
    grouped += weight;
  }
  for (int32_t v = 0; v < n; v++)
    if (reduction->groups[v] != DENSE) order[next_places[reduction->groups[v]]++] = v;
  if (grouped < n) list_ungrouped(n, partner, reduction->groups, order + grouped);
}

void reduction_free(struct reduction *reduction) {
  if (reduction->groups) pattern_free(&reduction->graph);
  memory_free(reduction->groups);
  memory_free(reduction->weights);
  *reduction = (struct reduction){0};
}
