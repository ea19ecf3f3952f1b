/* Bands whose weights are f(l + r) g(l - r), as a loop's size and asymmetry make them.
 *
 * Let D[s] be the sum over l + r = s, without f. Lengthening both runs by one keeps l - r, so
 * D[s][i, j) is D[s - 2][i + 1, j - 1) with two more residues, plus the two terms in which one run
 * is at its shortest (Lyngso, Zuker and Pedersen 1999). A cell then takes one step per size, not
 * one per pair of lengths. Sizes and lengths count from the least that the band allows. */

INLINE T excess_weight(const BandSpec *spec, const Band *band, int l, int r) {
  l += spec->left.least, r += spec->right.least;
  return l > spec->left.most || r > spec->right.most ? ZERO : band->weights[band_entry(spec, l, r)];
}

INLINE int agrees(T a, T b) { return a == b || (SUMMING && fabs(a - b) <= 1e-14 * MIN(fabs(a), fabs(b))); }

/* Read f and g off the weights. The smallest loops, and a few differences l - r, often have weights
 * of their own: there f or g is zero, and taps do the work. Returns how many taps that leaves. */
ROUTINE int separate_band(const BandSpec *spec, Band *band, int largest) {
  T *f = band->by_size, *g = band->by_difference;
  int misfit[4 * LONGEST_GAP + 1]; /* per difference, the largest size that does not fit */
  for (int s = largest; s >= 0; s--) {
    f[s] = s >= largest - 1 ? ONE : ZERO;
    for (int r = 0; r <= s; r++) {
      const int d = s - 2 * r;
      const T weight = excess_weight(spec, band, s - r, r);
      if (s >= largest - 1) g[d] = weight, misfit[d + largest] = -1;
      if (f[s] == ZERO && g[d] != ZERO) f[s] = DIV(weight, g[d]);
      if (misfit[d + largest] < 0 && !agrees(weight, MUL(f[s], g[d]))) misfit[d + largest] = s;
    }
  }
  int fewest = INT32_MAX, smallest = 0;
  for (int from = 0; from <= largest / 2; from++) {
    int taps = from * (from + 1) / 2;
    for (int d = -largest; d <= largest; d++)
      if (misfit[d + largest] >= from) taps += (largest - MAX(from, abs(d))) / 2 + 1;
    if (taps < fewest) fewest = taps, smallest = from;
    if (taps == from * (from + 1) / 2) break;
  }
  for (int s = 0; s < smallest; s++) f[s] = ZERO;
  for (int d = -largest; d <= largest; d++)
    if (misfit[d + largest] >= smallest) g[d] = ZERO;
  return fewest;
}

INLINE void clear_diagonals(const Context *c, const Band *band) {
  set_rows(c, band->diagonals, band->largest + 3, ZERO);
}

/* What one size needs in row i. Its D takes the place of the one that it is made from. */
ROUTINE void plan_diagonals(Context *c, int index, int i, int sizes) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const int l = spec->left.least, r = spec->right.least, slots = band->largest + 3;
  for (int s = 0, slot = 2 * i % slots; s < sizes; s++, slot = slot + 1 < slots ? slot + 1 : 0) {
    Diagonal *step = &band->steps[s];
    const T right_heavy = band->by_difference[-s], left_heavy = s ? band->by_difference[s] : ZERO;
    /* A term without weight may lie outside the band, and is pointed at one that is inside. */
    step->right = right_heavy == ZERO ? r : r + s, step->left = left_heavy == ZERO ? l : l + s;
    step->right_weight = MUL(right_heavy, run_row(c, spec->left.track, l)[i + l]);
    step->left_weight = MUL(left_heavy, run_row(c, spec->left.track, step->left)[i + step->left]);
    step->sums = band->diagonals + (size_t)slot * c->stride;
  }
}

enum { DIAGONAL_TILE = 4, DIAGONAL_CELLS = DIAGONAL_TILE * LANES };

