// The module's one export: the GPU's table of functions. An executor keeps to the card that it
// opened on, and each call leaves the caller's current card as it was.
#include "device/gpu/baselines.cuh"
#include "device/gpu/blocks/launches.cuh"
#include "device/gpu/blr/launches.cuh"
#include "device/gpu/card.cuh"
#include "device/gpu/inverse/launches.cuh"
#include "device/gpu/moves.cuh"
#include "device/gpu/pinned.cuh"

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace {

ilium_status status_of(const executor &gpu, cudaError_t error) {
  if (error == cudaSuccess) return ILIUM_OK;
  (void)cudaGetLastError();
  if (error == cudaErrorMemoryAllocation)
    (void)snprintf(gpu.context->message, MESSAGE_SIZE,
                   "out of GPU memory: %.3g MB more were needed beside the %.3g MB in use; free "
                   "some, raise device_memory if it is set, or use the device cpu",
                   1e-6 * gpu.refused_bytes, 1e-6 * gpu.bytes);
  else
    (void)snprintf(
        gpu.context->message, MESSAGE_SIZE,
        "the GPU cannot be used (%s); check the card and its driver, or use the device cpu",
        cudaGetErrorString(error));
  return ILIUM_RESOURCES;
}

template <class Work>
ilium_status call(executor *gpu, Work work) {
  gpu->context->has_gpu_work = true;
  return status_of(*gpu, on_own_card(*gpu, work));
}

// Calls work(launches) with the launches for a scalar type.
template <template <class> class Typed = Launches, class Work>
ilium_status call(executor *gpu, ilium_scalar scalar, Work work) {
  return call(gpu, [&] {
    return scalar == ILIUM_DOUBLE           ? work(Typed<double>{})
           : scalar == ILIUM_FLOAT          ? work(Typed<float>{})
           : scalar == ILIUM_COMPLEX_DOUBLE ? work(Typed<Complex<double>>{})
                                            : work(Typed<Complex<float>>{});
  });
}

// Likewise with those for the factors' layout.
template <class Work>
ilium_status call(executor *gpu, const factor_tables &factors, Work work) {
  return factors.blocks ? call<GridLaunches>(gpu, factors.scalar, work)
                        : call(gpu, factors.scalar, work);
}

// Work that has nobody to tell of a failure.
template <class Work>
void clean_up(const executor &gpu, Work work) {
  (void)on_own_card(gpu, [&] { return work(), cudaSuccess; });
  (void)cudaGetLastError();
}

// Never launched. Its attributes tell which of the compiled versions the card runs.
__global__ void probe() {}

cudaError_t inspect_card(executor &gpu) {
  cudaFuncAttributes attributes = {};
  CUDA_TRY(
      cudaDeviceGetAttribute(&gpu.multiprocessors, cudaDevAttrMultiProcessorCount, gpu.device));
  CUDA_TRY(cudaDeviceGetAttribute(&gpu.double_penalty, cudaDevAttrSingleToDoublePrecisionPerfRatio,
                                  gpu.device));
  CUDA_TRY(cudaFuncGetAttributes(&attributes, probe));
  gpu.architecture = attributes.ptxVersion;
  CUDA_TRY(open_pool(gpu));
  CUDA_TRY(allocate_counted(gpu, ON_DEVICE, 2 * sizeof(int),
                            reinterpret_cast<void **>(&gpu.stage_counters)));
  return allocate_counted(gpu, ON_DEVICE, sizeof(Results), reinterpret_cast<void **>(&gpu.results));
}

cudaError_t take_card(executor &gpu) {
  CUDA_TRY(cudaGetDeviceCount(&gpu.card_count));
  CUDA_TRY(find_current_card(gpu.device));
  if (gpu.context->card > 0) gpu.device = (gpu.context->card - 1) % gpu.card_count;
  gpu.context->card = gpu.device + 1;
  return on_own_card(gpu, [&] { return inspect_card(gpu); });
}

void close_card(executor *gpu) {
  if (!gpu) return;
  clean_up(*gpu, [&] {
    for (const Buffer &allocation : gpu->allocations) release_counted(*gpu, allocation.block);
    close_baseline(gpu->baseline);
    close_deferred(gpu->deferred);
    if (gpu->pool_stream) (void)cudaStreamDestroy(gpu->pool_stream);
  });
  free(gpu);
}

std::atomic<bool> has_opened_a_card;

bool is_started() { return has_opened_a_card || current_context(); }

ilium_status open_card(context *context, executor **opened) {
  executor *gpu = static_cast<executor *>(calloc(1, sizeof *gpu));
  if (!gpu) {
    (void)snprintf(context->message, MESSAGE_SIZE, "out of host memory; free some");
    return ILIUM_RESOURCES;
  }
  gpu->context = context;
  const ilium_status status = status_of(*gpu, take_card(*gpu));
  *opened = status == ILIUM_OK ? gpu : nullptr;
  if (status != ILIUM_OK) close_card(gpu);
  if (status == ILIUM_OK) has_opened_a_card = true;
  return status;
}

// CUDA's default stream cannot be used while any stream that it waits for is captured.
ilium_status check_stream(executor *gpu) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t error =
      on_own_card(*gpu, [&] { return cudaStreamIsCapturing(gpu->stream, &capture); });
  if (error != cudaErrorStreamCaptureImplicit && capture == cudaStreamCaptureStatusNone)
    return status_of(*gpu, error);
  (void)cudaGetLastError();
  (void)snprintf(gpu->context->message, MESSAGE_SIZE,
                 "the stream is being captured into a graph, and Ilium must wait for its own "
                 "results; call it outside the capture");
  return ILIUM_INVALID;
}

