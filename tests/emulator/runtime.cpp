// The emulated runtime. Every call does its work at once, and any host thread may make one.
#include "emulator.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

namespace {

constexpr int DEFAULT_SHARED_BYTES = 48 * 1024, MAX_THREADS = 1024, ALIGNMENT = 256;

struct Allocation {
  size_t bytes;
  cudaMemoryType type;
  int card;
};

struct Card {
  std::mutex lock;
  std::map<uintptr_t, Allocation> allocations;
  std::map<const void *, int> shared_limits;
  size_t total_bytes = size_t{16} << 30, used_bytes = 0;

  size_t free_bytes() const { return total_bytes - std::min(total_bytes, used_bytes); }
} card;

std::atomic<long> calls_before_fault{-1}, full_waits{0};
thread_local cudaError_t last_error = cudaSuccess;

constexpr int MOST_CARDS = 8, NO_CARD = -1;
std::atomic<int> card_count{1}, cards_in_use{0};
std::atomic<bool> captures{false};
thread_local int current_card = NO_CARD;
char contexts[MOST_CARDS];

// As in CUDA, work on a thread without a context opens card 0's.
int open_context() {
  current_card = std::max(current_card, 0);
  cards_in_use |= 1 << current_card;
  return current_card;
}

cudaError_t fail(cudaError_t error) { return last_error = error; }

bool fault_is_due() { return calls_before_fault >= 0 && calls_before_fault-- == 0; }

cudaError_t outcome() { return fault_is_due() ? fail(cudaErrorUnknown) : cudaSuccess; }

cudaError_t release(void *block, cudaMemoryType type) {
  if (!block) return cudaSuccess;
  open_context();
  const std::lock_guard<std::mutex> guard(card.lock);
  const auto found = card.allocations.find(reinterpret_cast<uintptr_t>(block));
  if (found == card.allocations.end() || found->second.type != type)
    emulator::stop("a free of memory that the matching call did not allocate");
  if (type == cudaMemoryTypeDevice) card.used_bytes -= found->second.bytes;
  card.allocations.erase(found);
  std::free(block);
  return cudaSuccess;
}

} // namespace

bool emulator::admit(const void *kernel, int blocks, int threads, int shared_bytes) {
  const std::lock_guard<std::mutex> guard(card.lock);
  const int limit = card.shared_limits.emplace(kernel, DEFAULT_SHARED_BYTES).first->second;
  cudaError_t error = outcome();
  open_context();
  if (blocks < 1 || threads < 1 || threads > MAX_THREADS)
    error = fail(cudaErrorInvalidConfiguration);
  if (shared_bytes < 0 || shared_bytes > limit) error = fail(cudaErrorInvalidValue);
  return error == cudaSuccess;
}

cudaError_t emulator::answer(int *place, int value) {
  const cudaError_t error = outcome();
  if (error == cudaSuccess) *place = value;
  return error;
}

cudaError_t emulator::allow_shared(const void *kernel, int bytes, int limit) {
  if (bytes < 0 || bytes > limit) return fail(cudaErrorInvalidValue);
  if (fault_is_due()) return fail(cudaErrorUnknown);
  const std::lock_guard<std::mutex> guard(card.lock);
  card.shared_limits[kernel] = bytes;
  return cudaSuccess;
}

cudaError_t emulator::allocate(void **block, size_t bytes, cudaMemoryType type) {
  *block = nullptr;
  const std::lock_guard<std::mutex> guard(card.lock);
  if (fault_is_due() || (type == cudaMemoryTypeDevice && bytes > card.free_bytes()))
    return fail(cudaErrorMemoryAllocation);
  if (bytes == 0) return cudaSuccess;
  if (posix_memalign(block, ALIGNMENT, bytes) != 0) return fail(cudaErrorMemoryAllocation);
  std::memset(*block, NAN_BYTE, bytes);
  card.allocations[reinterpret_cast<uintptr_t>(*block)] = {bytes, type, open_context()};
  if (type == cudaMemoryTypeDevice) card.used_bytes += bytes;
  return cudaSuccess;
}

void ilium_emulator_fail_after(long calls) { calls_before_fault = calls; }

long ilium_emulator_live_allocations() {
  const std::lock_guard<std::mutex> guard(card.lock);
  return static_cast<long>(card.allocations.size());
}

void ilium_emulator_set_memory(long long bytes) {
  const std::lock_guard<std::mutex> guard(card.lock);
  card.total_bytes = static_cast<size_t>(bytes);
}

