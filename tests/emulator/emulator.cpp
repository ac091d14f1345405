// Runs a grid. A thread keeps the processor until it must wait, and then hands it to a lane of its
// warp. A warp's turn and a block's last for random times, from very short to very long.
#include "emulator.h"

#include "fiber.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <utility>
#include <vector>

namespace emulator {
namespace {

constexpr int COPY_BYTES = 16, SHARED_ALIGNMENT = 128;

// Polls by every waiting thread, with no counter changing, that count as a deadlock.
constexpr int FRUITLESS_POLLS = 1000;

struct Copy {
  void *to;
  int group;
  unsigned char bytes[COPY_BYTES];
};

[[noreturn]] void thread_main();

struct Thread {
  Fiber fiber{thread_main};
  std::vector<Copy> copies;
  int groups = 0;
};

// Meetings use two tables in turn, since a lane may reach the next before another has read.
struct Table {
  uint64_t words[WARP];
  double a[16][8], b[8][8];
};

struct Warp {
  unsigned ready, meeting, at_barrier, paused; // sets of lanes
  Meeting reason;
  int turn;
  Table tables[2];
};

struct Block {
  int index = 0, running = 0;
  int arrived = 0, line = 0, votes = 0, tally = 0; // of the barrier
  std::unique_ptr<void, void (*)(void *)> shared{nullptr, std::free};
  std::vector<std::unique_ptr<Thread>> threads;
  std::vector<Warp> warps;
};

unsigned first_seed() {
  const char *text = std::getenv("ILIUM_EMULATOR_SEED");
  return text ? static_cast<unsigned>(std::strtoul(text, nullptr, 10)) : 1;
}

struct Grid {
  void (*body)(const void *) = nullptr;
  const void *closure = nullptr;
  int block_count = 0, thread_count = 0, shared_bytes = 0, started = 0;
  Block blocks[RESIDENT_BLOCKS];
  Fiber host;

  Block *block = nullptr;
  Warp *warp = nullptr;
  Thread *thread = nullptr;
  int lane = 0, block_turns = 0, warp_turns = 0, fruitless_polls = 0;
  bool lanes_descend = false;
  std::mt19937 random{first_seed()};

  int below(size_t bound) { return static_cast<int>(random() % bound); }
  int duration(int most_bits) { return 1 + below(size_t{1} << below(most_bits)); }

