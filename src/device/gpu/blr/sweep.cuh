// One sweep through the compressed fronts, which are the top of the tree. Thread blocks take the
// network's steps by ticket, and a step waits only for those before it.
#ifndef ILIUM_DEVICE_GPU_BLR_SWEEP_CUH
#define ILIUM_DEVICE_GPU_BLR_SWEEP_CUH

#include "device/gpu/blr/links.cuh"
#include "device/gpu/sweep/tile.cuh"

// The first two arrays hold the values of one row side by side.
template <class T>
struct ClusterMemory {
  static constexpr int VECTORS = Slots<T>::MOST_VECTORS, TILE = Shape<T>::TILE;
  static constexpr int TRIANGLE = TILE * (TILE - 1) / 2;
  T sums[CLUSTER * VECTORS], spare[CLUSTER * VECTORS];
  T turns[CLUSTER / TILE * TRIANGLE + 1]; // of the diagonal tiles, as in TileSolve but without gaps
  struct front triangle;
  int ticket;

  // It is in bounds for any `later`, so that a solve can read it without a branch.
  DEVICE static T &turn(T *tile, unsigned solved, unsigned later) {
    return tile[solved * (2 * TILE - 3 - solved) / 2 + later];
  }
  DEVICE T *tile_at(int corner) { return turns + corner / TILE * TRIANGLE; }
};

template <class T>
DEVICE LinkSum<T> links_into(const factor_tables &factors, const network_node *node, int direction,
                             const Slots<T> &slots, int top) {
  const network_tables &network = factors.lowrank.network;
  const network_link *links =
      direction == GOING_BACK ? network.links[GOING_BACK] : network.links[GOING_FORWARD];
  return {links + node[0].first_link[direction],
          links + node[1].first_link[direction],
          slots,
          shared_memory<ClusterMemory<T>>().spare + warp_index() * LinkSum<T>::STAGED,
          top,
          node->size};
}

// The warps take the rows of some independent nodes in turn.
template <class T>
DEVICE void sweep_inner_nodes(const factor_tables &factors, const network_node *node,
                              const network_node *end, int direction, const Slots<T> &slots) {
  for (int turn = 0; node < end; ++node)
    for (int top = 0; top < node->size; top += WARP)
      if (turn++ % (CLUSTER / WARP) == warp_index())
        links_into(factors, node, direction, slots, top).run([&](int i, int v, T sum) {
          post(slots.at(node->slot + i, v), sum);
        });
}

template <class T>
struct ClusterStep {
  static constexpr int TILE = Shape<T>::TILE;
  const factor_tables &factors;
  const Sweep<T> &sweep;
  const int *const finished; // by front: its clusters
  const network_node *const node;
  const Slots<T> &slots;
  const int first_vector;
  ClusterMemory<T> &memory = shared_memory<ClusterMemory<T>>();
  const struct front &front = factors.fronts[node->front];
  const struct clustering &clustering = factors.lowrank.clusterings[node->front];
  const int rows = node->size, vectors = slots.vectors;
  const int top = factors.lowrank.cuts[clustering.first_cut + node->cluster];
  const bool has_pivots = node->cluster < clustering.pivot_clusters;
  const WarpGroup warp_group = WarpGroup::whole_block();

  DEVICE T &at(T *array, int64_t row, int v) const {
    return array[row * slots.width + first_vector + v];
  }
  DEVICE Operand<T> held(const T *array) const { return {array, 1, vectors, vectors, false}; }
  DEVICE int64_t border_entry(int i) const { return front.border + top - front.border_row + i; }

  // Calls visit(row, vector) for the cluster's rows, and ends with a barrier.
  template <class Visit>
  DEVICE void for_rows(Visit visit) const {
    for (int e = thread_index(); e < rows * vectors; e += CLUSTER) visit(e / vectors, e % vectors);
    __syncthreads();
  }

  DEVICE void subtract(const Operand<T> &a, const T *from, int depth, T *to) const {
    warp_group.subtract<8>(a, held(from), depth, to, vectors, 1, false);
    __syncthreads();
  }

