/* Carves a job's arrays out of the caller's workspace, and sets those that the sequence decides. */

/* To AddressSanitizer the workspace is one block, unless it is told of gaps between the arrays. */
#if defined(RNAGC_GUARD_ARRAYS)
#include <sanitizer/asan_interface.h>
enum { GUARD = 256 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GUARD = 0 };
#endif

typedef struct {
  uintptr_t next, end;
} Arena;

static void *take(Arena *arena, size_t count, size_t size) {
  void *start = (void *)arena->next;
  arena->next += (count * size + 63) / 64 * 64 + GUARD;
  if (GUARD && arena->next <= arena->end) ASAN_UNPOISON_MEMORY_REGION(start, count * size);
  return start;
}

/* Arrays indexed by position, one after another. */
static void *take_rows(const Context *c, Arena *arena, size_t rows, size_t size) {
  return (void *)((uintptr_t)take(arena, rows * c->stride, size) + MARGIN * size);
}

/* The rows that all threads' strips hold beyond those that one row needs. */
INLINE int rows_in_flight(const Context *c) { return c->windows > 1 ? STRIP * c->threads : 0; }

ROUTINE void take_table(const Context *c, Arena *arena, Table *table, const NodeSpec *spec, int whole) {
  const int rows = row_count(c, spec), depth = spec->depth + rows_in_flight(c);
  table->depth = whole || !spec->depth || depth >= rows ? 0 : depth;
  size_t count = (size_t)table->depth * c->stride;
  for (int i = 0; i < rows && (!table->depth || is_checkpoint(c, spec, 0)); i += table->depth ? CHECKPOINT : 1) {
    const Range extent = extent_of(spec, range_of(c, spec, i));
    count += (size_t)(extent.last - extent.first + 1);
  }
  table->row = take(arena, (size_t)c->n + REACH + 2, sizeof(T *));
  table->cells = take(arena, count, sizeof(T));
}

ROUTINE void point_rows(const Context *c, Table *table, const NodeSpec *spec) {
  const int rows = row_count(c, spec);
  T *next = table->cells + (size_t)table->depth * c->stride;
  point_ring(table, rows, c->stride);
  for (int i = 0; i < rows && (!table->depth || is_checkpoint(c, spec, 0)); i += table->depth ? CHECKPOINT : 1) {
    const Range extent = extent_of(spec, range_of(c, spec, i));
    table->row[i] = next - extent.first;
    next += extent.last - extent.first + 1;
  }
  for (int i = rows; i < c->n + REACH + 2; i++) table->row[i] = c->blank;
}

/* A ring whose rows can be read in order from any of them. */
static void take_ring(Arena *arena, Table *ring, int depth, int stride) {
  *ring = (Table){take(arena, 2 * (size_t)depth, sizeof(T *)), NULL, depth};
  ring->cells = take(arena, (size_t)depth * stride, sizeof(T));
}

/* The arrays of which each thread has its own. */
ROUTINE void take_own(Context *c, Arena *arena) {
  for (int k = 0; k < SITE_COUNT; k++) {
    if (!profile_count(c, k)) continue;
    c->sites[k].profiles = take_rows(c, arena, profile_count(c, k), sizeof(T));
    c->sites[k].filled = take(arena, profile_count(c, k), sizeof(Range));
  }
  c->flow = take_rows(c, arena, 1, sizeof(T));
  c->padded = take_rows(c, arena, 1, sizeof(T));
  c->listed = take_rows(c, arena, 1, sizeof(int));
  for (int k = 0; k < SCRATCH_COUNT; k++) c->scratch[k] = take_rows(c, arena, 1, sizeof(T));
  const int windowed = c->windows > 1, outside = (c->keep & KEEP_PAIRS) != 0;
  for (int k = 0; k < SPLIT_COUNT; k++) {
    Split *split = &c->splits[k];
    const int rows = is_pinned(SPLITS[k].node) ? 0 : STRIP;
    split->listed = take_rows(c, arena, windowed * rows, sizeof(int));
    split->history = take_rows(c, arena, outside * rows, sizeof(T));
    split->owed = take_rows(c, arena, outside * windowed * STRIP, sizeof(T));
    split->users = take_rows(c, arena, outside, sizeof(uint32_t));
  }
  for (int k = 0; k < BAND_COUNT; k++) {
    const BandSpec *spec = &BANDS[k];
    Band *band = &c->bands[k];
    band->scaled = take(arena, (size_t)band_entries(spec) + 2 * LANES, sizeof(T));
    band->taps = take(arena, band_entries(spec), sizeof(Tap));
    band->batch = take_rows(c, arena, spec->right.most ? 0 : BATCH, sizeof(T));
    band->carried = take(arena, (size_t)windowed * STRIP * (spec->left.most + spec->right.most + 3), sizeof(T));
    band->tiles = take(arena, (size_t)spec->right.most + 1, TILE * sizeof(V));
  }
}

