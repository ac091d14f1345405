/* Runs a rank's program: messages start as soon as they may, and batches fill the time between. */
#include "runtime/mpi/member.h"

#include <string.h>

/* Seconds without progress after which a rank stops tending its messages, and its own sends. */
static const double MESSAGE_PATIENCE = 1e-4, SEND_PATIENCE = 1.5e-3;

/* Seconds between looks for an alarm. */
static const double WATCH_INTERVAL = 0.01;

struct runner {
  struct member *member;
  struct top *top;
  struct scheduler *scheduler;
  int pending, sends; /* requests, and those of them that send */
  double moved_at;    /* when a request last ended */
  double sent_at;     /* when a send last began or ended */
  double watched_at;
  int32_t in_line; /* NCCL: the earliest message that has not ended */
  bool is_offered;
  struct mover mover; /* which has the status */
};

static void copy(struct runner *runner, const struct transfer *transfer) {
  if (runner->mover.status == ILIUM_OK)
    runner->mover.status = ON(&runner->member->device, copy, transfer);
}

/* A message that leaves from the device need only have been written. */
static void stage_message(struct runner *runner, const struct action *action) {
  char *device = on_device(runner->member, action->offset);
  char *host = on_host(runner->member, action->offset);
  const int64_t bytes = bytes_of(runner->member, action->size);
  if (action->type == TO_DEVICE && !runner->member->sends_from_device)
    mover_copy(&runner->mover, device, host, bytes);
  else if (action->type == TO_HOST && !runner->member->sends_from_device)
    mover_copy(&runner->mover, host, device, bytes);
  else if (action->type == TO_HOST)
    mover_finish(&runner->mover);
}

/* It runs beside the batches that follow. */
static void download(struct runner *runner, int64_t offset, int64_t size) {
  const struct member *member = runner->member;
  if (member->device.backend->on_host ||
      !(member->sends_from_device || has_bands(&member->load.share)))
    return;
  copy(runner, &(struct transfer){.to = on_host(member, offset),
                                  .from = on_device(member, offset),
                                  .bytes = bytes_of(member, size),
                                  .is_deferred = true});
}

/* All within the device, which the host need not wait for. */
static void move_diagonal(struct runner *runner, int32_t task) {
  const struct load *load = &runner->member->load;
  const struct transfer pairs = pairs_in_transit(runner->member, &load->program.actions[task]);
  mover_run_as(&runner->mover, ILIUM_FLOAT, runner->top->script.passages[task]);
  if (method_is_ldlt(load->share.method)) copy(runner, &pairs);
}

/* NCCL takes the messages in the order of their tasks, which is the same at both ends. One that has
 * been posted has an open piece, and waits for its turn. */
static void offer_next(struct runner *runner) {
  const struct program *program = &runner->member->load.program;
  while (runner->in_line < program->graph.count && !is_message(&program->actions[runner->in_line]))
    ++runner->in_line;
  if (runner->is_offered || runner->pending == 0 || runner->top->open_pieces[runner->in_line] == 0)
    return;
  const struct action *action = &program->actions[runner->in_line];
  const struct parcel none = {0}, parcel = {action->peer, on_device(runner->member, action->offset),
                                            bytes_of(runner->member, action->size)};
  nccl_offer(runner->member->nccl, action->type == SEND ? parcel : none,
             action->type == SEND ? none : parcel, runner->mover.status);
  runner->is_offered = true;
}

/* Messages of one name are a slot's turns apart and keep their order, so tags may repeat. A rank
 * that has failed sends them empty. */
