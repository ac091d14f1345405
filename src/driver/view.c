#include "driver/view.h"

#include "support/memory.h"

/* A copy from the GPU runs on one thread, and fresh pages would take most of its time. */
static void touch_pages(const struct context *context, char *block, int64_t bytes) {
  enum { PAGE_BYTES = 4096, BYTES_PER_STEP = 64 };
#pragma omp parallel for num_threads(context_threads_for(context, bytes / BYTES_PER_STEP))
  for (int64_t offset = 0; offset < bytes; offset += PAGE_BYTES) block[offset] = 0;
}

/* Replaces an array on the GPU by a copy on the host. */
static ilium_status download(struct driver *driver, const void **array, int64_t count, size_t size,
                             void **copy) {
  if (!*array) return ILIUM_OK;
  TRY(open_gpu(driver));
  *copy = memory_allocate(&driver->context, count, size);
  if (!*copy) return OUT_OF_MEMORY(&driver->context);
  touch_pages(&driver->context, *copy, count * (int64_t)size);
  TRY(device_copy(&driver->gpu, *copy, *array, count * (int64_t)size));
  *array = *copy;
  return ILIUM_OK;
}

/* A compressed view's starts come first, since they tell how many indices there are. */
ilium_status download_indices(struct driver *driver, ilium_matrix *view, struct host_view *host) {
  const size_t size = view->index == ILIUM_INT64 ? sizeof(int64_t) : sizeof(int32_t);
  int64_t entries = 0;
  if (view->format == ILIUM_CSR) TRY(download(driver, &view->rows, view->n + 1, size, &host->rows));
  if (view->format == ILIUM_CSC)
    TRY(download(driver, &view->columns, view->n + 1, size, &host->columns));
  view->index_memory = ILIUM_HOST;
  TRY(matrix_check_view(&driver->context, view, &entries));
  if (view->format != ILIUM_CSR) TRY(download(driver, &view->rows, entries, size, &host->rows));
  if (view->format != ILIUM_CSC)
    TRY(download(driver, &view->columns, entries, size, &host->columns));
  return ILIUM_OK;
}

ilium_status import_view(struct driver *driver, const ilium_matrix *view, struct matrix *matrix,
                         struct host_view *host) {
  struct context *context = &driver->context;
  ilium_matrix own = *view;
  int64_t entries = 0;
  TRY(matrix_check_view(context, view, &entries));
  context->base = view->base;
  if (view->index_memory == ILIUM_GPU) TRY(download_indices(driver, &own, host));
  TRY(matrix_import_taking(context, &own, &host->columns, matrix));

  const size_t size = scalar_size(view->scalar);
  if (view->value_memory == ILIUM_GPU)
    TRY(download(driver, &own.values, matrix->given_count, size, &host->given));
  host->values = own.values;
  if (!own.values || !matrix->sources) return ILIUM_OK;
  host->values = host->gathered =
      memory_allocate(context, matrix->rows.starts[matrix->rows.n], size);
  if (!host->gathered) return OUT_OF_MEMORY(context);
  FOR_SCALAR(matrix->scalar, matrix_gather)(context, matrix, own.values, host->gathered);
  return ILIUM_OK;
}

void host_view_free(struct host_view *host) {
  memory_free(host->rows);
  memory_free(host->columns);
  memory_free(host->given);
  memory_free(host->gathered);
  *host = (struct host_view){0};
}
