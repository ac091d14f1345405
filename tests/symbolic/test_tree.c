/* Column counts against plain elimination, and assembly trees against their contract. */
#include "matrix/samples.h"
#include "order/counts.h"
#include "order/order.h"
#include "support/numbers.h"
#include "symbolic/tree_check.h"

#include <stdlib.h>

static const struct amalgamation LAVISH = {100000, 60, 0.25, false, 0, {0}},
                                 EAGER = {100000, 60, 0, false, 0, {0}},
                                 MILD = {2000, 8, 0, false, 0, {0}}, NONE = {0},
                                 TIMED = {100000, 60, 0.25,
                                          false,  0,  {64, 8, 12, 6, 0.25, 0.7, 0, 0}};

static struct sample *random_pattern(uint64_t *seed, int32_t n, int32_t edges, int32_t reach) {
  struct sample *sample = sample_create(n);
  for (int32_t e = 0; n > 0 && e < edges; e++) {
    const int32_t i = random_below(seed, n);
    sample_add(sample, i, (i + random_below(seed, reach)) % n, 1);
  }
  return sample;
}

static int32_t *order_by(struct sample *sample, enum ordering ordering) {
  struct pattern graph;
  int32_t *order = calloc(sample->n + 1, sizeof *order);
  const struct order_request request = {.ordering = ordering};
  assert_int_equal(graph_of_matrix(&sample->context, &sample->matrix.rows, NULL, &graph), ILIUM_OK);
  assert_int_equal(order_graph(&sample->context, &graph, &request, order, &ordering), ILIUM_OK);
  pattern_free(&graph);
  return order;
}

static struct tree checked_tree(struct sample *sample, const int32_t *order,
                                struct preparation preparation, struct amalgamation costs) {
  struct pattern graph;
  struct tree tree;
  struct context *context = &sample->context;
  assert_int_equal(
      graph_of_matrix(context, &sample->matrix.rows, preparation.row_of_column, &graph), ILIUM_OK);
  assert_int_equal(tree_build(context, &graph, order, &preparation, &costs, &tree), ILIUM_OK);
  assert_tree_fits(&tree, &sample->matrix.rows);
  pattern_free(&graph);
  return tree;
}

static struct tree tree_by(struct sample *sample, enum ordering ordering,
                           struct amalgamation costs) {
  int32_t *order = order_by(sample, ordering);
  const struct tree tree = checked_tree(sample, order, (struct preparation){0}, costs);
  free(order);
  return tree;
}

static int64_t stored_entries(const struct tree *tree) {
  int64_t entries = 0;
  for (int32_t f = 0; f < tree->front_count; f++) {
    const int64_t pivots = tree->pivot_starts[f + 1] - tree->pivot_starts[f];
    entries += pivots * (pivots + 1) / 2;
    entries += pivots * (tree->border_starts[f + 1] - tree->border_starts[f]);
  }
  return entries;
}

/* Forms each row of the factor by walking from its entries up the tree built so far. */
static void assert_counts_match_the_factor(struct sample *sample, const int32_t *order) {
  const int32_t n = sample->n;
  struct pattern graph;
  struct elimination found;
  assert_int_equal(graph_of_matrix(&sample->context, &sample->matrix.rows, NULL, &graph), ILIUM_OK);
  assert_int_equal(elimination_analyze(&sample->context, &graph, order, &found), ILIUM_OK);
  struct column {
    int32_t parent, count, latest_row;
  } *columns = calloc(n + 1, sizeof *columns);
  for (int32_t k = 0; k < n; k++) {
    const int32_t row = order[k];
    columns[row] = (struct column){-1, 1, row};
    for (int64_t e = graph.starts[row]; e < graph.starts[row + 1]; e++)
      for (struct column *c = &columns[graph.indices[e]]; c->count && c->latest_row != row;
           c = &columns[c->parent])
        *c = (struct column){c->parent < 0 ? row : c->parent, c->count + 1, row};
  }
  double squares = 0;
  for (int32_t v = 0; v < n; v++) {
    assert_int_equal(found.counts[found.rank[v]], columns[v].count);
    assert_int_equal(found.parent[found.rank[v]],
                     columns[v].parent < 0 ? -1 : found.rank[columns[v].parent]);
    squares += (double)columns[v].count * columns[v].count;
  }
  assert_true(found.count_squares == squares);
  free(columns);
  elimination_free(&found);
  pattern_free(&graph);
}

static void counts_are_those_of_the_factor(void **state) {
  (void)state;
  for (uint64_t trial = 0; trial < 200; trial++) {
    uint64_t seed = trial;
    const int32_t n = (int32_t)trial;
    struct sample *sample = random_pattern(&seed, n, random_below(&seed, 3 * n), n);
    sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
    int32_t *order = random_permutation(&seed, n);
    assert_counts_match_the_factor(sample, order);
    free(order);
    sample_free(sample);
  }
}

