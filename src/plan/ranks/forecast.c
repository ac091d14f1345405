#include "plan/ranks/forecast.h"

#include "plan/ranks/scheduler.h"
#include "plan/ranks/stream.h"
#include "support/memory.h"

#include <math.h>

/* Microseconds: for a message, for a launch and the wait for it, to queue work for a GPU, and
 * for a byte to cross the bus. bench/mpi/costs.c measured a GPU's on an H200, and those that its
 * memory sets are 1.4 times as much here, for an H100. */
static const double LATENCY = 3, LAUNCH = 18, QUEUED_COPY = 5.3, STAGED_BYTE = 1.85e-5;

/* For one thread to deal an entry of the matrix, and for a byte of it to reach its owner. */
static const double DEALT_ENTRY = 3e-3, DEALT_BYTE = 1e-4;

/* For a byte to be assembled or cleared, on a GPU and on the host. */
static const double ASSEMBLED_BYTE[2] = {1.4e-6, 2e-4}, CLEARED_BYTE[2] = {0.8e-6, 1e-4};

struct message {
  int32_t task;
  double end; /* infinite until the other end has been posted */
};

struct player {
  struct share share;
  struct program program;
  struct scheduler scheduler;
  struct stream stream;
  double clock, sent;
  int64_t forest_size; /* the scalars of its factors and workspace */
  double parts[FORECAST_PARTS];
  double link_free, bus_free; /* when its latest send ends, and its latest download */
  struct live_batch batch;    /* the one that ends at `clock` */
  struct message *messages;
  int32_t message_count;
  int32_t assembling; /* the task that waits for the rest of its group, or NO_TASK */
};

struct simulation {
  struct context *context;
  const struct cluster *cluster;
  struct player *players;
  struct heap alarms; /* ranks, by minus the time at which they have something to do */
  double *tallies;    /* by rank of a group */
  double size;        /* of a scalar */
};

static ilium_status wake(struct simulation *simulation, int32_t rank, double time) {
  return heap_push(simulation->context, &simulation->alarms, (struct heap_entry){-time, rank, 0});
}

static void spend(struct player *player, int part, double time) {
  player->clock += time;
  player->parts[part] += time;
}

static const struct spread_front *front_of(const struct player *player, int32_t task) {
  return &player->share.fronts[player->program.actions[task].front];
}

static double transit(const struct simulation *simulation, double bytes) {
  return LATENCY + 1e6 * bytes / simulation->cluster->link_bytes;
}

/* A message moves once both ends are posted, after the sender's earlier ones. */
static ilium_status post(struct simulation *simulation, struct player *player, int32_t task,
                         double now) {
  const struct action *own = &player->program.actions[task];
  struct player *peer = &simulation->players[own->peer];
  struct message *message = &player->messages[player->message_count++];
  *message = (struct message){task, INFINITY};
  for (int32_t k = 0; k < peer->message_count; ++k) {
    const struct action *other = &peer->program.actions[peer->messages[k].task];
    if (other->peer != player->share.rank || other->name != own->name || other->type == own->type ||
        front_of(peer, peer->messages[k].task)->grid.front != front_of(player, task)->grid.front)
      continue;
    struct player *sender = own->type == SEND ? player : peer;
    const double bytes = (double)own->size * simulation->size;
    sender->sent += bytes;
    message->end = peer->messages[k].end = sender->link_free =
        fmax(now, sender->link_free) + transit(simulation, bytes);
    TRY(wake(simulation, own->peer, message->end));
    return wake(simulation, player->share.rank, message->end);
  }
  return ILIUM_OK;
}

/* The entries that a rank has for each of its group. */
static void tally_streams(struct player *player, const struct spread_front *front,
                          double *entries) {
  const struct process_grid *grid = &front->grid;
  struct stream *stream = &player->stream;
  for (int32_t k = 0; k < grid->group.count; ++k) entries[k] = 0;
  for (int side = 0; side < method_sides(player->share.method); ++side)
    for (int32_t row = 0; row < grid->rows; ++row)
      for (stream_open(stream, front, side, player->share.rank, (struct cell){row, ALL_COLUMNS});
           stream->length > 0; stream_advance(stream))
        entries[grid_owner(grid, side, row, block_of(grid, stream->column)) - grid->group.first] +=
            stream->length;
}

/* A GPU packs and unpacks while the messages travel, but for the first turn and the last. Its rank
 * waits for it once a turn, or twice if they pass through the host. */
