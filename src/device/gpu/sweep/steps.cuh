// Substitution above the leaf subtrees, in one launch for each direction. Thread blocks take steps
// by ticket. A step owns one tile of a front's rows: it subtracts the products of a strip of the
// panel with the tiles solved so far, waiting for each in turn, and then solves its own diagonal
// tile. Each tile of the panel is loaded before the wait, so the chain of tiles carries only the
// vectors. A step waits for the very values that it needs, so a front starts while its parent is
// still busy.
#ifndef ILIUM_DEVICE_GPU_SWEEP_STEPS_CUH
#define ILIUM_DEVICE_GPU_SWEEP_STEPS_CUH

#include "device/gpu/child_maps.cuh"
#include "device/gpu/sweep/posting.cuh"
#include "device/gpu/sweep/tile.cuh"

template <class T, int Width, int Card = CARD>
struct StepMemory {
  static constexpr int TILE = Shape<T, Card>::TILE;
  static constexpr int PITCH = Width == 1 ? 1 : Width + Shape<T, Card>::PAD;
  T turns[TILE][TILE + 1];   // the diagonal tile, as in TileSolve
  T solved[2][TILE * PITCH]; // the vectors for the strip's tiles, in turn
  T rows[Width][TILE + 1];
  int ticket;
};

// A warp's 16 rows of the sums of M X, with M's tiles read straight into the tensor cores' layout.
template <class T, int Width>
struct StripProduct {
  static constexpr int STEPS = Shape<T>::TILE / 8;
  static constexpr bool ON_TENSOR_CORES = HAS_TENSOR_CORES<T> && Width > 1;
  T tile[STEPS][4];
  T sums[ON_TENSOR_CORES ? Width / 8 : Width][ON_TENSOR_CORES ? 4 : 2] = {};

  const int lane = lane_index(), first_row = warp_index() * 16 + lane / 4;

  DEVICE int row(int half) const { return first_row + half * 8; }
  DEVICE int depth(int step, int half) const { return step * 8 + lane % 4 + half * 4; }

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

  DEVICE void add(bool conjugate, const T *solved) {
    constexpr int PITCH = StepMemory<T, Width>::PITCH;
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
      const T *x[2] = {solved + depth(step, 0) * PITCH, solved + depth(step, 1) * PITCH};
#pragma unroll
      for (T &entry : tile[step]) entry = conjugate_if(conjugate, entry);
      if constexpr (ON_TENSOR_CORES) {
#pragma unroll
        for (int v = 0; v < Width; v += 8)
          tensor_product(sums[v / 8], tile[step], {x[0][v + lane / 4], x[1][v + lane / 4]});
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
          memory.rows[v + lane % 4 * 2 + k % 2][row(k / 2)] -= sums[v / 8][k];
    } else {
#pragma unroll
      for (int v = 0; v < Width; ++v)
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const T sum = sum_over_lanes<4>(sums[v][half]);
          if (lane % 4 == 0) memory.rows[v][row(half)] -= sum;
        }
    }
  }
};

// The rows of a front that a step owns.
template <class T>
struct OwnRows {
  int first, count;
  bool are_pivots;

  DEVICE OwnRows(const front &front, int tile) {
    constexpr int TILE = Shape<T>::TILE;
    const int tiles = pivot_tiles(&front, TILE);
    are_pivots = tile < tiles;
    first = are_pivots ? tile * TILE : front.border_row + (tile - tiles) * TILE;
    count = min((are_pivots ? front.pivots : front.rows) - first, TILE);
  }

  // Where the step's results go, Width to a row.
  DEVICE T *results(const Sweep<T> &sweep, const front &front, int width) const {
    return are_pivots ? sweep.values + (int64_t{front.first_pivot} + first) * width
                      : sweep.updates + (front.border + first - front.border_row) * width;
  }
};

// Before the steps: a warp moves a step's input aside, and marks its results as pending.
template <int Width, bool Forward, class T>
DEVICE void open_step(const factor_tables &factors, const Sweep<T> &sweep, int64_t index) {
  if (index >= (Forward ? factors.sweeps.forward_count : factors.sweeps.backward_count)) return;
  const sweep_step step = (Forward ? factors.sweeps.forward : factors.sweeps.backward)[index];
  if (!is_visited(factors.reach.visits, step.front, Forward)) return;
  const front &front = factors.fronts[step.front];
  const OwnRows<T> own(front, step.tile);
  const int first_position = front.first_pivot + own.first;
  T *results = own.results(sweep, front, Width);
  for (int k = lane_index(); own.are_pivots && k < own.count * Width; k += WARP)
    sweep.inputs[int64_t{first_position} * Width + k] =
        Forward
            ? results[k]
            : divided_value<Width>(factors, sweep.values, first_position + k / Width, k % Width);
  __syncwarp();
  for (int k = lane_index(); k < own.count * Width; k += WARP) mark_pending(&results[k]);
}

template <class T, int Width, bool Forward>
__global__ void open_steps(const factor_tables factors, const Sweep<T> sweep) {
  open_step<Width, Forward>(factors, sweep, grid_thread() / WARP);
}

template <class T, int Width, bool Forward>
struct Step {
  static constexpr int TILE = Shape<T>::TILE, WARPS = SweepShape<T>::WARPS, THREADS = WARPS * WARP;
  static constexpr int COUNT = Width == 1 ? 1 : Width / WARPS;   // vectors that a warp solves for
  static constexpr int SHARE = DIVIDE_UP(TILE * Width, THREADS); // a thread's values of a tile
  const factor_tables &factors;
  const Sweep<T> &sweep;
  StepMemory<T, Width> &memory;
  const struct front front;
  const OwnRows<T> own;
  const int thread = thread_index();

