#include "solve/krylov.h"

ilium_status krylov_reserve(const struct system *system, int32_t count, struct krylov *krylov) {
  if (count <= krylov->count) return ILIUM_OK;
  krylov_free(krylov);
  TRY(holding_allocate(&krylov->blocks, system->device, count * vector_bytes(system),
                       &krylov->vectors));
  krylov->count = count;
  return ILIUM_OK;
}

void krylov_free(struct krylov *krylov) {
  holding_release(&krylov->blocks);
  *krylov = (struct krylov){0};
}

ilium_status krylov_precondition(const struct system *system, struct krylov_task *task,
                                 const void *r, void *z) {
  TRY(context_progress(system->device->context, "solve", 0));
  ++task->steps;
  return system_substitute(system, 1, r, z);
}