int card_of(const void *address) {
  cudaPointerAttributes attributes = {};
  if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess) (void)cudaGetLastError();
  return attributes.type == cudaMemoryTypeDevice ? attributes.device + 1 : 0;
}

void leave(executor *gpu) { leave_card(*gpu, gpu->callers_context); }

ilium_status enter(executor *gpu, void *stream) {
  gpu->stream = static_cast<cudaStream_t>(stream);
  TRY(check_stream(gpu));
  const ilium_status status = status_of(*gpu, enter_card(*gpu, gpu->callers_context));
  if (status != ILIUM_OK) leave(gpu);
  return status;
}

void describe(executor *gpu, ilium_scalar scalar, machine *machine) {
  (void)call(gpu, scalar, [&](auto typed) { return typed.describe(*gpu, *machine), cudaSuccess; });
}

// If the card will not say what is free, the allocations themselves will.
memory_use measure_memory(executor *gpu) {
  int64_t available = 0;
  const cudaError_t error = on_own_card(*gpu, [&] { return find_free_bytes(*gpu, available); });
  const int64_t limit = gpu->context->device_limit;
  if (error != cudaSuccess) (void)cudaGetLastError();
  return {MIN(error == cudaSuccess ? available : INT64_MAX,
              limit > 0 ? MAX(limit - gpu->bytes, 0) : INT64_MAX),
          gpu->peak_bytes};
}

ilium_status allocate(executor *gpu, memory_space space, int64_t bytes, void **block) {
  return call(gpu, [&] { return allocate_counted(*gpu, space, bytes, block); });
}

void release(executor *gpu, void *block) {
  clean_up(*gpu, [&] { release_counted(*gpu, block); });
}

ilium_status copy(executor *gpu, const transfer *transfer) {
  return call(gpu, [&] { return copy_memory(*gpu, *transfer); });
}

// The stage is never freed, since that would wait for all of the card's streams.
void *find_stage(executor *gpu, const void *host) {
  void *found = nullptr;
  clean_up(*gpu, [&] {
    cudaPointerAttributes attributes = {};
    if (cudaPointerGetAttributes(&attributes, host) != cudaSuccess ||
        attributes.type != cudaMemoryTypeUnregistered)
      return;
    static void *const stage = map_pinned(STAGE_BYTES, 1);
    found = stage;
  });
  return found;
}

ilium_status finish(executor *gpu, bool *is_busy) {
  return call(gpu, [&] {
    if (!is_busy) return cudaStreamSynchronize(gpu->stream);
    const cudaError_t error = cudaStreamQuery(gpu->stream);
    *is_busy = error == cudaErrorNotReady;
    if (*is_busy) (void)cudaGetLastError();
    return *is_busy ? cudaSuccess : error;
  });
}

ilium_status gather(executor *gpu, const matrix_tables *matrix, const void *given) {
  return call(gpu, matrix->scalar, [&](auto typed) { return typed.gather(*gpu, *matrix, given); });
}

