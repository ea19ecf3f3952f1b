/* Bands with a short run on the right alone: a filter that slides along the child's row.
 *
 * A length is q whole vectors and s lanes more. The row is shifted by each s just once, and every q
 * shares that load. The sums of q move on to the next vector in registers, as in Horner's rule. */

INLINE int is_filter(const BandSpec *spec) {
  return !spec->left.most && spec->right.most < 8 * LANES && !(NODES[spec->node].flags & LAST_COLUMN);
}

/* Forwards, from the child's row to the band's. Backwards it is the mirror image, and adds to `to`.
 * With `bare`, the run weighs nothing. */
INLINE void slide(int backward, int bare, const Context *c, int index, const T *from, T *restrict to, int i,
                  Range row) {
  const GapSpec *gap = &BANDS[index].right;
  const T *restrict weights = c->bands[index].weights, *runs = run_row(c, gap->track, 0);
  const ptrdiff_t stride = c->stride + backward, way = backward ? 1 : -1;
  const Range whole = range_of(c, &NODES[BANDS[index].node], i);
  const int wholes = gap->most / LANES, child = floor_lanes(i + NODES[BANDS[index].child].least);
  /* The sums fill up over some vectors before the window. */
  const int first = backward && row.first == whole.first ? child : floor_lanes(row.first);
  const int lo = backward ? first : MAX(child, first - wholes * LANES);
  const int hi = backward ? MIN(whole.last, row.last + wholes * LANES) : row.last;
  V sums[8 + 1];
  UNROLLED for (int q = 0; q <= wholes; q++) sums[q] = splat(ZERO);
  for (int j = backward ? floor_lanes(hi) : lo; lo <= j && j <= hi; j -= way * LANES) {
    const T *run = runs + j;
    UNROLLED for (int q = 0; q <= wholes; q++)
      sums[q] = q == wholes ? splat(ZERO) : bare ? sums[q + 1] : MUL(sums[q + 1], load(run + LANES * stride));
    UNROLLED for (int s = 0; s < LANES; s++, run = opaque(run + stride)) {
      if (s > gap->most) break;
      const V shifted = bare || !s ? load(from + j + way * s) : MUL(load(from + j + way * s), load(run));
      UNROLLED for (int q = 0; q <= wholes; q++)
        if (gap->least <= q * LANES + s && q * LANES + s <= gap->most)
          sums[q] = vadd(sums[q], MUL(splat(weights[q * LANES + s]), shifted));
    }
    if (backward && j <= row.last) vaccumulate(to + j, sums[0]);
    if (!backward && j >= first) store(to + j, sums[0]);
  }
}

INLINE void filter_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const T *child = cells(c, spec->child, i);
  T *out = cells(c, spec->node, i);
  if (is_bare(c, spec->right.track)) slide(0, 1, c, index, child, out, i, row);
  else slide(0, 0, c, index, child, out, i, row);
}

INLINE void filter_backward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const T *from = adjoints(c, spec->node, i);
  T *to = adjoints(c, spec->child, i);
  if (is_bare(c, spec->right.track)) slide(1, 1, c, index, from, to, i, row);
  else slide(1, 0, c, index, from, to, i, row);
}
