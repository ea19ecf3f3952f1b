/* Bands with a short run on the right alone: a filter that slides along the child's row.
 *
 * A length is q whole vectors and s lanes more. The row is shifted by each s just once, and every q
 * shares that load. The sums of q move on to the next vector in registers, as in Horner's rule. */

/* It starts with the child's first cell, which must lie within the padding of the band's row. */
INLINE int is_filter(const BandSpec *spec) {
  const int short_run = spec->right.most < 8 * LANES && spec->right.least < TILE_CELLS - LANES;
  return !spec->left.most && short_run && !(NODES[spec->node].flags & LAST_COLUMN);
}

/* Forwards, from the child's row to the band's. Backwards it is the mirror image, and adds to `to`.
 * With `bare`, the run weighs nothing. */
INLINE void slide(int backward, int bare, const Context *c, int index, const T *from, T *restrict to, int i, int hi) {
  const GapSpec *gap = &BANDS[index].right;
  const T *restrict weights = c->bands[index].weights, *runs = run_row(c, gap->track, 0);
  const ptrdiff_t stride = c->stride + backward, way = backward ? 1 : -1;
  const int wholes = gap->most / LANES, lo = floor_lanes(i + NODES[BANDS[index].child].least);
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
    if (backward) vaccumulate(to + j, sums[0]);
    else store(to + j, sums[0]);
  }
}

INLINE void filter_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const T *child = cells(c, spec->child, i);
  T *out = cells(c, spec->node, i);
  if (is_bare(c, spec->right.track)) slide(0, 1, c, index, child, out, i, row.last);
  else slide(0, 0, c, index, child, out, i, row.last);
}

INLINE void filter_backward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const T *from = adjoints(c, spec->node, i);
  slide(1, 0, c, index, from, adjoints(c, spec->child, i), i, row.last);
}
