// Large blocks of pinned host memory. cudaMallocHost clears and pins small pages on one thread.
// Here all threads touch huge pages first, and CUDA only pins.
#ifndef ILIUM_DEVICE_GPU_PINNED_CUH
#define ILIUM_DEVICE_GPU_PINNED_CUH

#include "device/gpu/executor.cuh"

#include <algorithm>
#include <atomic>
#include <pthread.h>
#include <sys/mman.h>

constexpr size_t HUGE_PAGE = size_t{2} << 20;

struct FreshPages {
  char *block;
  size_t bytes;
  std::atomic<size_t> taken;
};

inline void *touch_pages(void *argument) {
  constexpr size_t PAGE = 4096, RUN = 4 * HUGE_PAGE;
  FreshPages &pages = *static_cast<FreshPages *>(argument);
  for (size_t begin = 0; (begin = pages.taken.fetch_add(RUN)) < pages.bytes;)
    for (size_t place = begin; place < std::min(begin + RUN, pages.bytes); place += PAGE)
      pages.block[place] = 0;
  return nullptr;
}

// The work of a thread that does not start falls to the others.
inline void touch_on_threads(void *block, size_t bytes, int threads) {
  constexpr int MOST_HELPERS = 31;
  FreshPages pages = {static_cast<char *>(block), bytes, {0}};
  pthread_t helpers[MOST_HELPERS];
  int count = 0;
  while (count < std::min(threads - 1, MOST_HELPERS) &&
         pthread_create(&helpers[count], nullptr, touch_pages, &pages) == 0)
    ++count;
  touch_pages(&pages);
  while (count > 0) (void)pthread_join(helpers[--count], nullptr);
}

inline void unmap_pinned(void *block, size_t bytes) {
  (void)cudaHostUnregister(block);
  (void)munmap(block, bytes);
}

// Null where the block is small or cannot be had in this way, as on a card that would see it at
// another address. A child of fork does not inherit it, since that would copy it.
inline void *map_pinned(size_t bytes, int threads) {
  if (bytes < HUGE_PAGE) return nullptr;
  void *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
  (void)madvise(block, bytes, MADV_HUGEPAGE);
  (void)madvise(block, bytes, MADV_DONTFORK);
  touch_on_threads(block, bytes, threads);
  void *on_card = nullptr;
  if (cudaHostRegister(block, bytes, cudaHostRegisterMapped) != cudaSuccess)
    (void)munmap(block, bytes);
  else if (cudaHostGetDevicePointer(&on_card, block, 0) == cudaSuccess && on_card == block)
    return block;
  else
    unmap_pinned(block, bytes);
  (void)cudaGetLastError();
  return nullptr;
}

#endif
