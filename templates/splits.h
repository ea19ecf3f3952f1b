/* Splits, out[i, j) = sum over k of left[i, k) right[k, j), and scans along a row.
 *
 * The left operand is often zero, so its other cells are listed first. Each of them then scales a
 * finished row of the right operand. */

enum { SPLIT_GROUP = 16 }; /* rows streamed at a time: few enough for the prefetcher to follow */

typedef struct {
  int node, left, right;
} Operands;

/* List the k in `splits` at which `left` is above `bars`, or with no bars above zero. */
INLINE int list_splits(Context *c, const T *left, const T *bars, Range splits) {
  int count = 0, *listed = c->listed;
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

/* Rows in the band end at different columns, so they go one by one into a row that is longer. */
INLINE int group_size(const Context *c, Operands of) {
  return NODES[of.node].flags & ~NODES[of.right].flags & EXTERIOR && c->span < c->n ? 1 : SPLIT_GROUP;
}

/* Where the g-th group starts. Odd rows go backwards, and so begin with what is still in cache. */
INLINE int group_start(int g, int size, int count, int i) {
  return i % 2 ? ((count - 1) / size - g) * size : g * size;
}

INLINE Range columns_from(const Context *c, int right, int k, Range row) {
  const Range reached = range_of(c, &NODES[right], k);
  return (Range){MAX(row.first, reached.first), MIN(row.last, reached.last)};
}

INLINE Range fitting(Operands of, Range splits, Range row) {
  return (Range){splits.first, MIN(splits.last, row.last - NODES[of.right].least)};
}

/* Add the `splits` whose left operand is above `bars` to the columns `row` of the node's row i. */
ROUTINE void add_splits(Context *c, Operands of, int i, const T *bars, Range splits, Range row) {
  const T *left = cells(c, of.left, i);
  const int count = list_splits(c, left, bars, fitting(of, splits, row)), size = group_size(c, of);
  for (int g = 0; g * size < count; g++) {
    const int start = group_start(g, size, count, i), members = MIN(size, count - start), *k = c->listed + start;
    Tap taps[SPLIT_GROUP];
    for (int m = 0; m < members; m++)
      taps[m] = (Tap){cells(c, of.right, k[m]), NULL, left[k[m]], k[m] + NODES[of.right].least};
    apply_taps(cells(c, of.node, i), 1, taps, members, columns_from(c, of.right, k[0], row));
  }
}

/* One row of a split, for threads to share. */
typedef struct {
  Operands of;
  int i, near;
  Range row;
  const T *history;
} SplitRow;

/* Where part k of n starts, if the work grows evenly from the end `from` of a range to the end `to`. */
INLINE int part_start(int from, int to, int k, int n) { return from + (int)((to - from) * sqrt((double)k / n)); }

/* Threads take whole vectors of the columns. */
HELPER void share_forward(Context *c, const void *work, int part, int parts) {
  const SplitRow *split = work;
  const Range row = split->row;
  const int start = floor_lanes(part_start(row.first, row.last, part, parts));
  const int stop = part + 1 < parts ? floor_lanes(part_start(row.first, row.last, part + 1, parts)) : row.last + 1;
  const Range splits = range_of(c, &NODES[split->of.left], split->i);
  add_splits(c, split->of, split->i, NULL, splits, (Range){MAX(start, row.first), stop - 1});
}

/* The exterior loop has too little work to share. */
INLINE int shared_cells(Operands of, Range row) {
  return NODES[of.node].flags & EXTERIOR ? 0 : row.last - row.first;
}

/* `skip` is the least that any reader of the split gets for leaving residue i unpaired and taking
 * the same split from the row below; zero if one cannot. For the best structure, a left operand is
 * then needed only if it beats those of all later rows. Few do. */
INLINE void split_forward(Context *c, int index, Operands of, int i, T skip, Range row) {
  const Range splits = range_of(c, &NODES[of.left], i);
  if (SUMMING || c->job->wanted > 1) {
    share_out(c, share_forward, &(SplitRow){.of = of, .i = i, .row = row}, shared_cells(of, row));
    return;
  }
  T *rivals = c->splits[index].rivals;
  const T *left = cells(c, of.left, i);
  for (int k = floor_lanes(splits.first); k <= splits.last; k += LANES)
    store(rivals + k, MUL(splat(skip), load(rivals + k)));
  add_splits(c, of, i, rivals, splits, row);
  for (int k = floor_lanes(splits.first); k <= splits.last; k += LANES) vaccumulate(rivals + k, load(left + k));
}

INLINE void dot_tile(int width, const T *from, const T *const *rows, V *dots, int count, int j) {
  V adjoint[TILE];
  EACH(v, width) adjoint[v] = load(from + j + v * LANES);
  for (int m = 0; m < count; m++) {
    const T *row = opaque(rows[m] + j);
    V dot = dots[m];
    EACH(v, width) dot = vadd(dot, MUL(adjoint[v], load(row + v * LANES)));
    dots[m] = dot;
  }
}

/* The transpose of add_splits. Nothing flows through a left cell that is zero. The right operand
 * gets its part only for k up to `near`. */
ROUTINE void pass_splits(Context *c, Operands of, int i, int near, Range splits, Range row) {
  const T *from = adjoints(c, of.node, i), *left = cells(c, of.left, i);
  const int count = list_splits(c, left, NULL, fitting(of, splits, row)), size = group_size(c, of);
  for (int g = 0; g * size < count; g++) {
    const int start = group_start(g, size, count, i), members = MIN(size, count - start), *k = c->listed + start;
    const Range columns = columns_from(c, of.right, k[0], row);
    const T *rows[SPLIT_GROUP];
    V dots[SPLIT_GROUP];
    for (int m = 0; m < members; m++) rows[m] = cells(c, of.right, k[m]), dots[m] = splat(ZERO);
    int j = floor_lanes(columns.first), width = tile_width(j, columns.last), active = 0;
    for (; j <= columns.last; j += width * LANES, width = TILE) {
      while (active < members && k[active] + NODES[of.right].least < j + width * LANES) active++;
      WITH_WIDTH(width, dot_tile, from, rows, dots, active, j)
    }
    for (int m = 0; m < members; m++) accumulate(&adjoints(c, of.left, i)[k[m]], lane_sum(dots[m]));
  }
  for (const int *k = c->listed; k < c->listed + count && *k <= near; k++) {
    const Range columns = columns_from(c, of.right, *k, row);
    const V weight = splat(left[*k]);
    T *to = adjoints(c, of.right, *k);
    for (int j = floor_lanes(columns.first); j <= columns.last; j += LANES)
      vaccumulate(to + j, MUL(weight, load(from + j)));
  }
}

/* In the outside pass threads take the splits, and so write to rows of their own. */
INLINE Range part_of_splits(const SplitRow *split, int part, int parts) {
  const int first = split->i - 1, last = split->row.last;
  return (Range){part_start(last, first, part + 1, parts) + 1, part_start(last, first, part, parts)};
}

HELPER void share_backward(Context *c, const void *work, int part, int parts) {
  const SplitRow *split = work;
  const Range all = range_of(c, &NODES[split->of.left], split->i), own = part_of_splits(split, part, parts);
  pass_splits(c, split->of, split->i, split->near, (Range){MAX(all.first, own.first), MIN(all.last, own.last)}, split->row);
}

/* Give the far rows of the right operand their part from the rows up to i, all in one visit. */
HELPER void share_history(Context *c, const void *work, int part, int parts) {
  const SplitRow *split = work;
  const Operands of = split->of;
  const int i = split->i, first = i + 1 - HISTORY;
  const Range splits = fitting(of, part_of_splits(split, part, parts), split->row);
  for (int k = MAX(i + 1, splits.first); k <= splits.last; k++) {
    Tap taps[HISTORY];
    int count = 0;
    for (int above = first; above <= i && k - above >= NODES[of.left].least; above++) {
      const T weight = stored(c, of.left, above, k);
      taps[count] = (Tap){split->history + (size_t)(above - first) * c->stride, NULL, weight, 0};
      count += weight != ZERO;
    }
    const Range columns = columns_from(c, of.right, k, (Range){0, split->row.last});
    if (count) apply_taps(adjoints(c, of.right, k), 1, taps, count, columns);
  }
}

INLINE void split_backward(Context *c, int index, Operands of, int i, Range row) {
  const int slot = i % HISTORY, last = i - slot + HISTORY - 1;
  /* It pays where rows are long, and that also means that the last of them is not empty. */
  const int deferred = !(NODES[of.node].flags & EXTERIOR) && MIN(c->span, c->n - last) > NODES[of.node].least + 64;
  T *history = c->splits[index].history;
  const SplitRow split = {of, i, deferred ? last : c->n, row, history};
  share_out(c, share_backward, &split, shared_cells(of, row));
  if (deferred) keep_adjoints(c, history + (size_t)slot * c->stride, of.node, i, row, HISTORY);
  if (deferred && i == last) share_out(c, share_history, &split, shared_cells(of, row));
}

/* A left-recursive split goes block by block. A finished block is added to the rest of the row by
 * the routines above. That leaves each cell the splits within its own block, and k = i, whose
 * right operand may itself be unfinished. */

enum { BLOCK = LANES > 8 ? LANES : 8 };

INLINE Range block_splits(const Context *c, int left, int i, int block) {
  const Range row = range_of(c, &NODES[left], i);
  return (Range){MAX(MAX(row.first, i + 1), block), MIN(row.last, block + BLOCK - 1)};
}

INLINE void split_at(Context *c, int backward, Operands of, int i, int k, int j) {
  if (!in_band(c, of.right, k, j)) return;
  const T first = cells(c, of.left, i)[k], second = cells(c, of.right, k)[j];
  if (!backward) {
    accumulate(&cells(c, of.node, i)[j], MUL(first, second));
  } else if (first != ZERO) {
    const T adjoint = adjoints(c, of.node, i)[j];
    accumulate(&adjoints(c, of.left, i)[k], MUL(adjoint, second));
    accumulate(&adjoints(c, of.right, k)[j], MUL(adjoint, first));
  }
}

INLINE void split_cell(Context *c, int backward, Operands of, int i, int block, int j) {
  const Range splits = block_splits(c, of.left, i, block);
  const int last = j - NODES[of.right].least;
  if (NODES[of.left].least == 0 && i <= last) split_at(c, backward, of, i, i, j);
  for (int k = splits.first; k <= MIN(splits.last, last); k++) split_at(c, backward, of, i, k, j);
}

INLINE void split_block(Context *c, int backward, Operands of, int i, int block, Range row) {
  const Range splits = block_splits(c, of.left, i, block), rest = {block + BLOCK, row.last};
  if (rest.first > rest.last) return;
  if (backward) pass_splits(c, of, i, c->n, splits, rest);
  else add_splits(c, of, i, NULL, splits, rest);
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
