// The GPU's memory, counted for the statistics.
#include "backend/gpu/executor.cuh"

#include <algorithm>

cudaError_t allocate_counted(executor &gpu, int64_t bytes, void **block) {
  for (Buffer &allocation : gpu.allocations) {
    if (allocation.block) continue;
    gpu.refused_bytes = bytes;
    if (gpu.context->device_limit > 0 && gpu.bytes + bytes > gpu.context->device_limit) break;
    CUDA_TRY(cudaMalloc(block, std::max<int64_t>(bytes, 1)));
    allocation = {*block, bytes};
    gpu.bytes += bytes;
    gpu.peak_bytes = std::max(gpu.peak_bytes, gpu.bytes);
    return cudaSuccess;
  }
  return cudaErrorMemoryAllocation;
}

void release_counted(executor &gpu, void *block) {
  for (Buffer &allocation : gpu.allocations) {
    if (!block || allocation.block != block) continue;
    (void)(allocation.on_host ? cudaFreeHost(block) : cudaFree(block));
    gpu.bytes -= allocation.bytes;
    allocation = {};
  }
}

cudaError_t reserve(executor &gpu, Buffer &buffer, int64_t bytes) {
  if (bytes <= buffer.bytes) return cudaSuccess;
  release_counted(gpu, buffer.block);
  buffer = {};
  void *block = nullptr;
  CUDA_TRY(allocate_counted(gpu, bytes, &block));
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

cudaError_t copy_memory(executor &gpu, const transfer &transfer) {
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
