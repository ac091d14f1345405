#include "runtime/mpi/nccl.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <dlfcn.h>
#include <string.h>

/* From nccl.h and cuda.h, where 0 is success. */
enum { NCCL_BYTES = 0, NCCL_CUDA_ERROR = 1, NON_BLOCKING_STREAM = 1, STREAM_NOT_READY = 600 };

struct unique_id {
  char bytes[128];
};

typedef int transfer_call(void *data, size_t count, int type, int peer, void *ranks, void *stream);

struct library {
  int (*ncclGetUniqueId)(struct unique_id *id);
  int (*ncclCommInitRank)(void **ranks, int count, struct unique_id id, int rank);
  int (*ncclCommAbort)(void *ranks);
  int (*ncclCommGetAsyncError)(void *ranks, int *error);
  const char *(*ncclGetErrorString)(int error);
  int (*ncclGroupStart)(void), (*ncclGroupEnd)(void);
  transfer_call *ncclSend, *ncclRecv;
  int (*cuStreamCreate)(void **stream, unsigned flags);
  int (*cuStreamQuery)(void *stream), (*cuStreamDestroy_v2)(void *stream);
};

enum { LEAVING, ARRIVING };

struct nccl {
  struct team *team;
  struct library call;
  void *ranks, *stream; /* the second runs beside the executor's */

  struct parcel parcels[2];
  float is_sound, peer_is_sound[2]; /* the greetings */
  MPI_Request requests[4];
};

static bool find(void *library, const char *name, void *function) {
  void *address = library ? dlsym(library, name) : NULL;
  memcpy(function, &address, sizeof address);
  return address;
}

/* The libraries stay loaded, since they may have threads. */
static ilium_status load(struct context *context, struct library *call) {
  void *nccl = dlopen("libnccl.so.2", RTLD_NOW), *driver = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(library, name) find(library, #name, &call->name)
  if (FIND(nccl, ncclGetUniqueId) && FIND(nccl, ncclCommInitRank) && FIND(nccl, ncclCommAbort) &&
      FIND(nccl, ncclCommGetAsyncError) && FIND(nccl, ncclGetErrorString) &&
      FIND(nccl, ncclGroupStart) && FIND(nccl, ncclGroupEnd) && FIND(nccl, ncclSend) &&
      FIND(nccl, ncclRecv) && FIND(driver, cuStreamCreate) && FIND(driver, cuStreamQuery) &&
      FIND(driver, cuStreamDestroy_v2))
    return ILIUM_OK;
  return FAIL(context, ILIUM_RESOURCES,
              "the transport nccl needs NVIDIA's driver and libnccl.so.2, of version 2.7 or later; "
              "put them on LD_LIBRARY_PATH, or use the transport auto");
}

static ilium_status check_start(const struct nccl *nccl, int error) {
  if (!error) return ILIUM_OK;
  return FAIL(nccl->team->context, ILIUM_RESOURCES,
              "NCCL cannot start (%s); give each rank a card of its own, or use the transport auto",
              nccl->call.ncclGetErrorString(error));
}

static ilium_status prepare(struct team *team, struct nccl *nccl, struct unique_id *id) {
  if (!nccl) return OUT_OF_MEMORY(team->context);
  nccl->team = team;
  TRY(load(team->context, &nccl->call));
  if (nccl->call.cuStreamCreate(&nccl->stream, NON_BLOCKING_STREAM))
    return check_start(nccl, NCCL_CUDA_ERROR);
  return team->rank == LEADER ? check_start(nccl, nccl->call.ncclGetUniqueId(id)) : ILIUM_OK;
}

static ilium_status connect_ranks(struct team *team, struct nccl *nccl) {
  struct unique_id id = {{0}};
  TRY(team_agree(team, prepare(team, nccl, &id)));
  team_broadcast(team, LEADER, &id, sizeof id);
  TRY(team_agree(team, ILIUM_OK));
  return team_agree(team, check_start(nccl, nccl->call.ncclCommInitRank(&nccl->ranks, team->count,
                                                                        id, team->rank)));
}

ilium_status nccl_open(struct team *team, struct nccl **nccl) {
  if (*nccl) return ILIUM_OK;
  const ilium_status status =
      connect_ranks(team, *nccl = NEW_ZEROED(team->context, struct nccl, 1));
  if (status != ILIUM_OK) nccl_close(nccl);
  return status;
}

/* Nothing is under way, and an abort waits for no other rank. */
void nccl_close(struct nccl **nccl) {
  struct nccl *own = *nccl;
  if (own && own->ranks) (void)own->call.ncclCommAbort(own->ranks);
  if (own && own->stream) (void)own->call.cuStreamDestroy_v2(own->stream);
  memory_free(own);
  *nccl = NULL;
}

void nccl_offer(struct nccl *nccl, struct parcel leaving, struct parcel arriving,
                ilium_status status) {
  nccl->parcels[LEAVING] = leaving;
  nccl->parcels[ARRIVING] = arriving;
  nccl->is_sound = status == ILIUM_OK;
  for (int way = LEAVING; way <= ARRIVING; ++way) {
    const int peer = nccl->parcels[way].bytes > 0 ? nccl->parcels[way].peer : MPI_PROC_NULL;
    nccl->requests[way] = team_post_receive(nccl->team, peer, way ? TAG_OFFER : TAG_ACCEPTANCE,
                                            &nccl->peer_is_sound[way], sizeof(float));
    nccl->requests[2 + way] = team_post_send(nccl->team, peer, way ? TAG_ACCEPTANCE : TAG_OFFER,
                                             &nccl->is_sound, sizeof(float));
  }
}

/* As one group, the two parcels move side by side. Gives NCCL's first error. */
static int move_parcels(const struct nccl *nccl, bool *is_complete) {
  const struct library *call = &nccl->call;
  int error = call->ncclGroupStart(), state = 0;
  *is_complete = true;
  for (int way = LEAVING; way <= ARRIVING && !error; ++way) {
    const struct parcel *parcel = &nccl->parcels[way];
    if (parcel->bytes == 0) continue;
    if (nccl->is_sound != 0 && nccl->peer_is_sound[way] != 0)
      error = (way ? call->ncclRecv : call->ncclSend)(
          parcel->data, (size_t)parcel->bytes, NCCL_BYTES, parcel->peer, nccl->ranks, nccl->stream);
    else
      *is_complete = false;
  }
  const int launched = call->ncclGroupEnd();
  if (error || launched || nccl->is_sound == 0) return error ? error : launched;
  while (!error && (state = call->cuStreamQuery(nccl->stream)) == STREAM_NOT_READY)
    (void)call->ncclCommGetAsyncError(nccl->ranks, &error);
  return error || !state ? error : NCCL_CUDA_ERROR;
}

bool nccl_trade(struct nccl *nccl, bool waits, bool *is_complete) {
  struct team *team = nccl->team;
  MPI_Request *requests = nccl->requests;
  int have_come = waits;
  team_note(team, waits ? MPI_Waitall(4, requests, MPI_STATUSES_IGNORE)
                        : MPI_Testall(4, requests, &have_come, MPI_STATUSES_IGNORE));
  *is_complete = false;
  const int error = have_come && !team->error ? move_parcels(nccl, is_complete) : 0;
  if (error) team_break(team, nccl->call.ncclGetErrorString(error));
  return have_come;
}
