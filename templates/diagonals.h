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

HELPER void plan_diagonals(const Context *c, const BandSpec *spec, Band *band) {
  band->diagonals.depth = band->largest + 3;
  point_ring(&band->diagonals, 2 * band->diagonals.depth, diagonal_stride(c));
  for (int s = 0; s <= band->largest; s++) {
    const T right_heavy = band->by_difference[-s], left_heavy = s ? band->by_difference[s] : ZERO;
    /* A term without weight may lie outside the band, and is pointed at one that is inside. */
    const int left = left_heavy == ZERO ? 0 : s, right = right_heavy == ZERO ? 0 : s;
    band->steps[s] = (Diagonal){left_heavy, right_heavy, spec->left.least + left, spec->right.least + right};
  }
}

enum { DIAGONAL_TILE = 4, DIAGONAL_CELLS = DIAGONAL_TILE * LANES };

/* The sums of row i, by size. Each takes the place of the one that it is made from. */
INLINE T *const *diagonal_rows(const Band *band, int i) { return band->diagonals.row + 2 * i % band->diagonals.depth; }

/* Where the window's sums stand in those rows, beside their columns. */
INLINE int diagonal_shift(const Context *c) { return (c->windows - 1 - c->window_number) * 2 * MARGIN; }

HELPER void clear_diagonals(const Context *c, const Band *band) {
  const int last = diagonal_stride(c) - c->stride + c->n + LONGEST_GAP + 2 * LANES;
  for (int slot = 0; band->largest >= 0 && slot < band->diagonals.depth; slot++)
    fill(band->diagonals.row[slot], -DIAGONAL_CELLS - floor_lanes(LONGEST_GAP) - LANES, last, ZERO);
}

/* A window reads one column of its neighbour's sums, as they stood before that had its turn at this
 * row. Put the first `known` of those at column `read`, and keep column `kept` for the next window. */
ROUTINE void carry_sums(const Context *c, const Band *band, int i, int sizes, int known, int read, int kept) {
  T *const *sums = diagonal_rows(band, i);
  T *carried = band->carried + i % STRIP * band->diagonals.depth;
  const int shift = diagonal_shift(c);
  for (int s = 0; s < sizes; s++) {
    sums[s][shift + read] = s < known ? carried[s] : ZERO;
    carried[s] = sums[s][shift + kept];
  }
}

/* The weights of the terms with the longest left run, that run included. */
INLINE void scale_diagonals(const Context *c, int index, int i, int sizes) {
  const Band *band = &c->bands[index];
  for (int s = 0; s < sizes; s++) {
    const int l = band->steps[s].left;
    band->scaled[s] = MUL(band->steps[s].left_weight, run_row(c, BANDS[index].left.track, l)[i + l]);
  }
}

/* With `bare` the runs weigh nothing, and with `flush` the right one can be empty. */
INLINE void diagonal_tile(int bare, int flush, const Context *c, int index, int i, T *const *sums, int j, int sizes) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  T *const *child = c->inside[spec->child].row + i;
  const T *beside = child[spec->left.least] + j, *runs = run_row(c, spec->right.track, 0) + j;
  const T *shortest = runs + (size_t)spec->right.least * c->stride;
  const V first = splat(run_row(c, spec->left.track, 1)[i + 1]);
  const T left_run = run_row(c, spec->left.track, spec->left.least)[i + spec->left.least];
  const T *by_size = band->by_size, *scaled = band->scaled, *blank = c->blank + j;
  const Diagonal *steps = band->steps;
  const ptrdiff_t shift = j - spec->right.least, column = j + diagonal_shift(c);
  const size_t stride = (size_t)c->stride;
  T *out = cells(c, spec->node, i) + j;
  V total[DIAGONAL_TILE], ends[DIAGONAL_TILE];
  EACH(v, DIAGONAL_TILE) {
    total[v] = load(out + v * LANES);
    ends[v] = MUL(first, load(runs + stride + v * LANES));
  }
  for (int s = 0; s < sizes; s++) {
    const T *left = opaque(child[steps[s].left] + shift), *right = opaque(beside - steps[s].right);
    const T *run = opaque(runs + steps[s].right * stride);
    T *own = (T *)opaque(sums[s] + column);
    const T *before = opaque(s < 2 ? blank : own);
    const V left_weight = splat(scaled[s]), right_weight = splat(MUL(steps[s].right_weight, left_run));
    V sum[DIAGONAL_TILE];
    EACH(v, DIAGONAL_TILE) {
      const int at = v * LANES;
      V a = MUL(left_weight, load(left + at)), b = load(right + at);
      if (!bare && !flush) a = MUL(a, load(shortest + at));
      if (!bare) b = MUL(b, load(run + at));
      a = vadd(a, MUL(right_weight, b));
      sum[v] = vadd(a, bare ? load(before + at - 1) : MUL(ends[v], load(before + at - 1)));
      total[v] = vadd(total[v], MUL(splat(by_size[s]), sum[v]));
    }
    EACH(v, DIAGONAL_TILE) store(own + v * LANES, sum[v]);
  }
  EACH(v, DIAGONAL_TILE) store(out + v * LANES, total[v]);
}

