#include "api/mpi/rows.h"

#include "matrix/view.h"
#include "support/memory.h"

/* Some vectors of scalars or indices, one element for each row or for each entry. The leader's have
 * room for all ranks' elements. */
struct array {
  char *data;
  int64_t size, count;
  bool by_entry;
};

static const struct part *own_part(const struct rows *rows) {
  return &rows->parts[rows->member->team.rank];
}

static int64_t length_of(const struct array *array, const struct part *part) {
  return array->by_entry ? part->entries : part->row_count;
}

static int64_t pitch_of(const struct rows *rows, const struct array *array) {
  return length_of(array, is_leader(rows->member) ? &rows->whole : own_part(rows)) * array->size;
}

/* With one element to spare, for the end of a list of starts. */
static ilium_status allocate(const struct rows *rows, struct array *array) {
  array->data = memory_allocate(rows->member->context, array->count,
                                (size_t)(pitch_of(rows, array) + array->size));
  return array->data ? ILIUM_OK : OUT_OF_MEMORY(rows->member->context);
}

/* Between the leader and each other rank. */
static void exchange(const struct rows *rows, const struct array *array, bool inward) {
  struct team *team = &rows->member->team;
  const bool leads = is_leader(rows->member);
  for (int rank = 1; rank < team->count; ++rank)
    for (int64_t v = 0; (leads || rank == team->rank) && v < array->count; ++v) {
      const struct part *part = &rows->parts[rank];
      const int64_t first = !leads ? 0 : array->by_entry ? part->first_entry : part->first_row;
      const int64_t bytes = length_of(array, part) * array->size;
      char *data = array->data + v * pitch_of(rows, array) + first * array->size;
      if (inward == leads)
        team_receive(team, leads ? rank : LEADER, TAG_PACKET, data, bytes);
      else
        team_send(team, leads ? rank : LEADER, TAG_PACKET, data, bytes);
    }
}

/* Between the caller's memory and the rank's part of an array. */
static ilium_status carry(const struct rows *rows, const struct array *array, bool inward,
                          const void *callers, int64_t stride, ilium_memory memory) {
  const int64_t bytes = length_of(array, own_part(rows)) * array->size;
  const int64_t pitch = pitch_of(rows, array),
                far = array->count > 1 ? stride * array->size : bytes;
  if (bytes == 0 || array->count == 0) return ILIUM_OK;
  TRY(check_memory(rows->member->context, memory));
  const struct transfer in = {array->data, callers, bytes, array->count, pitch, far, false};
  const struct transfer out = {(void *)callers, array->data, bytes, array->count, far,
                               pitch,           false};
  struct driver *driver = rows->solver->driver;
  return driver_end_call(driver, driver_carry(driver, callers, memory, inward ? &in : &out));
}

static ilium_status take_values(const struct rows *rows, const void *values, ilium_memory memory,
                                struct array *array) {
  *array = (struct array){NULL, (int64_t)scalar_size((ilium_scalar)rows->whole.scalar), 1, true};
  if (!values && own_part(rows)->entries > 0)
    return FAIL(rows->member->context, ILIUM_INVALID, "the values are NULL");
  TRY(allocate(rows, array));
  return carry(rows, array, true, values, 0, memory);
}

static ilium_status describe_part(struct context *context, const ilium_matrix *view,
                                  int64_t row_count, struct part *part) {
  if (row_count < 0 || row_count > MAX_ORDER)
    return FAIL(context, ILIUM_INVALID, "the count of rows is %lld; it must lie between 0 and %lld",
                (long long)row_count, (long long)MAX_ORDER);
  if (!view) return row_count == 0 ? ILIUM_OK : FAIL(context, ILIUM_INVALID, "the matrix is NULL");
  if (view->index_memory == ILIUM_GPU)
    return FAIL(context, ILIUM_INVALID, "the indices are in GPU memory; give them on the host");
  ilium_matrix own = *view;
  if (view->format != ILIUM_TRIPLETS) own.n = row_count;
  *part = (struct part){.row_count = row_count,
                        .n = view->n,
                        .format = view->format,
                        .scalar = view->scalar,
                        .base = view->base,
                        .symmetry = view->symmetry,
                        .is_given = true,
                        .has_values = view->values != NULL};
  return matrix_check_view(context, &own, &part->entries);
}

