/* A spread front is factored right-looking, in one step for each block column k of its pivots. The
 * owner of the diagonal block factors it and sends it to the other holders of that column's strips,
 * which solve theirs and broadcast them. Then every rank updates its later strips. A step may start
 * as soon as its own strips are up to date and its slot is free, and that is the look-ahead.
 *
 * A rank's updates have two "operands", named by side: the lower strip of its lower cell's row, and
 * the upper strip of its upper cell's row. For LDLᵀ the latter is L D, and for Cholesky L again. */
#include "plan/ranks/program.h"

#include "plan/ranks/views.h"
#include "support/memory.h"

/* Strips are broadcast down a tree in which a rank sends to this many others. A GPU's rank passes
 * them on during its batches, so its tree may be deeper, which leaves each link less to carry. */
enum { HOST_FAN_OUT = 4, GPU_FAN_OUT = 2 };

struct lister {
  struct context *context;
  const struct share *share;
  const struct machine *machine;
  struct program *program;
  int32_t (*updates)[2]; /* by strip and side: the latest task that wrote it */

  int32_t fan_out;
  int32_t *route; /* room for the ranks of a broadcast */

  /* The step that is being listed. */
  const struct spread_front *front;
  int32_t k;
  int32_t slot_free;   /* the task after which its slot is */
  int32_t operands[2]; /* the tasks that bring them */
  int64_t downloaded;  /* the end of the panels that have been */
};

static int32_t latest_task(const struct lister *lister) { return lister->program->graph.count - 1; }

static ilium_status depend(const struct lister *lister, int32_t task) {
  return graph_add_dependency(lister->context, &lister->program->graph, task);
}

ilium_status program_add(struct context *context, struct program *program, struct action action,
                         int32_t after) {
  const int32_t task = program->graph.count;
  TRY(graph_add_task(context, &program->graph, (struct task){.units = 1, .follows = NO_TASK}));
  TRY(RESERVE(context, program->actions, program->action_capacity, task + 1));
  TRY(RESERVE(context, program->routines, program->routine_capacity, task + 1));
  program->actions[task] = action;
  program->routines[task] = (struct routine){program->operation_count, 0};
  return graph_add_dependency(context, &program->graph, after);
}

static ilium_status add_action(const struct lister *lister, struct action action, int32_t after) {
  action.front = (int32_t)(lister->front - lister->share->fronts);
  return program_add(lister->context, lister->program, action, after);
}

static ilium_status add_view(const struct lister *lister, struct front view) {
  struct program *program = lister->program;
  TRY(RESERVE(lister->context, program->views, program->view_capacity, program->view_count + 1));
  program->views[program->view_count++] = view;
  return ILIUM_OK;
}

/* Gives the latest task an operation on the latest view. A task that is `whole` is one unit.
 * Otherwise each of its units runs the unit of that number of every operation. */
static ilium_status add_operation(const struct lister *lister, struct operation operation,
                                  bool whole) {
  struct program *program = lister->program;
  if (operation.units == 0) return ILIUM_OK;
  TRY(RESERVE(lister->context, program->operations, program->operation_capacity,
              program->operation_count + 1));
  operation.front = program->view_count - 1;
  program->operations[program->operation_count++] = operation;
  struct task *task = &program->graph.tasks[latest_task(lister)];
  ++program->routines[latest_task(lister)].operation_count;
  task->units = whole ? 1 : operation.units;
  task->time += (float)(operation_time(&lister->machine->costs, method_sides(lister->share->method),
                                       &program->views[operation.front], &operation) /
                        task->units);
  return ILIUM_OK;
}

static int64_t slot_offset(const struct lister *lister) {
  return lister->front->slots + lister->k % SLOTS * lister->front->slot_size;
}

static bool has_blocks_below(const struct lister *lister, int32_t row) {
  const struct process_grid *grid = &lister->front->grid;
  return strip_rows(grid, row, lister->k) > block_height(grid, lister->k);
}

