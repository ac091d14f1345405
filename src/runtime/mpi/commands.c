/* The leader's solver calls on its peers, and each call becomes a command to all ranks. */
#include "runtime/mpi/member.h"
#include "support/guest.h"
#include "support/memory.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static ilium_status open_device(struct member *member, bool gpu) {
  if (member->device.backend && member->device.backend->on_host != gpu) return ILIUM_OK;
  device_close(&member->device);
  return (gpu ? device_open_gpu : device_open_cpu)(member->context, &member->device);
}

/* The MPI that runs may not be the one that was built with. MPICH has both queries, and before
 * version 4 the second aborts. Open MPI 4 answers for its build, even while its setting
 * opal_cuda_support is off. */
static bool mpi_reads_gpu_memory(void) {
  enum { MPICH_CUDA = 0 };
  int (*query_kind)(int, int *) = NULL, supported = 0;
  *(void **)&query_kind = dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support");
  if (query_kind) return query_kind(MPICH_CUDA, &supported) == MPI_SUCCESS && supported;

  int (*query)(void) = NULL;
  *(void **)&query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  const bool *built = dlsym(RTLD_DEFAULT, "opal_built_with_cuda_support");
  const bool *switched_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
  return query && query() && !(built && *built && switched_on && !*switched_on);
}

static ilium_status choose_transport(struct member *member, enum transport_choice choice) {
  const bool wanted = choice != TRANSPORT_HOST && !member->device.backend->on_host;
  if (wanted && choice == TRANSPORT_NCCL) {
    TRY(team_agree(&member->team, device_enter(&member->device, NULL)));
    member->sends_from_device = true;
    return nccl_open(&member->team, &member->nccl);
  }
  nccl_close(&member->nccl);
  int works = wanted && mpi_reads_gpu_memory();
  team_reduce(&member->team, &works, 1, MPI_INT, MPI_MIN);
  member->sends_from_device = works;
  if (works || !wanted || choice == TRANSPORT_AUTO) return ILIUM_OK;
  return FAIL(member->context, ILIUM_RESOURCES,
              "this MPI does not report that it can read GPU memory; switch its CUDA support on, "
              "or use the transport host");
}

/* All ranks use one kind of device, since a strip's layout follows its tile. */
static ilium_status place_together(struct member *member, const struct command *command) {
  struct team *team = &member->team;
  load_free(&member->load);
  ilium_status status =
      team_agree(team, open_device(member, command->choices.device != DEVICE_CPU));
  if (status == ILIUM_RESOURCES && command->choices.device == DEVICE_AUTO)
    status = team_agree(team, open_device(member, false));
  TRY(status);
  TRY(team_agree(team,
                 choose_transport(member, (enum transport_choice)command->choices.transport)));
  member->mapping = command->choices.mapping;
  ON(&member->device, describe, ILIUM_DOUBLE, &member->machine);
  int tiles[2] = {member->machine.tiling.tile, -member->machine.tiling.tile};
  team_reduce(team, tiles, 2, MPI_INT, MPI_MAX);
  if (tiles[0] == -tiles[1]) return ILIUM_OK;
  return FAIL(member->context, ILIUM_RESOURCES,
              "the ranks' cards are of generations that cut tiles differently; use cards of one "
              "generation, or the device cpu");
}

static ilium_status carry_out(struct member *member, const struct command *command) {
  switch (command->kind) {
  case DO_PLACE:
    return place_together(member, command);
  case DO_LOAD:
    return member_load(member, command);
  case DO_FACTOR:
    return member_factor(member, command);
  case DO_SUBSTITUTE:
    return member_substitute(member, command);
  case DO_FETCH_PIVOTS:
    return member_fetch_pivots(member);
  case DO_SLICES:
    return member_work_on_slices(member, &command->slices);
  case DO_AGREE:
    return team_agree(&member->team, ILIUM_OK);
  default:
    member_measure(member);
    return ILIUM_OK;
  }
}

/* MPI needs the card current while it moves the card's memory. A failure to enter it comes again
 * with the executor's next call. */
static ilium_status obey(struct member *member, const struct command *command) {
  if (member->sends_from_device && command->kind != DO_PLACE)
    (void)device_enter(&member->device, NULL);
  member->is_obeying = true;
  const ilium_status status = carry_out(member, command);
  member->is_obeying = false;
  device_leave(&member->device);
  return status;
}

/* OpenMP's idle threads would spin on the cores that the lenders now need. */
static void return_cores(struct member *member) {
  if (!member->has_borrowed || member->crew.kept > 1) return;
  (void)omp_pause_resource(omp_pause_soft, omp_get_initial_device());
  member->has_borrowed = false;
}

static void announce(struct member *member, struct command *command) {
  return_cores(member);
  command->threads = member->context->threads;
  command->milestone = progress_milestone(member);
  command->arrays_in_use = member->slices.in_use;
  command->device_limit = member->context->device_limit;
  MPI_Request request = team_post_broadcast(&member->team, command, sizeof *command);
  team_wait(&member->team, 1, &request);
}

/* A call masks the traps of its own threads only, so with traps on it borrows none. */
void member_begin(struct member *member, const char *phase) {
  member->may_borrow = !environment_is_unusual();
  progress_begin(member, phase);
}

ilium_status member_give(struct member *member, struct call call, struct command command) {
  member->call = call;
  announce(member, &command);
  return obey(member, &command);
}

static ilium_status give(struct peers *peers, struct call call, struct command command) {
  return member_give((struct member *)peers, call, command);
}