  // Fetches what the triangle's solve will read, before the chain reaches this step.
  DEVICE void open(int direction) const {
    const LinkSum<T> links = links_into(factors, node, direction, slots, 0);
    prefetch_array(links.begin, static_cast<int>(links.end - links.begin), warp_group);
    if (!has_pivots) return;
    const struct front triangle = cluster_triangle(&front, TILE, node->cluster);
    if (threadIdx.x == 0) memory.triangle = triangle;
    const T *origin = PanelTile<T>(factors, triangle, sweep.triangle.side, 0).origin;
    prefetch_array(origin, static_cast<int>(trapezoid_size(rows, TILE, rows)), warp_group);
    prefetch_array(factors.sources + triangle.first_pivot, rows, warp_group);
    for (int corner = 0; corner < rows; corner += TILE) lay_out(triangle, corner, direction);
  }

  DEVICE void lay_out(const struct front &triangle, int corner, int direction) const {
    const PanelTile<T> tile(factors, triangle, sweep.triangle.side, corner);
    const int row = thread_index() % TILE, last = tile.width - 1;
    T *turns = memory.tile_at(corner);
    if (row > last) return;
    const T scale = turn_scale(factors, sweep.triangle, tile, row);
    warp_group.move<T>(
        TILE * last, [&](int e) { return tile(corner + row, e / TILE < row ? e / TILE : 0); },
        [&](int e, T value) {
          const int column = e / TILE;
          if (column < row)
            (direction == GOING_FORWARD ? memory.turn(turns, column, row)
                                        : memory.turn(turns, last - row, last - column)) =
                conjugate_if(sweep.triangle.conjugated, value) * scale;
        });
  }

  DEVICE void add_links(int direction) const {
    if (warp_index() * WARP < rows)
      links_into(factors, node, direction, slots, warp_index() * WARP)
          .run([&](int i, int v, T sum) {
            memory.sums[i * vectors + v] += conjugate_if(sweep.triangle.conjugated, sum);
          });
    __syncthreads();
  }

  template <bool Forward>
  DEVICE void solve_triangle(T *values) const {
    const struct front &triangle = memory.triangle;
    const bool conjugated = sweep.triangle.conjugated;
    for (int turn = 0, tiles = DIVIDE_UP(rows, TILE); turn < tiles; ++turn) {
      const int corner = (Forward ? turn : tiles - 1 - turn) * TILE;
      const PanelTile<T> tile(factors, triangle, sweep.triangle.side, corner);
      const TileSolve<T, 1, Forward> diagonal(factors, sweep.triangle, tile);
      const int end = corner + tile.width;
      T *own = values + corner * vectors, *later = values + end * vectors;
      if (!Forward && end < rows)
        subtract({tile.origin + end, tile.stride, 1, tile.width, conjugated}, later, rows - end,
                 own);
      const auto turns = [packed = memory.tile_at(corner), width = tile.width](int solved,
                                                                               int next) {
        const T stored = ClusterMemory<T>::turn(packed, solved, next);
        return ((next > solved) & (next < width)) ? stored : T{};
      };
      for (int v = warp_group.warp; v < vectors; v += warp_group.warps)
        diagonal.run(
            turns, [&](int i, int) { return own[i * vectors + v]; },
            [&](int i, int, T value) { own[i * vectors + v] = value; });
      __syncthreads();
      if (Forward && end < rows)
        subtract({tile.origin + end, 1, tile.stride, rows - end, false}, own, tile.width, later);
    }
  }

  // The sums, divided by D if the method has one.
  DEVICE T *divided() const {
    if (!method_is_ldlt(factors.method)) return memory.sums;
    warp_group.divide(factors, front.first_pivot + top, held(memory.sums), rows, memory.spare);
    __syncthreads();
    return memory.spare;
  }

  DEVICE void publish(const T *solution, const T *passed_on) const {
    for_rows([&](int i, int v) {
      post(slots.at(node->slot + i, v),
           conjugate_if(sweep.triangle.conjugated, passed_on[i * vectors + v]));
      at(sweep.values, front.first_pivot + top + i, v) = solution[i * vectors + v];
    });
  }