static void counts_hold_when_threads_share_the_order(void **state) {
  (void)state;
  uint64_t seed = 1;
  struct sample *sample = random_pattern(&seed, 60000, 150000, 12);
  sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
  sample->context.threads = 9;
  int32_t *orders[] = {order_by(sample, ORDERING_METIS), order_by(sample, ORDERING_NATURAL),
                       random_permutation(&seed, sample->n)};
  for (int k = 0; k < COUNT_OF(orders); k++) {
    assert_counts_match_the_factor(sample, orders[k]);
    free(orders[k]);
  }
  sample_free(sample);
}

/* Nodes have one to five unknowns, which the last order parts. */
static void twins_change_neither_counts_nor_borders(void **state) {
  enum { NODES = 1500, MOST = 5 };
  (void)state;
  uint64_t seed = 1;
  int32_t starts[NODES + 1] = {0};
  for (int node = 0; node < NODES; node++)
    starts[node + 1] = starts[node] + 1 + random_below(&seed, MOST);
  struct sample *sample = sample_create(starts[NODES]);
  for (int k = 0; k < 5 * NODES; k++) {
    const int node = k % NODES, other = k < NODES ? node : (node + random_below(&seed, 20)) % NODES;
    for (int32_t i = starts[node]; i < starts[node + 1]; i++)
      for (int32_t j = starts[other]; j < starts[other + 1]; j++) sample_add(sample, i, j, 1);
  }
  sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
  sample->context.threads = 7;
  int32_t *orders[] = {order_by(sample, ORDERING_DISSECTION), order_by(sample, ORDERING_NATURAL),
                       order_by(sample, ORDERING_NATURAL)};
  for (int32_t k = 0; k + 3 < sample->n; k += 7) {
    orders[2][k] = k + 3;
    orders[2][k + 3] = k;
  }
  for (int k = 0; k < COUNT_OF(orders); k++) {
    assert_counts_match_the_factor(sample, orders[k]);
    struct tree tree = checked_tree(sample, orders[k], (struct preparation){0}, NONE);
    tree_free(&tree);
    free(orders[k]);
  }
  sample_free(sample);
}

static void trees_fit_random_patterns_with_moved_rows(void **state) {
  (void)state;
  for (uint64_t trial = 0; trial < 300; trial++) {
    uint64_t seed = trial;
    const int32_t n = (int32_t)trial;
    struct sample *sample = random_pattern(&seed, n, random_below(&seed, 2 * n), n);
    sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
    int32_t *order = random_permutation(&seed, n), *rows = random_permutation(&seed, n);
    struct amalgamation costs[] = {NONE, MILD, LAVISH, TIMED};
    costs[1].ranks = costs[2].ranks = (int32_t)trial % 5;
    struct tree tree =
        checked_tree(sample, order, (struct preparation){.row_of_column = rows}, costs[trial % 4]);
    for (int32_t k = 0; k < n; k++) assert_int_equal(tree.rows[k], rows[tree.columns[k]]);
    if (trial % 4 == 0) assert_int_equal(stored_entries(&tree), tree.column_count_sum);
    tree_free(&tree);
    free(order);
    free(rows);
    sample_free(sample);
  }
}

static void partners_stand_together_within_a_tile(void **state) {
  (void)state;
  for (uint64_t trial = 0; trial < 100; trial++) {
    uint64_t seed = trial;
    enum { N = 300 };
    struct sample *sample = random_pattern(&seed, N, 10 * (int32_t)trial, N);
    int32_t partner[N], *order = random_permutation(&seed, N);
    for (int32_t i = 0; i < N; i++) partner[i] = -1;
    for (int32_t i = 0; i + 1 < N; i += 2 + (random_below(&seed, 8) == 0)) {
      partner[partner[i] = i + 1] = i;
      sample_add(sample, i, i + 1, 1);
    }
    sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
    struct tree tree = checked_tree(sample, order, (struct preparation){.partner = partner},
                                    trial % 2 ? NONE : EAGER);
    for (int32_t k = 0; k < N; k += 1 + tree.paired[k])
      assert_int_equal(partner[tree.columns[k]], tree.paired[k] ? tree.columns[k + 1] : -1);
    tree_free(&tree);
    free(order);
    sample_free(sample);
  }
}

