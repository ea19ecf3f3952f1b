/* Weighted sums of rows: the inner loop of splits and of most bands. */

/* Copy the adjoints of row i, with zeros as far right as the next `rows` rows reach. */
INLINE void keep_adjoints(const Context *c, T *kept, int node, int i, Range row, int rows) {
  copy(kept, adjoints(c, node, i), floor_lanes(row.first), row.last);
  if (c->span < c->n) fill(kept, past_lanes(row.last), MIN(c->n, row.last + rows), ZERO);
}

/* weight[k] * row[k][j] for each k that is listed, in rising order. Row k is zero left of k + least. */
typedef struct {
  T *const *row;
  const T *weight;
  const int *listed;
  int count, least;
} Rows;

/* How many of the rows reach the columns up to `last`, given that `active` of them do. */
INLINE int rows_up_to(const Rows *rows, int active, int last) {
  if (!rows->count || rows->listed[rows->count - 1] + rows->least <= last) return rows->count;
  while (rows->listed[active] + rows->least <= last) active++;
  return active;
}

INLINE void rows_tile(int width, T *out, const Rows *rows, int count, ptrdiff_t j) {
  V sum[TILE];
  EACH(v, width) sum[v] = load(out + j + v * LANES);
  for (const int *k = rows->listed; k < rows->listed + count; k++) {
    const V weight = splat(rows->weight[*k]);
    const T *row = opaque(rows->row[*k] + j);
    EACH(v, width) sum[v] = vadd(sum[v], MUL(weight, load(row + v * LANES)));
  }
  EACH(v, width) store(out + j + v * LANES, sum[v]);
}

ROUTINE void add_rows(T *out, const Rows *rows, Range columns) {
  int j = floor_lanes(columns.first), width = tile_width(j, columns.last), active = 0;
  for (; j <= columns.last; j += width * LANES, width = TILE) {
    active = rows_up_to(rows, active, MIN(columns.last, j + width * LANES - 1));
    WITH_WIDTH(width, rows_tile, out, rows, active, j)
  }
}

INLINE void tap_tile(int width, int bare, int adding, T *out, const Tap *taps, int count, ptrdiff_t j) {
  V sum[TILE];
  EACH(v, width) sum[v] = adding ? load(out + j + v * LANES) : splat(ZERO);
  for (const Tap *tap = taps; tap < taps + count; tap++) {
    const V weight = splat(tap->weight);
    const T *row = opaque(tap->row + j), *run = bare ? NULL : opaque(tap->run + j);
    EACH(v, width)
      sum[v] = vadd(sum[v], MUL(bare ? weight : MUL(weight, load(run + v * LANES)), load(row + v * LANES)));
  }
  EACH(v, width) store(out + j + v * LANES, sum[v]);
}

/* Set `out` to the sum of the taps, or add that to it. They are in order of their first column, and
 * with `bare` their runs weigh nothing. */
ROUTINE void apply_taps(int bare, T *out, int adding, const Tap *taps, int count, Range columns) {
  int j = floor_lanes(columns.first), width = tile_width(j, columns.last), active = 0;
  for (; j <= columns.last; j += width * LANES, width = TILE) {
    if (count && taps[count - 1].first <= j) active = count;
    while (active < count && taps[active].first <= MIN(columns.last, j + width * LANES - 1)) active++;
    if (bare) WITH_WIDTH(width, tap_tile, 1, adding, out, taps, active, j)
    else WITH_WIDTH(width, tap_tile, 0, adding, out, taps, active, j)
  }
}