/* The rank that solves one side of a grid row's strip of this step. */
static int32_t solver_of(const struct lister *lister, int side, int32_t row) {
  return grid_owner(&lister->front->grid, side % method_sides(lister->share->method), row,
                    lister->k);
}

/* The side that serves as an operand. */
static int side_of(const struct lister *lister, int operand) {
  return operand % operand_sides(lister->share->method);
}

/* Where the rank finds that strip. One that solves an L D which is not its own operand has L among
 * its panels, and so has the first place to spare. */
static int64_t strip_place(const struct lister *lister, int side, int32_t row) {
  const struct share *share = lister->share;
  const struct spread_front *front = lister->front;
  if (side < method_sides(share->method) && solver_of(lister, side, row) == share->rank)
    return strip_of(share, front, side, lister->k);
  const bool is_second = side == side_of(lister, UPPER) && row == front->cells[UPPER].row &&
                         slot_strips(share->method, front) == 2;
  return slot_offset(lister) + is_second * strip_size(&front->grid, share->tile, 0);
}

static bool has_later_strips(const struct lister *lister, int32_t rank) {
  const struct process_grid *grid = &lister->front->grid;
  for (int side = 0; side < method_sides(lister->share->method); ++side)
    if (next_block_in(grid, grid_cell(grid, side, rank).column, lister->k + 1) < grid->blocks)
      return true;
  return false;
}

/* Lists a strip's solver and then the ranks that need it, with the holders of the next block column
 * first. Gives their number. */
static int32_t list_route(const struct lister *lister, int side, int32_t row) {
  const struct process_grid *grid = &lister->front->grid;
  const bool serves_both = operand_sides(lister->share->method) == 1;
  int32_t count = 0, *route = lister->route;
  route[count++] = solver_of(lister, side, row);
  if (!has_blocks_below(lister, row)) return count;
  for (int32_t j = lister->k + 1; j <= lister->k + grid->columns; ++j)
    for (int operand = LOWER; operand <= UPPER; ++operand) {
      const int32_t rank = grid_owner(grid, operand, row, j);
      const bool is_listed = rank == route[0] || (serves_both && operand == UPPER &&
                                                  grid_cell(grid, LOWER, rank).row == row);
      if (side_of(lister, operand) == side && !is_listed && has_later_strips(lister, rank))
        route[count++] = rank;
    }
  return count;
}

/* Adds an action on a message, which follows the latest task. */
static ilium_status follow_with(const struct lister *lister, struct action message,
                                enum action_type type) {
  message.type = type;
  return add_action(lister, message, latest_task(lister));
}

/* A strip is named by the operand that it is to its receiver. */
static int32_t strip_name(const struct lister *lister, int side, int32_t row, int32_t receiver) {
  const bool is_lower =
      side == LOWER && grid_cell(&lister->front->grid, LOWER, receiver).row == row;
  return lister->k * MESSAGE_KINDS + (is_lower ? LOWER : UPPER);
}

/* The rank's part in the broadcast of a strip, which it has solved by the task *ready or else will
 * have received by it. */
static ilium_status add_broadcast(const struct lister *lister, int side, int32_t row,
                                  int32_t *ready) {
  const int32_t count = list_route(lister, side, row);
  int32_t own = 0;
  while (own < count && lister->route[own] != lister->share->rank) ++own;
  if (own == count) return ILIUM_OK;
  struct action message = {.type = own == 0 ? TO_HOST : RECEIVE,
                           .peer = lister->route[MAX(own - 1, 0) / lister->fan_out],
                           .name = strip_name(lister, side, row, lister->share->rank),
                           .offset = strip_place(lister, side, row),
                           .size =
                               strip_size(&lister->front->grid, lister->share->tile, lister->k)};
  TRY(add_action(lister, message, own == 0 ? *ready : lister->slot_free));
  const int32_t on_hand = latest_task(lister);
  message.type = SEND;
  for (int32_t next = own * lister->fan_out + 1; next < MIN(count, (own + 1) * lister->fan_out + 1);
       ++next) {
    message.peer = lister->route[next];
    message.name = strip_name(lister, side, row, message.peer);
    TRY(add_action(lister, message, on_hand));
  }
  if (own == 0) return ILIUM_OK;
  message.type = TO_DEVICE;
  TRY(add_action(lister, message, on_hand));
  *ready = latest_task(lister);
  return ILIUM_OK;
}