  // Exact children have finished in an earlier launch.
  DEVICE void add_child(int child) const {
    const int64_t border = factors.fronts[child].border;
    const int size = border_size(&factors.fronts[child]);
    const int own = count_below_by_warp(factors.parent_rows + border, size, top) + thread_index();
    const int row = own < size ? factors.parent_rows[border + own] - top : rows;
    if (row < rows) {
      wait_for_count(finished + child, factors.lowrank.clusterings[child].clusters);
      for (int v = 0; v < vectors; ++v)
        memory.sums[row * vectors + v] += at(sweep.updates, border + own, v);
    }
    __syncthreads();
  }

  DEVICE void start_sums() const {
    for_rows([&](int i, int v) {
      memory.sums[i * vectors + v] =
          has_pivots ? at(sweep.values, front.first_pivot + top + i, v) : T{};
    });
  }

  DEVICE void forward() const {
    open(GOING_FORWARD);
    start_sums();
    for (int k = 0; k < front.child_count; ++k) add_child(factors.children[front.first_child + k]);
    add_links(GOING_FORWARD);
    if (!has_pivots)
      return for_rows([&](int i, int v) {
        at(sweep.updates, border_entry(i), v) = memory.sums[i * vectors + v];
      });
    solve_triangle<true>(memory.sums);
    const T *passed_on = divided();
    publish(memory.sums, passed_on);
  }

  // Every cluster waits for the whole parent, and so for all ancestors.
  DEVICE void backward() const {
    open(GOING_BACK);
    if (front.parent >= 0)
      wait_for_count(finished + front.parent, factors.lowrank.clusterings[front.parent].clusters);
    if (!has_pivots)
      return for_rows([&](int i, int v) {
        const T known = at(sweep.values, factors.borders[border_entry(i)], v);
        post(slots.at(node->slot + i, v), conjugate_if(sweep.triangle.conjugated, known));
      });
    start_sums();
    add_links(GOING_BACK);
    T *solution = divided();
    solve_triangle<false>(solution);
    publish(solution, solution);
  }
};

// The counters are that of the tickets, and then one for each front.
template <class T>
__global__ void open_network(T *slots, int64_t slot_count, int *counters, int counter_count) {
  for (int64_t k = grid_thread(); k < MAX(slot_count, counter_count); k += gridDim.x * blockDim.x) {
    if (k < slot_count) mark_pending(slots + k);
    if (k < counter_count) counters[k] = 0;
  }
}

template <class T>
__global__ void __launch_bounds__(CLUSTER, 4)
    sweep_network(const factor_tables factors, const Sweep<T> sweep, int direction, T *values,
                  int width, int *counters) {
  ClusterMemory<T> &memory = shared_memory<ClusterMemory<T>>();
  const network_tables &network = factors.lowrank.network;
  if (threadIdx.x == 0) memory.ticket = atomicAdd(counters, 1);
  __syncthreads();
  const int32_t *starts =
      network.step_starts +
      (sweep.triangle.side == UPPER ? network.first_step[UPPER] : network.first_step[LOWER]) +
      (direction == GOING_FORWARD ? memory.ticket : gridDim.x - 1 - memory.ticket);
  const network_node *node = network.nodes + starts[0];
  for (int first = 0; first < width; first += memory.VECTORS) {
    const Slots<T> slots = {values + first, width, min(width - first, int{memory.VECTORS})};
    if (node->cluster == INNER_NODE)
      sweep_inner_nodes(factors, node, network.nodes + starts[1], direction, slots);
    else if (direction == GOING_FORWARD)
      ClusterStep<T>{factors, sweep, counters + 1, node, slots, first}.forward();
    else
      ClusterStep<T>{factors, sweep, counters + 1, node, slots, first}.backward();
  }
  if (threadIdx.x == 0 && node->cluster != INNER_NODE) add_release(counters + 1 + node->front, 1);
}

#endif
