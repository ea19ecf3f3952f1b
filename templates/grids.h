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

/* What the right lengths pass to the child beside left length l, but for the left run. With
 * `counting`, each also takes its flow, given the child's cells times that run. */
INLINE void sum_rights(int width, int counting, const Context *c, int index, int l, Range rights, const V *inner,
                       V *sum) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const ptrdiff_t entry = band_entry(spec, l, rights.first), step = spec->left.most + 1;
  const T *weight = band->weights + entry, *outer = band->tiles + rights.first * TILE_CELLS;
  V *flow = band->flows + counting * entry;
  EACH(v, width) sum[v] = splat(ZERO);
  for (int r = rights.first; r <= rights.last; r++, weight += step, outer += TILE_CELLS) {
    V dot = counting ? *flow : splat(ZERO);
    EACH(v, width) {
      const V adjoint = load(outer + v * LANES);
      sum[v] = vadd(sum[v], MUL(splat(*weight), adjoint));
      if (counting) dot = vadd(dot, MUL(inner[v], adjoint));
    }
    if (counting) *flow = dot, flow += step;
  }
}

/* Count the residues of the runs, given what sum_rights had and gave. */
INLINE void cover_runs(int width, Context *c, const BandSpec *spec, int i, int l, int j, const V *inner, const V *sum) {
  V total = splat(ZERO);
  EACH(v, width) {
    const V flow = MUL(sum[v], inner[v]);
    if (spec->right.most) vaccumulate(c->flow + j + v * LANES, flow);
    total = vadd(total, flow);
  }
  c->wide_cover[spec->left.track][i] += probabilities(total);
  c->wide_cover[spec->left.track][i + l] -= probabilities(total);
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
    const V left_run = splat(run_row(c, spec->left.track, l)[i + l]);
    V sum[TILE], inner[TILE];
    if (c->counting) {
      const T *child = cells(c, spec->child, i + l) + j;
      EACH(v, width) inner[v] = MUL(left_run, load(child + v * LANES));
      sum_rights(width, 1, c, index, l, rights, inner, sum);
      cover_runs(width, c, spec, i, l, j, inner, sum);
    } else {
      sum_rights(width, 0, c, index, l, rights, NULL, sum);
    }
    T *to = adjoints(c, spec->child, i + l) + j;
    if (!has_history(spec)) EACH(v, width) vaccumulate(to + v * LANES, MUL(left_run, sum[v]));
  }
}

/* A band with a history has a faster way to pass its adjoints on, and comes here only to count. */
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
