/* Weighted sums of rows: the inner loop of splits and of most bands. */

/* Copy the adjoints of row i, with zeros as far right as the next `rows` rows reach. */
INLINE void keep_adjoints(const Context *c, T *copy, int node, int i, Range row, int rows) {
  const int lo = floor_lanes(row.first), hi = past_lanes(row.last);
  memcpy(copy + lo, adjoints(c, node, i) + lo, (size_t)(hi - lo) * sizeof(T));
  fill(copy, hi, MIN(c->n, row.last + rows), ZERO);
}

INLINE void tap_tile(int width, int with_runs, int adding, T *out, const Tap *taps, int count, int j) {
  V sum[TILE];
  EACH(v, width) sum[v] = adding ? load(out + j + v * LANES) : splat(ZERO);
  for (const Tap *tap = taps; tap < taps + count; tap++) {
    const V weight = splat(tap->weight);
    const T *row = opaque(tap->row + j), *run = with_runs ? opaque(tap->run + j) : NULL;
    EACH(v, width) {
      const V term = with_runs ? MUL(weight, load(run + v * LANES)) : weight;
      sum[v] = vadd(sum[v], MUL(term, load(row + v * LANES)));
    }
  }
  EACH(v, width) store(out + j + v * LANES, sum[v]);
}

/* Set `out` to the sum of the taps, or add that to it. The taps are in order of their first column,
 * and either all or none of them have a run. */
ROUTINE void apply_taps(T *out, int adding, const Tap *taps, int count, Range columns) {
  const int with_runs = count && taps->run;
  int j = floor_lanes(columns.first), width = tile_width(j, columns.last), active = 0;
  for (; j <= columns.last; j += width * LANES, width = TILE) {
    while (active < count && taps[active].first <= MIN(columns.last, j + width * LANES - 1)) active++;
    if (with_runs) WITH_WIDTH(width, tap_tile, 1, adding, out, taps, active, j)
    else WITH_WIDTH(width, tap_tile, 0, adding, out, taps, active, j)
  }
}
