/* Splits, out[i, j) = sum over k of left[i, k) right[k, j), one row at a time.
 *
 * The left operand is often zero, so its other cells are listed first. Each of them then scales a
 * finished row of the right operand. What the rows of a strip can do together is left to strips.h. */

enum { SPLIT_GROUP = 32 }; /* rows streamed at a time: few enough for the prefetcher to follow */

/* List the k in `splits` at which `left` is above `bars`, or with no bars above zero. */
ROUTINE int list_splits(int *restrict listed, const T *left, const T *bars, Range splits) {
  int count = 0;
  if (splits.first > splits.last) return 0;
  for (int start = floor_lanes(splits.first); start <= splits.last; start += 64) {
    uint64_t bits = 0;
    for (int k = start; k <= MIN(splits.last, start + 63); k += LANES)
      bits |= lanes_above(load(left + k), bars ? load(bars + k) : splat(ZERO)) << (k - start);
    if (start < splits.first) bits &= ~(uint64_t)0 << (splits.first - start);
    if (splits.last < start + 63) bits &= ~(uint64_t)0 >> (start + 63 - splits.last);
    for (; bits; bits &= bits - 1) listed[count++] = start + __builtin_ctzll(bits);
  }
  return count;
}

/* The columns at which c->flow is not zero, which are few in most rows. */
#define EACH_FLOW(j, first, last)                                                                  \
  for (int left = list_splits(c->listed, c->flow, NULL, (Range){first, last}), j; left && (j = c->listed[--left], 1);)

/* Rows in the band end at different columns, so they go one by one into a row that is longer. */
INLINE int group_size(const Context *c, const SplitSpec *of) {
  return NODES[of->node].flags & ~NODES[of->right].flags & EXTERIOR && c->span < c->n ? 1 : SPLIT_GROUP;
}

INLINE Range columns_from(const Context *c, const SplitSpec *of, int k, Range row) {
  return overlap(row, range_of(c, &NODES[of->right], k));
}

INLINE Range fitting(const SplitSpec *of, Range splits, Range row) {
  return (Range){splits.first, MIN(splits.last, row.last - NODES[of->right].least)};
}

INLINE Rows listed_rows(const Context *c, const SplitSpec *of, int i, const int *listed, int count) {
  return (Rows){c->inside[of->right].row, cells(c, of->left, i), listed, count, NODES[of->right].least};
}

/* Add the listed splits to the columns `row` of the node's row i. */
ROUTINE void add_splits(Context *c, const SplitSpec *of, int i, const int *listed, int count, Range row) {
  for (int start = 0, size = group_size(c, of); start < count; start += size) {
    const Rows rows = listed_rows(c, of, i, listed + start, MIN(size, count - start));
    const Range columns = columns_from(c, of, listed[start], row);
    if (columns.first <= columns.last) add_rows(cells(c, of->node, i), &rows, columns);
  }
}

/* `skip` is the least that any reader of the split gets for leaving residue i unpaired and taking
 * the same split from the row below; zero if one cannot. For the best structure, a left operand is
 * then needed only if it beats those of all later rows. Few do. */
INLINE int list_needed(Context *c, int index, int i, T skip, int *listed, Range splits) {
  const T *left = cells(c, SPLITS[index].left, i);
  if (SUMMING || c->job->wanted > 1) return list_splits(listed, left, NULL, splits);
  T *rivals = c->splits[index].rivals;
  for (int k = floor_lanes(splits.first); k <= splits.last; k += LANES)
    store(rivals + k, MUL(splat(skip), load(rivals + k)));
  const int count = list_splits(listed, left, rivals, splits);
  for (int k = floor_lanes(splits.first); k <= splits.last; k += LANES) vaccumulate(rivals + k, load(left + k));
  return count;
}

/* At an earlier split the left operand is zero, and the right one may not have been filled yet. */
INLINE Range column_splits(const Context *c, const SplitSpec *of, int i) {
  return overlap(range_of(c, &NODES[of->left], i), (Range){i + of->shortest, c->n});
}

/* A split in the last column is a dot product. Each row brings one more cell of the right operand. */
INLINE void column_forward(Context *c, int index, int i) {
  const SplitSpec *of = &SPLITS[index];
  const Range splits = column_splits(c, of, i);
  const T *left = cells(c, of->left, i);
  T *column = c->splits[index].column, *out = cells(c, of->node, i);
  if (splits.first <= splits.last) column[splits.first] = stored(c, of->right, splits.first, c->n);
  V sum = splat(ZERO);
  for (int k = floor_lanes(splits.last); k + LANES > splits.first; k -= LANES)
    sum = vadd(sum, MUL(load(left + k), load(column + k)));
  store(out + floor_lanes(c->n), splat(ZERO));
  out[c->n] = lane_sum(sum);
}

INLINE void split_forward(Context *c, int index, int i, T skip, Range row) {
  const SplitSpec *of = &SPLITS[index];
  const Range splits = range_of(c, &NODES[of->left], i);
  if (is_column(of)) {
    column_forward(c, index, i);
    return;
  }
  const int starts = row.first == range_of(c, &NODES[of->node], i).first;
  if (starts) fill(cells(c, of->node, i), floor_lanes(row.first), row.last, ZERO);
  if (c->windows == 1 || is_pinned(of->node)) {
    add_splits(c, of, i, c->listed, list_needed(c, index, i, skip, c->listed, splits), row);
    return;
  }
  /* The list grows window by window. Its far part has been added; those in the strip have not. */
  int *listed = c->splits[index].listed + (size_t)(i % STRIP) * c->stride, *count = &c->splits[index].counts[i % STRIP];
  if (starts) *count = list_splits(listed, cells(c, of->left, i), NULL, (Range){splits.first, c->window.first - 1});
  int near = 0;
  while (near < *count && (starts || listed[near] <= c->strip.last)) near++;
  add_splits(c, of, i, listed, near, row);
  const int fresh = list_needed(c, index, i, skip, listed + *count, overlap(splits, c->window));
  add_splits(c, of, i, listed + *count, fresh, row);
  *count += fresh;
}

