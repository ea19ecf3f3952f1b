/* Bands with a weight for each pair of lengths, and the counts of any band.
 *
 * The left run is one number per row and is folded into the weights. The right run is one vector
 * per length, so it is applied after the sum over left lengths. */

INLINE void grid_tile(int width, const Context *c, int index, int i, int j, int room) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  T *const *child = c->inside[spec->child].row + i;
  V total[TILE];
  EACH(v, width) total[v] = splat(ZERO);
  for (int r = spec->right.least; r <= MIN(spec->right.most, room); r++) {
    const int first = band->lefts[r].first, last = MIN(band->lefts[r].last, room - r);
    if (first > last) continue;
    const T *weights = band->scaled + band_entry(spec, 0, r);
    V sum[TILE];
    EACH(v, width) sum[v] = MUL(splat(weights[first]), load(child[first] + j - r + v * LANES));
    for (int l = first + 1; l <= last; l++) {
      const T *row = opaque(child[l] + j - r);
      EACH(v, width) sum[v] = vadd(sum[v], MUL(splat(weights[l]), load(row + v * LANES)));
    }
    const T *run = run_row(c, spec->right.track, r) + j;
    EACH(v, width) total[v] = vadd(total[v], MUL(sum[v], load(run + v * LANES)));
  }
  EACH(v, width) store(cells(c, spec->node, i) + j + v * LANES, total[v]);
}

ROUTINE void grid_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  Band *band = &c->bands[index];
  const int least = i + NODES[spec->child].least, room = row.last - least;
  T left_runs[LONGEST_GAP + 1 + LANES] = {0};
  for (int l = spec->left.least; l <= MIN(spec->left.most, room); l++)
    left_runs[l] = run_row(c, spec->left.track, l)[i + l];
  for (int r = spec->right.least; r <= MIN(spec->right.most, room); r++)
    for (int l = band->lefts[r].first; l <= MIN(band->lefts[r].last, room - r); l += LANES) {
      const int entry = band_entry(spec, l, r);
      store(band->scaled + entry, MUL(load(band->weights + entry), load(left_runs + l)));
    }
  int j = floor_lanes(row.first), width = tile_width(j, row.last);
  for (; j <= row.last; j += width * LANES, width = TILE) {
    const int last = MIN(row.last, j + width * LANES - 1);
    WITH_WIDTH(width, grid_tile, c, index, i, j, last - least)
  }
}

/* Count the tile's uses of left length l. `to_child` is what it adds to the adjoints of row i + l. */
INLINE void count_grid_tile(int width, Context *c, int index, int i, int l, int j, Range rights,
                            const V *to_child) {
  const BandSpec *spec = &BANDS[index];
  Band *band = &c->bands[index];
  const T *child = cells(c, spec->child, i + l) + j;
  const V left_run = splat(run_row(c, spec->left.track, l)[i + l]);
  V inner[TILE], *flows = band->flows + band_entry(spec, l, rights.first);
  if (TRACKS[spec->left.track].site >= 0 || TRACKS[spec->right.track].site >= 0) {
    V total = splat(ZERO);
    EACH(v, width) {
      const V flow = MUL(to_child[v], load(child + v * LANES));
      if (spec->right.most) vaccumulate(c->flow + j + v * LANES, flow);
      total = vadd(total, flow);
    }
    count_run(c, spec->left.track, l, i + l, PROBABILITY(lane_sum(total)) * c->job->count_weight);
  }
  EACH(v, width) inner[v] = MUL(left_run, load(child + v * LANES));
  for (int r = rights.first; r <= rights.last; r++, flows += spec->left.most + 1) {
    const T *outer = band->tiles + r * TILE_CELLS;
    V dot = *flows;
    EACH(v, width) dot = vadd(dot, MUL(inner[v], load(outer + v * LANES)));
    *flows = dot;
  }
}

/* Here j is a column of the child, so that all but the first loads are aligned. */
INLINE void grid_tile_backward(int width, Context *c, int index, int i, const T *from, int j, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const int longest = MIN(spec->right.most, row.last - j);
  for (int r = spec->right.least; r <= longest; r++) {
    const T *run = run_row(c, spec->right.track, r) + j + r;
    EACH(v, width)
      store(band->tiles + r * TILE_CELLS + v * LANES, MUL(load(from + j + r + v * LANES), load(run + v * LANES)));
  }
  const int room = MIN(row.last, j + width * LANES - 1) - i - NODES[spec->child].least;
  for (int l = spec->left.least; l <= MIN(spec->left.most, room); l++) {
    const Range rights = {band->rights[l].first, MIN(band->rights[l].last, longest)};
    if (rights.first > rights.last) continue;
    V sum[TILE];
    EACH(v, width) sum[v] = splat(ZERO);
    for (int r = rights.first; r <= rights.last; r++) {
      const V weight = splat(band->weights[band_entry(spec, l, r)]);
      const T *outer = band->tiles + r * TILE_CELLS;
      EACH(v, width) sum[v] = vadd(sum[v], MUL(weight, load(outer + v * LANES)));
    }
    const V left_run = splat(run_row(c, spec->left.track, l)[i + l]);
    T *to = adjoints(c, spec->child, i + l) + j;
    EACH(v, width) vaccumulate(to + v * LANES, sum[v] = MUL(left_run, sum[v]));
    if (c->counting) count_grid_tile(width, c, index, i, l, j, rights, sum);
  }
}

ROUTINE void grid_backward(Context *c, int index, int i, const T *from, Range row) {
  const BandSpec *spec = &BANDS[index];
  const int first = MAX(i + spec->left.least + NODES[spec->child].least, row.first - spec->right.most);
  const int lo = floor_lanes(first), hi = row.last - spec->right.least;
  if (c->counting) fill(c->flow, lo, row.last, ZERO);
  for (int j = lo, width = tile_width(j, hi); j <= hi; j += width * LANES, width = TILE)
    WITH_WIDTH(width, grid_tile_backward, c, index, i, from, j, row)
  if (!c->counting || !spec->right.most || TRACKS[spec->right.track].site < 0) return;
  /* Right runs start where the child's cells end, and stop where the band's do. */
  double *cover = c->cover[spec->right.track];
  const T *inside = cells(c, spec->node, i), *outside = adjoints(c, spec->node, i);
  for (int j = first; j <= hi; j++) cover[j] += PROBABILITY(c->flow[j]) * c->job->count_weight;
  for (int j = row.first; j <= row.last; j++)
    cover[j] -= PROBABILITY(MUL(inside[j], outside[j])) * c->job->count_weight;
}

/* How often the lengths l and r were used, once the outside pass is over. */
INLINE double band_count(const Context *c, int index, int l, int r) {
  const Band *band = &c->bands[index];
  const int entry = band_entry(&BANDS[index], l, r);
  if (band->weights[entry] == ZERO) return 0;
  return PROBABILITY(MUL(lane_sum(band->flows[entry]), band->weights[entry])) * c->job->count_weight;
}
