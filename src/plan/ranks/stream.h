/* The entries that one rank's part of the children has for another's part of one side of a spread
 * front, listed a column at a time. Both ranks can list them, so only values travel. Where several
 * children reach a column, they are summed over all the stream's rows before they leave, unless
 * they are so sparse that this would send more. That is the fan-in. */
#ifndef ILIUM_PLAN_RANKS_STREAM_H
#define ILIUM_PLAN_RANKS_STREAM_H

#include "plan/ranks/share.h"

enum { NO_RUN = -1, ALL_COLUMNS = -1 };

/* One child's part of a column: the stream's picks first .. end. */
struct run {
  int32_t child, column; /* among the share's children, and in that one's border */
  int32_t first, end;
  int32_t next; /* the column's next run, or NO_RUN */
};

struct stream {
  const struct share *share;
  const struct spread_front *front;
  int side;
  struct run *runs;
  int32_t *heads; /* by column of the front: its first run */

  /* By pick: its row within a column of the child and of the parent, and its place among the
   * distinct rows. Those are the last picks, which have only parent_places. */
  int32_t *child_places, *parent_places, *sum_places;
  int32_t first_distinct;
  int32_t *marks; /* by row of the parent's column */

  int32_t column; /* the current one */
  int32_t length; /* the entries that travel for it; 0 past the last column */
  bool summed;
  struct run sum; /* the distinct rows, from the first that the column has */
};

/* Contributions travel in messages of at most this many scalars, which holds any column. The host's
 * stay in its cache, and a GPU's are worth their launches. */
static inline int64_t contribution_room(bool on_host, const struct spread_front *front) {
  const int64_t size = front->grid.size;
  return MAX(MIN(on_host ? 1 << 15 : 1 << 22, size * size), size);
}

/* Makes room for any front of the share. The caller frees the stream, after a failure too. */
ilium_status stream_allocate(struct context *context, const struct share *share,
                             struct stream *stream);
void stream_free(struct stream *stream);

/* Lists the runs, and moves to the first column. The target's column may be ALL_COLUMNS. */
void stream_open(struct stream *stream, const struct spread_front *front, int side, int32_t source,
                 struct cell target);
void stream_advance(struct stream *stream);

static inline const struct run *first_run(const struct stream *stream) {
  return &stream->runs[stream->heads[stream->column]];
}

static inline const struct run *next_run(const struct stream *stream, const struct run *run) {
  return run->next == NO_RUN ? NULL : &stream->runs[run->next];
}

#endif