INLINE void dot_tile(int width, const T *from, const Rows *rows, V *dots, int count, ptrdiff_t j) {
  V adjoint[TILE];
  EACH(v, width) adjoint[v] = load(from + j + v * LANES);
  for (int m = 0; m < count; m++) {
    const T *row = opaque(rows->row[rows->listed[m]] + j);
    V dot = dots[m];
    EACH(v, width) dot = vadd(dot, MUL(adjoint[v], load(row + v * LANES)));
    dots[m] = dot;
  }
}

INLINE void spread_tile(int width, const T *from, const Rows *rows, int count, ptrdiff_t j) {
  V adjoint[TILE];
  EACH(v, width) adjoint[v] = load(from + j + v * LANES);
  for (const int *k = rows->listed; k < rows->listed + count; k++) {
    const V weight = splat(rows->weight[*k]);
    T *row = (T *)opaque(rows->row[*k] + j);
    EACH(v, width) vaccumulate(row + v * LANES, MUL(weight, adjoint[v]));
  }
}

/* The transpose of add_splits, for the first `count` of c->listed. Nothing flows through a left cell
 * that is zero. The right operand gets its part only for k up to `near`, and the left one's goes to
 * `owed`, if there is one, for k left of the window. */
ROUTINE void pass_splits(Context *c, const SplitSpec *of, int i, int count, int near, T *owed, Range row) {
  const T *from = adjoints(c, of->node, i);
  T *to_left = adjoints(c, of->left, i);
  const int paid = owed ? c->window.first : 0;
  for (int start = 0, size = group_size(c, of); start < count; start += size) {
    const int *k = c->listed + start, members = MIN(size, count - start);
    const Rows rows = listed_rows(c, of, i, k, members);
    const Rows to_right = {c->outside[of->right].row, rows.weight, k, members, 0};
    const int nearby = rows_up_to(&to_right, 0, near);
    const Range columns = columns_from(c, of, k[0], row);
    if (columns.first > columns.last) continue;
    V dots[SPLIT_GROUP];
    fill((T *)dots, 0, members * LANES - 1, ZERO);
    int j = floor_lanes(columns.first), width = tile_width(j, columns.last), active = 0;
    for (; j <= columns.last; j += width * LANES, width = TILE) {
      active = rows_up_to(&rows, active, j + width * LANES - 1);
      WITH_WIDTH(width, dot_tile, from, &rows, dots, active, j)
      WITH_WIDTH(width, spread_tile, from, &to_right, MIN(active, nearby), j)
    }
    for (int m = 0; m < members; m++) accumulate((k[m] < paid ? owed : to_left) + k[m], lane_sum(dots[m]));
  }
}

/* Another thread may still be adding to the adjoints left of the window, so those are only owed. */
INLINE T *owed_row(const Context *c, int index, int i) {
  return c->splits[index].owed + (size_t)(i % STRIP) * c->stride;
}

INLINE void column_backward(Context *c, int index, int i) {
  const SplitSpec *of = &SPLITS[index];
  const Range splits = column_splits(c, of, i);
  const T *left = cells(c, of->left, i), *column = c->splits[index].column;
  T *to_column = c->splits[index].column_adjoints, *to_left = adjoints(c, of->left, i), *owed = owed_row(c, index, i);
  const V adjoint = splat(adjoints(c, of->node, i)[c->n]);
  if (splits.first > splits.last) return;
  for (int k = floor_lanes(splits.first), paid = c->window.first; k <= splits.last; k += LANES) {
    vaccumulate((k < paid ? owed : to_left) + k, MUL(adjoint, load(column + k)));
    vaccumulate(to_column + k, MUL(adjoint, load(left + k)));
  }
  if (in_band(c, of->right, splits.first, c->n))
    accumulate(&adjoints(c, of->right, splits.first)[c->n], to_column[splits.first]);
}

/* Whether the rows of the right operand below a strip get their adjoints from all of its rows at once. */
INLINE int is_deferred(const Context *c, const SplitSpec *of) {
  return !is_pinned(of->node) && !(NODES[of->node].flags & EXTERIOR && c->span < c->n);
}

INLINE void split_backward(Context *c, int index, int i, Range row) {
  const SplitSpec *of = &SPLITS[index];
  const Range splits = fitting(of, range_of(c, &NODES[of->left], i), row);
  const T *left = cells(c, of->left, i);
  if (is_column(of)) {
    column_backward(c, index, i);
  } else if (is_deferred(c, of)) {
    const int near = i | (STRIP - 1), gap = MAX(near + 1, c->window.first);
    int count = list_splits(c->listed, left, NULL,
                            (Range){splits.first, gap > near + 1 ? MIN(splits.last, near) : splits.last});
    if (gap > near + 1)
      count += list_splits(c->listed + count, left, NULL, (Range){MAX(splits.first, gap), splits.last});
    pass_splits(c, of, i, count, near, owed_row(c, index, i), row);
    keep_adjoints(c, c->splits[index].history + (size_t)(i % STRIP) * c->stride, of->node, i, row, STRIP);
  } else {
    pass_splits(c, of, i, list_splits(c->listed, left, NULL, splits), c->n, NULL, row);
  }
}