static const char *differing_field(const struct part *a, const struct part *b) {
  if (a->n != b->n) return "n";
  if (a->format != b->format) return "format";
  if (a->scalar != b->scalar) return "scalar";
  if (a->base != b->base) return "base";
  return a->symmetry != b->symmetry ? "symmetry" : NULL;
}

/* Every rank sees all parts, and so finds the same fault. */
static ilium_status join_parts(struct rows *rows) {
  struct context *context = rows->member->context;
  int64_t row = 0, entry = 0;
  bool has_values = true;
  for (int rank = 0; rank < rows->member->team.count; ++rank) {
    struct part *part = &rows->parts[rank];
    if (!rows->whole.is_given) rows->whole = *part;
    const char *field = part->is_given ? differing_field(part, &rows->whole) : NULL;
    if (field)
      return FAIL(context, ILIUM_INVALID,
                  "the matrix's field `%s` on rank %d differs from that on earlier ranks; make "
                  "them agree",
                  field, rank);
    part->first_row = row;
    part->first_entry = entry;
    row += part->row_count;
    entry += part->entries;
    has_values &= part->has_values || part->entries == 0;
  }
  if (!rows->whole.is_given) return FAIL(context, ILIUM_INVALID, "the matrix is NULL on all ranks");
  if (row != rows->whole.n)
    return FAIL(
        context, ILIUM_INVALID,
        "the ranks own %lld rows in all, and the matrix has order %lld; give n as the whole "
        "order, and each rank's own count of rows",
        (long long)row, (long long)rows->whole.n);
  rows->whole.row_count = row;
  rows->whole.entries = entry;
  rows->whole.has_values = has_values;
  return ILIUM_OK;
}

/* As 64-bit integers. Starts then count from the whole matrix's first entry. */
static ilium_status take_indices(const struct rows *rows, const ilium_matrix *view,
                                 ilium_format compressed, struct array *array) {
  *array = (struct array){NULL, sizeof(int64_t), 1, rows->whole.format != compressed};
  TRY(allocate(rows, array));
  int64_t *to = (int64_t *)array->data;
  const int64_t shift = array->by_entry ? 0 : own_part(rows)->first_entry;
  for (int64_t k = 0; view && k < length_of(array, own_part(rows)); ++k)
    to[k] = view_raw(view, compressed == ILIUM_CSR ? view->rows : view->columns, k) + shift;
  to[pitch_of(rows, array) / array->size] = rows->whole.entries + rows->whole.base;
  return ILIUM_OK;
}

enum { ROWS, COLUMNS, VALUES, MATRIX_ARRAYS };

static ilium_status take_matrix(const struct rows *rows, const ilium_matrix *view,
                                struct array arrays[MATRIX_ARRAYS]) {
  TRY(take_indices(rows, view, ILIUM_CSR, &arrays[ROWS]));
  TRY(take_indices(rows, view, ILIUM_CSC, &arrays[COLUMNS]));
  if (!rows->whole.has_values) return ILIUM_OK;
  return take_values(rows, view ? view->values : NULL, view ? view->value_memory : ILIUM_HOST,
                     &arrays[VALUES]);
}

static ilium_status analyze(struct rows *rows, const ilium_matrix *view, int64_t row_count,
                            struct array arrays[MATRIX_ARRAYS]) {
  struct member *member = rows->member;
  struct team *team = &member->team;
  struct part own = {0};
  rows->parts = NEW_ZEROED(member->context, struct part, team->count);
  TRY(team_agree(team, rows->parts ? describe_part(member->context, view, row_count, &own)
                                   : OUT_OF_MEMORY(member->context)));
  team_note(team, MPI_Allgather(&own, sizeof own, MPI_BYTE, rows->parts, sizeof own, MPI_BYTE,
                                team->ranks));
  TRY(team_agree(team, join_parts(rows)));
  TRY(team_agree(team, take_matrix(rows, view, arrays)));
  for (int k = 0; k < MATRIX_ARRAYS; ++k) exchange(rows, &arrays[k], true);
  const ilium_matrix whole = {.n = rows->whole.n,
                              .entries = rows->whole.entries,
                              .rows = arrays[ROWS].data,
                              .columns = arrays[COLUMNS].data,
                              .values = arrays[VALUES].data,
                              .format = (ilium_format)rows->whole.format,
                              .scalar = (ilium_scalar)rows->whole.scalar,
                              .index = ILIUM_INT64,
                              .base = (int)rows->whole.base,
                              .symmetry = (ilium_symmetry)rows->whole.symmetry};
  return LEAD(member, "analyze", ilium_analyze(rows->solver, &whole));
}

