// The Executor on the GPU: one persistent kernel that runs any number of batches.
//
// Thread blocks take the schedule's units in order, by ticket. A counter for each job stands in for
// the barrier between batches, so the tail of one batch overlaps the next. A unit waits only for
// units with earlier tickets, which running blocks hold: it cannot deadlock, however few blocks
// are resident.
#ifndef ILIUM_BACKEND_GPU_FACTOR_KERNEL_CUH
#define ILIUM_BACKEND_GPU_FACTOR_KERNEL_CUH

#include "backend/gpu/factor/panel.cuh"

struct BatchRange {
  int32_t first_portion, end_portion;
  int *tickets_taken; // starts at zero
  int *finished;      // units, by job
};

template <class T>
DEVICE region region_of(const plan_tables &plan, const Unit<T> &unit, int index) {
  const operation &operation = unit.operation;
  if (operation.kind == SMALL_FRONT) return {LOWER, 0, unit.front.rows, 0, unit.front.rows};
  if (operation.kind == GETRF)
    return {LOWER, operation.column_begin, operation.column_end, operation.column_begin,
            operation.column_end};
  return unit_region(&plan.tiling, &unit.front, &operation, index);
}

template <class T>
DEVICE void run_unit(const plan_tables &plan, Unit<T> &unit, int index) {
  const region region = region_of(plan, unit, index);
  if (region.row_begin >= region.row_end) return;
  const int kind = unit.operation.kind;
  const bool on_diagonal = kind == SMALL_FRONT || kind == GETRF;
  const TileView<T> tile = on_diagonal ? diagonal_view<T>() : wide_view<T>();

  if (on_diagonal) reset_pivots(plan, unit);
  if (unit.operation.depth_begin < unit.operation.depth_end) {
    start_with_products(plan, unit, region, tile);
    end_phase(unit, PHASE_UPDATE);
  } else {
    start_with_zeros(region, tile);
  }
  assemble(plan, unit, region, on_diagonal ? method_sides(plan.method) : region.side + 1, tile);
  if (kind == SSSSM) store_region(plan, unit.front, region, wide_view<T>());
  end_phase(unit, kind == SMALL_FRONT ? PHASE_SMALL_FRONT : PHASE_ASSEMBLY);

  if (on_diagonal)
    factor_diagonal(plan, unit, region.row_end - region.row_begin);
  else if (kind != SSSSM)
    solve_panel(plan, unit, region);
  __syncthreads();
  end_phase(unit, kind == SMALL_FRONT ? PHASE_SMALL_FRONT
                  : kind == SSSSM     ? PHASE_ASSEMBLY
                                      : PHASE_PANEL);
}

// Copies a struct to shared memory, a word a thread.
template <class Record>
DEVICE void copy_record(Record &to, const Record &from) {
  if (threadIdx.x < sizeof(Record) / sizeof(int32_t))
    reinterpret_cast<int32_t *>(&to)[threadIdx.x] =
        reinterpret_cast<const int32_t *>(&from)[threadIdx.x];
}

template <class T>
DEVICE void load_operation(const plan_tables &plan, Unit<T> &unit, int index) {
  copy_record(unit.operation, plan.operations[index]);
  copy_record(unit.front, plan.fronts[plan.operations[index].front]);
}

// Tickets only grow, so the search goes on from the block's previous portion.
DEVICE int portion_of(const plan_tables &plan, int64_t ticket, int portion, int end_portion) {
  for (;;) {
    const int probe = portion + 1 + thread_index();
    const int passed =
        __syncthreads_count(probe < end_portion && plan.first_tickets[probe] <= ticket);
    portion += passed;
    if (passed < static_cast<int>(blockDim.x)) return portion;
  }
}

DEVICE void wait_for_dependencies(const plan_tables &plan, const job &job, const int *finished) {
  for (int k = thread_index(); k < job.dependency_count; k += static_cast<int>(blockDim.x)) {
    const int earlier = plan.dependencies[job.first_dependency + k];
    wait_for_count(&finished[earlier], plan.jobs[earlier].units);
  }
}

template <class T>
DEVICE void run_ticket(const plan_tables &plan, Unit<T> &unit, int portion, int64_t ticket,
                       int *finished) {
  const int job_index = plan.portions[portion].job;
  const int own =
      plan.portions[portion].first_unit + static_cast<int>(ticket - plan.first_tickets[portion]);
  const job job = plan.jobs[job_index];
  const routine routine = plan.routines[job_index];
  if (routine.operation_count > 0) load_operation(plan, unit, routine.first_operation);
  wait_for_dependencies(plan, job, finished);
  __syncthreads();
  if (threadIdx.x == 0 && plan.times) {
    unit.time = &plan.times[portion];
    end_phase(unit, PHASE_WAIT);
    atomicMax(reinterpret_cast<SizeBits *>(&unit.time->not_begin), SizeBits{~unit.phase_start});
  }

  for (int k = 0; k < routine.operation_count; ++k) {
    if (k > 0) {
      __syncthreads();
      load_operation(plan, unit, routine.first_operation + k);
      __syncthreads();
    }
    const int end = job.units == 1 ? unit.operation.units : own + 1;
    for (int index = own; index < end; ++index) run_unit(plan, unit, index);
  }
  if (threadIdx.x != 0) return;
  add_release(&finished[job_index], 1);
  if (plan.times)
    atomicMax(reinterpret_cast<SizeBits *>(&unit.time->end), SizeBits{unit.phase_start});
}

DEVICE void publish_size(double *largest, unsigned rough) {
  atomicMax(reinterpret_cast<SizeBits *>(largest), SizeBits{rough} << 32);
}

template <class T>
__global__ void __launch_bounds__(Shape<T>::ROWS, 2)
    run_batches(const plan_tables plan, const BatchRange range) {
  Unit<T> &unit = shared_memory<Unit<T>>();
  if (threadIdx.x == 0) {
    unit.report = {};
    unit.time = nullptr;
    unit.phase_start = nanoseconds_now();
  }
  const int64_t first_ticket = plan.first_tickets[range.first_portion];
  const int ticket_count = static_cast<int>(plan.first_tickets[range.end_portion] - first_ticket);
  for (int portion = range.first_portion;;) {
    if (threadIdx.x == 0) {
      // Once Cholesky has failed, the rest is not wanted. A ticket once taken is always served.
      const bool stop = plan.method == METHOD_CHOLESKY && load_relaxed(&plan.report->indefinite);
      unit.ticket = stop ? ticket_count : atomicAdd(range.tickets_taken, 1);
    }
    __syncthreads();
    if (unit.ticket >= ticket_count) break;
    const int64_t ticket = first_ticket + unit.ticket;
    portion = portion_of(plan, ticket, portion, range.end_portion);
    run_ticket(plan, unit, portion, ticket, range.finished);
  }
  if (threadIdx.x != 0) return;
  publish_size(&plan.report->largest_multiplier, unit.report.multiplier);
  publish_size(&plan.report->largest_upper, unit.report.upper);
  publish_size(&plan.report->largest_inverse, unit.report.inverse);
}

#endif
