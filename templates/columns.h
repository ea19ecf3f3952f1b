/* Bands with a run on the left alone: a filter that goes down each column of the child.
 *
 * Neighbouring rows read nearly the same rows. So the first of a batch reads those for all of them,
 * and each of the others adds only the few that were not ready then. */

/* What row i sums, nearest first. Forwards these are rows of the child. Backwards, the child's nearest
 * row now has all of its readers, and they are the adjoints of those. */
typedef struct {
  T *const *row;
  const T *run; /* the weight of the run to the nearest, and every `step` from there, to the next */
  ptrdiff_t step;
  int count, first; /* row q is zero left of column first + q */
} Sources;

INLINE void batch_tile(int width, const Band *band, const T *weights, const Sources *from, size_t stride, int count,
                       ptrdiff_t j) {
  V sum[BATCH][TILE];
  EACH(m, BATCH) EACH(v, width) sum[m][v] = splat(ZERO);
  const T *run = from->run;
  for (int q = 0; q < count; q++, run += from->step) {
    const T *row = opaque(from->row[q] + j);
    EACH(v, width) {
      const V term = MUL(splat(*run), load(row + v * LANES));
      EACH(m, BATCH) sum[m][v] = vadd(sum[m][v], MUL(splat(weights[q + m]), term));
    }
  }
  EACH(m, BATCH) EACH(v, width) store(band->batch + m * stride + j + v * LANES, sum[m][v]);
}

ROUTINE void begin_batch(const Context *c, const Band *band, const T *weights, const Sources *from, Range columns) {
  int j = floor_lanes(columns.first), width = tile_width(j, columns.last);
  for (; j <= columns.last; j += width * LANES, width = TILE) {
    const int count = MIN(from->count, j + width * LANES - from->first);
    WITH_WIDTH(width, batch_tile, band, weights, from, (size_t)c->stride, count, j)
  }
}

/* Row i is the m-th of its batch, so each run in the sums that were kept for it lacks m residues. */
INLINE void sum_sources(int backward, Context *c, int index, int i, const Sources *from, T *out, Range row) {
  const GapSpec *gap = &BANDS[index].left;
  Band *band = &c->bands[index];
  const T *weights = band->weights + gap->least;
  int m = backward ? i - band->batch_row : band->batch_row - i;
  if (m <= 0 || m >= BATCH || m > gap->most - gap->least || band->batch_window != c->window_number) {
    m = 0, band->batch_row = i, band->batch_window = c->window_number;
    const Range all = backward ? (Range){row.first, MIN(c->n, row.last + BATCH)} : (Range){row.first - BATCH, row.last};
    begin_batch(c, band, weights, from, overlap(all, is_pinned(BANDS[index].node) ? row : c->window));
  }
  const T *sums = band->batch + (size_t)m * c->stride, *near[BATCH];
  const V since = splat(run_row(c, gap->track, m)[backward ? i + gap->least : i + m]);
  V weight[BATCH];
  EACH(q, BATCH - 1) {
    const int ready = q < MIN(m, from->count);
    near[q] = ready ? from->row[q] : c->blank;
    weight[q] = splat(ready ? MUL(weights[q], from->run[q * from->step]) : ZERO);
  }
  for (int j = floor_lanes(row.first); j <= row.last; j += LANES) {
    V sum = MUL(since, load(sums + j));
    EACH(q, BATCH - 1) sum = vadd(sum, MUL(weight[q], load(near[q] + j)));
    store(out + j, backward ? vadd(sum, load(out + j)) : sum);
  }
}

INLINE void left_run_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const int below = i + spec->left.least, first = below + NODES[spec->child].least;
  const int count = MIN(spec->left.most - spec->left.least, row.last - first) + 1;
  const T *run = run_row(c, spec->left.track, spec->left.least) + below;
  const Sources from = {c->inside[spec->child].row + below, run, c->stride + 1, count, first};
  sum_sources(0, c, index, i, &from, cells(c, spec->node, i), row);
}

INLINE void left_run_backward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Table *history = &c->bands[index].history;
  T *const *newest = history->row + (history->depth - 1 - i % history->depth);
  keep_adjoints(c, newest[0], spec->node, i, row, spec->left.most + BATCH);
  const int below = i + spec->left.least, count = MIN(spec->left.most - spec->left.least, i) + 1;
  const T *run = run_row(c, spec->left.track, spec->left.least) + below;
  const Sources from = {newest, run, c->stride, count, -LONGEST_GAP};
  sum_sources(1, c, index, i, &from, adjoints(c, spec->child, below), row);
}