void ilium_emulator_set_cards(int count) {
  card_count = std::min(count, MOST_CARDS);
  cards_in_use = 0;
  current_card = NO_CARD;
}

int ilium_emulator_cards_in_use() { return cards_in_use; }

int ilium_emulator_current_card() { return current_card; }

long ilium_emulator_full_waits() { return full_waits; }

void ilium_emulator_capture(bool begins) { captures = begins; }

uint64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

const char *cudaGetErrorString(cudaError_t error) {
  switch (error) {
  case cudaSuccess:
    return "no error";
  case cudaErrorInvalidValue:
    return "invalid argument";
  case cudaErrorMemoryAllocation:
    return "out of memory";
  case cudaErrorInvalidConfiguration:
    return "invalid configuration argument";
  case cudaErrorInvalidPitchValue:
    return "invalid pitch argument";
  case cudaErrorInvalidDevice:
    return "invalid device ordinal";
  default:
    return "unknown error";
  }
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int *count) { return emulator::answer(count, card_count); }

cudaError_t cudaGetDevice(int *device) {
  return emulator::answer(device, std::max(current_card, 0));
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= card_count) return fail(cudaErrorInvalidDevice);
  current_card = device;
  open_context();
  return cudaSuccess;
}

void *current_context() { return current_card == NO_CARD ? nullptr : &contexts[current_card]; }

void set_context(void *context) {
  current_card = context ? static_cast<int>(static_cast<char *>(context) - contexts) : NO_CARD;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  if (captures && !stream) return fail(cudaErrorStreamCaptureImplicit);
  *status = captures ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return outcome();
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  if (fault_is_due()) return fail(cudaErrorUnknown);
  const std::lock_guard<std::mutex> guard(card.lock);
  *free_bytes = card.free_bytes();
  *total_bytes = card.total_bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void *block) { return ++full_waits, release(block, cudaMemoryTypeDevice); }

cudaError_t cudaFreeHost(void *block) { return ++full_waits, release(block, cudaMemoryTypeHost); }

cudaError_t cudaHostRegister(void *block, size_t bytes, unsigned) {
  const std::lock_guard<std::mutex> guard(card.lock);
  if (fault_is_due()) return fail(cudaErrorMemoryAllocation);
  std::memset(block, emulator::NAN_BYTE, bytes);
  card.allocations[reinterpret_cast<uintptr_t>(block)] = {bytes, cudaMemoryTypeHost,
                                                          open_context()};
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **on_card, void *block, unsigned) {
  *on_card = block;
  return outcome();
}

cudaError_t cudaHostUnregister(void *block) {
  const std::lock_guard<std::mutex> guard(card.lock);
  if (card.allocations.erase(reinterpret_cast<uintptr_t>(block)) == 0)
    emulator::stop("an unregistering of memory that was not registered");
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *block, cudaStream_t) {
  return release(block, cudaMemoryTypeDevice);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return release(stream, cudaMemoryTypeHost); }

cudaError_t cudaEventDestroy(cudaEvent_t event) { return release(event, cudaMemoryTypeHost); }

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t) {
  if (fault_is_due()) return fail(cudaErrorUnknown);
  if (bytes > 0) std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t bytes, size_t rows, cudaMemcpyKind, cudaStream_t) {
  if (std::min(to_pitch, from_pitch) < bytes || std::max(to_pitch, from_pitch) > INT_MAX)
    return fail(cudaErrorInvalidPitchValue);
  if (fault_is_due()) return fail(cudaErrorUnknown);
  for (size_t row = 0; row < rows && bytes > 0; ++row)
    std::memcpy(static_cast<char *>(to) + row * to_pitch,
                static_cast<const char *>(from) + row * from_pitch, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t) {
  if (fault_is_due()) return fail(cudaErrorUnknown);
  if (bytes > 0) std::memset(to, byte, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  open_context();
  return outcome();
}

cudaError_t cudaStreamQuery(cudaStream_t) {
  thread_local bool busy = false;
  busy = !busy;
  return busy ? fail(cudaErrorNotReady) : cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
  if (fault_is_due()) return fail(cudaErrorUnknown);
  const std::lock_guard<std::mutex> guard(card.lock);
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  auto found = card.allocations.upper_bound(address);
  *attributes = {cudaMemoryTypeUnregistered, -2};
  if (found != card.allocations.begin() && (--found, address - found->first < found->second.bytes))
    *attributes = {found->second.type, found->second.card};
  return cudaSuccess;
}