ROUTINE void take_band(Context *c, Arena *arena, const BandSpec *spec, Band *band) {
  const int sizes = spec->left.most + spec->right.most + 1;
  band->weights = take(arena, (size_t)band_entries(spec) + 2 * LANES, sizeof(T));
  band->tapped = take(arena, band_entries(spec), sizeof(Range));
  band->by_size = take(arena, sizes, sizeof(T));
  band->by_difference = (T *)((uintptr_t)take(arena, 2 * sizes, sizeof(T)) + sizes * sizeof(T));
  band->steps = take(arena, sizes, sizeof(Diagonal));
  take_ring(arena, &band->diagonals, has_diagonals(spec) ? sizes + 2 : 0, diagonal_stride(c));
  take_ring(arena, &band->history, c->keep & KEEP_PAIRS && has_history(spec) ? sizes + rows_in_flight(c) : 0,
            c->stride);
  band->lefts = take(arena, (size_t)spec->right.most + 1, sizeof(Range));
  band->rights = take(arena, (size_t)spec->left.most + 1, sizeof(Range));
  band->flows = take(arena, c->counting ? band_entries(spec) : 0, sizeof(V));
}

/* Returns the bytes needed. No memory is touched, so the workspace may be too small or absent. */
ROUTINE size_t lay_out(Context *c) {
  Arena arena = {(uintptr_t)c->job->workspace, (uintptr_t)c->job->workspace + c->job->workspace_size};
  ASAN_POISON_MEMORY_REGION(c->job->workspace, c->job->workspace_size);
  c->sequence = take_rows(c, &arena, 1, sizeof(uint8_t));
  c->opening = take_rows(c, &arena, 1, sizeof(T));
  c->closing = take_rows(c, &arena, UNKNOWN + 1, sizeof(T));
  c->stacked = take_rows(c, &arena, 1, sizeof(T));
  for (int k = 0; k < TRACK_COUNT; k++) {
    c->runs[k] = take_rows(c, &arena, (size_t)TRACKS[k].longest + 1, sizeof(T));
    c->cover[k] = take_rows(c, &arena, c->counting, sizeof(double));
    c->wide_cover[k] = take_rows(c, &arena, !PARSING && c->counting, sizeof(V));
  }
  for (int k = 0; k < SITE_COUNT; k++) {
    for (int side = 0; side < SITES[k].sides; side++) c->sites[k].code[side] = take_rows(c, &arena, 1, sizeof(int32_t));
    if (!is_tabulated(k)) continue;
    c->sites[k].profiles = take_rows(c, &arena, 1, sizeof(T));
    c->sites[k].flows = take_rows(c, &arena, c->counting, sizeof(T));
  }
  if (PARSING) return arena.next - (uintptr_t)c->job->workspace;

  c->blank = take_rows(c, &arena, 1, sizeof(T));
  c->paired = take_rows(c, &arena, 1, sizeof(T));
  for (int k = 0; k < SPLIT_COUNT; k++) {
    c->splits[k].rivals = take_rows(c, &arena, !SUMMING, sizeof(T));
    c->splits[k].column = take_rows(c, &arena, is_column(&SPLITS[k]), sizeof(T));
    c->splits[k].column_adjoints = take_rows(c, &arena, is_column(&SPLITS[k]), sizeof(T));
  }
  for (int k = 0; k < SPAN_COUNT; k++) c->spans[k] = take_rows(c, &arena, 1, sizeof(T));
  for (int k = 0; k < BAND_COUNT; k++) take_band(c, &arena, &BANDS[k], &c->bands[k]);
  c->own_arrays = arena.next;
  take_own(c, &arena);
  c->own_size = arena.next - c->own_arrays;
  arena.next += (c->threads - 1) * c->own_size;
  for (int k = 0; k < NODE_COUNT; k++) {
    take_table(c, &arena, &c->inside[k], &NODES[k], NODES[k].flags & c->keep);
    if (c->keep & KEEP_PAIRS) take_table(c, &arena, &c->outside[k], &NODES[k], 0);
  }
  if (c->keep & KEEP_PAIRS) take_table(c, &arena, &c->pairs, &PAIRS, 0);
  return arena.next - (uintptr_t)c->job->workspace;
}