static void meshes_get_few_fronts_and_little_padding_on_any_threads(void **state) {
  (void)state;
  struct sample *meshes[] = {sample_grid(300, 300, 1, 6), sample_grid(30, 30, 30, 6)};
  for (int k = 0; k < COUNT_OF(meshes); k++) {
    struct tree tree = tree_by(meshes[k], ORDERING_AMD, EAGER);
    assert_true(stored_entries(&tree) < 1.25 * tree.column_count_sum);
    assert_true(tree.front_count < tree.n / 5);
    struct tree padded = tree_by(meshes[k], ORDERING_AMD, LAVISH);
    assert_true(stored_entries(&padded) < (1.25 + LAVISH.more_zeros) * tree.column_count_sum);
    assert_true(padded.front_count <= tree.front_count);
    tree_free(&padded);
    meshes[k]->context.threads = 1;
    struct tree serial = tree_by(meshes[k], ORDERING_AMD, EAGER);
    assert_trees_equal(&tree, &serial);
    tree_free(&tree);
    tree_free(&serial);
    sample_free(meshes[k]);
  }
}

/* One half's separator touches all of the root's, so merging the two adds no zeros. */
static void ranks_keep_the_halves_of_a_cube_apart(void **state) {
  (void)state;
  struct sample *cube = sample_grid(16, 16, 16, 6);
  struct amalgamation costs = MILD;
  struct tree alone = tree_by(cube, ORDERING_DISSECTION, costs);
  costs.ranks = 4;
  struct tree dealt = tree_by(cube, ORDERING_DISSECTION, costs);
  int children = 0;
  for (int32_t f = 0; f < dealt.front_count; f++)
    children += dealt.parent[f] == dealt.front_count - 1;
  assert_int_equal(children, 2);
  assert_true(tree_pivots(&dealt, dealt.front_count - 1) <
              tree_pivots(&alone, alone.front_count - 1));
  assert_true(stored_entries(&dealt) < 1.05 * stored_entries(&alone));
  tree_free(&alone);
  tree_free(&dealt);
  sample_free(cube);
}

static void diagonals_chains_and_stars_get_few_fronts_with_few_children(void **state) {
  (void)state;
  enum { N = 100000 };
  for (int shape = 0; shape < 3; shape++) {
    struct sample *sample = sample_create(N);
    for (int32_t i = 0; i + 1 < N; i++)
      sample_add(sample, i, (int32_t[]){i, i + 1, N - 1}[shape], 1);
    sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
    struct tree tree = tree_by(sample, ORDERING_NATURAL, MILD);
    assert_true(tree.front_count < N / 10);
    int32_t *children = calloc(N, sizeof *children);
    for (int32_t f = 0; f < tree.front_count; f++)
      if (tree.parent[f] >= 0) assert_true(++children[tree.parent[f]] <= 128);
    free(children);
    tree_free(&tree);
    sample_free(sample);
  }
}

/* The microseconds from a leaf to a root on the slowest way, at TIMED's costs. */
static double slowest_chain(const struct tree *tree) {
  struct {
    double ready;
    int32_t children;
  } *fronts = calloc(tree->front_count, sizeof *fronts);
  double slowest = 0;
  for (int32_t f = 0; f < tree->front_count; f++) {
    const double end = fronts[f].ready + chain_link(&TIMED.chain, tree_pivots(tree, f),
                                                    tree_border_size(tree, f), fronts[f].children);
    slowest = MAX(slowest, end);
    if (tree->parent[f] < 0) continue;
    fronts[tree->parent[f]].ready = MAX(fronts[tree->parent[f]].ready, end);
    fronts[tree->parent[f]].children++;
  }
  free(fronts);
  return slowest;
}

/* Against both extremes: the same costs without the chain's, and no merges at all. */
static void chain_costs_shorten_the_slowest_chain(void **state) {
  (void)state;
  struct sample *meshes[] = {sample_grid(40, 40, 1, 6), sample_grid(10, 10, 10, 6)};
  for (int k = 0; k < COUNT_OF(meshes); k++) {
    struct tree trees[] = {tree_by(meshes[k], ORDERING_DISSECTION, TIMED),
                           tree_by(meshes[k], ORDERING_DISSECTION, LAVISH),
                           tree_by(meshes[k], ORDERING_DISSECTION, NONE)};
    assert_true(slowest_chain(&trees[0]) < slowest_chain(&trees[1]));
    assert_true(slowest_chain(&trees[0]) < slowest_chain(&trees[2]));
    for (int t = 0; t < COUNT_OF(trees); t++) tree_free(&trees[t]);
    sample_free(meshes[k]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(counts_are_those_of_the_factor),
      cmocka_unit_test(counts_hold_when_threads_share_the_order),
      cmocka_unit_test(twins_change_neither_counts_nor_borders),
      cmocka_unit_test(trees_fit_random_patterns_with_moved_rows),
      cmocka_unit_test(partners_stand_together_within_a_tile),
      cmocka_unit_test(meshes_get_few_fronts_and_little_padding_on_any_threads),
      cmocka_unit_test(chain_costs_shorten_the_slowest_chain),
      cmocka_unit_test(ranks_keep_the_halves_of_a_cube_apart),
      cmocka_unit_test(diagonals_chains_and_stars_get_few_fronts_with_few_children)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
