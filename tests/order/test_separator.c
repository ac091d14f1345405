/* The steps of one bisection, against their definitions and against exhaustive search. */
#include "order/graphs.h"

#include "order/dissection/cut.h"
#include "support/numbers.h"

static struct context context = {.threads = 1};
static struct team team;

static int create_team(void **state) {
  const ilium_status status = team_create(&context, 1, &team);
  *state = team.workspaces;
  return (int)status;
}

static int free_team(void **state) {
  (void)state;
  team_free(&team);
  return context.bytes != 0;
}

/* The graph, with random weights up to `heaviest`, takes the place of all else in the workspace. */
static struct graph weigh(struct workspace *workspace, struct edges *edges, int32_t heaviest,
                          uint64_t seed) {
  struct pattern pattern = finish(edges);
  workspace->top = (struct workspace_mark){0};
  struct graph graph = {.n = pattern.n, .entries = pattern.starts[pattern.n]};
  graph.vertices = TAKE(workspace, struct vertex, graph.n);
  graph.neighbours = TAKE(workspace, int32_t, graph.entries);
  for (int32_t v = 0; v < graph.n; v++) {
    const int32_t degree = (int32_t)(pattern.starts[v + 1] - pattern.starts[v]);
    graph.vertices[v] = (struct vertex){pattern.starts[v], degree, 1 + draw(&seed, heaviest)};
    graph.weight += graph.vertices[v].weight;
  }
  for (int64_t e = 0; e < graph.entries; e++) graph.neighbours[e] = pattern.indices[e];
  pattern_free(&pattern);
  return graph;
}

static void assert_sides_apart(const struct graph *graph, const uint8_t *sides) {
  for (int32_t v = 0; v < graph->n; v++)
    for (int32_t k = 0; k < graph->vertices[v].degree; k++)
      assert_false(sides[v] == LEFT && sides[neighbours_of(graph, v)[k]] == RIGHT);
}

static void assert_consistent(const struct graph *graph, const struct separator *separator) {
  int32_t weights[3] = {0}, listed = 0;
  assert_sides_apart(graph, separator->sides);
  for (int32_t v = 0; v < graph->n; v++) weights[separator->sides[v]] += graph->vertices[v].weight;
  assert_memory_equal(weights, separator->weights, sizeof weights);
  for (int32_t k = 0; k < separator->middle_count; k++) {
    assert_int_equal(separator->sides[separator->middle[k]], MIDDLE);
    listed += graph->vertices[separator->middle[k]].weight;
  }
  assert_int_equal(listed, weights[MIDDLE]);
}

/* Tries each set of vertices as the source's side. The cut is then what else it or the source
 * touches. */
static int32_t lightest_cut(const struct graph *graph, const uint8_t *terminals) {
  int32_t lightest = INT32_MAX;
  for (uint32_t set = 0; set < 1U << graph->n; set++) {
    uint32_t touched = 0, sinks = 0;
    for (int32_t v = 0; v < graph->n; v++) {
      touched |= terminals[v] & TOUCHES_SOURCE ? 1U << v : 0;
      sinks |= terminals[v] & TOUCHES_SINK ? 1U << v : 0;
      for (int32_t k = 0; k < graph->vertices[v].degree && (set >> v & 1); k++)
        touched |= 1U << neighbours_of(graph, v)[k];
    }
    int32_t weight = 0;
    for (int32_t v = 0; v < graph->n; v++)
      weight += (touched & ~set) >> v & 1 ? graph->vertices[v].weight : 0;
    if (!(set & sinks)) lightest = MIN(lightest, weight);
  }
  return lightest;
}

static void minimum_cuts_are_as_light_as_exhaustive_search_finds(void **state) {
  enum { N = 11 };
  for (uint64_t round = 0, seed = 1; round < 600; round++) {
    struct edges edges = {0};
    add_random(&edges, N, 5 + draw(&seed, 25), round);
    const struct graph graph = weigh(*state, &edges, round % 2 ? 9 : 1, round);
    uint8_t terminals[N], sides[N];
    for (int32_t v = 0; v < N; v++) {
      terminals[v] = draw(&seed, 3) == 0 ? TOUCHES_SOURCE : 0;
      terminals[v] |= draw(&seed, 4) == 0 ? TOUCHES_SINK : 0;
    }
    assert_true(minimum_vertex_cut(*state, &graph, terminals, sides));
    assert_sides_apart(&graph, sides);
    int32_t weight = 0;
    for (int32_t v = 0; v < N; v++) {
      assert_false(sides[v] == RIGHT && (terminals[v] & TOUCHES_SOURCE));
      assert_false(sides[v] == LEFT && (terminals[v] & TOUCHES_SINK));
      weight += sides[v] == MIDDLE ? graph.vertices[v].weight : 0;
    }
    assert_int_equal(weight, lightest_cut(&graph, terminals));
  }
}

