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

static void take_table(const Context *c, Arena *arena, Table *table, const NodeSpec *spec, int whole) {
  const int rows = row_count(c, spec);
  table->depth = whole || spec->depth >= rows ? 0 : spec->depth;
  size_t count = (size_t)table->depth * c->stride;
  for (int i = 0; i < rows && (!table->depth || spec->flags & CHECKPOINTED); i++) {
    if (table->depth && !is_checkpoint(c, spec, i)) continue;
    const Range extent = extent_of(spec, range_of(c, spec, i));
    count += (size_t)(extent.last - extent.first + 1);
  }
  table->row = take(arena, (size_t)c->n + REACH + 2, sizeof(T *));
  table->cells = take(arena, count, sizeof(T));
}

static void point_rows(const Context *c, Table *table, const NodeSpec *spec) {
  T *next = table->cells + (size_t)table->depth * c->stride;
  int i = 0;
  for (int slot = 0; i < row_count(c, spec); i++, slot = slot + 1 < table->depth ? slot + 1 : 0) {
    if (table->depth && !is_checkpoint(c, spec, i)) {
      table->row[i] = table->cells + (size_t)slot * c->stride + MARGIN;
    } else {
      const Range extent = extent_of(spec, range_of(c, spec, i));
      table->row[i] = next - extent.first;
      next += extent.last - extent.first + 1;
    }
  }
  for (; i < c->n + REACH + 2; i++) table->row[i] = c->blank;
}

/* Returns the bytes needed. No memory is touched, so the workspace may be too small or absent. */
static size_t lay_out(Context *c) {
  Arena arena = {(uintptr_t)c->job->workspace, (uintptr_t)c->job->workspace + c->job->workspace_size};
  ASAN_POISON_MEMORY_REGION(c->job->workspace, c->job->workspace_size);
  c->sequence = take_rows(c, &arena, 1, sizeof(uint8_t));
  c->opening = take_rows(c, &arena, 1, sizeof(T));
  c->closing = take_rows(c, &arena, UNKNOWN + 1, sizeof(T));
  c->stacked = take_rows(c, &arena, 1, sizeof(T));
  for (int k = 0; k < TRACK_COUNT; k++) {
    c->runs[k] = take_rows(c, &arena, (size_t)TRACKS[k].longest + 1, sizeof(T));
    c->cover[k] = take_rows(c, &arena, c->counting, sizeof(double));
  }
  for (int k = 0; k < SITE_COUNT; k++) {
    Site *site = &c->sites[k];
    for (int side = 0; side < SITES[k].sides; side++)
      site->code[side] = take_rows(c, &arena, 1, sizeof(int32_t));
    if (!has_profiles(k)) continue;
    site->profiles = take_rows(c, &arena, SITES[k].contexts, sizeof(T));
    site->filled = take(&arena, SITES[k].contexts, sizeof(Range));
  }
  if (PARSING) return arena.next - (uintptr_t)c->job->workspace;

  c->flow = take_rows(c, &arena, 1, sizeof(T));
  c->blank = take_rows(c, &arena, 1, sizeof(T));
  c->padded = take_rows(c, &arena, 1, sizeof(T));
  c->listed = take_rows(c, &arena, team_size(c), sizeof(int));
  for (int k = 0; k < SPLIT_COUNT; k++) {
    c->splits[k].rivals = take_rows(c, &arena, !SUMMING, sizeof(T));
    c->splits[k].history = take_rows(c, &arena, c->keep & KEEP_PAIRS ? HISTORY : 0, sizeof(T));
  }
  for (int k = 0; k < SCRATCH_COUNT; k++) c->scratch[k] = take_rows(c, &arena, 1, sizeof(T));
  for (int k = 0; k < SPAN_COUNT; k++) c->spans[k] = take_rows(c, &arena, 1, sizeof(T));
  for (int k = 0; k < BAND_COUNT; k++) {
    const BandSpec *spec = &BANDS[k];
    Band *band = &c->bands[k];
    band->weights = take(&arena, (size_t)band_entries(spec) + 2 * LANES, sizeof(T));
    band->scaled = take(&arena, (size_t)band_entries(spec) + 2 * LANES, sizeof(T));
    const size_t sizes = (size_t)spec->left.most + spec->right.most + 1;
    band->tapped = take(&arena, band_entries(spec), sizeof(Range));
    band->taps = take(&arena, band_entries(spec), sizeof(Tap));
    band->by_size = take(&arena, sizes, sizeof(T));
    band->by_difference = (T *)((uintptr_t)take(&arena, 2 * sizes, sizeof(T)) + sizes * sizeof(T));
    band->steps = take(&arena, sizes, sizeof(Diagonal));
    band->diagonals = take_rows(c, &arena, has_diagonals(spec) ? sizes + 2 : 0, sizeof(T));
    band->history = take_rows(c, &arena, c->keep & KEEP_PAIRS && has_history(spec) ? sizes : 0, sizeof(T));
    band->lefts = take(&arena, (size_t)spec->right.most + 1, sizeof(Range));
    band->rights = take(&arena, (size_t)spec->left.most + 1, sizeof(Range));
    band->flows = take(&arena, c->counting ? band_entries(spec) : 0, sizeof(V));
    band->tiles = take(&arena, (size_t)spec->right.most + 1, TILE * sizeof(V));
  }
  for (int k = 0; k < NODE_COUNT; k++) {
    take_table(c, &arena, &c->inside[k], &NODES[k], NODES[k].flags & c->keep);
    if (c->keep & KEEP_PAIRS) take_table(c, &arena, &c->outside[k], &NODES[k], 0);
  }
  if (c->keep & KEEP_PAIRS) take_table(c, &arena, &c->pairs, &PAIRS, 0);
  return arena.next - (uintptr_t)c->job->workspace;
}

static void encode_site(Context *c, int index) {
  const SiteSpec *spec = &SITES[index];
  Site *site = &c->sites[index];
  const int lo = -CODE_MARGIN, hi = c->n + CODE_MARGIN;
  if (c->job->rows) {
    if (is_tabulated(c, index)) {
      /* Columns past the ends read alike, so a deep alignment works out only the first of them. */
      const int first = MAX(lo, -c->job->row_margin);
      mean_weights(c, index, AT(0), first, c->n, site->profiles);
      for (int p = lo; p < hi; p++) site->profiles[p] = site->profiles[MAX(first, MIN(p, c->n))];
    }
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
  if (site->profiles)
    for (int context = 0; context < spec->contexts; context++)
      site->filled[context] = (Range){INT32_MAX, INT32_MIN};
}

static void initialise(Context *c) {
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

  set_rows(c, c->blank, 1, ZERO);
  for (int k = 0; k < SPLIT_COUNT; k++) set_rows(c, c->splits[k].rivals, !SUMMING, ZERO);
  for (int k = 0; k < SPAN_COUNT; k++) set_rows(c, c->spans[k], 1, ZERO);
  for (int k = 0; k < BAND_COUNT; k++)
    fill(c->bands[k].weights, 0, band_entries(&BANDS[k]) + LANES - 1, ZERO);
  for (int k = 0; k < NODE_COUNT; k++) {
    point_rows(c, &c->inside[k], &NODES[k]);
    if (c->keep & KEEP_PAIRS) point_rows(c, &c->outside[k], &NODES[k]);
  }
  if (c->keep & KEEP_PAIRS) point_rows(c, &c->pairs, &PAIRS);
}