static void begin_profiles(Context *c) {
  for (int k = 0; k < SITE_COUNT; k++)
    for (int context = 0; context < profile_count(c, k); context++)
      c->sites[k].filled[context] = (Range){INT32_MAX, INT32_MIN};
}

/* Turn a copy of the job's context into that of another of its threads. */
HELPER void take_own_arrays(Context *c, int thread) {
  const uintptr_t start = c->own_arrays + thread * c->own_size;
  take_own(c, &(Arena){start, start + c->own_size});
  begin_profiles(c);
}

ROUTINE void encode_site(Context *c, int index) {
  const SiteSpec *spec = &SITES[index];
  Site *site = &c->sites[index];
  const int lo = -CODE_MARGIN, hi = c->n + CODE_MARGIN;
  if (c->job->rows) {
    if (is_tabulated(index)) tabulate_aligned(c, index, site->profiles);
    return;
  }
  for (int side = 0; side < spec->sides; side++)
    memset(site->code[side] + lo, 0, (size_t)(hi - lo) * sizeof(int32_t));
  for (int k = 0; k < spec->residues; k++) {
    int32_t *restrict code = site->code[spec->residue[k].side];
    const uint8_t *restrict residues = c->sequence + spec->residue[k].offset;
    const int highest = spec->residue[k].radix - 1, stride = spec->residue[k].stride;
    for (int p = lo; p < hi; p++) code[p] += MIN(residues[p], highest) * stride;
  }
  if (is_tabulated(index))
    gather(site->profiles, c->weights + spec->offset, spec->last_size, site->code[0], lo, hi - LANES);
}

ROUTINE void initialise(Context *c) {
  memset(c->sequence - MARGIN, OFF_THE_END, (size_t)c->stride);
  memcpy(c->sequence, c->job->sequence, (size_t)c->n);
  set_rows(c, c->opening, 1, ZERO);
  set_rows(c, c->closing, UNKNOWN + 1, ZERO);
  set_rows(c, c->stacked, 1, ONE);
  if (c->job->stacked) memcpy(c->stacked, c->job->stacked, (size_t)c->n * sizeof(T));
  for (int k = 0; k < TRACK_COUNT; k++) {
    set_rows(c, c->runs[k], 1, ONE);
    if (!PARSING) set_rows(c, run_row(c, k, 1), TRACKS[k].longest, ZERO);
    if (c->counting) memset(c->cover[k] - MARGIN, 0, (size_t)c->stride * sizeof(double));
  }
  for (int k = 0; k < SITE_COUNT; k++) encode_site(c, k);
  if (PARSING) return;

  begin_profiles(c);
  set_rows(c, c->blank, 1, ZERO);
  for (int k = 0; k < SPLIT_COUNT; k++) {
    set_rows(c, c->splits[k].rivals, !SUMMING, ZERO);
    set_rows(c, c->splits[k].column, is_column(&SPLITS[k]), ZERO);
    set_rows(c, c->splits[k].column_adjoints, is_column(&SPLITS[k]), ZERO);
  }
  for (int k = 0; k < SPAN_COUNT; k++) set_rows(c, c->spans[k], 1, ZERO);
  for (int k = 0; k < BAND_COUNT; k++) {
    Band *band = &c->bands[k];
    fill(band->weights, 0, band_entries(&BANDS[k]) + LANES - 1, ZERO);
    point_ring(&band->history, 2 * band->history.depth, c->stride);
  }
  for (int k = 0; k < NODE_COUNT; k++) {
    point_rows(c, &c->inside[k], &NODES[k]);
    if (c->keep & KEEP_PAIRS) point_rows(c, &c->outside[k], &NODES[k]);
  }
  if (c->keep & KEEP_PAIRS) point_rows(c, &c->pairs, &PAIRS);
}
