/* Left recursion, in which a row's cells depend on those to their left.
 *
 * A left-recursive split goes block by block. A finished block is added to the rest of the row as
 * any split is. That leaves each cell the splits within its own block, and k = i, whose right
 * operand may itself be unfinished. */

enum { BLOCK = LANES > 8 ? LANES : 8 };

INLINE Range block_splits(const Context *c, int left, int i, int block) {
  const Range row = range_of(c, &NODES[left], i);
  return (Range){MAX(MAX(row.first, i + 1), block), MIN(row.last, block + BLOCK - 1)};
}

INLINE void split_at(Context *c, int backward, const SplitSpec *of, int i, int k, int j) {
  if (!in_band(c, of->right, k, j)) return;
  const T first = cells(c, of->left, i)[k], second = cells(c, of->right, k)[j];
  if (!backward) {
    accumulate(&cells(c, of->node, i)[j], MUL(first, second));
  } else if (first != ZERO) {
    const T adjoint = adjoints(c, of->node, i)[j];
    accumulate(&adjoints(c, of->left, i)[k], MUL(adjoint, second));
    accumulate(&adjoints(c, of->right, k)[j], MUL(adjoint, first));
  }
}

INLINE void split_cell(Context *c, int backward, const SplitSpec *of, int i, int block, int j) {
  const Range splits = block_splits(c, of->left, i, block);
  const int last = j - NODES[of->right].least;
  if (of->shortest == 0 && i <= last) split_at(c, backward, of, i, i, j);
  for (int k = splits.first; k <= MIN(splits.last, last); k++) split_at(c, backward, of, i, k, j);
}

INLINE void split_finished(Context *c, int backward, const SplitSpec *of, int i, Range splits, Range row) {
  if (row.first > row.last) return;
  const int count = list_splits(c->listed, cells(c, of->left, i), NULL, fitting(of, splits, row));
  if (backward) pass_splits(c, of, i, count, c->n, NULL, row);
  else add_splits(c, of, i, c->listed, count, row);
}

INLINE void split_block(Context *c, int backward, const SplitSpec *of, int i, int block, Range row) {
  split_finished(c, backward, of, i, block_splits(c, of->left, i, block), (Range){block + BLOCK, row.last});
}

/* The splits left of the first block that is worked on. */
INLINE void split_earlier(Context *c, int backward, const SplitSpec *of, int i, Range row) {
  const Range earlier = {i + 1, (row.first & -BLOCK) - 1};
  split_finished(c, backward, of, i, overlap(range_of(c, &NODES[of->left], i), earlier), row);
}

/* out[j] += out[j - 1] * factor[j], two cells a step, which halves the chain of dependencies. */
ROUTINE void scan_forward(T *restrict out, const T *restrict factor, Range row) {
  T carry = out[row.first - 1];
  int j = row.first;
  for (; j < row.last; j += 2) {
    const T first = out[j], both = add(out[j + 1], MUL(first, factor[j + 1]));
    out[j] = add(first, MUL(carry, factor[j]));
    out[j + 1] = carry = add(both, MUL(carry, MUL(factor[j], factor[j + 1])));
  }
  if (j == row.last) accumulate(&out[j], MUL(carry, factor[j]));
}

ROUTINE void scan_backward(T *restrict adjoint, const T *restrict factor, Range row) {
  T carry = adjoint[row.last];
  int j = row.last;
  for (; j > row.first; j -= 2) {
    const T first = adjoint[j - 1], both = add(adjoint[j - 2], MUL(first, factor[j - 1]));
    adjoint[j - 1] = add(first, MUL(carry, factor[j]));
    adjoint[j - 2] = carry = add(both, MUL(carry, MUL(factor[j], factor[j - 1])));
  }
  if (j == row.first) accumulate(&adjoint[j - 1], MUL(carry, factor[j]));
}