  void start_block(Block &slot);
  bool wake_paused();
  bool choose_warp_in(Block &candidate);
  bool choose_warp();
  Fiber &choose_thread();
  void yield() {
    Fiber &self = thread->fiber;
    self.switch_to(choose_thread());
  }
  void wait_in(unsigned &lanes) {
    warp->ready &= ~(1U << lane);
    lanes |= 1U << lane;
  }
};

thread_local Grid *grid; // while a launch runs

void Grid::start_block(Block &slot) {
  slot.index = started++;
  slot.running = thread_count;
  void *shared = nullptr;
  if (posix_memalign(&shared, SHARED_ALIGNMENT, shared_bytes) != 0) stop("no shared memory");
  slot.shared.reset(shared);
  if (shared) std::memset(shared, NAN_BYTE, shared_bytes);
  while (static_cast<int>(slot.threads.size()) < thread_count)
    slot.threads.push_back(std::make_unique<Thread>());
  slot.warps.resize((thread_count + WARP - 1) / WARP);
  for (Warp &each : slot.warps) each.ready = ~0U;
  slot.warps.back().ready >>= -thread_count & (WARP - 1);
}

bool Grid::wake_paused() {
  bool any = false;
  for (Block &slot : blocks)
    for (Warp &each : slot.warps) {
      any |= each.paused != 0;
      each.ready |= each.paused;
      each.paused = 0;
    }
  return any;
}

bool Grid::choose_warp_in(Block &candidate) {
  if (candidate.running == 0) return false;
  const size_t count = candidate.warps.size(), first = below(count);
  for (size_t step = 0; step < count; ++step) {
    Warp &next = candidate.warps[(first + step) % count];
    if (!next.ready) continue;
    block = &candidate;
    warp = &next;
    warp_turns = duration(12);
    lanes_descend = below(2);
    return true;
  }
  return false;
}

// False when the grid has ended.
bool Grid::choose_warp() {
  if (block_turns-- > 0 && choose_warp_in(*block)) return true;
  block_turns = duration(10) - 1;
  for (Block &slot : blocks)
    if (slot.running == 0 && started < block_count) start_block(slot);
  do {
    const int first = below(RESIDENT_BLOCKS);
    for (int step = 0; step < RESIDENT_BLOCKS; ++step)
      if (choose_warp_in(blocks[(first + step) % RESIDENT_BLOCKS])) return true;
    if (++fruitless_polls > FRUITLESS_POLLS)
      stop("deadlock: every thread waits, and no counter changes");
  } while (wake_paused());
  for (const Block &slot : blocks)
    if (slot.running > 0) {
      blockIdx.x = slot.index;
      stop("divergent barrier: threads wait for others that have ended or wait elsewhere");
    }
  return false;
}

Fiber &Grid::choose_thread() {
  if ((warp_turns == 0 || !warp->ready) && !choose_warp()) return host;
  lane = lanes_descend ? WARP - 1 - __builtin_clz(warp->ready) : __builtin_ctz(warp->ready);
  const int number = static_cast<int>(warp - block->warps.data()) * WARP + lane;
  threadIdx.x = number;
  blockIdx.x = block->index;
  thread = block->threads[number].get();
  return thread->fiber;
}

// A fiber serves one thread after another.
void thread_main() {
  for (;;) {
    grid->thread->copies.clear();
    grid->body(grid->closure);
    grid->warp->ready &= ~(1U << grid->lane);
    grid->block->running--;
    grid->fruitless_polls = 0;
    grid->yield();
  }
}

void meet(Grid &state, Meeting reason) {
  Warp &warp = *state.warp;
  if (warp.meeting && warp.reason != reason)
    stop("divergent warp: its lanes are in different collective operations");
  warp.reason = reason;
  state.wait_in(warp.meeting);
  if (warp.meeting == ~0U) {
    std::swap(warp.ready, warp.meeting);
    warp.turn ^= 1;
    state.warp_turns--;
  }
  state.yield();
}

} // namespace

void stop(const char *problem) {
  (void)std::fprintf(stderr, "emulator: %s\n", problem);
  if (grid)
    (void)std::fprintf(stderr, "emulator: in block %u of %u, after thread %u ran\n", blockIdx.x,
                       gridDim.x, threadIdx.x);
  std::abort();
}

void run_grid(void (*body)(const void *), const void *closure, int blocks, int threads,
              int shared_bytes) {
  thread_local const auto kept = std::make_unique<Grid>();
  grid = kept.get();
  grid->body = body;
  grid->closure = closure;
  gridDim.x = grid->block_count = blocks;
  blockDim.x = grid->thread_count = threads;
  grid->shared_bytes = shared_bytes;
  grid->started = grid->block_turns = grid->warp_turns = grid->fruitless_polls = 0;
  grid->host.switch_to(grid->choose_thread());
  grid = nullptr;
}

void *shared_bytes() { return grid->block->shared.get(); }

int barrier(bool predicate, int line) {
  Grid &state = *grid;
  Block &block = *state.block;
  if (block.arrived > 0 && block.line != line) {
    (void)std::fprintf(stderr, "emulator: barriers at lines %d and %d\n", block.line, line);
    stop("divergent barrier: a block's threads wait at different ones");
  }
  block.line = line;
  block.votes += predicate;
  state.wait_in(state.warp->at_barrier);
  if (++block.arrived == state.thread_count) {
    block.tally = block.votes;
    block.arrived = block.votes = state.warp_turns = 0;
    for (Warp &warp : block.warps) std::swap(warp.ready, warp.at_barrier);
  }
  state.yield();
  return block.tally;
}

const uint64_t *exchange(Meeting meeting, unsigned mask, uint64_t word) {
  if (mask != ~0U) stop("a warp operation with a partial mask");
  Grid &state = *grid;
  Table &table = state.warp->tables[state.warp->turn];
  table.words[state.lane] = word;
  meet(state, meeting);
  return table.words;
}

void multiply(double *c, const double *a, const double *b) {
  Grid &state = *grid;
  Table &table = state.warp->tables[state.warp->turn];
  const int g = state.lane / 4, t = state.lane % 4;
  for (int part = 0; part < 4; ++part) table.a[g + part % 2 * 8][t + part / 2 * 4] = a[part];
  for (int part = 0; part < 2; ++part) table.b[g][t + part * 4] = b[part];
  meet(state, Meeting::PRODUCT);
  for (int part = 0; part < 4; ++part) {
    const double *row = table.a[g + part / 2 * 8], *column = table.b[2 * t + part % 2];
    double sum = c[part];
    for (int k = 0; k < 8; ++k) sum += row[k] * column[k];
    c[part] = sum;
  }
}

void pause() {
  grid->wait_in(grid->warp->paused);
  grid->yield();
}

void pause_wavefront() {
  Warp &own = *grid->warp;
  std::vector<Warp> &warps = grid->block->warps;
  const size_t sibling = (&own - warps.data()) ^ 1;
  Warp &other = sibling < warps.size() ? warps[sibling] : own;
  grid->wait_in(own.paused);
  const unsigned own_lanes = std::exchange(own.ready, 0), others = std::exchange(other.ready, 0);
  grid->yield();
  own.ready |= own_lanes;
  other.ready |= others;
}

// Whoever waited may now overtake the thread that told it to go.
void counter_changed() {
  grid->fruitless_polls = 0;
  if (!grid->wake_paused() || grid->below(2)) return;
  grid->block_turns = grid->warp_turns = 0;
  grid->yield();
}

// The source is read at the earliest moment, and the destination is rubbish until the latest.
void start_copy(void *to, const void *from, bool wanted, bool deferred) {
  const auto address = [](const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  if (address(to) % COPY_BYTES || (wanted && address(from) % COPY_BYTES))
    stop("copy_async with an address that is not a multiple of 16");
  if (address(to) < address(shared_bytes()) ||
      address(to) + COPY_BYTES > address(shared_bytes()) + grid->shared_bytes)
    stop("copy_async to an address outside shared memory");
  Copy copy{to, grid->thread->groups, {}};
  if (wanted) std::memcpy(copy.bytes, from, COPY_BYTES);
  if (deferred) {
    std::memset(to, NAN_BYTE, COPY_BYTES);
    grid->thread->copies.push_back(copy);
  } else {
    std::memcpy(to, copy.bytes, COPY_BYTES);
  }
}

void commit_copies() { grid->thread->groups++; }

void wait_for_copies(int pending) {
  Thread &thread = *grid->thread;
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() && copy->group < thread.groups - pending; ++copy)
    std::memcpy(copy->to, copy->bytes, COPY_BYTES);
  thread.copies.erase(thread.copies.begin(), copy);
}

} // namespace emulator
