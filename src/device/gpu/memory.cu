// The GPU's memory, counted for the statistics. It comes from the card's pool, since cudaFree would
// wait for every stream of the process.
#include "device/gpu/pinned.cuh"

#include <algorithm>
#include <initializer_list>

cudaError_t open_pool(executor &gpu) {
  int has_pool = 0;
  CUDA_TRY(cudaDeviceGetAttribute(&has_pool, cudaDevAttrMemoryPoolsSupported, gpu.device));
  if (!has_pool || gpu.context->lends_to_mpi) return cudaSuccess;
  return cudaStreamCreateWithFlags(&gpu.pool_stream, cudaStreamNonBlocking);
}

// The pool keeps what is freed only if the caller has raised its threshold.
cudaError_t find_free_bytes(const executor &gpu, int64_t &bytes) {
  size_t available = 0, total = 0;
  uint64_t reserved = 0, used = 0;
  CUDA_TRY(cudaMemGetInfo(&available, &total));
  if (gpu.pool_stream) {
    cudaMemPool_t pool = nullptr;
    CUDA_TRY(cudaDeviceGetMemPool(&pool, gpu.device));
    CUDA_TRY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    CUDA_TRY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  }
  bytes = static_cast<int64_t>(available + reserved - used);
  return cudaSuccess;
}

// Afterwards any stream may use the block.
static cudaError_t take_block(const executor &gpu, size_t bytes, void **block) {
  if (!gpu.pool_stream) return cudaMalloc(block, bytes);
  CUDA_TRY(cudaMallocAsync(block, bytes, gpu.pool_stream));
  const cudaError_t error = cudaStreamSynchronize(gpu.pool_stream);
  if (error != cudaSuccess) (void)cudaFreeAsync(*block, gpu.pool_stream);
  return error;
}

static void await_own_work(const executor &gpu) {
  if (gpu.context->has_gpu_work) (void)cudaStreamSynchronize(gpu.stream);
  if (gpu.deferred.stream) (void)cudaStreamSynchronize(gpu.deferred.stream);
  for (cudaStream_t stream : gpu.baseline.streams)
    if (stream) (void)cudaStreamSynchronize(stream);
}

// The last wait hands the memory back to the driver.
static void give_block_back(const executor &gpu, void *block) {
  (void)cudaFreeAsync(block, gpu.pool_stream);
  (void)cudaStreamSynchronize(gpu.pool_stream);
}

// Pinned memory counts as the host's.
static void count_bytes(executor &gpu, memory_space space, int64_t change) {
  int64_t &bytes = space == ON_HOST ? gpu.context->bytes : gpu.bytes;
  int64_t &peak = space == ON_HOST ? gpu.context->peak_bytes : gpu.peak_bytes;
  peak = std::max(peak, bytes += change);
}

// Pinned memory has the same address on the GPU, where kernels read it in place.
cudaError_t allocate_counted(executor &gpu, memory_space space, int64_t bytes, void **block) {
  const int64_t limit = space == ON_HOST ? 0 : gpu.context->device_limit;
  const size_t size = std::max<int64_t>(bytes, 1);
  for (Buffer &allocation : gpu.allocations) {
    if (allocation.block) continue;
    gpu.refused_bytes = bytes;
    if (limit > 0 && gpu.bytes + bytes > limit) break;
    *block = space == ON_HOST ? map_pinned(size, gpu.context->threads) : nullptr;
    const bool is_mapped = *block != nullptr;
    if (!is_mapped)
      CUDA_TRY(space == ON_HOST ? cudaMallocHost(block, size) : take_block(gpu, size, block));
    allocation = {*block, bytes, space, is_mapped};
    count_bytes(gpu, space, bytes);
    return cudaSuccess;
  }
  return cudaErrorMemoryAllocation;
}