static int32_t *latest_update(const struct lister *lister, int side, int32_t j) {
  return &lister->updates[strip_number(lister->front, j)][side];
}

/* The message with what the solve of a side needs of the diagonal block, which is the latest view.
 */
static struct action diagonal_message(const struct lister *lister, enum action_type type,
                                      int side) {
  const struct process_grid *grid = &lister->front->grid;
  const struct sides sides = sides_for_solve(lister->share->method, side);
  const int32_t tile = lister->share->tile;
  return (struct action){.type = type,
                         .peer = diagonal_owner(grid, lister->k),
                         .name = lister->k * MESSAGE_KINDS + DIAGONAL_BLOCK + side,
                         .view = lister->program->view_count - 1,
                         .side = side,
                         .offset = slot_offset(lister) + lister->front->slot_size -
                                   (2 - side) * triangle_size(grid, tile, 0),
                         .size = (sides.end - sides.first) * triangle_size(grid, tile, lister->k)};
}

static ilium_status factor_diagonal(const struct lister *lister, const struct front *view) {
  const struct tiling *tiling = &lister->machine->tiling;
  const int sides = method_sides(lister->share->method);
  TRY(add_action(lister, (struct action){.type = COMPUTE, .deadline = lister->k},
                 lister->slot_free));
  for (int side = 0; side < sides; ++side)
    TRY(depend(lister, *latest_update(lister, side, lister->k)));
  for (int32_t column = 0; column < view->pivots; column += tiling->tile) {
    TRY(add_operation(lister, tile_operation(tiling, view, GETRF, column), true));
    for (int side = 0; side < sides; ++side)
      TRY(add_operation(lister, tile_operation(tiling, view, side ? GESSM : TSTRF, column), true));
  }
  return ILIUM_OK;
}

static ilium_status send_diagonal(const struct lister *lister, int side, int32_t factored) {
  const struct process_grid *grid = &lister->front->grid;
  struct action message = diagonal_message(lister, PACK, side);
  int32_t packed = NO_TASK;
  for (int32_t i = lister->k + 1; i < MIN(lister->k + grid->rows, grid->blocks); ++i) {
    if (packed == NO_TASK) {
      TRY(add_action(lister, message, factored));
      TRY(follow_with(lister, message, TO_HOST));
      packed = latest_task(lister);
    }
    message.type = SEND;
    message.peer = grid_owner(grid, side, i, lister->k);
    TRY(add_action(lister, message, packed));
  }
  return ILIUM_OK;
}

static ilium_status receive_diagonal(const struct lister *lister, int side) {
  const struct action message = diagonal_message(lister, RECEIVE, side);
  TRY(add_action(lister, message, lister->slot_free));
  TRY(follow_with(lister, message, TO_DEVICE));
  TRY(follow_with(lister, message, UNPACK));
  return depend(lister, *latest_update(lister, side, lister->k));
}

/* A unit takes its rows through all tiles of the latest view. *ready is the task that brings the
 * diagonal block, and then this one. */
static ilium_status solve_strip(const struct lister *lister, int side, int32_t *ready) {
  const struct tiling *tiling = &lister->machine->tiling;
  const struct front view = lister->program->views[lister->program->view_count - 1];
  TRY(add_action(lister, (struct action){.type = COMPUTE, .deadline = lister->k}, *ready));
  *ready = latest_task(lister);
  for (int32_t column = 0; column < view.pivots; column += tiling->tile)
    TRY(add_operation(lister, tile_operation(tiling, &view, side ? GESSM : TSTRF, column), false));
  return ILIUM_OK;
}