  DEVICE int shared_row(int k) const { return (thread + k * THREADS) / Width; }

  DEVICE void load_inputs() const {
    const T *inputs = sweep.inputs + (int64_t{front.first_pivot} + own.first) * Width;
#pragma unroll
    for (int k = 0; k < SHARE; ++k)
      if (shared_row(k) < TILE)
        memory.rows[thread % Width][shared_row(k)] =
            own.are_pivots && shared_row(k) < own.count ? inputs[thread + k * THREADS] : T{};
  }

  // Each thread adds to the values that it loaded as inputs. With one vector, it waits for several
  // children at once.
  DEVICE void gather_children() const {
    constexpr int TOGETHER = Width == 1 ? 6 : 1;
    for (int first = 0; first < front.child_count; first += TOGETHER) {
      const T *places[TOGETHER * SHARE];
#pragma unroll
      for (int k = 0; k < TOGETHER * SHARE; ++k) {
        const int child = first + k / SHARE, row = shared_row(k % SHARE);
        const ChildMap map = child_map(factors, front, min(child, front.child_count - 1));
        const MappedRow found = map.find(own.first + min(row, own.count - 1));
        const T *update = sweep.updates + (map.border() + found.row) * Width + thread % Width;
        places[k] = found.exists && row < own.count && child < front.child_count ? update : nullptr;
      }
      receive(places, [&](int k, T value) {
        if (places[k]) memory.rows[thread % Width][shared_row(k % SHARE)] += value;
      });
    }
  }

  // Waits for the values at position_of(0 .. count), and multiplies the loaded tile by them.
  template <class Position>
  DEVICE void multiply(StripProduct<T, Width> &product, int turn, int count,
                       Position position_of) const {
    T *solved = memory.solved[turn % 2];
    const T *places[SHARE];
#pragma unroll
    for (int k = 0; k < SHARE; ++k)
      places[k] = shared_row(k) < count
                      ? sweep.values + int64_t{position_of(shared_row(k))} * Width + thread % Width
                      : nullptr;
    receive(places, [&](int k, T value) {
      if (shared_row(k) < TILE) solved[shared_row(k) * memory.PITCH + thread % Width] = value;
    });
    __syncthreads();
    product.add(sweep.triangle.conjugated, solved);
  }

  DEVICE void multiply_earlier_tiles(StripProduct<T, Width> &product) const {
    for (int first = 0; first < min(own.first, front.pivots); first += TILE) {
      const PanelTile<T> panel(factors, front, sweep.triangle.side, first);
      product.load(own.count, panel.width, [&](int i, int j) { return panel(own.first + i, j); });
      multiply(product, first / TILE, panel.width, [&](int j) { return panel.first_position + j; });
    }
  }

  // From the last rows up, which is the order in which they are solved.
  DEVICE void multiply_later_tiles(StripProduct<T, Width> &product,
                                   const PanelTile<T> &panel) const {
    const int32_t *border = factors.borders + front.border;
    for (int tile = row_tiles(&front, TILE) - 1; tile > own.first / TILE; --tile) {
      const OwnRows<T> other(front, tile);
      product.load(own.count, other.count, [&](int i, int j) { return panel(other.first + j, i); });
      multiply(product, tile, other.count, [&](int j) {
        return other.are_pivots ? front.first_pivot + other.first + j
                                : border[other.first - front.border_row + j];
      });
    }
  }

  // It reads none of the vectors before await() has returned.
  template <class Await>
  DEVICE void run(Await await) const {
    const PanelTile<T> panel(factors, front, sweep.triangle.side, own.are_pivots ? own.first : 0);
    const TileSolve<T, COUNT, Forward> diagonal(factors, sweep.triangle, panel);
    if (own.are_pivots) diagonal.lay_out(factors, sweep.triangle, panel, own.first, memory.turns);
    await();
    load_inputs();
    StripProduct<T, Width> product;
    if (Forward) {
      gather_children();
      multiply_earlier_tiles(product);
    } else {
      multiply_later_tiles(product, panel);
    }
    __syncthreads();
    product.subtract_from(memory);
    __syncthreads();

    T *results = own.results(sweep, front, Width);
    const int first = thread / WARP * COUNT;
    if (!own.are_pivots) {
      for (int k = thread; k < own.count * Width; k += THREADS)
        post(&results[k], memory.rows[k % Width][k / Width]);
    } else if (first < Width) {
      diagonal.run(
          [&](int solved, int later) { return memory.turns[solved][later]; },
          [&](int row, int v) { return memory.rows[first + v][row]; },
          [&](int row, int v, T value) { post(&results[row * Width + first + v], value); });
    }
  }
};

template <int Width, bool Forward, class T, class Await>
DEVICE void run_step(const factor_tables &factors, const Sweep<T> &sweep,
                     StepMemory<T, Width> &memory, int index, Await await) {
  const sweep_step step = (Forward ? factors.sweeps.forward : factors.sweeps.backward)[index];
  if (!is_visited(factors.reach.visits, step.front, Forward)) return await();
  const front &front = factors.fronts[step.front];
  Step<T, Width, Forward>{factors, sweep, memory, front, {front, step.tile}}.run(await);
}

template <class T, int Width, bool Forward>
__global__ void __launch_bounds__(SweepShape<T>::THREADS,
                                  (Width == 1 ? 16 : 12) / SweepShape<T>::WARPS)
    sweep_steps(const factor_tables factors, const Sweep<T> sweep) {
  auto &memory = shared_memory<StepMemory<T, Width>>();
  if (threadIdx.x == 0) memory.ticket = atomicAdd(sweep.tickets_taken, 1);
  __syncthreads();
  run_step<Width, Forward>(factors, sweep, memory, memory.ticket, [] {});
}

#endif
