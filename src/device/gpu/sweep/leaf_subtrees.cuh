// Substitution in the leaf subtrees: a warp takes one leaf subtree, and up to four of the vectors,
// front by front. Warps never wait for each other, so many are resident and they hide each other's
// loads.
#ifndef ILIUM_DEVICE_GPU_SWEEP_LEAF_SUBTREES_CUH
#define ILIUM_DEVICE_GPU_SWEEP_LEAF_SUBTREES_CUH

#include "device/gpu/child_maps.cuh"
#include "device/gpu/sweep/sweep.cuh"

template <class T, int Width>
struct LeafSubtreeMemory {
  static constexpr int WARPS = 4, COUNT = Width == 1 ? 1 : 4,
                       WARPS_PER_LEAF_SUBTREE = Width / COUNT;
  T rows[WARPS][COUNT][LEAF_SUBTREE_ROWS + 1]; // the current front's part of each vector
};

template <class T, int Width>
struct LeafSubtreeWarp {
  static constexpr int COUNT = LeafSubtreeMemory<T, Width>::COUNT;
  const factor_tables &factors;
  const Sweep<T> &sweep;
  T (&rows)[COUNT][LEAF_SUBTREE_ROWS + 1];
  int first_vector;

  DEVICE T &at(T *array, int64_t index, int v) const {
    return array[index * Width + first_vector + v];
  }

  template <class Visit>
  DEVICE static void for_rows(int count, Visit visit) {
#pragma unroll 2
    for (int row = lane_index(); row < count; row += WARP)
#pragma unroll
      for (int v = 0; v < COUNT; ++v) visit(row, v);
  }

  DEVICE void prefetch_panel(const PanelTile<T> &panel) const {
    constexpr int LINE = 128 / sizeof(T);
#pragma unroll 1
    for (int k = lane_index() * LINE; k < panel.stride * panel.width; k += WARP * LINE)
      prefetch(panel.origin + k);
  }

  DEVICE void gather_children(const front &front) const {
    for_rows(front.rows, [&](int row, int v) {
      rows[v][row] = row < front.pivots ? at(sweep.values, front.first_pivot + row, v) : T{};
    });
    for (int k = 0; k < front.child_count; ++k) {
      const ChildMap map = child_map(factors, front, k);
      const int64_t border = map.border();
      __syncwarp();
      for_rows(map.size(), [&](int row, int v) {
        rows[v][factors.parent_rows[border + row]] += at(sweep.updates, border + row, v);
      });
    }
    __syncwarp();
  }

  // Subtracts from sums the products of `count` entries with rows first .. first + count.
  template <class Entry>
  DEVICE void subtract(T (&sums)[COUNT], int first, int count, Entry entry) const {
#pragma unroll 8
    for (int k = first; k < first + count; ++k) {
      const T factor = -entry(k);
#pragma unroll
      for (int v = 0; v < COUNT; ++v) sums[v] = multiply_add(factor, rows[v][k], sums[v]);
    }
  }

  DEVICE void forward(const front &front) const {
    const PanelTile<T> panel(factors, front, sweep.triangle.side, 0);
    prefetch_panel(panel);
    const DiagonalSolve<T, COUNT, true> diagonal(factors, sweep.triangle, panel);
    gather_children(front);
    diagonal.run(
        panel, [&](int row, int v) { return rows[v][row]; },
        [&](int row, int v, T value) {
          rows[v][row] = at(sweep.values, front.first_pivot + row, v) = value;
        });
    __syncwarp();
    for (int row = front.border_row + lane_index(); row < front.rows; row += WARP) {
      T sums[COUNT] = {};
      subtract(sums, 0, front.pivots, [&](int k) { return panel(row, k); });
#pragma unroll
      for (int v = 0; v < COUNT; ++v)
        at(sweep.updates, front.border + row - front.border_row, v) = rows[v][row] + sums[v];
    }
    __syncwarp();
  }

  DEVICE void backward(const front &front) const {
    const PanelTile<T> panel(factors, front, sweep.triangle.side, 0);
    const auto entry = [&](int row, int column) {
      return conjugate_if(sweep.triangle.conjugated, panel(row, column));
    };
    prefetch_panel(panel);
    const DiagonalSolve<T, COUNT, false> diagonal(factors, sweep.triangle, panel);
    for_rows(front.pivots, [&](int row, int v) {
      rows[v][row] =
          divided_value<Width>(factors, sweep.values, front.first_pivot + row, first_vector + v);
    });
    for_rows(border_size(&front), [&](int row, int v) {
      rows[v][front.border_row + row] = at(sweep.values, factors.borders[front.border + row], v);
    });
    __syncwarp();
    for (int column = lane_index(); column < front.pivots; column += WARP) {
      T sums[COUNT] = {};
      subtract(sums, front.border_row, border_size(&front),
               [&](int k) { return entry(k, column); });
#pragma unroll
      for (int v = 0; v < COUNT; ++v) rows[v][column] += sums[v];
    }
    diagonal.run(
        entry, [&](int row, int v) { return rows[v][row]; },
        [&](int row, int v, T value) { at(sweep.values, front.first_pivot + row, v) = value; });
    __syncwarp();
  }
};

template <int Width, bool Forward, class T>
DEVICE void sweep_leaf_subtree(const factor_tables &factors, const Sweep<T> &sweep,
                               LeafSubtreeMemory<T, Width> &memory, int64_t warp) {
  using Memory = LeafSubtreeMemory<T, Width>;
  warp = shuffle(warp, 0); // which tells the compiler that the lanes agree
  const int64_t index = warp / Memory::WARPS_PER_LEAF_SUBTREE;
  if (index >= factors.sweeps.leaf_subtree_count) return;
  const leaf_subtree leaf_subtree = factors.sweeps.leaf_subtrees[index];
  if (!is_visited(factors.reach.visits, leaf_subtree.last_front, Forward)) return;
  const LeafSubtreeWarp<T, Width> own = {factors, sweep, memory.rows[warp_index()],
                                         static_cast<int>(warp % Memory::WARPS_PER_LEAF_SUBTREE) *
                                             Memory::COUNT};
  for (int k = 0; k <= leaf_subtree.last_front - leaf_subtree.first_front; ++k) {
    const front front =
        factors.fronts[Forward ? leaf_subtree.first_front + k : leaf_subtree.last_front - k];
    if (Forward)
      own.forward(front);
    else
      own.backward(front);
  }
}

template <class T, int Width, bool Forward>
__global__ void __launch_bounds__(LeafSubtreeMemory<T, Width>::WARPS *WARP, Width == 1 ? 6 : 4)
    sweep_leaf_subtrees(const factor_tables factors, const Sweep<T> sweep) {
  sweep_leaf_subtree<Width, Forward>(factors, sweep, shared_memory<LeafSubtreeMemory<T, Width>>(),
                                     grid_thread() / WARP);
}

#endif
