/* Splits, out[i, j) = sum over k of left[i, k) right[k, j), and scans along a row.
 *
 * The left operand is often zero, so its other cells are listed first. Each of them then scales a
 * finished row of the right operand. */

enum { SPLIT_GROUP = 16 }; /* rows streamed at a time: few enough for the prefetcher to follow */

INLINE int list_splits(Context *c, const T *left, int from, int to) {
  int count = 0, *splits = c->splits;
  for (int k = from; k <= to; k++) {
    splits[count] = k;
    count += left[k] != ZERO;
  }
  return count;
}

/* The rows of a group, and the columns that they reach. */
typedef struct {
  int count;
  Range columns;
} Group;

INLINE Group next_group(const Context *c, int node, int right, const int *k, int count, Range row) {
  /* Rows in the band end at different columns, so they go alone into a row that is longer. */
  const int ragged = NODES[node].flags & ~NODES[right].flags & EXTERIOR && c->span < c->n;
  const Range first = range_of(c, &NODES[right], k[0]);
  const Range columns = {MAX(row.first, first.first), MIN(row.last, first.last)};
  return (Group){ragged ? 1 : MIN(count, SPLIT_GROUP), columns};
}

INLINE void split_tile(int width, T *out, const T *left, T *const *right, const int *k, int count,
                       int j) {
  V sum[TILE];
  EACH(v, width) sum[v] = load(out + j + v * LANES);
  for (int m = 0; m < count; m++) {
    const V weight = splat(left[k[m]]);
    const T *row = right[k[m]] + j;
    EACH(v, width) sum[v] = vadd(sum[v], MUL(weight, load(row + v * LANES)));
  }
  EACH(v, width) store(out + j + v * LANES, sum[v]);
}

/* Add the splits k in `splits` to the columns `row` of the node's row i. */
ROUTINE void split_forward(Context *c, int node, int left, int right, int i, Range splits, Range row) {
  T *out = cells(c, node, i);
  const T *weights = cells(c, left, i);
  const int least = NODES[right].least, *k = c->splits;
  int count = list_splits(c, weights, splits.first, MIN(splits.last, row.last - least));
  while (count) {
    const Group group = next_group(c, node, right, k, count, row);
    const int hi = group.columns.last;
    int j = floor_lanes(group.columns.first), width = tile_width(j, hi), active = 0;
    for (; j <= hi; j += width * LANES, width = TILE) {
      while (active < group.count && k[active] + least < j + width * LANES) active++;
      WITH_WIDTH(width, split_tile, out, weights, c->inside[right].row, k, active, j)
    }
    k += group.count, count -= group.count;
  }
}

INLINE void split_tile_backward(int width, const T *from, const T *left, T *const *right,
                                T *const *to_right, V *dots, const int *k, int count, int j) {
  V adjoint[TILE];
  EACH(v, width) adjoint[v] = load(from + j + v * LANES);
  for (int m = 0; m < count; m++) {
    const V weight = splat(left[k[m]]);
    const T *row = right[k[m]] + j;
    T *to = to_right[k[m]] + j;
    V dot = dots[m];
    EACH(v, width) dot = vadd(dot, MUL(adjoint[v], load(row + v * LANES)));
    EACH(v, width) vaccumulate(to + v * LANES, MUL(weight, adjoint[v]));
    dots[m] = dot;
  }
}

/* The transpose of split_forward. Nothing flows through a left cell that is zero. */
ROUTINE void split_backward(Context *c, int node, int left, int right, int i, Range splits, Range row) {
  const T *from = adjoints(c, node, i), *weights = cells(c, left, i);
  T *to_left = adjoints(c, left, i);
  const int least = NODES[right].least, *k = c->splits;
  int count = list_splits(c, weights, splits.first, MIN(splits.last, row.last - least));
  while (count) {
    const Group group = next_group(c, node, right, k, count, row);
    const int hi = group.columns.last;
    V dots[SPLIT_GROUP];
    for (int m = 0; m < group.count; m++) dots[m] = splat(ZERO);
    int j = floor_lanes(group.columns.first), width = tile_width(j, hi), active = 0;
    for (; j <= hi; j += width * LANES, width = TILE) {
      while (active < group.count && k[active] + least < j + width * LANES) active++;
      WITH_WIDTH(width, split_tile_backward, from, weights, c->inside[right].row,
                 c->outside[right].row, dots, k, active, j)
    }
    for (int m = 0; m < group.count; m++) accumulate(&to_left[k[m]], lane_sum(dots[m]));
    k += group.count, count -= group.count;
  }
}

/* A left-recursive split goes block by block. A finished block is added to the rest of the row by
 * the routines above. That leaves each cell the splits within its own block, and k = i, whose
 * right operand may itself be unfinished. */

enum { BLOCK = LANES > 8 ? LANES : 8 };

INLINE Range block_splits(const Context *c, int left, int i, int block) {
  const Range row = range_of(c, &NODES[left], i);
  return (Range){MAX(MAX(row.first, i + 1), block), MIN(row.last, block + BLOCK - 1)};
}

INLINE void split_at(Context *c, int backward, int node, int left, int right, int i, int k, int j) {
  if (!in_band(c, right, k, j)) return;
  const T first = cells(c, left, i)[k], second = cells(c, right, k)[j];
  if (!backward) {
    accumulate(&cells(c, node, i)[j], MUL(first, second));
  } else if (first != ZERO) {
    const T adjoint = adjoints(c, node, i)[j];
    accumulate(&adjoints(c, left, i)[k], MUL(adjoint, second));
    accumulate(&adjoints(c, right, k)[j], MUL(adjoint, first));
  }
}

INLINE void split_cell(Context *c, int backward, int node, int left, int right, int i, int block,
                       int j) {
  const Range splits = block_splits(c, left, i, block);
  const int last = j - NODES[right].least;
  if (NODES[left].least == 0 && i <= last) split_at(c, backward, node, left, right, i, i, j);
  for (int k = splits.first; k <= MIN(splits.last, last); k++)
    split_at(c, backward, node, left, right, i, k, j);
}

/* out[j] += out[j - 1] * factor[j], two cells a step, which halves the chain of dependencies. */
ROUTINE void scan_forward(T *restrict out, const T *restrict factor, Range row) {
  T carry = ZERO;
  for (int j = row.first; j <= row.last; j += 2) {
    const T first = out[j], both = add(out[j + 1], MUL(first, factor[j + 1]));
    out[j] = add(first, MUL(carry, factor[j]));
    out[j + 1] = carry = add(both, MUL(carry, MUL(factor[j], factor[j + 1])));
  }
}

ROUTINE void scan_backward(T *restrict adjoint, const T *restrict factor, Range row) {
  T carry = adjoint[row.last];
  for (int j = row.last; j > row.first; j--)
    adjoint[j - 1] = carry = add(adjoint[j - 1], MUL(carry, factor[j]));
}