/* How many sizes fit into the columns up to `last`, in a row that starts at `first`. */
INLINE int sizes_up_to(const Band *band, int first, int last) { return MIN(band->largest, last - first) + 1; }

/* From right to left, as each tile reads one column of the next. */
ROUTINE void diagonals_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  T *const *sums = diagonal_rows(band, i);
  const int bare = is_bare(c, spec->left.track) && is_bare(c, spec->right.track);
  /* One size more than fits, which clears the place of the size that it is made from. */
  const int early = i + NODES[spec->node].least - 1, all = sizes_up_to(band, early, row.last);
  scale_diagonals(c, index, i, all);
  if (c->windows > 1)
    carry_sums(c, band, i, all, sizes_up_to(band, early + 1, c->window.first) * (early + 1 < c->window.first),
               c->window.first - 1, c->window.last);
  for (int j = past_lanes(row.last) - DIAGONAL_CELLS; j + DIAGONAL_CELLS > row.first; j -= DIAGONAL_CELLS) {
    const int sizes = sizes_up_to(band, early, MIN(row.last, j + DIAGONAL_CELLS - 1));
    if (bare) diagonal_tile(1, 0, c, index, i, sums, j, sizes);
    else if (!spec->right.least) diagonal_tile(0, 1, c, index, i, sums, j, sizes);
    else diagonal_tile(0, 0, c, index, i, sums, j, sizes);
  }
}

/* The transpose. `from` holds the band's adjoints, with zeros on both sides. */
ROUTINE void diagonals_backward(Context *c, int index, int i, const T *from, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const int l = spec->left.least, r = spec->right.least, start = i + NODES[spec->node].least;
  const int all = sizes_up_to(band, start, row.last), shift = diagonal_shift(c), newest = band->largest - 1;
  const T *last = run_row(c, spec->right.track, 1) + 1, *shortest = run_row(c, spec->right.track, r);
  const T *by_size = band->by_size, *scaled = band->scaled, *blank = c->blank;
  const V first = splat(run_row(c, spec->left.track, 1)[i]);
  const Diagonal *steps = band->steps;
  T *const *to_child = c->outside[spec->child].row + i, *const *sums = diagonal_rows(band, i);
  scale_diagonals(c, index, i, all);
  if (c->windows > 1) carry_sums(c, band, i, all, is_last_window(c) ? 0 : all, c->window.last + 1, c->window.first);
  const int tiles = (past_lanes(row.last) - floor_lanes(row.first) - 1) / DIAGONAL_CELLS + 1;
  for (int j = past_lanes(row.last) - tiles * DIAGONAL_CELLS; j <= row.last; j += DIAGONAL_CELLS) {
    V adjoint[DIAGONAL_TILE], ends[DIAGONAL_TILE], run[DIAGONAL_TILE];
    EACH(v, DIAGONAL_TILE) {
      adjoint[v] = load(from + j + v * LANES), run[v] = load(shortest + j + v * LANES);
      ends[v] = MUL(first, load(last + j + v * LANES));
    }
    for (int s = 0, sizes = sizes_up_to(band, start, MIN(row.last, j + DIAGONAL_CELLS - 1)); s < sizes; s++) {
      T *own = (T *)opaque(sums[s] + shift + j), *to = (T *)opaque(to_child[steps[s].left] + j - r);
      const T *before = opaque(s >= newest ? blank + j : own);
      const V weight = splat(by_size[s]), left_weight = splat(scaled[s]);
      V sum[DIAGONAL_TILE];
      EACH(v, DIAGONAL_TILE) sum[v] = vadd(MUL(weight, adjoint[v]), MUL(ends[v], load(before + v * LANES + 1)));
      EACH(v, DIAGONAL_TILE) {
        store(own + v * LANES, sum[v]);
        vaccumulate(to + v * LANES, MUL(r ? MUL(left_weight, run[v]) : left_weight, sum[v]));
      }
    }
  }
  const T left_run = run_row(c, spec->left.track, l)[i + l];
  int count = 0;
  for (int s = 0; s < all; s++) {
    const int right = steps[s].right;
    if (!is_last_window(c)) sums[s][shift + row.last + 1] = ZERO;
    band->taps[count] = (Tap){sums[s] + shift + right, run_row(c, spec->right.track, right) + right,
                              MUL(steps[s].right_weight, left_run), 0};
    count += steps[s].right_weight != ZERO;
  }
  apply_taps(is_bare(c, spec->right.track), to_child[l], 1, band->taps, count,
             (Range){MAX(start, row.first - all + 1) - r, row.last - r});
}
