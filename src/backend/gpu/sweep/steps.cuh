// Substitution above the twigs, in one launch for each direction. Thread blocks take steps by
// ticket. A step owns one tile of a front's rows: it subtracts the products of a strip of the panel
// with the tiles solved so far, waiting for each in turn, and then solves its own diagonal tile.
// Each tile of the panel is loaded before the wait, so the chain of tiles carries only the vectors.
#ifndef ILIUM_BACKEND_GPU_SWEEP_STEPS_CUH
#define ILIUM_BACKEND_GPU_SWEEP_STEPS_CUH

#include "backend/gpu/child_maps.cuh"
#include "backend/gpu/sweep/sweep.cuh"

template <class T, int Width, bool Modern = MODERN_CARD>
struct StepMemory {
  static constexpr int TILE = Shape<T, Modern>::TILE;
  T triangle[TILE * (TILE - 1) / 2]; // the diagonal tile, packed by rows
  T rows[Width][TILE + 1];
  int ticket;

  DEVICE T &entry(int row, int column) { return triangle[row * (row - 1) / 2 + column]; }
};

// A warp's 16 rows of the sums of M X, with M's tiles read straight into the tensor cores' layout.
template <class T, int Width>
struct StripProduct {
  static constexpr int STEPS = Shape<T>::TILE / 8;
  static constexpr bool ON_TENSOR_CORES = HAS_TENSOR_CORES<T> && Width > 1;
  T tile[STEPS][4];
  T sums[ON_TENSOR_CORES ? Width / 8 : Width][ON_TENSOR_CORES ? 4 : 2] = {};

  DEVICE static int row(int half) { return warp_index() * 16 + lane_index() / 4 + half * 8; }
  DEVICE static int depth(int step, int half) { return step * 8 + lane_index() % 4 + half * 4; }

  template <class Entry>
  DEVICE void load(int rows, int columns, Entry entry) {
#pragma unroll
    for (int step = 0; step < STEPS; ++step)
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int i = row(k % 2), j = depth(step, k / 2);
        tile[step][k] = i < rows && j < columns ? entry(i, j) : T{};
      }
  }

  // vectors_at(j) points at the Width values that column j of the loaded tile multiplies.
  template <class Vectors>
  DEVICE void add(int columns, bool conjugate, Vectors vectors_at) {
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
      const T *x[2] = {vectors_at(min(depth(step, 0), columns - 1)),
                       vectors_at(min(depth(step, 1), columns - 1))};
#pragma unroll
      for (T &entry : tile[step]) entry = conjugate_if(conjugate, entry);
      if constexpr (ON_TENSOR_CORES) {
#pragma unroll
        for (int v = 0; v < Width; v += 8)
          tensor_product(sums[v / 8], tile[step],
                         {x[0][v + lane_index() / 4], x[1][v + lane_index() / 4]});
      } else {
#pragma unroll
        for (int v = 0; v < Width; ++v)
#pragma unroll
          for (int k = 0; k < 4; ++k)
            sums[v][k % 2] = multiply_add(tile[step][k], x[k / 2][v], sums[v][k % 2]);
      }
    }
  }

  DEVICE void subtract_from(StepMemory<T, Width> &memory) const {
    if constexpr (ON_TENSOR_CORES) {
#pragma unroll
      for (int v = 0; v < Width; v += 8)
#pragma unroll
        for (int k = 0; k < 4; ++k)
          memory.rows[v + lane_index() % 4 * 2 + k % 2][row(k / 2)] -= sums[v / 8][k];
    } else {
#pragma unroll
      for (int v = 0; v < Width; ++v)
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const T sum = sum_over_lanes<4>(sums[v][half]);
          if (lane_index() % 4 == 0) memory.rows[v][row(half)] -= sum;
        }
    }
  }
};

template <class T, int Width>
struct Step {
  static constexpr int TILE = Shape<T>::TILE, WARPS = SweepShape<T>::WARPS, THREADS = WARPS * WARP;
  static constexpr int COUNT = Width == 1 ? 1 : Width / WARPS; // vectors that a warp solves for
  const plan_tables &plan;
  const Sweep<T> &sweep;
  StepMemory<T, Width> &memory;
  const struct front front;
  int *const progress; // the front's finished steps, of which the pivot tiles' come in order

  DEVICE T *values_at(int position) const { return sweep.values + int64_t{position} * Width; }

  template <class Visit>
  DEVICE static void for_rows(int count, Visit visit) {
    for (int k = thread_index(); k < count * Width; k += THREADS) visit(k / Width, k % Width);
  }

  DEVICE void load_triangle(const PanelTile<T> &panel, int corner) const {
    const int row = thread_index() % TILE, first = thread_index() / TILE;
    T entries[TILE / 2] = {};
#pragma unroll
    for (int k = 0; k < TILE / 2; ++k)
      if (first + 2 * k < row && row < panel.width) entries[k] = panel(corner + row, first + 2 * k);
#pragma unroll
    for (int k = 0; k < TILE / 2; ++k)
      if (first + 2 * k < row && row < panel.width)
        memory.entry(row, first + 2 * k) = conjugate_if(sweep.triangle.conjugated, entries[k]);
  }