/* With `bare` the runs weigh nothing, and with `flush` the right one can be empty. */
INLINE void diagonal_tile(int bare, int flush, const Context *c, int index, int i, int j, int sizes) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  T *const *child = c->inside[spec->child].row + i;
  const T *beside = child[spec->left.least] + j, *runs = run_row(c, spec->right.track, 0) + j;
  const T *shortest = runs + (size_t)spec->right.least * c->stride;
  const V first = splat(run_row(c, spec->left.track, 1)[i + 1]);
  const int shift = j - spec->right.least;
  const size_t stride = (size_t)c->stride;
  T *out = cells(c, spec->node, i) + j;
  V total[DIAGONAL_TILE], ends[DIAGONAL_TILE];
  EACH(v, DIAGONAL_TILE) {
    total[v] = load(out + v * LANES);
    ends[v] = MUL(first, load(runs + stride + v * LANES));
  }
  for (int s = 0; s < sizes; s++) {
    const Diagonal step = band->steps[s];
    const T *left = opaque(child[step.left] + shift), *right = opaque(beside - step.right);
    const T *run = opaque(runs + step.right * stride), *before = opaque(s < 2 ? c->blank + j : step.sums + j);
    V sum[DIAGONAL_TILE];
    EACH(v, DIAGONAL_TILE) {
      const int at = v * LANES;
      V a = MUL(splat(step.left_weight), load(left + at)), b = load(right + at);
      if (!bare && !flush) a = MUL(a, load(shortest + at));
      if (!bare) b = MUL(b, load(run + at));
      a = vadd(a, MUL(splat(step.right_weight), b));
      sum[v] = vadd(a, bare ? load(before + at - 1) : MUL(ends[v], load(before + at - 1)));
      total[v] = vadd(total[v], MUL(splat(band->by_size[s]), sum[v]));
    }
    EACH(v, DIAGONAL_TILE) store(step.sums + j + v * LANES, sum[v]);
  }
  EACH(v, DIAGONAL_TILE) store(out + v * LANES, total[v]);
}

/* How many sizes fit into the columns up to `last`. */
INLINE int sizes_up_to(const Band *band, Range row, int last) {
  return MIN(band->largest, MIN(last, row.last) - row.first) + 1;
}

/* From right to left, as each tile reads one column of the next. */
ROUTINE void diagonals_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const int bare = is_bare(c, spec->left.track) && is_bare(c, spec->right.track);
  /* One size more than fits, which clears the place of the size that it is made from. */
  const Range early = {row.first - 1, row.last};
  plan_diagonals(c, index, i, sizes_up_to(band, early, row.last));
  for (int j = past_lanes(row.last) - DIAGONAL_CELLS; j + DIAGONAL_CELLS > row.first; j -= DIAGONAL_CELLS) {
    const int sizes = sizes_up_to(band, early, j + DIAGONAL_CELLS - 1);
    if (bare) diagonal_tile(1, 0, c, index, i, j, sizes);
    else if (!spec->right.least) diagonal_tile(0, 1, c, index, i, j, sizes);
    else diagonal_tile(0, 0, c, index, i, j, sizes);
  }
}

/* The transpose. `from` holds the band's adjoints, with zeros on both sides. */
ROUTINE void diagonals_backward(Context *c, int index, int i, const T *from, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const int l = spec->left.least, r = spec->right.least, all = sizes_up_to(band, row, row.last);
  const T *last = run_row(c, spec->right.track, 1) + 1, *shortest = run_row(c, spec->right.track, r);
  const V first = splat(run_row(c, spec->left.track, 1)[i]);
  T *const *to_child = c->outside[spec->child].row + i;
  plan_diagonals(c, index, i, all);
  const int tiles = (past_lanes(row.last) - floor_lanes(row.first) - 1) / DIAGONAL_CELLS + 1;
  for (int j = past_lanes(row.last) - tiles * DIAGONAL_CELLS; j <= row.last; j += DIAGONAL_CELLS) {
    V adjoint[DIAGONAL_TILE], ends[DIAGONAL_TILE], run[DIAGONAL_TILE];
    EACH(v, DIAGONAL_TILE) {
      adjoint[v] = load(from + j + v * LANES), run[v] = load(shortest + j + v * LANES);
      ends[v] = MUL(first, load(last + j + v * LANES));
    }
    for (int s = 0, sizes = sizes_up_to(band, row, j + DIAGONAL_CELLS - 1); s < sizes; s++) {
      const Diagonal step = band->steps[s];
      const T *before = opaque(s + 2 > band->largest ? c->blank + j : step.sums + j);
      const V by_size = splat(band->by_size[s]);
      T *to = to_child[step.left] + j - r;
      EACH(v, DIAGONAL_TILE) {
        const V sum = vadd(MUL(by_size, adjoint[v]), MUL(ends[v], load(before + v * LANES + 1)));
        store(step.sums + j + v * LANES, sum);
        vaccumulate(to + v * LANES, MUL(MUL(splat(step.left_weight), run[v]), sum));
      }
    }
  }
  int count = 0;
  for (const Diagonal *step = band->steps; step < band->steps + all; step++) {
    const T *run = run_row(c, spec->right.track, step->right) + step->right;
    if (step->right_weight != ZERO) band->taps[count++] = (Tap){step->sums + step->right, run, step->right_weight, 0};
  }
  apply_taps(to_child[l], 1, band->taps, count, (Range){row.first - r, row.last - r});
}
