/* Stands for NCCL and for CUDA's streams beside the emulator, on the first ranks of the world. It
 * has NCCL's hazards: there are no tags, both ends must give one size, nothing moves before the
 * stream is asked, and a send ends only once it has been received. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

#pragma GCC visibility push(default)

enum { TAG = 77, GROUP_SIZE = 2, INVALID_USAGE = 5, NOT_READY = 600 };

struct stream {
  int count, posted;
  struct {
    void *data;
    int bytes, peer;
    bool sends;
  } transfers[GROUP_SIZE];
  MPI_Request requests[GROUP_SIZE];
};

struct unique_id {
  char bytes[128];
};

/* NOLINTBEGIN(readability-identifier-naming, clang-analyzer-optin.mpi.MPI-Checker) */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int ncclGetUniqueId(struct unique_id *id) {
  *id = (struct unique_id){{TAG}};
  return 0;
}

int ncclCommInitRank(void **ranks, int count, struct unique_id id, int rank) {
  int in_world = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &in_world);
  if (id.bytes[0] != TAG || rank != in_world || rank >= count) return INVALID_USAGE;
  *ranks = malloc(1); /* which leaks unless it is given back */
  return 0;
}

int ncclCommAbort(void *ranks) {
  free(ranks);
  return 0;
}

int ncclCommGetAsyncError(void *ranks, int *error) { return *error = ranks ? 0 : INVALID_USAGE; }
const char *ncclGetErrorString(int error) { return error ? "invalid usage" : "no error"; }
int ncclGroupStart(void) { return 0; }
int ncclGroupEnd(void) { return 0; }

static int queue(struct stream *stream, bool sends, void *data, size_t bytes, int type, int peer) {
  if (type != 0 || stream->posted > 0 || stream->count == GROUP_SIZE) return INVALID_USAGE;
  stream->transfers[stream->count].data = data;
  stream->transfers[stream->count].bytes = (int)bytes;
  stream->transfers[stream->count].peer = peer;
  stream->transfers[stream->count++].sends = sends;
  return 0;
}

int ncclSend(void *data, size_t count, int type, int peer, void *ranks, void *stream) {
  return ranks ? queue(stream, true, data, count, type, peer) : INVALID_USAGE;
}

int ncclRecv(void *data, size_t count, int type, int peer, void *ranks, void *stream) {
  return ranks ? queue(stream, false, data, count, type, peer) : INVALID_USAGE;
}

int cuStreamCreate(void **stream, unsigned flags) {
  *stream = flags == 1 ? calloc(1, sizeof(struct stream)) : NULL;
  return *stream == NULL;
}

int cuStreamDestroy_v2(void *stream) {
  free(stream);
  return 0;
}

int cuStreamQuery(struct stream *stream) {
  MPI_Status ends[GROUP_SIZE];
  int have_ended = 0, bytes = 0;
  for (int k = stream->posted; k < stream->count; k = ++stream->posted) {
    void *data = stream->transfers[k].data;
    const int size = stream->transfers[k].bytes, peer = stream->transfers[k].peer;
    if (stream->transfers[k].sends)
      MPI_Issend(data, size, MPI_BYTE, peer, TAG, MPI_COMM_WORLD, &stream->requests[k]);
    else
      MPI_Irecv(data, size, MPI_BYTE, peer, TAG, MPI_COMM_WORLD, &stream->requests[k]);
  }
  MPI_Testall(stream->count, stream->requests, &have_ended, ends);
  if (!have_ended) return NOT_READY;
  for (int k = 0; k < stream->count; ++k) {
    if (stream->transfers[k].sends) continue;
    MPI_Get_count(&ends[k], MPI_BYTE, &bytes);
    if (bytes != stream->transfers[k].bytes) return INVALID_USAGE;
  }
  stream->count = stream->posted = 0;
  return 0;
}
/* NOLINTEND(readability-identifier-naming, clang-analyzer-optin.mpi.MPI-Checker) */