void release_counted(executor &gpu, void *block) {
  for (Buffer &allocation : gpu.allocations) {
    if (!block || allocation.block != block) continue;
    await_own_work(gpu);
    if (allocation.is_mapped)
      unmap_pinned(block, allocation.bytes);
    else if (allocation.space == ON_HOST)
      (void)cudaFreeHost(block);
    else if (gpu.pool_stream)
      give_block_back(gpu, block);
    else
      (void)cudaFree(block);
    count_bytes(gpu, allocation.space, -allocation.bytes);
    allocation = {};
  }
}

cudaError_t reserve(executor &gpu, Buffer &buffer, int64_t bytes) {
  if (bytes <= buffer.bytes) return cudaSuccess;
  release_counted(gpu, buffer.block);
  buffer = {};
  void *block = nullptr;
  CUDA_TRY(allocate_counted(gpu, ON_DEVICE, bytes, &block));
  buffer = {block, bytes};
  return cudaSuccess;
}

cudaError_t fetch_results(executor &gpu, size_t bytes) {
  CUDA_TRY(cudaMemcpyAsync(gpu.host_results, gpu.results, bytes, cudaMemcpyDefault, gpu.stream));
  return cudaStreamSynchronize(gpu.stream);
}

static bool is_on_gpu(const void *address) {
  cudaPointerAttributes attributes = {};
  return cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
         attributes.type == cudaMemoryTypeDevice;
}

static cudaError_t defer_copy(executor &gpu, const transfer &transfer) {
  Deferred &deferred = gpu.deferred;
  if (!deferred.stream)
    CUDA_TRY(cudaStreamCreateWithFlags(&deferred.stream, cudaStreamNonBlocking));
  for (cudaEvent_t *event : {&deferred.computed, &deferred.sent})
    if (!*event) CUDA_TRY(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
  CUDA_TRY(cudaEventRecord(deferred.computed, gpu.stream));
  CUDA_TRY(cudaStreamWaitEvent(gpu.stream, deferred.sent, 0));
  if (transfer.bytes == 0) return cudaSuccess;
  CUDA_TRY(cudaStreamWaitEvent(deferred.stream, deferred.computed, 0));
  CUDA_TRY(cudaMemcpyAsync(transfer.to, transfer.from, transfer.bytes, cudaMemcpyDefault,
                           deferred.stream));
  return cudaEventRecord(deferred.sent, deferred.stream);
}

void close_deferred(const Deferred &deferred) {
  if (deferred.stream) (void)cudaStreamDestroy(deferred.stream);
  for (cudaEvent_t event : {deferred.computed, deferred.sent})
    if (event) (void)cudaEventDestroy(event);
}

cudaError_t copy_memory(executor &gpu, const transfer &transfer) {
  if (transfer.is_deferred) return defer_copy(gpu, transfer);
  const bool in_one_piece =
      transfer.to_pitch == transfer.bytes && transfer.from_pitch == transfer.bytes;
  const bool is_block = !in_one_piece && transfer.rows > 1 &&
                        std::max(transfer.to_pitch, transfer.from_pitch) <= INT32_MAX;
  if (is_block)
    CUDA_TRY(cudaMemcpy2DAsync(transfer.to, transfer.to_pitch, transfer.from, transfer.from_pitch,
                               transfer.bytes, transfer.rows, cudaMemcpyDefault, gpu.stream));
  for (int64_t row = 0; !is_block && row < (in_one_piece ? 1 : transfer.rows); ++row)
    CUDA_TRY(cudaMemcpyAsync(static_cast<char *>(transfer.to) + row * transfer.to_pitch,
                             static_cast<const char *>(transfer.from) + row * transfer.from_pitch,
                             transfer.bytes * (in_one_piece ? transfer.rows : 1), cudaMemcpyDefault,
                             gpu.stream));
  return is_on_gpu(transfer.to) && is_on_gpu(transfer.from) ? cudaSuccess
                                                            : cudaStreamSynchronize(gpu.stream);
}
