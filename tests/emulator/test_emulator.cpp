// The emulator runs correct kernels correctly, and exposes each kind of mistake that it claims to.
#include "emulator.h"

#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

extern "C" {
#include <cmocka.h>
}

namespace {

constexpr int THREADS = 128;
constexpr unsigned ALL = ~0U;

template <class... Parameters, class... Arguments>
void run(void (*kernel)(Parameters...), int blocks, Arguments... arguments) {
  assert_int_equal(launch(kernel, blocks, THREADS, 1024, nullptr, arguments...), cudaSuccess);
}

__global__ void sum_thread_numbers(int *total, bool with_barrier) {
  auto &sums = shared_memory<int[THREADS / WARP]>();
  int sum = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  for (int step = 1; step < WARP; step *= 2) sum += __shfl_xor_sync(ALL, sum, step);
  if (threadIdx.x % WARP == 0) sums[threadIdx.x / WARP] = sum;
  if (with_barrier) __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, sums[0] + sums[1] + sums[2] + sums[3]);
}

void a_reduction_is_right_only_with_its_barrier(void **) {
  constexpr int BLOCKS = 20, COUNT = BLOCKS * THREADS;
  int with = 0, without = 0;
  run(sum_thread_numbers, BLOCKS, &with, true);
  run(sum_thread_numbers, BLOCKS, &without, false);
  assert_int_equal(with, COUNT * (COUNT - 1) / 2);
  assert_int_not_equal(without, with);
}

void host_threads_launch_at_once(void **) {
  int totals[2] = {};
  const auto work = [](int *total) {
    launch(sum_thread_numbers, 100, THREADS, 16, nullptr, total, true);
  };
  std::thread other(work, &totals[1]);
  work(&totals[0]);
  other.join();
  for (int total : totals) assert_int_equal(total, 12800 * 12799 / 2);
}

__global__ void vote(int *wrong) {
  *wrong |= __ballot_sync(ALL, threadIdx.x % 2) != 0xaaaaaaaaU;
  const int count = __syncthreads_count(threadIdx.x < 37);
  const double fifth = __shfl_sync(ALL, 0.5 * threadIdx.x, 5);
  *wrong |= count != 37 || fifth != 0.5 * (threadIdx.x - threadIdx.x % WARP + 5);
}

void votes_and_shuffles_reach_every_thread(void **) {
  int wrong = 0;
  run(vote, 4, &wrong);
  assert_false(wrong);
}

struct Chain {
  static constexpr int LINKS = 200;
  int ticket, done[LINKS + 1], values[LINKS + 1];
};

__global__ void follow_chain(Chain *chain, bool with_wait) {
  int &link = shared_memory<int>();
  for (;;) {
    if (threadIdx.x == 0) link = atomicAdd(&chain->ticket, 1);
    __syncthreads();
    const int mine = link;
    if (mine >= Chain::LINKS) return;
    if (threadIdx.x == 0 && with_wait && mine > 0)
      while (!load_acquire(&chain->done[mine])) pause_briefly();
    __syncthreads();
    if (threadIdx.x == 77) chain->values[mine + 1] = chain->values[mine] + 1;
    __syncthreads();
    if (threadIdx.x == 0) add_release(&chain->done[mine + 1], 1);
  }
}

void resident_blocks_are_right_only_with_their_dependencies(void **) {
  Chain with{}, without{};
  run(follow_chain, 3, &with, true);
  run(follow_chain, 3, &without, false);
  assert_int_equal(with.values[Chain::LINKS], Chain::LINKS);
  assert_int_not_equal(without.values[Chain::LINKS], Chain::LINKS);
}

__global__ void copy_in_two_groups(const double *from, double *seen) {
  auto &shared = shared_memory<double[4]>();
  if (threadIdx.x > 0) return;
  copy_async(shared, from, true);
  commit_copies();
  copy_async(shared + 2, nullptr, false);
  commit_copies();
  wait_for_copies<1>();
  seen[0] = shared[1];
  seen[1] = shared[3];
  wait_for_copies<0>();
  seen[2] = shared[3];
}

