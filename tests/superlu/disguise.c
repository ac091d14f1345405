/* Preloaded after libilium_superlu, it makes SuperLU_DIST or the machine seem to be another. The
 * variable DISGUISE says how: as another `version`, with `wide` indices, or as two `machines`. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int poses_as(const char *name) {
  const char *disguise = getenv("DISGUISE");
  return disguise && strcmp(disguise, name) == 0;
}

int superlu_dist_GetVersionNumber(int *major, int *minor, int *patch) {
  int (*own)(int *, int *, int *) = dlsym(RTLD_NEXT, __func__);
  const int status = own(major, minor, patch);
  *minor += poses_as("version");
  return status;
}

/* SuperLU's own calls must go on as before, so only Ilium's sees the disguise. */
void ifill_dist(int32_t *indices, int32_t count, int32_t value) {
  Dl_info caller;
  const int is_wide = poses_as("wide") && dladdr(__builtin_return_address(0), &caller) &&
                      strstr(caller.dli_fname, "libilium_superlu");
  for (int32_t k = 0; k < count * (1 + is_wide); ++k) indices[k] = value;
}

int MPI_Comm_split_type(MPI_Comm all, int type, int key, MPI_Info info, MPI_Comm *part) {
  int rank = 0;
  PMPI_Comm_rank(all, &rank);
  return poses_as("machines") ? PMPI_Comm_split(all, rank % 2, key, part)
                              : PMPI_Comm_split_type(all, type, key, info, part);
}
