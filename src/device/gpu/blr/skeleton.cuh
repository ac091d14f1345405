// The steps of format/skeleton.h, by a thread block for each group or piece.
#ifndef ILIUM_DEVICE_GPU_BLR_SKELETON_CUH
#define ILIUM_DEVICE_GPU_BLR_SKELETON_CUH

#include "device/gpu/blr/blocks.cuh"
#include "format/skeleton.h"

constexpr int SKELETON_THREADS = 128;

template <class T>
struct SkeletonMemory {
  T pivot[3 * LARGEST_NODE];
  Real<T> squares[LARGEST_NODE]; // of what is left of each row, and 0 in the skeleton
  float weights[LARGEST_NODE];
  int16_t places[LARGEST_NODE]; // in [I; T], or -1 until that is known
  int16_t skeleton[LARGEST_NODE];
};

// Entry c of row i is at[i + c * size]: the row's samples, and then its row of T. A thread owns a
// row, so a step needs no sums across threads but that of the rows' norms.
template <class T>
struct Sketch {
  using R = Real<T>;
  static constexpr int COLUMNS = 16, AT_ONCE = 8;
  const skeleton_tables &tables;
  struct group &group;
  T *const at;
  SkeletonMemory<T> &memory = shared_memory<SkeletonMemory<T>>();
  const int size = group.size, samples = sketch_size(size);

  DEVICE static Operand<T> columns_of(const T *entries, int along, int deep, int first, int count) {
    return {entries + first * along, along, deep, min(count - first, int{COLUMNS}), false};
  }

  // A warp keeps to its own samples throughout.
  DEVICE void add_piece(const piece &piece, const T *random) const {
    const int axis = group.axis, rows = piece.sizes[axis];
    const strided own = piece.factors[axis], other = piece.factors[1 - axis];
    const WarpGroup all = WarpGroup::whole_block();
    T *thin = at + sketch_stride(size) * size;
    int depth = piece.sizes[1 - axis];
    for (int first = 0; first < piece.rank; first += COLUMNS)
      all.subtract<COLUMNS>(
          Operand<T>{random, 1, samples, samples, false},
          columns_of(static_cast<const T *>(other.at), other.deep, other.along, first, piece.rank),
          depth, thin + first * samples, 1, samples, true);
    __syncwarp();
    if (piece.rank != DENSE) depth = piece.rank;
    for (int first = 0; first < rows; first += COLUMNS)
      all.subtract<COLUMNS>(
          Operand<T>{piece.rank == DENSE ? random : thin, 1, samples, samples, false},
          columns_of(static_cast<const T *>(own.at), own.along, own.deep, first, rows), depth,
          at + piece.offsets[axis] + first, size, 1, false);
    __syncwarp();
    for (int i = piece.offsets[axis] + thread_index(), k = thread_index();
         piece.weights[axis] && k < rows; i += SKELETON_THREADS, k += SKELETON_THREADS)
      memory.weights[i] = piece.weights[axis][k];
  }

  DEVICE void fill() const {
    for (int e = thread_index(); e < sketch_stride(size) * size; e += SKELETON_THREADS) at[e] = T{};
    for (int i = thread_index(); i < size; i += SKELETON_THREADS) {
      memory.weights[i] = 1;
      memory.places[i] = -1;
    }
    __syncthreads();
    for (int m = 0; m < group.member_count; ++m)
      add_piece(tables.pieces[tables.members[group.first_member + m]],
                static_cast<const T *>(tables.random) + random_place(m));
    __syncthreads();
    for (int i = thread_index(); i < size; i += SKELETON_THREADS) {
      R square = 0;
      for (int c = 0; c < samples; ++c) square += square_of(at[i + c * size]);
      memory.squares[i] = square;
    }
  }

  // Takes c times the pivot out of row i. Its row of T loses c times the pivot's, and gains c.
  DEVICE void reduce_row(int i, int length, R square) const {
    T share = {};
#pragma unroll LOADS_AT_ONCE
    for (int c = 0; c < samples; ++c)
      share = multiply_add(conjugate_if(true, memory.pivot[c]), at[i + c * size], share);
    share = share * (-1 / square);
    R left = 0;
    for (int first = 0; first < length; first += AT_ONCE) {
      T values[AT_ONCE];
#pragma unroll
      for (int k = 0; k < AT_ONCE; ++k)
        values[k] = multiply_add(memory.pivot[first + k], share, at[i + (first + k) * size]);
#pragma unroll
      for (int k = 0; k < AT_ONCE; ++k) {
        at[i + (first + k) * size] = values[k];
        if (first < samples) left += square_of(values[k]);
      }
    }
    memory.squares[i] = left;
  }