static double assembly_time(const struct simulation *simulation, struct player *player) {
  const struct cluster *cluster = simulation->cluster;
  const struct spread_front *front = front_of(player, player->assembling);
  const struct group group = front->grid.group;
  double held = 0, sent = 0, turns = 1, *entries = simulation->tallies;
  tally_streams(player, front, entries);
  for (int32_t k = 0; k < group.count; ++k) {
    held += entries[k] * simulation->size;
    if (group.first + k == player->share.rank) continue;
    sent += entries[k] * simulation->size;
    turns += ceil(entries[k] / (double)contribution_room(cluster->on_host, front));
  }
  player->sent += sent;
  const double cleared =
      (double)front->contribution_size * simulation->size * CLEARED_BYTE[cluster->on_host];
  const double moves = (held + sent) * ASSEMBLED_BYTE[cluster->on_host];
  const double messages = turns * transit(simulation, sent / turns);
  if (cluster->on_host) return cleared + moves + messages;
  return cleared + fmax(moves, messages) + fmin(moves, messages) / turns +
         turns * (LAUNCH + QUEUED_COPY) +
         (cluster->staged ? turns * LAUNCH + 2 * sent * STAGED_BYTE : 0);
}

/* The last of a group to arrive sets all of it going, at the pace of the slowest. */
static ilium_status assemble(struct simulation *simulation, struct player *player, int32_t task) {
  const struct process_grid *grid = &front_of(player, task)->grid;
  struct player *group = &simulation->players[grid->group.first];
  const double start = player->clock;
  double time = 0;
  player->assembling = task;
  for (int32_t k = 0; k < grid->group.count; ++k)
    if (group[k].assembling == NO_TASK ||
        front_of(&group[k], group[k].assembling)->grid.front != grid->front)
      return ILIUM_OK;
  for (int32_t k = 0; k < grid->group.count; ++k)
    time = fmax(time, assembly_time(simulation, &group[k]));
  for (int32_t k = 0; k < grid->group.count; ++k) {
    scheduler_finish(&group[k].scheduler, group[k].assembling);
    group[k].assembling = NO_TASK;
    group[k].clock = start;
    spend(&group[k], IN_ASSEMBLY, time);
    TRY(wake(simulation, group[k].share.rank, group[k].clock));
  }
  return ILIUM_OK;
}

/* What an action that copies costs a GPU's rank. */
static void copy_on_gpu(const struct simulation *simulation, struct player *player,
                        const struct action *action) {
  const bool staged = simulation->cluster->staged;
  const double crossing = (double)action->size * simulation->size * STAGED_BYTE;
  if (action->type == PACK || action->type == UNPACK) {
    spend(player, IN_COPIES, QUEUED_COPY * (1 + method_is_ldlt(player->share.method)));
  } else if (staged && (action->type == TO_HOST || action->type == TO_DEVICE)) {
    spend(player, IN_COPIES, LAUNCH + crossing);
  } else if (action->type == TO_HOST && action->name % MESSAGE_KINDS >= DIAGONAL_BLOCK) {
    spend(player, IN_COPIES, LAUNCH - QUEUED_COPY); /* it waits for the packing */
  } else if (!staged && action->type == DOWNLOAD) {
    spend(player, IN_COPIES, fmax(player->bus_free - player->clock, 0) + QUEUED_COPY);
    player->bus_free = player->clock + crossing;
  }
}

static ilium_status do_action(struct simulation *simulation, struct player *player, int32_t task) {
  const struct action *action = &player->program.actions[task];
  if (is_message(action)) return post(simulation, player, task, player->clock);
  if (action->type == ASSEMBLE) return assemble(simulation, player, task);
  if (!simulation->cluster->on_host) copy_on_gpu(simulation, player, action);
  scheduler_finish(&player->scheduler, task);
  return ILIUM_OK;
}

static void retire_messages(struct player *player, double now) {
  int32_t kept = 0;
  for (int32_t k = 0; k < player->message_count; ++k)
    if (player->messages[k].end <= now)
      scheduler_finish(&player->scheduler, player->messages[k].task);
    else
      player->messages[kept++] = player->messages[k];
  player->message_count = kept;
}

/* While its GPU runs a batch. */
static ilium_status pass_messages_on(struct simulation *simulation, struct player *player,
                                     double now) {
  retire_messages(player, now);
  for (int32_t task; (task = scheduler_next_message(&player->scheduler)) != NO_TASK;)
    TRY(post(simulation, player, task, now));
  return ILIUM_OK;
}

/* Plays a rank until time passes for it, or it has to wait. */
static ilium_status play(struct simulation *simulation, struct player *player) {
  const struct cluster *cluster = simulation->cluster;
  const double now = player->clock;
  scheduler_finish_batch(&player->scheduler, &player->batch);
  player->batch.count = 0;
  retire_messages(player, now);
  while (player->clock == now) {
    const int32_t action = scheduler_next_action(&player->scheduler);
    if (action != NO_TASK) {
      TRY(do_action(simulation, player, action));
      continue;
    }
    scheduler_collect(&player->scheduler, &player->batch);
    if (player->batch.count == 0) return ILIUM_OK;
    spend(player, IN_BATCHES, cluster->pace * player->batch.time + (cluster->on_host ? 0 : LAUNCH));
  }
  return wake(simulation, player->share.rank, player->clock);
}

