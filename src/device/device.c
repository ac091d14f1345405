#include "device/device.h"

#include "support/memory.h"

#include <dlfcn.h>
#include <string.h>

/* The dynamic loader finds it by the run path, which names the library's own folder. */
static const char GPU_MODULE[] = "libilium_gpu.so." ILIUM_VERSION;

static ilium_status device_open(struct context *context, const struct backend *backend,
                                struct device *device) {
  struct executor *executor = NULL;
  TRY(backend->open(context, &executor));
  *device =
      (struct device){backend, executor, context, .card = backend->on_host ? 0 : context->card};
  return ILIUM_OK;
}

ilium_status device_open_cpu(struct context *context, struct device *device) {
  return device_open(context, cpu_backend(), device);
}

/* The module stays loaded, since CUDA's runtime cannot be unloaded safely. */
static const struct backend *gpu_backend(void) {
  void *module = dlopen(GPU_MODULE, RTLD_NOW | RTLD_LOCAL);
  return module ? dlsym(module, "ilium_gpu_backend") : NULL;
}

int device_card_of(const struct device *gpu, const void *address) {
  const struct backend *backend = gpu->backend ? gpu->backend : gpu_backend();
  return backend ? backend->card_of(address) : 0;
}

bool device_gpu_is_started(void) {
  const struct backend *backend = gpu_backend();
  return backend && backend->is_started();
}

ilium_status device_open_gpu(struct context *context, struct device *device) {
  const struct backend *backend = gpu_backend();
  if (!backend)
    return FAIL(context, ILIUM_RESOURCES,
                "no GPU can be used, because Ilium's GPU module did not load (%s); build Ilium "
                "where CUDA is installed, or use the device cpu",
                dlerror());
  return device_open(context, backend, device);
}

ilium_status device_enter(struct device *device, void *stream) {
  if (device->entered || device->backend->on_host) return ILIUM_OK;
  TRY(ON(device, enter, stream));
  device->entered = true;
  return ILIUM_OK;
}

void device_leave(struct device *device) {
  if (device->entered) device->backend->leave(device->executor);
  device->entered = false;
}

ilium_status device_finish(const struct device *device) { return ON(device, finish, NULL); }

void device_close(struct device *device) {
  device_leave(device);
  if (device->backend) device->backend->close(device->executor);
  *device = (struct device){0};
}

ilium_status device_move(const struct device *device, ilium_scalar scalar, const struct move *moves,
                         int32_t count) {
  struct holding holding = {0};
  const struct move *shared = NULL;
  if (count == 0) return ILIUM_OK;
  ilium_status status = HOLDING_SHARE(&holding, device, moves, count, shared);
  if (status == ILIUM_OK) status = ON(device, move, scalar, shared, count);
  holding_release(&holding);
  return status;
}

int64_t device_room_for(const struct device *device, int64_t needed) {
  const int64_t worth_asking = 64 << 20;
  return needed < worth_asking && device->context->device_limit == 0
             ? worth_asking
             : device->backend->measure_memory(device->executor).available;
}

ilium_status check_overflow_room(struct context *context, int64_t needed) {
  const int64_t available = memory_available();
  if (needed <= available) return ILIUM_OK;
  return FAIL(context, ILIUM_RESOURCES,
              "the factors overflow the GPU and need %.3g GB of host memory, and %.3g GB is "
              "available",
              1e-9 * (double)needed, 1e-9 * (double)available);
}

ilium_status holding_allocate(struct holding *holding, const struct device *device, int64_t bytes,
                              void *address) {
  return holding_allocate_in(holding, device, ON_DEVICE, bytes, address);
}

ilium_status holding_allocate_in(struct holding *holding, const struct device *device,
                                 enum memory_space space, int64_t bytes, void *address) {
  void *block = NULL;
  TRY(ON(device, allocate, space, bytes, &block));
  holding->device = device;
  holding->blocks[holding->count++] = block;
  memcpy(address, &block, sizeof block);
  return ILIUM_OK;
}

ilium_status holding_allot(struct holding *holding, const struct device *device,
                           const struct allotment *parts, int count) {
  enum { ALIGNMENT = 256 };
  const bool joins = !device->backend->on_host && !has_slices(device);
  int64_t bytes = 0;
  char *place = NULL;
  for (int k = 0; k < count; ++k) bytes += ROUND_UP(parts[k].bytes, ALIGNMENT);
  if (joins) TRY(holding_allocate(holding, device, bytes, &place));
  for (int k = 0; k < count; ++k) {
    if (!joins) TRY(holding_allocate(holding, device, parts[k].bytes, &place));
    memcpy(parts[k].address, &place, sizeof place);
    if (joins) place += ROUND_UP(parts[k].bytes, ALIGNMENT);
  }
  return ILIUM_OK;
}

ilium_status holding_share(struct holding *holding, const struct device *device, const void *array,
                           int64_t bytes, void *address) {
  return holding_share_in(holding, device, ON_DEVICE, array, bytes, address);
}

ilium_status holding_share_in(struct holding *holding, const struct device *device,
                              enum memory_space space, const void *array, int64_t bytes,
                              void *address) {
  if (!array || device->backend->on_host) {
    memcpy(address, &array, sizeof array);
    return ILIUM_OK;
  }
  TRY(holding_allocate_in(holding, device, space, bytes, address));
  return device_copy(device, holding->blocks[holding->count - 1], array, bytes);
}

void holding_release(struct holding *holding) {
  while (holding->count > 0) ON(holding->device, release, holding->blocks[--holding->count]);
}
