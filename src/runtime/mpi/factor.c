/* DO_FACTOR: the scaled values are dealt, each rank factors its forest and then runs its program,
 * and the leader gets one report, as if from a device of its own. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

/* Ranks on one machine would each find room, and be killed together once they all used it. */
static ilium_status check_host_memory(struct member *member) {
  struct team *team = &member->team;
  int64_t needed =
      top_bytes(member) +
      (member->device.backend->on_host ? resident_plan_bytes(&member->load.forest.plan) : 0);
  team_note(team, MPI_Allreduce(MPI_IN_PLACE, &needed, 1, MPI_INT64_T, MPI_SUM, team->neighbours));
  const int64_t available = memory_available_to_all();
  if (needed <= available) return ILIUM_OK;
  return FAIL(member->context, ILIUM_RESOURCES,
              "the ranks of one machine need %.3g GB of host memory, and %.3g GB is available; "
              "free some, or use single precision or more machines",
              1e-9 * (double)needed, 1e-9 * (double)available);
}

static ilium_status prepare(struct member *member, struct scheduler *scheduler) {
  if (!member->load.has_numbers) {
    TRY(check_host_memory(member));
    TRY(top_allocate(member));
  }
  TRY(context_progress(member->context, "factor", 0));
  return scheduler_start(member->context, &member->load.program, &member->machine, scheduler);
}

/* By the estimates of the rank's own work. */
static double forest_share(const struct member *member) {
  const struct task_graph *graph = &member->load.program.graph;
  const double forest = member->load.forest.plan.plan.schedule.predicted_time;
  double top = 0;
  for (int32_t task = 0; task < graph->count; ++task)
    top += (double)graph->tasks[task].time * graph->tasks[task].units;
  return forest > 0 ? forest / (forest + top / member->machine.capacity.slots) : 0;
}

static ilium_status factor_forest(struct member *member, const struct command *command,
                                  struct factor_report *report) {
  struct load *load = &member->load;
  struct forest *forest = &load->forest;
  const struct device *device = &member->device;
  if (load->share.forest.n == 0) return ILIUM_OK;
  TRY(plan_forest(member));
  load->top.script.is_written &= forest->plan.has_numbers;
  TRY(resident_matrix_set(device, device, &forest->matrix, load->values, &forest->resident_matrix));
  const struct replay_settings settings = {
      command->rules, command->compression, EXECUTOR_NATIVE, "", 0, command->format, false};
  return resident_plan_replay(&forest->plan, &forest->resident_matrix.rows, &settings,
                              &forest->factors, report);
}

/* A Cholesky that has failed in the forest is marked so in the top, which then computes nothing. */
static ilium_status start_top(struct member *member, struct pivot_rules rules,
                              const struct factor_report *report) {
  struct load *load = &member->load;
  struct top *top = &load->top;
  struct mover mover = {member, script_write(member)};
  mover_copy(&mover, top->device_values, load->values + bytes_of(member, load->entries[0]),
             bytes_of(member, load->entries[1]));
  mover_run(&mover, top->script.clearing);
  mover_run(&mover, top->script.placing);
  memset(top->records, 0, (size_t)top->record_bytes);
  for (int32_t k = 0; k < load->share.top_size; ++k) top->host.factors.sources[k] = k;
  top->host.report->indefinite = report->indefinite;
  top->device.rules = rules;
  mover_copy(&mover, top->device_records, top->records, top->record_bytes);
  return mover.status;
}

static void join_reports(struct member *member, double largest_entry,
                         struct factor_report *report) {
  join_report(report, member->load.top.host.report);
  double sizes[] = {report->largest_multiplier, report->largest_upper, report->largest_inverse,
                    largest_entry};
  int32_t counts[] = {report->perturbed, report->indefinite != 0};
  for (int k = 0; k < COUNT_OF(sizes); ++k)
    if (isnan(sizes[k])) sizes[k] = INFINITY; /* MPI's maximum may lose a NaN */
  team_reduce(&member->team, sizes, COUNT_OF(sizes), MPI_DOUBLE, MPI_MAX);
  team_reduce(&member->team, counts, COUNT_OF(counts), MPI_INT32_T, MPI_SUM);
  *report = (struct factor_report){.largest_entry = sizes[3],
                                   .largest_multiplier = sizes[0],
                                   .largest_upper = sizes[1],
                                   .largest_inverse = sizes[2],
                                   .perturbed = counts[0],
                                   .indefinite = counts[1]};
}

static ilium_status factor_together(struct member *member, const struct command *command,
                                    struct scheduler *scheduler) {
  struct load *load = &member->load;
  struct top *top = &load->top;
  struct timeline *timeline = &member->timeline;
  struct factor_report report = {0};
  TRY(team_agree(&member->team, prepare(member, scheduler)));
  load->has_numbers = true;
  if (command->traces) timeline_start(member->context, timeline);
  struct scaled_rows rows = {.matrix = own_rows(member, member->call.matrix),
                             .row_scale = own_part(member, command->scales[BY_ROWS])};
  TRY(reach_columns(member, own_part(member, command->scales[BY_COLUMNS]), sizeof(double),
                    &rows.column_scale));
  deal(member, load->values, bytes_of(member, 1), FOR_SCALAR(load->share.scalar, fill_values),
       &rows);
  timeline_mark(timeline, DEALING);

  const double done = forest_share(member);
  member->listener.later_share = 1 - done;
  ilium_status status = factor_forest(member, command, &report);
  member->listener.later_share = 0;
  timeline_mark(timeline, SUBTREES);
  if (status == ILIUM_OK) status = start_top(member, command->rules, &report);
  timeline_mark(timeline, ASSEMBLING);
  status = run_program(member, scheduler, status, done);
  if (status == ILIUM_OK && top->device_records != top->records)
    status = device_copy(&member->device, top->records, top->device_records, top->record_bytes);
  timeline->front = NO_FRONT;
  timeline_mark(timeline, COPYING);
  TRY(team_agree(&member->team, status));
  timeline_mark(timeline, WAITING);

  join_reports(member, rows.largest, &report);
  load->has_stopped = report.indefinite;
  if (is_leader(member)) *member->call.report = report;
  TRY(team_agree(&member->team, ILIUM_OK));
  timeline_mark(timeline, GATHERING);
  return command->traces ? timeline_write(&member->team, timeline, member->call.trace) : ILIUM_OK;
}

ilium_status member_factor(struct member *member, const struct command *command) {
  struct scheduler scheduler = {0};
  const ilium_status status = factor_together(member, command, &scheduler);
  scheduler_free(&scheduler);
  timeline_free(&member->timeline);
  return status;
}