static void every_method_separates_and_no_refinement_costs_more(void **state) {
  for (uint64_t round = 0; round < 24; round++) {
    struct edges edges = {0};
    if (round % 3 == 0) add_random(&edges, 900, 1500, round);
    if (round % 3 == 1) add_cloud(&edges, 9000, round);
    add_tree(&edges, 150, round);
    const struct graph graph = weigh(*state, &edges, round % 4 < 2 ? 1 : 20, round);
    const struct effort effort = {.pieces = 3, .trials = 2, .trial_size = 500};
    struct separator separator;
    assert_true(separator_take(*state, graph.n, &separator));
    assert_true((round % 2 ? separate_spectral : separate_multilevel)(*state, &graph, effort, round,
                                                                      &separator));
    assert_consistent(&graph, &separator);
    for (int step = 0; step < 4; step++) {
      const double before = separator_cost(separator.weights);
      assert_true(step % 2 ? refine_by_moves(*state, &graph, &separator)
                           : refine_by_flow(*state, &graph, 2, &separator));
      assert_consistent(&graph, &separator);
      assert_true(separator_cost(separator.weights) <= before);
    }
  }
}

static void a_cut_straightens_a_stepped_separator(void **state) {
  enum { SIDE = 40 };
  struct edges edges = {0};
  add_grid(&edges, SIDE, SIDE, 1, true);
  const struct graph graph = weigh(*state, &edges, 1, 0);
  struct separator separator;
  assert_true(separator_take(*state, graph.n, &separator));
  for (int32_t v = 0; v < graph.n; v++) { /* at x = 18 below y = 20, and at x = 22 above */
    const int32_t x = v % SIDE, y = v / SIDE;
    separator.sides[v] = x < (y > 20 ? 22 : 18) ? LEFT : x > (y < 20 ? 18 : 22) ? RIGHT : MIDDLE;
  }
  separator_tally(&graph, &separator);
  assert_int_equal(separator.weights[MIDDLE], SIDE + 4);
  assert_true(refine_by_flow(*state, &graph, 2, &separator));
  assert_consistent(&graph, &separator);
  assert_int_equal(separator.weights[MIDDLE], SIDE);
}

static void coarsening_keeps_the_weight_and_the_edges_between_clusters(void **state) {
  struct edges edges = {0};
  add_cloud(&edges, 5000, 1);
  const struct graph fine = weigh(*state, &edges, 5, 1);
  struct graph coarse;
  int32_t *clusters = NULL;
  assert_true(coarsen(*state, &fine, 3, 4, 7, &coarse, &clusters));
  assert_in_range(coarse.n, 1, fine.n / 2);
  for (int32_t v = 0; v < fine.n; v++) {
    struct vertex *cluster = &coarse.vertices[clusters[v]];
    cluster->weight -= fine.vertices[v].weight;
    for (int32_t k = 0; k < fine.vertices[v].degree; k++)
      for (int64_t e = cluster->start; e < cluster->start + cluster->degree; e++)
        coarse.strengths[e] -= coarse.neighbours[e] == clusters[neighbours_of(&fine, v)[k]];
  }
  for (int32_t c = 0; c < coarse.n; c++) {
    assert_int_equal(coarse.vertices[c].weight, 0);
    for (int32_t k = 0; k < coarse.vertices[c].degree; k++) {
      assert_int_not_equal(neighbours_of(&coarse, c)[k], c);
      assert_int_equal(coarse.strengths[coarse.vertices[c].start + k], 0);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(minimum_cuts_are_as_light_as_exhaustive_search_finds),
      cmocka_unit_test(every_method_separates_and_no_refinement_costs_more),
      cmocka_unit_test(a_cut_straightens_a_stepped_separator),
      cmocka_unit_test(coarsening_keeps_the_weight_and_the_edges_between_clusters)};
  return cmocka_run_group_tests(tests, create_team, free_team);
}