ilium_status rows_analyze(struct rows *rows, const ilium_matrix *view, int64_t row_count) {
  struct array arrays[MATRIX_ARRAYS] = {{0}};
  rows_free(rows);
  drop_analysis(rows->solver->driver);
  load_free(&rows->member->load);
  const ilium_status status = analyze(rows, view, row_count, arrays);
  for (int k = 0; k < MATRIX_ARRAYS; ++k) memory_free(arrays[k].data);
  if (status != ILIUM_OK) rows_free(rows);
  return status;
}

static ilium_status refuse_without_analysis(const struct rows *rows) {
  return FAIL(rows->member->context, ILIUM_INVALID,
              "there is no analysis; call ilium_mpi_analyze first");
}

ilium_status rows_factor(const struct rows *rows, const void *values, ilium_memory memory) {
  struct member *member = rows->member;
  struct array array;
  if (!rows->parts) return refuse_without_analysis(rows);
  ilium_status status = team_agree(&member->team, take_values(rows, values, memory, &array));
  if (status == ILIUM_OK) {
    exchange(rows, &array, true);
    status = LEAD(member, "factor", ilium_factor(rows->solver, array.data, ILIUM_HOST));
  }
  memory_free(array.data);
  return status;
}

static ilium_status take_vectors(const struct rows *rows, const struct solve_request *request,
                                 struct array *array) {
  struct context *context = rows->member->context;
  const int64_t length = own_part(rows)->row_count;
  int64_t leaders[2] = {request->operation, request->count};
  team_broadcast(&rows->member->team, LEADER, leaders, sizeof leaders);
  if (leaders[0] != request->operation || leaders[1] != request->count)
    return FAIL(context, ILIUM_INVALID,
                "the operation or the count of right-hand sides is not rank 0's; make them agree");
  if (request->count < 0)
    return FAIL(context, ILIUM_INVALID, "the count of right-hand sides is negative");
  if (request->count > 0 && length > 0 && (!request->b || !request->x))
    return FAIL(context, ILIUM_INVALID, "b or x is NULL");
  if (request->count > 1 && length > 0 && MIN(request->b_stride, request->x_stride) < length)
    return FAIL(
        context, ILIUM_INVALID,
        "the strides are %lld and %lld; each must be at least the rank's count of rows, %lld",
        (long long)request->b_stride, (long long)request->x_stride, (long long)length);
  TRY(allocate(rows, array));
  return carry(rows, array, true, request->b, request->b_stride, request->memory);
}

/* An inaccurate solution is handed back too, as on one process. */
static ilium_status solve(const struct rows *rows, const struct solve_request *request,
                          struct array *array) {
  struct member *member = rows->member;
  const int64_t n = rows->whole.n;
  TRY(team_agree(&member->team, take_vectors(rows, request, array)));
  exchange(rows, array, true);
  const ilium_status status = LEAD(member, "solve",
                                   ilium_solve(rows->solver, request->operation, request->count,
                                               array->data, n, array->data, n, ILIUM_HOST));
  if (status != ILIUM_OK && status != ILIUM_INACCURATE) return status;
  exchange(rows, array, false);
  TRY(team_agree(&member->team,
                 carry(rows, array, false, request->x, request->x_stride, request->memory)));
  return status;
}

ilium_status rows_solve(const struct rows *rows, const struct solve_request *request) {
  struct array array = {NULL, (int64_t)scalar_size((ilium_scalar)rows->whole.scalar),
                        request->count, false};
  if (!rows->parts) return refuse_without_analysis(rows);
  const ilium_status status = solve(rows, request, &array);
  memory_free(array.data);
  return status;
}

void rows_free(struct rows *rows) {
  memory_free(rows->parts);
  *rows = (struct rows){.member = rows->member, .solver = rows->solver};
}