ilium_status member_serve(struct member *member) {
  for (;;) {
    struct command command = {.kind = DO_DISMISS};
    struct visit visit;
    MPI_Request request = team_post_broadcast(&member->team, &command, sizeof command);
    for (int giver; (giver = team_doze(&member->team, &request, true)) != NO_RANK;)
      run_errand(member, giver);
    slices_release_unused(&member->slices, command.arrays_in_use);
    if (command.kind == DO_DISMISS || member->team.error)
      return team_agree(&member->team, ILIUM_OK);
    member->context->threads = visit_begin(&visit, command.threads);
    member->context->device_limit = command.device_limit;
    if (command.kind < DO_MEASURE) progress_follow(member, command.milestone);
    (void)obey(member, &command); /* the leader has the same status, and decides */
    visit_end(&visit);
  }
}

ilium_status member_dismiss(struct member *member, ilium_status status) {
  announce(member, &(struct command){.kind = DO_DISMISS});
  return team_agree(&member->team, status);
}

ilium_status member_settle(struct member *member) {
  return give(&member->peers, (struct call){0}, (struct command){.kind = DO_AGREE});
}

static ilium_status place(struct peers *peers, struct team_choices choices) {
  return give(peers, (struct call){0}, (struct command){.kind = DO_PLACE, .choices = choices});
}

static bool has_one_order(const struct layout *layout) {
  return layout->n == 0 ||
         memcmp(layout->rows, layout->columns, sizeof *layout->rows * (size_t)layout->n) == 0;
}

static ilium_status plan(struct peers *peers, const struct plan_request *request,
                         const struct layout *layout, bool *compresses) {
  const struct tree *tree = request->tree;
  TRY(give(peers, (struct call){.request = request, .layout = layout},
           (struct command){.kind = DO_LOAD,
                            .driven = request->machine.capacity,
                            .rates = rates_of(&request->machine, peers->device->backend->on_host,
                                              layout->method),
                            .scalar = layout->scalar,
                            .compresses = request->compresses,
                            .has_slices = peers->slices,
                            .has_one_order = has_one_order(layout),
                            .method = layout->method,
                            .n = tree->n,
                            .front_count = tree->front_count,
                            .border_count = tree->border_starts[tree->front_count],
                            .blocks = layout->blocks}));
  *compresses = ((struct member *)peers)->call.compresses;
  return ILIUM_OK;
}

static ilium_status factor(struct peers *peers, const struct matrix_tables *matrix,
                           const struct replay_settings *settings,
                           const struct factor_tables *factors, struct factor_report *report) {
  return give(peers, (struct call){.matrix = matrix, .report = report, .trace = settings->trace},
              (struct command){.kind = DO_FACTOR,
                               .rules = settings->rules,
                               .compression = settings->compression,
                               .format = settings->format,
                               .traces = settings->trace[0] != 0,
                               .scales = {factors->row_scale, factors->column_scale}});
}

static ilium_status substitute(struct peers *peers, const struct factor_tables *factors,
                               struct orientation orientation, int32_t count, const void *b,
                               void *x) {
  return give(peers, (struct call){0},
              (struct command){.kind = DO_SUBSTITUTE,
                               .orientation = orientation,
                               .count = count,
                               .scales = {factors->row_scale, factors->column_scale},
                               .b = b,
                               .x = x});
}

static ilium_status fetch_pivots(struct peers *peers, const struct pivots *pivots) {
  return give(peers, (struct call){.pivots = pivots}, (struct command){.kind = DO_FETCH_PIVOTS});
}

static void lend_cores(struct peers *peers, bool starts) {
  struct member *member = (struct member *)peers;
  member->context->threads /= member->crew.kept;
  member->crew.kept = starts && member->may_borrow ? member->team.lenders : 1;
  member->context->threads *= member->crew.kept;
  member->has_borrowed |= member->crew.kept > 1;
}

static void drop_view(struct peers *peers) {
  struct member *member = (struct member *)peers;
  for (int k = 0; k < COUNT_OF(member->view); ++k) {
    memory_free(member->view[k]);
    member->view[k] = NULL;
  }
}

static void measure(struct peers *peers, struct plan_figures *figures) {
  (void)give(peers, (struct call){.figures = figures}, (struct command){.kind = DO_MEASURE});
}

ilium_status member_create(struct context *context, MPI_Comm communicator,
                           struct member **created) {
  struct context own = {.threads = 1};
  struct team team;
  *created = NULL;
  if (!mpi_is_running() || communicator == MPI_COMM_NULL) return ILIUM_INVALID;
  struct member *member = context ? calloc(1, sizeof *member) : NULL;
  ilium_status status = team_open(&own, communicator, &team);
  if (status == ILIUM_OK) status = team_agree(&team, member ? ILIUM_OK : ILIUM_RESOURCES);
  if (status != ILIUM_OK || !member) {
    team_close(&team);
    free(member);
    return status;
  }
  *member =
      (struct member){.peers = {team.count, &member->device, &member->crew, NULL, place, plan,
                                factor, substitute, fetch_pivots, measure, lend_cores, drop_view},
                      .team = team,
                      .crew = crew_of(&team),
                      .context = context};
  member->team.context = context;
  context->threads = team.threads;
  if (team.count > 1) {
    context->card = 1 + team.seat;
    context->lends_to_mpi = true;
  }
  *created = member;
  return ILIUM_OK;
}

void member_destroy(struct member *member) {
  if (!member) return;
  load_free(&member->load);
  slices_close(member);
  nccl_close(&member->nccl);
  device_close(&member->device);
  mailbox_close(&member->mailbox);
  team_close(&member->team);
  free(member);
}