void a_copy_arrives_with_the_wait_that_covers_it(void **) {
  alignas(16) const double from[2] = {3, 4};
  double seen[3] = {};
  run(copy_in_two_groups, 1, from, seen);
  assert_true(seen[0] == 4 && isnan(seen[1]) && seen[2] == 0);
}

// A(i, k) = i + k and B(k, j) = j k.
__global__ void multiply_tiles(double (*product)[8]) {
  const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
  double c[4] = {1, 1, 1, 1};
  tensor_product(c, {0. + g + t, 8. + g + t, 4. + g + t, 12. + g + t}, {1. * g * t, g * (t + 4.)});
  for (int part = 0; part < 4; ++part) product[g + part / 2 * 8][2 * t + part % 2] = c[part];
}

void the_tensor_product_has_the_documented_layout(void **) {
  double product[16][8] = {};
  run(multiply_tiles, 1, product);
  for (int i = 0; i < 16; ++i)
    for (int j = 0; j < 8; ++j) assert_true(product[i][j] == 1 + j * (28 * i + 140));
}

bool aborts(void (*kernel)()) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    close(STDERR_FILENO);
    launch(kernel, 2, THREADS, 64, nullptr);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

void misuse_stops_the_program(void **) {
  assert_false(aborts([] { __syncthreads(); }));
  assert_true(aborts([] {
    if (threadIdx.x > 0) __syncthreads();
  }));
  assert_true(aborts([] {
    if (threadIdx.x % 2) __syncwarp();
    __syncthreads();
  }));
  assert_true(aborts([] {
    for (const int never = 0; !load_acquire(&never);) pause_briefly();
  }));
  assert_true(aborts([] { copy_async(&shared_memory<char>() + 8, nullptr, false); }));
}

void large_shared_memory_must_be_asked_for(void **) {
  void (*kernel)() = [] {};
  assert_int_not_equal(launch(kernel, 1, 1, 60000, nullptr), cudaSuccess);
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
  assert_int_equal(launch(kernel, 1, 1, 60000, nullptr), cudaSuccess);
}

void memory_is_counted_and_calls_fail_on_request(void **) {
  double *block = nullptr, *refused = nullptr;
  ilium_emulator_set_memory(1000);
  assert_int_equal(cudaMalloc(&block, 800), cudaSuccess);
  assert_true(block && isnan(block[99]));
  assert_int_equal(cudaMalloc(&refused, 800), cudaErrorMemoryAllocation);
  assert_int_equal(ilium_emulator_live_allocations(), 1);

  cudaPointerAttributes attributes{};
  ilium_emulator_fail_after(1);
  assert_int_equal(cudaPointerGetAttributes(&attributes, block + 99), cudaSuccess);
  assert_int_equal(attributes.type, cudaMemoryTypeDevice);
  assert_int_not_equal(cudaStreamSynchronize(nullptr), cudaSuccess);
  assert_int_equal(cudaStreamSynchronize(nullptr), cudaSuccess);
  assert_int_not_equal(cudaGetLastError(), cudaSuccess);
  cudaFree(block);
  assert_int_equal(ilium_emulator_live_allocations(), 0);
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(misuse_stops_the_program),
      cmocka_unit_test(a_reduction_is_right_only_with_its_barrier),
      cmocka_unit_test(host_threads_launch_at_once),
      cmocka_unit_test(votes_and_shuffles_reach_every_thread),
      cmocka_unit_test(resident_blocks_are_right_only_with_their_dependencies),
      cmocka_unit_test(a_copy_arrives_with_the_wait_that_covers_it),
      cmocka_unit_test(the_tensor_product_has_the_documented_layout),
      cmocka_unit_test(large_shared_memory_must_be_asked_for),
      cmocka_unit_test(memory_is_counted_and_calls_fail_on_request),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