  // Two threads have each row, and take alternate children. Each finds the row in its child before
  // it waits for that child.
  DEVICE void gather_children(int first_row, int rows) const {
    const int row = thread_index() % TILE, half = thread_index() / TILE;
    T sums[Width] = {};
    for (int k = half; k < front.child_count; k += 2) {
      const int index = plan.children[front.first_child + k];
      const struct front &child = plan.fronts[index];
      const MappedRow found = child_map(plan, front, k).find(first_row + min(row, rows - 1));
      const T *updates = sweep.updates + (child.border + found.row) * Width;
      if (row >= rows || !found.exists) continue;
      wait_for_count(&sweep.finished[index], row_tiles(&child, TILE));
#pragma unroll
      for (int v = 0; v < Width; ++v) sums[v] += updates[v];
    }
    for (int turn = 0; turn < 2; ++turn) {
      __syncthreads();
#pragma unroll
      for (int v = 0; v < Width; ++v)
        if (half == turn) memory.rows[v][row] += sums[v];
    }
  }

  template <bool Forward>
  DEVICE void solve_diagonal(const DiagonalSolve<T, COUNT, Forward> &diagonal,
                             int first_position) const {
    const int first = warp_index() * COUNT;
    if (first >= Width) return;
    diagonal.run(
        [&](int row, int column) { return memory.entry(row, column); },
        [&](int row, int v) { return memory.rows[first + v][row]; },
        [&](int row, int v, T value) { values_at(first_position + row)[first + v] = value; });
  }

  DEVICE void forward(int tile) const {
    const int side = sweep.triangle.side, tiles = pivot_tiles(&front, TILE);
    const bool has_pivots = tile < tiles;
    const int first_row = has_pivots ? tile * TILE : front.border_row + (tile - tiles) * TILE;
    const int rows = min((has_pivots ? front.pivots : front.rows) - first_row, int{TILE});
    const PanelTile<T> own(plan, front, side, has_pivots ? first_row : 0);
    const DiagonalSolve<T, COUNT, true> diagonal(plan, sweep.triangle, own);
    if (has_pivots) load_triangle(own, first_row);
    for_rows(TILE, [&](int row, int v) {
      memory.rows[v][row] = has_pivots && row < rows ? values_at(own.first_position + row)[v] : T{};
    });
    gather_children(first_row, rows);

    StripProduct<T, Width> product;
    for (int k = 0, solved = 0; k < min(tile, tiles); ++k) {
      const PanelTile<T> panel(plan, front, side, k * TILE);
      product.load(rows, panel.width, [&](int i, int j) { return panel(first_row + i, j); });
      if (solved <= k) solved = wait_for_count(progress, k + 1);
      product.add(panel.width, false, [&](int j) { return values_at(panel.first_position + j); });
    }
    __syncthreads();
    product.subtract_from(memory);
    __syncthreads();
    if (has_pivots) return solve_diagonal(diagonal, own.first_position);
    for_rows(rows, [&](int row, int v) {
      sweep.updates[(front.border + first_row - front.border_row + row) * Width + v] =
          memory.rows[v][row];
    });
  }

  DEVICE void backward(int tile) const {
    const int tiles = pivot_tiles(&front, TILE);
    const bool conjugated = sweep.triangle.conjugated;
    const PanelTile<T> panel(plan, front, sweep.triangle.side, tile * TILE);
    const DiagonalSolve<T, COUNT, false> diagonal(plan, sweep.triangle, panel);
    load_triangle(panel, tile * TILE);
    for_rows(TILE, [&](int row, int v) {
      memory.rows[v][row] = row < panel.width ? divided_value<Width>(plan, sweep.values,
                                                                     panel.first_position + row, v)
                                              : T{};
    });

    // A parent ends only after its own parent, even if its border is empty.
    if (front.parent >= 0)
      wait_for_count(&sweep.finished[front.parent], pivot_tiles(&plan.fronts[front.parent], TILE));
    StripProduct<T, Width> product;
    for (int first = front.border_row; first < front.rows; first += TILE) {
      const int rows = min(front.rows - first, int{TILE});
      const int32_t *positions = plan.borders + front.border + (first - front.border_row);
      product.load(panel.width, rows, [&](int i, int j) { return panel(first + j, i); });
      product.add(rows, conjugated, [&](int j) { return values_at(positions[j]); });
    }
    for (int k = tiles - 1, solved = 0; k > tile; --k) {
      const int first = k * TILE, rows = min(front.pivots - first, int{TILE});
      product.load(panel.width, rows, [&](int i, int j) { return panel(first + j, i); });
      if (solved < tiles - k) solved = wait_for_count(progress, tiles - k);
      product.add(rows, conjugated,
                  [&](int j) { return values_at(front.first_pivot + first + j); });
    }
    __syncthreads();
    product.subtract_from(memory);
    __syncthreads();
    solve_diagonal(diagonal, panel.first_position);
  }
};

template <class T, int Width, bool Forward>
__global__ void __launch_bounds__(SweepShape<T>::THREADS,
                                  (Width == 1 ? 16 : 12) / SweepShape<T>::WARPS)
    sweep_steps(const plan_tables plan, const Sweep<T> sweep) {
  auto &memory = shared_memory<StepMemory<T, Width>>();
  if (threadIdx.x == 0) memory.ticket = atomicAdd(sweep.tickets_taken, 1);
  __syncthreads();
  const sweep_step own = (Forward ? plan.sweeps.forward : plan.sweeps.backward)[memory.ticket];
  const Step<T, Width> step = {plan, sweep, memory, plan.fronts[own.front],
                               &sweep.finished[own.front]};
  if (Forward)
    step.forward(own.tile);
  else
    step.backward(own.tile);
  __syncthreads();
  if (threadIdx.x == 0) add_release(step.progress, 1);
}

#endif