/* The rank's strips of this step, on these sides. An LU strip without its other side has that side
 * of the diagonal block in its own room for one, which is all that its solve reads of it. `solved`
 * receives the tasks after which they may leave. */
static ilium_status add_own_strips(const struct lister *lister, struct sides own,
                                   int32_t solved[2]) {
  const enum method method = lister->share->method;
  const int32_t row = lister->front->cells[own.first].row;
  const bool has_rows = has_blocks_below(lister, row);
  const bool has_diagonal = row == lister->k % lister->front->grid.rows;
  if (!has_rows && !has_diagonal) return ILIUM_OK;
  const int last = method_is_ldlt(method) ? UPPER : own.end - 1;
  const int64_t panels[2] = {strip_place(lister, own.first, row), strip_place(lister, last, row)};
  const struct front view = strip_view(lister->front, row, lister->k, panels);
  const struct front block = diagonal_view(view);
  TRY(add_view(lister, block));
  TRY(has_diagonal ? factor_diagonal(lister, &block) : receive_diagonal(lister, own.first));
  solved[LOWER] = solved[UPPER] = latest_task(lister);
  for (int side = own.first; has_diagonal && side < own.end; ++side)
    TRY(send_diagonal(lister, side, solved[side]));

  TRY(add_view(lister, view));
  for (int side = own.first; has_rows && side < own.end; ++side)
    TRY(solve_strip(lister, side, &solved[side]));
  if (method_is_ldlt(method)) solved[UPPER] = solved[LOWER];
  return ILIUM_OK;
}

/* The strips of the rank's two grid rows, by side and then by row, as on all ranks. */
static ilium_status add_broadcasts(struct lister *lister, const int32_t solved[2]) {
  const struct cell *cells = lister->front->cells;
  for (int side = 0; side < operand_sides(lister->share->method); ++side)
    for (int32_t row = 0; row < lister->front->grid.rows; ++row) {
      if (row != cells[LOWER].row && row != cells[UPPER].row) continue;
      const bool is_solver = solver_of(lister, side, row) == lister->share->rank;
      int32_t ready = is_solver ? solved[side] : NO_TASK;
      if (!is_solver || ready != NO_TASK) TRY(add_broadcast(lister, side, row, &ready));
      for (int operand = LOWER; operand <= UPPER; ++operand)
        if (side_of(lister, operand) == side && cells[operand].row == row)
          lister->operands[operand] = ready;
    }
  return ILIUM_OK;
}

static int64_t operand_place(const struct lister *lister, int operand) {
  return strip_place(lister, side_of(lister, operand), lister->front->cells[operand].row);
}

/* An update is due when its strip is factored, or else when its operands' slot is wanted. */
static ilium_status add_update(const struct lister *lister, int32_t j, int side) {
  const struct spread_front *front = lister->front;
  const struct front view = update_view(lister->share, front, lister->k, j, side,
                                        operand_place(lister, side), operand_place(lister, !side));
  const struct operation update =
      update_operation(&lister->machine->tiling, &view, block_size(&front->grid, j));
  if (update.units == 0) return ILIUM_OK;
  const int32_t due = lister->k + SLOTS,
                deadline = j < front->grid.pivot_blocks ? MIN(j, due) : due;
  TRY(add_view(lister, view));
  TRY(add_action(
      lister,
      (struct action){.type = COMPUTE, .deadline = deadline, .can_wait = deadline > lister->k + 1},
      *latest_update(lister, side, j)));
  *latest_update(lister, side, j) = latest_task(lister);
  TRY(depend(lister, lister->operands[LOWER]));
  TRY(depend(lister, lister->operands[UPPER]));
  return add_operation(lister, update, false);
}

/* The panels lie in the order of their steps. They go once a rank has finished one of each side, so
 * that no copy waits for the one before. */
