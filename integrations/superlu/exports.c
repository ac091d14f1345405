/* The functions of SuperLU_DIST that this library stands in for. SuperLU's structures change with
 * its version and its width of indices, so both are checked before any of them is read. */
#include "engine.h"
#include "phase.h"

#include <dlfcn.h>
#include <superlu_ddefs.h>
#include <superlu_zdefs.h>

/* The arguments that `info` blames, as -info. */
enum { BAD_ROWS = -2, BAD_COLUMNS = -3, BAD_FACTORS = -5 };

/* SuperLU_DIST's own function. It follows this library in the search, or came with a module that
 * keeps its names to itself, such as Python's. */
static void *own_function(const char *name, const void *caller) {
  Dl_info place;
  void *function = dlsym(RTLD_NEXT, name);
  if (function || !dladdr(caller, &place)) return function;
  void *module = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (!module) return NULL;
  function = dlsym(module, name);
  (void)dlclose(module);
  return function;
}

static bool is_as_built(const void *caller) {
  int (*get_version)(int *, int *, int *) = own_function("superlu_dist_GetVersionNumber", caller);
  void (*fill)(void *, int64_t, int64_t) = own_function("ifill_dist", caller);
  if (!get_version || !fill) {
    (void)fprintf(stderr, "Ilium: libilium_superlu must come before a shared SuperLU_DIST\n");
    return false;
  }
  /* Small arguments travel in registers whatever their width, so one index can be filled. */
  int32_t halves[2] = {0, 0};
  int major = 0, minor = 0, patch = 0;
  fill(halves, 1, -1);
  (void)get_version(&major, &minor, &patch);
  const int bits = halves[1] ? 64 : 32, own_bits = CHAR_BIT * (int)sizeof(int_t);
  if (major == SUPERLU_DIST_MAJOR_VERSION && minor == SUPERLU_DIST_MINOR_VERSION &&
      patch == SUPERLU_DIST_PATCH_VERSION && bits == own_bits)
    return true;
  (void)fprintf(stderr,
                "Ilium: libilium_superlu was built for SuperLU_DIST %d.%d.%d with %d-bit indices, "
                "and this is %d.%d.%d with %d-bit ones; build it with this one's headers\n",
                SUPERLU_DIST_MAJOR_VERSION, SUPERLU_DIST_MINOR_VERSION, SUPERLU_DIST_PATCH_VERSION,
                own_bits, major, minor, patch, bits);
  return false;
}

static bool has_work(const void *caller, int m, int n, int *info) {
  *info = !is_as_built(caller) ? BAD_FACTORS : n < 0 ? BAD_COLUMNS : m != n ? BAD_ROWS : 0;
  return *info == 0 && n > 0;
}

/* True if SuperLU's own function should take over. `blocks` has its scalar and its arrays. */
static bool declines(const struct phase_call *call, int n, const Glu_persist_t *supernodes,
                     struct host_blocks blocks) {
  blocks.n = n;
  blocks.supernodes = (int32_t)supernodes->supno[n - 1] + 1;
  blocks.firsts = supernodes->xsup;
  blocks.supernode_of = supernodes->supno;
  blocks.grid_rows = (int)call->grid->nprow;
  blocks.grid_columns = (int)call->grid->npcol;
  blocks.grid_row = call->grid->iam / blocks.grid_columns;
  blocks.grid_column = call->grid->iam % blocks.grid_columns;
  const enum phase_outcome outcome = run_phase(call, &blocks);
  if (outcome == PHASE_FAILED) *call->info = BAD_FACTORS;
  return outcome == PHASE_DECLINED;
}

#define BLOCKS_OF(type, own)                                                                       \
  ((struct host_blocks){.scalar = (type),                                                          \
                        .lower_indices = (own)->Lrowind_bc_ptr,                                    \
                        .upper_indices = (own)->Ufstnz_br_ptr,                                     \
                        .lower_values = (void *const *)(own)->Lnzval_bc_ptr,                       \
                        .upper_values = (void *const *)(own)->Unzval_br_ptr})

ILIUM_API int_t pdgstrf(superlu_dist_options_t *options, int m, int n, double anorm,
                        dLUstruct_t *factors, gridinfo_t *grid, SuperLUStat_t *statistics,
                        int *info) {
  const void *caller = __builtin_return_address(0);
  const struct phase_call call = {options, anorm, factors, grid, statistics, info};
  if (!has_work(caller, m, n, info) ||
      !declines(&call, n, factors->Glu_persist, BLOCKS_OF(ILIUM_DOUBLE, factors->Llu)))
    return *info < 0 ? -1 : 0;
  __typeof__(&pdgstrf) own = own_function(__func__, caller);
  return own(options, m, n, anorm, factors, grid, statistics, info);
}

ILIUM_API int_t pzgstrf(superlu_dist_options_t *options, int m, int n, double anorm,
                        zLUstruct_t *factors, gridinfo_t *grid, SuperLUStat_t *statistics,
                        int *info) {
  const void *caller = __builtin_return_address(0);
  const struct phase_call call = {options, anorm, factors, grid, statistics, info};
  if (!has_work(caller, m, n, info) ||
      !declines(&call, n, factors->Glu_persist, BLOCKS_OF(ILIUM_COMPLEX_DOUBLE, factors->Llu)))
    return *info < 0 ? -1 : 0;
  __typeof__(&pzgstrf) own = own_function(__func__, caller);
  return own(options, m, n, anorm, factors, grid, statistics, info);
}

/* The plan that is kept for new values ends with the factors. */
ILIUM_API void dLUstructFree(dLUstruct_t *factors) {
  __typeof__(&dLUstructFree) own = own_function(__func__, __builtin_return_address(0));
  engine_forget(factors);
  if (own && own != dLUstructFree) own(factors);
}

ILIUM_API void zLUstructFree(zLUstruct_t *factors) {
  __typeof__(&zLUstructFree) own = own_function(__func__, __builtin_return_address(0));
  engine_forget(factors);
  if (own && own != zLUstructFree) own(factors);
}