static void post_pieces(struct runner *runner, int32_t task) {
  struct member *member = runner->member;
  const struct action *action = &member->load.program.actions[task];
  const int tag = TAG_STRIPS + action->name % (1024 * SLOTS * MESSAGE_KINDS);
  const int pieces = runner->top->open_pieces[task];
  const bool is_empty = action->type == SEND && runner->mover.status != ILIUM_OK;
  for (int piece = 0; piece < pieces; ++piece) {
    const int64_t first = action->size * piece / pieces;
    const int64_t bytes =
        is_empty ? 0 : bytes_of(member, action->size * (piece + 1) / pieces - first);
    char *data = in_transit(member, action->offset + first);
    runner->top->request_tasks[runner->pending] = task;
    runner->top->requests[runner->pending++] =
        action->type == SEND ? team_post_send(&member->team, action->peer, tag, data, bytes)
                             : team_post_receive(&member->team, action->peer, tag, data, bytes);
  }
}

static void post(struct runner *runner, int32_t task) {
  struct member *member = runner->member;
  const struct action *action = &member->load.program.actions[task];
  runner->top->open_pieces[task] = pieces_of(member, action);
  if (member->nccl) {
    ++runner->pending;
    offer_next(runner);
  } else {
    post_pieces(runner, task);
  }
  if (action->type != SEND) return;
  runner->sends += runner->top->open_pieces[task];
  runner->sent_at = seconds_now();
  member->load.sent_bytes += bytes_of(member, action->size);
}

static void do_action(struct runner *runner, int32_t task) {
  struct member *member = runner->member;
  const struct action *action = &member->load.program.actions[task];
  if (is_message(action)) {
    post(runner, task);
    timeline_mark(&member->timeline, MESSAGING);
    return;
  }
  if (action->type == ASSEMBLE)
    assemble_front(&runner->mover, &member->load.share.fronts[action->front],
                   runner->top->script.passages[task]);
  if (action->type == TO_HOST || action->type == TO_DEVICE) stage_message(runner, action);
  if (action->type == DOWNLOAD) download(runner, action->offset, action->size);
  if (action->type == CLEAR) mover_run(&runner->mover, runner->top->script.passages[task]);
  if (action->type == PACK || action->type == UNPACK) move_diagonal(runner, task);
  if (action->type != JOIN)
    timeline_mark(&member->timeline, action->type == ASSEMBLE ? ASSEMBLING : COPYING);
  scheduler_finish(runner->scheduler, task);
}

static void end_piece(struct runner *runner, int32_t task) {
  runner->moved_at = seconds_now();
  if (runner->member->load.program.actions[task].type == SEND) {
    --runner->sends;
    runner->sent_at = runner->moved_at;
  }
  if (--runner->top->open_pieces[task] == 0) scheduler_finish(runner->scheduler, task);
}

/* Nothing may be computed from an empty message, such as with the row swaps that it lacks. */
static void check_arrival(struct runner *runner, int32_t task, bool is_empty) {
  if (!is_empty || runner->member->load.program.actions[task].type == SEND ||
      runner->mover.status != ILIUM_OK)
    return;
  team_await_alarm(&runner->member->team);
  runner->mover.status = ILIUM_CANCELLED;
}

static bool retire_trade(struct runner *runner, bool wait) {
  bool is_complete = false;
  if (!runner->is_offered || !nccl_trade(runner->member->nccl, wait, &is_complete)) return false;
  check_arrival(runner, runner->in_line, !is_complete);
  end_piece(runner, runner->in_line++);
  --runner->pending;
  runner->is_offered = false;
  offer_next(runner);
  return true;
}

/* Gives whether any request has ended. */
static bool retire_messages(struct runner *runner, bool wait) {
  struct team *team = &runner->member->team;
  struct top *top = runner->top;
  int count = 0, kept = 0;
  if (runner->member->nccl) return retire_trade(runner, wait);
  team_note(team, (wait ? MPI_Waitsome : MPI_Testsome)(runner->pending, top->requests, &count,
                                                       top->completed, top->arrivals));
  for (int k = 0; k < count && !team->error; ++k)
    check_arrival(runner, top->request_tasks[top->completed[k]],
                  team_bytes_in(team, &top->arrivals[k]) == 0);
  for (int k = 0; k < runner->pending; ++k) {
    if (top->requests[k] == MPI_REQUEST_NULL) {
      end_piece(runner, top->request_tasks[k]);
      continue;
    }
    top->requests[kept] = top->requests[k];
    top->request_tasks[kept++] = top->request_tasks[k];
  }
  runner->pending = kept;
  return count > 0;
}