static ilium_status add_download(struct lister *lister) {
  const struct spread_front *front = lister->front;
  const struct process_grid *grid = &front->grid;
  const int32_t next = lister->k + 1;
  if (next % grid->columns != 0 && next < grid->pivot_blocks) return ILIUM_OK;
  int64_t end = front->panels + front->panel_size;
  for (int side = 0; side < method_sides(lister->share->method); ++side) {
    const int32_t j = next_block_in(grid, front->cells[side].column, next);
    if (j < grid->pivot_blocks) end = MIN(end, strip_of(lister->share, front, side, j));
  }
  const struct action download = {.offset = lister->downloaded, .size = end - lister->downloaded};
  lister->downloaded = end;
  return download.size > 0 ? follow_with(lister, download, DOWNLOAD) : ILIUM_OK;
}

/* Ends with a task that waits for the whole step, and for the task before it. */
static ilium_status add_step(struct lister *lister) {
  const struct process_grid *grid = &lister->front->grid;
  const struct cell *cells = lister->front->cells;
  const int sides = method_sides(lister->share->method);
  const int32_t before = latest_task(lister), column = lister->k % grid->columns;
  const struct sides own = {cells[LOWER].column != column,
                            1 + (sides == 2 && cells[UPPER].column == column)};
  int32_t solved[2] = {NO_TASK, NO_TASK};
  if (own.first < own.end) TRY(add_own_strips(lister, own, solved));
  TRY(add_broadcasts(lister, solved));
  for (int32_t j = lister->k + 1; j < grid->blocks; ++j)
    for (int side = 0; side < sides; ++side)
      if (j % grid->columns == cells[side].column) TRY(add_update(lister, j, side));
  TRY(add_action(lister, (struct action){.type = JOIN}, before));
  for (int32_t task = before + 1; task < latest_task(lister); ++task) TRY(depend(lister, task));
  return add_download(lister);
}

static ilium_status add_front(struct lister *lister) {
  const struct spread_front *front = lister->front;
  TRY(add_action(lister, (struct action){.type = ASSEMBLE}, latest_task(lister)));
  int32_t slot_free[SLOTS];
  for (int slot = 0; slot < SLOTS; ++slot) slot_free[slot] = latest_task(lister);
  for (lister->k = 0; lister->k < front->grid.pivot_blocks; ++lister->k) {
    lister->slot_free = slot_free[lister->k % SLOTS];
    TRY(add_step(lister));
    slot_free[lister->k % SLOTS] = latest_task(lister);
  }
  return ILIUM_OK;
}

static ilium_status list_fronts(struct lister *lister) {
  const struct share *share = lister->share;
  if (!lister->updates || !lister->route) return OUT_OF_MEMORY(lister->context);
  for (int32_t k = 0; k < share->strip_count; ++k)
    lister->updates[k][LOWER] = lister->updates[k][UPPER] = NO_TASK;
  for (int32_t s = 0; s < share->front_count; ++s) {
    lister->front = &share->fronts[s];
    TRY(add_front(lister));
  }
  return ILIUM_OK;
}

ilium_status program_build(struct context *context, const struct share *share,
                           const struct machine *machine, bool on_host, struct program *program) {
  *program = (struct program){0};
  if (has_bands(share)) return program_list_bands(context, share, machine, program);
  const int32_t ranks =
      share->front_count > 0 ? share->fronts[share->front_count - 1].grid.group.count : 0;
  struct lister lister = {.context = context,
                          .share = share,
                          .machine = machine,
                          .program = program,
                          .updates =
                              memory_allocate(context, share->strip_count, sizeof *lister.updates),
                          .fan_out = on_host ? HOST_FAN_OUT : GPU_FAN_OUT,
                          .route = NEW(context, int32_t, ranks)};
  const ilium_status status = list_fronts(&lister);
  memory_free(lister.updates);
  memory_free(lister.route);
  return status;
}

void program_free(struct program *program) {
  graph_free(&program->graph);
  memory_free(program->actions);
  memory_free(program->routines);
  memory_free(program->views);
  memory_free(program->operations);
  memory_free(program->block_jobs);
  *program = (struct program){0};
}