ilium_status inspect(executor *gpu, const matrix_tables *matrix, value_facts *facts) {
  return call(gpu, matrix->scalar,
              [&](auto typed) { return typed.inspect(*gpu, *matrix, *facts); });
}

ilium_status load(executor *gpu, const matrix_tables *matrix, const schedule *schedule,
                  const plan_tables *tables) {
  if (tables->factors.blocks && tables->factors.scalar == ILIUM_COMPLEX_DOUBLE &&
      generation_of(gpu->architecture) == OLD_SHAPES) {
    (void)snprintf(gpu->context->message, MESSAGE_SIZE,
                   "this card has too little shared memory for the layout blocks in complex "
                   "double; use the layout fronts, or the device cpu");
    return ILIUM_RESOURCES;
  }
  TRY(call(gpu, [&] { return load_baseline(*gpu, *schedule); }));
  return call(gpu, tables->factors, [&](auto typed) { return typed.load(*gpu, *matrix, *tables); });
}

ilium_status start(executor *gpu, const matrix_tables *matrix, const plan_tables *tables) {
  TRY(call(gpu, tables->factors.scalar,
           [&](auto typed) { return typed.start(*gpu, *matrix, *tables); }));
  if (!tables->inspects || tables->segment_begin > 0) return ILIUM_OK;
  return call(gpu, matrix->scalar,
              [&](auto typed) { return typed.add_flaws(*gpu, *matrix, &tables->report->flaws); });
}

ilium_status run(executor *gpu, const plan_tables *tables, int32_t first, int32_t end) {
  return call(gpu, tables->factors,
              [&](auto typed) { return typed.run(*gpu, *tables, first, end); });
}

ilium_status substitute(executor *gpu, const factor_tables *factors, orientation orientation,
                        int32_t count, const void *b, void *x) {
  return call(gpu, *factors, [&](auto typed) {
    return typed.substitute(*gpu, *factors, orientation, count, b, x);
  });
}

ilium_status residual(executor *gpu, const matrix_tables *matrix, bool conjugated, int32_t count,
                      const void *b, const void *x, void *r, double *weights,
                      residual_norms *norms) {
  return call(gpu, matrix->scalar, [&](auto typed) {
    return typed.residual(*gpu, *matrix, conjugated, count, b, x, r, weights, norms);
  });
}

ilium_status dot(executor *gpu, inner_product *product) {
  return call(gpu, product->scalar, [&](auto typed) { return typed.dot(*gpu, *product); });
}

ilium_status combine(executor *gpu, const combination *combination) {
  return call(gpu, combination->y_scalar,
              [&](auto typed) { return typed.combine(*gpu, *combination); });
}

ilium_status draw(executor *gpu, const random_vector *vector) {
  return call(gpu, vector->scalar, [&](auto typed) { return typed.draw(*gpu, *vector); });
}

ilium_status make_moves(executor *gpu, ilium_scalar scalar, const move *moves, int32_t count) {
  return call<MoveLaunches>(gpu, scalar, [&](auto typed) { return typed.run(*gpu, moves, count); });
}

ilium_status compare(executor *gpu, const comparison *comparison) {
  return call(gpu, [&] { return launch_comparison(*gpu, *comparison); });
}

ilium_status invert(executor *gpu, const inverse_tables *tables, int32_t first, int32_t end) {
  return call<InverseLaunches>(gpu, tables->plan.factors.scalar,
                               [&](auto typed) { return typed.run(*gpu, *tables, first, end); });
}

ilium_status skeletonize(executor *gpu, const skeleton_tables *tables) {
  return call<CompressedLaunches>(gpu, tables->scalar,
                                  [&](auto typed) { return typed.skeletonize(*gpu, *tables); });
}

} // namespace

#ifndef __HIP_DEVICE_COMPILE__ // which would copy a constant table to the card
extern "C" ILIUM_API const backend ilium_gpu_backend = {
    "gpu",      false,   SOLVE_WIDTH, open_card,      close_card, is_started, describe, enter,
    leave,      card_of, finish,      measure_memory, allocate,   release,    copy,     find_stage,
    make_moves, compare, gather,      inspect,        residual,   dot,        combine,  draw,
    load,       start,   run,         substitute,     invert,     skeletonize};
#endif