/* Within a machine it is the two ranks that copy a message, so a batch on the sender's processor
 * would keep the receiver waiting. Messages therefore go first for as long as they move. */
static bool tends_messages(struct runner *runner) {
  struct member *member = runner->member;
  if (runner->pending == 0) return false;
  const bool moved = retire_messages(runner, false);
  timeline_mark(&member->timeline, MESSAGING);
  if (moved) return true;
  if (!member->device.backend->on_host || member->team.neighbour_count < member->team.count)
    return false;
  const double now = seconds_now();
  return now < runner->moved_at + MESSAGE_PATIENCE ||
         (runner->sends > 0 && now < runner->sent_at + SEND_PATIENCE);
}

/* A GPU leaves the host free to keep the messages moving, and to pass them on. */
static void run_batch(struct runner *runner, const struct live_batch *batch) {
  const struct device *device = &runner->member->device;
  struct top *top = runner->top;
  top->device.portion_count = batch->count;
  mover_copy(&runner->mover, top->batch, batch, sizeof *batch);
  if (runner->mover.status == ILIUM_OK)
    runner->mover.status = ON(device, run, &top->device, 0, batch->count);
  bool is_busy = true;
  while (runner->pending > 0 && !runner->member->team.error && runner->mover.status == ILIUM_OK &&
         (runner->mover.status = ON(device, finish, &is_busy)) == ILIUM_OK && is_busy) {
    retire_messages(runner, false);
    for (int32_t task; (task = scheduler_next_message(runner->scheduler)) != NO_TASK;)
      post(runner, task);
  }
  mover_finish(&runner->mover);
  ++runner->member->load.batches;
  timeline_mark(&runner->member->timeline, COMPUTING);
  scheduler_finish_batch(runner->scheduler, batch);
}

/* Reports progress, and spreads a failure or learns of one. */
static void keep_watch(struct runner *runner, double done) {
  struct member *member = runner->member;
  ilium_status *status = &runner->mover.status;
  if (*status == ILIUM_OK && seconds_now() > runner->watched_at + WATCH_INTERVAL) {
    const double left = (double)runner->scheduler->unfinished / member->load.program.graph.count;
    runner->watched_at = seconds_now();
    *status = team_hears_alarm(&member->team)
                  ? ILIUM_CANCELLED
                  : context_progress(member->context, "factor", done + (1 - done) * (1 - left));
  }
  team_raise_alarm(&member->team, *status);
}

ilium_status run_program(struct member *member, struct scheduler *scheduler, ilium_status status,
                         double done) {
  struct runner runner = {.member = member,
                          .top = &member->load.top,
                          .scheduler = scheduler,
                          .mover = {member, status}};
  struct live_batch batch = {0};
  memset(runner.top->open_pieces, 0, sizeof(int32_t) * (size_t)scheduler->unfinished);
  member->load.sent_bytes = member->load.batches = 0;
  team_raise_alarm(&member->team, status);
  while (scheduler->unfinished > 0 && !member->team.error) {
    keep_watch(&runner, done);
    const int32_t action = scheduler_next_action(scheduler);
    if (action != NO_TASK) {
      do_action(&runner, action);
    } else if (!tends_messages(&runner)) {
      scheduler_collect(scheduler, &batch);
      if (batch.count > 0) {
        run_batch(&runner, &batch);
      } else {
        retire_messages(&runner, true);
        timeline_mark(&member->timeline, WAITING);
      }
    }
  }
  download(&runner, 0, 0); /* which waits for the last */
  mover_finish(&runner.mover);
  return runner.mover.status;
}