  // Every warp reads the same norms, and so makes the same choices. After a NaN it takes all rows.
  DEVICE int find_rank() const {
    for (int rank = 0;; ++rank) {
      __syncthreads();
      const LargestSquare<R> found = largest_of(memory.squares, size);
      if (skeleton_suffices(&group, rank, found.sum)) return rank;
      int best = found.place;
      while (memory.places[best] >= 0) ++best;
      const int length = ROUND_UP(samples + rank + 1, AT_ONCE);
      for (int c = thread_index(); c < length; c += SKELETON_THREADS)
        memory.pivot[c] = c == samples + rank ? make_scalar<T>(-1) : at[best + c * size];
      __syncthreads();
      for (int i = thread_index(); i < size; i += SKELETON_THREADS) {
        if (i == best) {
          memory.places[i] = static_cast<int16_t>(rank);
          memory.skeleton[rank] = static_cast<int16_t>(i);
          memory.squares[i] = 0;
        }
        if (memory.places[i] < 0) reduce_row(i, length, found.value);
      }
    }
  }

  // T was fitted to weighted rows, and is stored for plain ones. A warp takes a column of it.
  DEVICE void store(int rank) const {
    T *t = static_cast<T *>(group.interpolation);
    auto *places = reinterpret_cast<uint16_t *>(t + (size - rank) * rank);
    __syncthreads();
    if (threadIdx.x == 0) {
      group.rank = rank;
      for (int i = 0, next = rank; i < size; ++i)
        if (memory.places[i] < 0) memory.places[i] = static_cast<int16_t>(next++);
    }
    __syncthreads();
    for (int i = thread_index(); i < size; i += SKELETON_THREADS) places[i] = memory.places[i];
    for (int k = warp_index(); k < rank; k += SKELETON_THREADS / WARP) {
      const float weight = memory.weights[memory.skeleton[k]];
      R square = 0;
      for (int i = lane_index(); i < size; i += WARP) {
        if (memory.places[i] < rank) continue;
        const T entry = at[i + (samples + k) * size];
        square += square_of(entry);
        t[memory.places[i] - rank + k * (size - rank)] = entry * R{weight / memory.weights[i]};
      }
      square = sum_over_lanes<WARP>(square);
      if (lane_index() == 0) group.weights[k] = weight * std::sqrt(static_cast<float>(1 + square));
    }
    __syncthreads();
  }
};

template <class T>
__global__ void __launch_bounds__(SKELETON_THREADS, 4)
    find_skeletons(const skeleton_tables tables) {
  T *scratch =
      static_cast<T *>(tables.scratch) + blockIdx.x * skeleton_scratch(tables.largest_group);
  for (int g = static_cast<int>(blockIdx.x); g < tables.group_count; g += tables.workers) {
    const Sketch<T> sketch = {tables, tables.groups[g], scratch};
    sketch.fill();
    const int rank = sketch.find_rank();
    sketch.store(rank);
  }
}

// A warp takes a column of the piece.
template <class T>
__global__ void gather_cores(const skeleton_tables tables) {
  const piece &piece = tables.pieces[blockIdx.x];
  if (!piece.core) return;
  const group &rows = tables.groups[piece.groups[ROW_AXIS]];
  const group &columns = tables.groups[piece.groups[COLUMN_AXIS]];
  const uint16_t *row_places = skeleton_places(&rows, sizeof(T)) + piece.offsets[ROW_AXIS];
  const uint16_t *column_places = skeleton_places(&columns, sizeof(T)) + piece.offsets[COLUMN_AXIS];
  const auto factor = [&](int axis, int i, int k) {
    const strided &own = piece.factors[axis];
    return static_cast<const T *>(own.at)[i * own.along + k * own.deep];
  };
  for (int j = warp_index(); j < piece.sizes[COLUMN_AXIS]; j += SKELETON_THREADS / WARP) {
    const int column = column_places[j];
    for (int i = lane_index(); column < columns.rank && i < piece.sizes[ROW_AXIS]; i += WARP) {
      const int row = row_places[i];
      if (row >= rows.rank) continue;
      T entry = piece.rank == DENSE ? factor(ROW_AXIS, i, j) : T{};
      for (int k = 0; k < piece.rank; ++k)
        entry = multiply_add(-factor(ROW_AXIS, i, k), factor(COLUMN_AXIS, j, k), entry);
      static_cast<T *>(piece.core)[row + column * rows.rank] =
          entry * (Real<T>{core_scale(&piece, &rows, ROW_AXIS, i, row)} *
                   core_scale(&piece, &columns, COLUMN_AXIS, j, column));
    }
  }
}

#endif
