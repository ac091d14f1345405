/* Tarjan's strong components, without recursion. A vertex is a pivot, named by its column, and its
 * edges are the entries of its row. */
#include "prepare/sequence.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <string.h>

enum { UNSEEN = -1, CLOSED = INT32_MAX };

struct vertex {
  int32_t row;
  int32_t number; /* in the order of first visits, or UNSEEN, or CLOSED once it has a component */
  int32_t low;    /* the least number that it reaches; once CLOSED, its component, sinks first */
  int32_t caller; /* the vertex that it was reached from, or -1 */
  int64_t next;   /* its next entry */
};

struct walk {
  const struct pattern *rows;
  struct vertex *vertices;
  int32_t *open; /* a stack of the vertices that have no component yet */
  int32_t open_count, visits, components;
};

static int32_t enter(struct walk *walk, int32_t v, int32_t caller) {
  struct vertex *vertex = &walk->vertices[v];
  vertex->number = vertex->low = walk->visits++;
  vertex->caller = caller;
  vertex->next = walk->rows->starts[vertex->row];
  return walk->open[walk->open_count++] = v;
}

/* Gives the vertex to go on with. */
static int32_t leave(struct walk *walk, int32_t v) {
  const struct vertex vertex = walk->vertices[v];
  if (vertex.low < vertex.number) {
    walk->vertices[vertex.caller].low = MIN(walk->vertices[vertex.caller].low, vertex.low);
    return vertex.caller;
  }
  for (int32_t member = -1; member != v;) {
    member = walk->open[--walk->open_count];
    walk->vertices[member].number = CLOSED;
    walk->vertices[member].low = walk->components;
  }
  ++walk->components;
  return vertex.caller;
}

static void walk_from(struct walk *walk, int32_t root) {
  for (int32_t v = enter(walk, root, -1); v >= 0;) {
    struct vertex *vertex = &walk->vertices[v];
    const int64_t end = walk->rows->starts[vertex->row + 1];
    int32_t unseen = -1;
    while (unseen < 0 && vertex->next < end) {
      const int32_t w = walk->rows->indices[vertex->next++];
      if (walk->vertices[w].number == UNSEEN)
        unseen = w;
      else
        vertex->low = MIN(vertex->low, walk->vertices[w].number);
    }
    v = unseen >= 0 ? enter(walk, unseen, v) : leave(walk, v);
  }
}

static void sort_by_component(const struct walk *walk, const int32_t *pivot_columns,
                              struct sequence *sequence) {
  int32_t *starts = walk->open;
  const int32_t count = sequence->component_count = walk->components;
  memset(starts, 0, sizeof *starts * (size_t)count);
  for (int32_t v = 0; v < sequence->n; ++v) ++starts[count - 1 - walk->vertices[v].low];
  for (int32_t c = 0, sum = 0; c < count; ++c) {
    sum += starts[c];
    starts[c] = sum - starts[c];
  }
  for (int32_t k = 0; k < sequence->n; ++k) {
    const struct vertex *vertex = &walk->vertices[pivot_columns[k]];
    const int32_t component = count - 1 - vertex->low, position = starts[component]++;
    sequence->component[position] = component;
    sequence->row_position[sequence->rows[position] = vertex->row] = position;
    sequence->column_position[sequence->columns[position] = pivot_columns[k]] = position;
  }
}