/* Nothing is kept of the plan, so that many ranks fit one process. */
static ilium_status play_forest(const struct simulation *simulation, struct player *player) {
  const struct plan_request forest = {.tree = &player->share.forest,
                                      .method = player->share.method,
                                      .scalar = player->share.scalar,
                                      .machine = *simulation->cluster->machine};
  struct layout layout = {0};
  struct plan plan = {0};
  const ilium_status status = plan_build(simulation->context, &forest, &layout, &plan);
  spend(player, IN_SUBTREES, simulation->cluster->pace * plan.schedule.predicted_time);
  player->forest_size = layout.size + plan.workspace_size;
  plan_free(&plan);
  layout_free(&layout);
  return status;
}

/* Leaves the rank where its forest has been factored. */
static ilium_status enter(struct simulation *simulation, const struct assignment *assignment,
                          int32_t rank, double start) {
  struct context *context = simulation->context;
  const struct cluster *cluster = simulation->cluster;
  struct player *player = &simulation->players[rank];
  const struct share *share = &player->share;
  TRY(share_build(context, assignment, cluster->machine, rank, &player->share));
  TRY(play_forest(simulation, player));
  TRY(program_build(context, share, cluster->machine, cluster->on_host, &player->program));
  TRY(scheduler_start(context, &player->program, cluster->machine, &player->scheduler));
  TRY(stream_allocate(context, share, &player->stream));
  player->messages = NEW(context, struct message, player->program.graph.count);
  if (!player->messages) return OUT_OF_MEMORY(context);
  player->assembling = NO_TASK;
  spend(player, IN_SUBTREES,
        start + (double)share->panel_size * simulation->size * CLEARED_BYTE[cluster->on_host]);
  return wake(simulation, rank, player->clock);
}

static ilium_status simulate(struct simulation *simulation, struct assignment *assignment,
                             int64_t entries) {
  const struct cluster *cluster = simulation->cluster;
  if (!simulation->players || !simulation->tallies) return OUT_OF_MEMORY(simulation->context);
  assignment->rates = rates_of(cluster->machine, cluster->on_host, assignment->method);
  TRY(assign_fronts(simulation->context, cluster->mapping, cluster->ranks, assignment));
  const double dealing = (double)entries / cluster->ranks *
                         fmax(DEALT_ENTRY / cluster->threads, DEALT_BYTE * simulation->size);
  for (int32_t rank = 0; rank < cluster->ranks; ++rank)
    TRY(enter(simulation, assignment, rank, cluster->ranks > 1 ? dealing : 0));
  while (simulation->alarms.count > 0) {
    const struct heap_entry alarm = heap_pop(&simulation->alarms);
    struct player *player = &simulation->players[alarm.item];
    if (-alarm.key >= player->clock) {
      player->clock = -alarm.key;
      TRY(play(simulation, player));
    } else if (!cluster->on_host && player->batch.count > 0) { /* it has a later alarm */
      TRY(pass_messages_on(simulation, player, -alarm.key));
    }
  }
  return ILIUM_OK;
}

ilium_status forecast_ranks(struct context *context, struct assignment assignment, int64_t entries,
                            const struct cluster *cluster, struct forecast *by_rank) {
  struct simulation simulation = {.context = context,
                                  .cluster = cluster,
                                  .players = NEW_ZEROED(context, struct player, cluster->ranks),
                                  .tallies = NEW(context, double, cluster->ranks),
                                  .size = (double)scalar_size(assignment.scalar)};
  const ilium_status status = simulate(&simulation, &assignment, entries);
  for (int32_t rank = 0; simulation.players && rank < cluster->ranks; ++rank) {
    struct player *player = &simulation.players[rank];
    by_rank[rank].seconds = 1e-6 * fmax(player->clock, player->bus_free);
    by_rank[rank].bytes =
        simulation.size * (double)(player->forest_size + player->share.arena_size);
    by_rank[rank].sent_bytes = player->sent;
    for (int part = 0; part < FORECAST_PARTS; ++part)
      by_rank[rank].parts[part] = 1e-6 * player->parts[part];
    memory_free(player->messages);
    stream_free(&player->stream);
    scheduler_free(&player->scheduler);
    program_free(&player->program);
    share_free(&player->share);
  }
  memory_free(simulation.players);
  memory_free(simulation.tallies);
  heap_free(&simulation.alarms);
  assignment_free(&assignment);
  return status;
}
