/* The parts into which a dissection cuts a graph, and the steps between one part and the next.
 *
 * A part owns a range of positions in the order, and a range of edges. Its subgraph lies at those
 * ranges in one of two stores, and its halves' go to the same ranges in the other. So parts never
 * meet, and splitting allocates nothing. */
#ifndef ILIUM_ORDER_DISSECTION_PART_H
#define ILIUM_ORDER_DISSECTION_PART_H

#include "order/dissection/dissection.h"
#include "order/dissection/landmarks.h"
#include "support/numbers.h"

struct store {
  struct vertex *vertices;
  int32_t *neighbours;
  int32_t *labels; /* each vertex's place in the breadth-first numbering */
};

/* What a part's treatment takes from the whole graph, of which the input may be a branch. */
struct outline {
  int32_t size, largest_component;
  int32_t origin; /* the whole order's position for this one's first */
};

/* A part that another process has. */
struct loan {
  int helper;
  int32_t first, n;
  const int32_t *vertices;
};

enum { MOST_LOANS = 32 };

struct dissection {
  const struct pattern *input;
  const struct dissection_request *request;
  struct team team;
  struct store stores[2];
  int32_t *vertex_of_label, *label_of_vertex;
  int64_t *first_edges;        /* by label: the sum of the degrees before it */
  struct distances *distances; /* by label */
  struct survey survey;        /* of the input, if it was made beside the labels */
  int32_t *order;
  int32_t *separator_sizes; /* by position: nonzero where a separator starts */
  struct outline outline;
  struct loan loans[MOST_LOANS];
  int loan_count;
  _Atomic int32_t heaviest_separator;
  double started; /* when the first part was ready, for the profile */
};

/* What a part knows of how its ancestors were separated. */
struct record {
  int level_credit, bisection_credit;
  double cost;     /* of the latest separator */
  bool was_smooth; /* it, and all before it, were levels that moves could not improve */
};

struct part {
  struct graph graph;
  int32_t *labels;
  int32_t first;      /* position */
  int64_t first_edge; /* in the store, where the graph's own offsets start */
  int depth;          /* whose parity names the store */
  struct record record;
};

/* An empty part that starts at these places. */
static inline struct part part_at(const struct dissection *dissection, int depth, int32_t first,
                                  int64_t first_edge) {
  const struct store *store = &dissection->stores[depth % 2];
  return (struct part){
      .graph = {.vertices = store->vertices + first, .neighbours = store->neighbours + first_edge},
      .labels = store->labels + first,
      .first = first,
      .first_edge = first_edge,
      .depth = depth};
}

/* A part of n vertices is cut into about twice its share of the pieces. */
static inline int pieces_for(const struct dissection *dissection, int32_t n) {
  const int64_t share = 2 * (int64_t)MAX_PIECES * n / dissection->outline.size;
  return (int)MAX(1, MIN(MIN(share, MAX_PIECES), n / PIECE_SIZE));
}

/* dissection.c. The first makes room for the input's first n vertices. The second frees it, after a
 * failure too, and gives the status of all. */
ilium_status dissection_allocate(struct context *context, int32_t n, struct dissection *dissection);
ilium_status dissection_end(struct dissection *dissection, ilium_status status);

/* Only the calling thread may use the crew. */
void dissect(struct dissection *dissection, struct part part, bool uses_crew);

/* branch.c. Gives a part to some of the crew, and waits for the outcomes of all such. */
bool hand_over(struct workspace *workspace, struct dissection *dissection, const struct part *part,
               int helpers);
void take_back(struct dissection *dissection);

/* components.c. Labels the vertices breadth first, which keeps neighbours close in memory however
 * the input was numbered. `ends` receives where each run of whole components ends: a run is either
 * one component or too small to dissect. Gives the number of runs. */
int32_t label_components(struct workspace *workspace, struct dissection *dissection, int32_t *ends);

/* Makes the part for the labels [first, end), which are such a run. */
bool load_part(struct workspace *workspace, struct dissection *dissection, int32_t first,
               int32_t end, struct part *part);

/* Fills the distances of a part that is a whole component. */
bool measure_distances(struct workspace *workspace, const struct dissection *dissection,
                       const struct part *part);

/* Whether a component of this size gets distances. */
static inline bool is_surveyed(const struct dissection *dissection, int32_t n) {
  return n > SMALLEST_SURVEY && dissection->request->bisection == BISECTION_MULTILEVEL;
}

/* contest.c. Leaves the separator in the workspace, and updates the part's record. */
bool separate_part(struct workspace *workspace, const struct dissection *dissection,
                   struct part *part, struct separator *separator);

/* split.c. Gives the middle the part's last positions, and makes a part of each side. */
bool split_part(struct workspace *workspace, struct dissection *dissection, const struct part *part,
                const struct separator *separator, struct part halves[2]);

/* leaf.c. Fills the part's positions by minimum degree. Only its labels are read. */
bool order_leaf(struct workspace *workspace, struct dissection *dissection,
                const struct part *part);

/* runs.c. Sorts each separator in the finished order. */
bool sort_separators(struct workspace *workspace, struct dissection *dissection, int pieces);

#endif