ilium_status sequence_build(struct context *context, const struct pattern *rows,
                            const int32_t *pivot_rows, const int32_t *pivot_columns,
                            struct sequence *sequence) {
  const int32_t n = rows->n;
  struct walk walk = {rows, NEW(context, struct vertex, n), NEW(context, int32_t, n), 0, 0, 0};
  *sequence = (struct sequence){.n = n,
                                .upper = true,
                                .rows = NEW(context, int32_t, n),
                                .columns = NEW(context, int32_t, n),
                                .row_position = NEW(context, int32_t, n),
                                .column_position = NEW(context, int32_t, n),
                                .component = NEW(context, int32_t, n)};
  const bool allocated = walk.vertices && walk.open && sequence->rows && sequence->columns &&
                         sequence->row_position && sequence->column_position && sequence->component;
  if (allocated) {
    for (int32_t k = 0; k < n; ++k)
      walk.vertices[pivot_columns[k]] = (struct vertex){.row = pivot_rows[k], .number = UNSEEN};
    /* From the end, so that unrelated components keep their order. */
    for (int32_t k = n - 1; k >= 0; --k)
      if (walk.vertices[pivot_columns[k]].number == UNSEEN) walk_from(&walk, pivot_columns[k]);
    sort_by_component(&walk, pivot_columns, sequence);
  } else {
    sequence_free(sequence);
  }
  memory_free(walk.vertices);
  memory_free(walk.open);
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static void invert_positions(struct sequence *sequence) {
  for (int32_t k = 0; k < sequence->n; ++k)
    sequence->rows[sequence->row_position[k]] = sequence->columns[sequence->column_position[k]] = k;
}

static int32_t start_of_largest(const struct sequence *sequence) {
  int32_t start = 0;
  for (int32_t first = 0, end = 0, size = 0; first < sequence->n; first = end) {
    while (end < sequence->n && sequence->component[end] == sequence->component[first]) ++end;
    if (end - first < size) continue;
    start = first;
    size = end - first;
  }
  return start;
}

ilium_status sequence_end_with_largest(struct context *context, struct sequence *sequence) {
  const int32_t n = sequence->n, start = start_of_largest(sequence);
  int32_t *component = NEW(context, int32_t, n);
  if (!component) return OUT_OF_MEMORY(context);
  memcpy(component, sequence->component, sizeof *component * (size_t)n);
  for (int32_t end = n, first = n, next = start, number = component[start]; end > start;
       end = first, ++number) {
    while (first > start && component[first - 1] == component[end - 1]) --first;
    for (int32_t k = first; k < end; ++k) {
      sequence->component[next] = number;
      sequence->row_position[sequence->rows[k]] = next;
      sequence->column_position[sequence->columns[k]] = next++;
    }
  }
  invert_positions(sequence);
  sequence->upper &= component[start] == component[n - 1];
  memory_free(component);
  return ILIUM_OK;
}

void sequence_reorder(struct sequence *sequence, const int32_t *order, int32_t *scratch) {
  const int32_t n = sequence->n, *component = sequence->component;
  int32_t *next = scratch;
  for (int32_t k = n - 1; k >= 0; --k) next[component[k]] = k;
  for (int32_t k = 0; k < n; ++k) {
    const int32_t old = order[k], position = next[component[old]]++;
    sequence->row_position[sequence->rows[old]] = position;
    sequence->column_position[sequence->columns[old]] = position;
  }
  invert_positions(sequence);
}

int64_t sequence_inner_count(const struct pattern *rows, const struct sequence *sequence) {
  int64_t count = 0;
  if (sequence->component_count <= 1) return rows->starts[rows->n];
  for (int32_t i = 0; i < rows->n; ++i) {
    const int32_t own = sequence->component[sequence->row_position[i]];
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; ++e)
      count += sequence->component[sequence->column_position[rows->indices[e]]] == own;
  }
  return count;
}

ilium_status sequence_inner_entries(struct context *context, const struct pattern *rows,
                                    const struct sequence *sequence, struct pattern *inner) {
  *inner = (struct pattern){rows->n, NEW(context, int64_t, rows->n + 1),
                            NEW(context, int32_t, rows->starts[rows->n])};
  if (!inner->starts || !inner->indices) return OUT_OF_MEMORY(context);
  int64_t count = inner->starts[0] = 0;
  for (int32_t i = 0; i < rows->n; ++i) {
    const int32_t own = sequence->component[sequence->row_position[i]];
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; ++e) {
      inner->indices[count] = rows->indices[e];
      count += sequence->component[sequence->column_position[rows->indices[e]]] == own;
    }
    inner->starts[i + 1] = count;
  }
  return ILIUM_OK;
}

void sequence_free(struct sequence *sequence) {
  memory_free(sequence->rows);
  memory_free(sequence->columns);
  memory_free(sequence->row_position);
  memory_free(sequence->column_position);
  memory_free(sequence->component);
  *sequence = (struct sequence){0};
}
