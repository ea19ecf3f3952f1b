/* Strips of rows, windows of columns, and the far splits, which a strip's rows do together.
 *
 * Row by row, each row of a split would stream the whole of its right operand through the cache. So
 * a long sequence goes strip by strip, and each strip window by window. A split k is far if it lies
 * below the strip and left of the window. Both of its operands are then finished before the window
 * starts, and one read of the right operand serves all rows of the strip, as in a matrix product.
 * A short sequence has one window, and strips of one row. */

enum { FAR_ROWS = 96 }; /* of the right operand: a tile of each fits in the first cache */

INLINE int strip_height(const Context *c) { return c->windows > 1 ? STRIP : 1; }
INLINE int strip_count(const Context *c) { return c->n / strip_height(c) + 1; }

/* Returns how many windows the strip reaches. */
INLINE int open_strip(Context *c, int from_the_top) {
  const int first = from_the_top * strip_height(c);
  c->strip = (Range){first, MIN(c->n, first + strip_height(c) - 1)};
  /* A batch ends with its strip, so that rounding does not depend on which thread has the next. */
  for (int k = 0; k < BAND_COUNT && c->windows > 1; k++) c->bands[k].batch_window = -1;
  return c->windows > 1 ? (past_lanes(c->n) - 1 - first) / WINDOW + 1 : 1;
}

/* Windows end with the rows, so that tiles are whole in all but a row's first. */
INLINE void open_window(Context *c, int number) {
  const int last = past_lanes(c->n) - 1 - number * WINDOW;
  c->window = (Range){c->windows > 1 ? MAX(0, last + 1 - WINDOW) : 0, last};
  c->window_number = number;
  c->is_first_window = c->window.first <= c->strip.first;
}

INLINE void prefetch_tile(const T *row) {
  for (size_t byte = 0; byte < TILE * sizeof(V); byte += 64) __builtin_prefetch((const char *)row + byte, 0, 2);
}

/* Start the rows of a split that go on into this window with their far splits. */
ROUTINE void add_far_splits(Context *c, int index) {
  const SplitSpec *of = &SPLITS[index];
  const Split *split = &c->splits[index];
  T *const *right = c->inside[of->right].row;
  const Range window = c->window, strip = c->strip;
  const int last = MIN(strip.last, window.first - 1 - NODES[of->node].least), least = NODES[of->right].least;
  Rows rows[STRIP];
  for (int i = strip.first; i <= last; i++) {
    fill(cells(c, of->node, i), window.first, window.last, ZERO);
    rows[i % STRIP] = listed_rows(c, of, i, split->listed + (size_t)(i % STRIP) * c->stride, 0);
  }
  /* The first round passes over the splits within the strip. */
  for (int end = strip.last + 1; end < window.first + FAR_ROWS; end += FAR_ROWS) {
    for (int i = strip.first; i <= last; i++) {
      Rows *own = &rows[i % STRIP];
      const int *stop = split->listed + (size_t)(i % STRIP) * c->stride + split->counts[i % STRIP];
      own->listed += own->count;
      own->count = (int)(stop - own->listed);
      own->count = rows_up_to(own, 0, MIN(end - 1 + least, window.last));
      /* Sums use nearly every row, and fetch them a round ahead. The best structure uses few. */
      for (const int *k = own->listed; !SUMMING && k < own->listed + own->count; k++)
        for (int j = window.first; j <= window.last; j += TILE_CELLS) prefetch_tile(right[*k] + j);
    }
    for (int j = window.first; j <= window.last; j += TILE_CELLS)
      for (int i = strip.first, ahead = end; i <= last; i++) {
        for (int m = 0; SUMMING && m * STRIP < FAR_ROWS && ahead < window.first; m++) prefetch_tile(right[ahead++] + j);
        const Rows *own = &rows[i % STRIP];
        const int count = end > strip.last + 1 ? rows_up_to(own, 0, j + TILE_CELLS - 1) : 0;
        if (count) rows_tile(TILE, cells(c, of->node, i), own, count, j);
      }
  }
}

#if SUMMING

/* The rows of a strip whose left operand at one k is not zero. */
typedef struct {
  int count, slots[STRIP];
  const T *adjoints[STRIP];
  T weights[STRIP];
  V dots[STRIP];
} Users;

/* One read of each user's adjoints serves the right operand and, if the split is `far`, the left. */
INLINE void users_tile(int width, int far, Users *users, const T *right, T *to_right, ptrdiff_t j) {
  V value[TILE], sum[TILE];
  EACH(v, width) sum[v] = load(to_right + j + v * LANES), value[v] = far ? load(right + j + v * LANES) : sum[v];
  for (int m = 0, count = users->count; m < count; m++) {
    const T *from = opaque(users->adjoints[m] + j);
    const V weight = splat(users->weights[m]);
    V dot = users->dots[m];
    EACH(v, width) {
      const V adjoint = load(from + v * LANES);
      sum[v] = vadd(sum[v], MUL(weight, adjoint));
      dot = vadd(dot, MUL(value[v], adjoint));
    }
    if (far) users->dots[m] = dot;
  }
  EACH(v, width) store(to_right + j + v * LANES, sum[v]);
}

static void find_users(Context *c, int index, Range strip) {
  const SplitSpec *of = &SPLITS[index];
  uint32_t *restrict users = c->splits[index].users;
  const int last = range_of(c, &NODES[of->left], strip.last).last;
  memset(users + strip.last, 0, (size_t)(last + 1 - strip.last) * sizeof *users);
  for (int i = strip.first; i <= strip.last; i++) {
    const Range splits = fitting(of, range_of(c, &NODES[of->left], i), range_of(c, &NODES[of->node], i));
    const T *left = cells(c, of->left, i);
    for (int k = MAX(splits.first, strip.last + 1); k <= splits.last; k++)
      users[k] |= (uint32_t)(left[k] != ZERO) << i % STRIP;
  }
}

/* Once a window of STRIP rows is done, pass on the flow through the splits below them. */
ROUTINE void pass_far_splits(Context *c, int index) {
  const SplitSpec *of = &SPLITS[index];
  const Split *split = &c->splits[index];
  const Range strip = {c->strip.last + 1 - STRIP, c->strip.last};
  if (is_last_window(c)) find_users(c, index, strip);
  const Range row = overlap(c->window, (Range){0, range_of(c, &NODES[of->node], strip.last).last});
  const Range splits = fitting(of, (Range){strip.last + 1, range_of(c, &NODES[of->left], strip.last).last}, row);
  T *const *left = c->inside[of->left].row + strip.first;
  T *const *right = c->inside[of->right].row, *const *to_right = c->outside[of->right].row;
  Users users;
  for (int k = splits.first; k <= splits.last; k++) {
    int count = 0;
    for (uint32_t bits = split->users[k]; bits; bits &= bits - 1, count++) {
      const int slot = users.slots[count] = __builtin_ctz(bits);
      users.adjoints[count] = split->history + (size_t)slot * c->stride;
      users.weights[count] = left[slot][k];
      users.dots[count] = splat(ZERO);
    }
    users.count = count;
    const Range columns = columns_from(c, of, k, row);
    const int far = k < c->window.first, ahead = MIN(k + 2, splits.last);
    int j = floor_lanes(columns.first), width = tile_width(j, columns.last);
    for (; j <= columns.last; j += width * LANES, width = TILE) {
      if (c->windows > 1) prefetch_tile(to_right[ahead] + j);
      if (far) prefetch_tile(right[ahead] + j);
      if (far) WITH_WIDTH(width, users_tile, 1, &users, right[k], to_right[k], j)
      else WITH_WIDTH(width, users_tile, 0, &users, right[k], to_right[k], j)
    }
    for (int m = 0; far && m < count; m++) accumulate(owed_row(c, index, users.slots[m]) + k, lane_sum(users.dots[m]));
  }
}

/* Give the left operand what the windows to the right owe it in this one. */
static void pay_owed(Context *c, int index) {
  const int left = SPLITS[index].left;
  for (int i = c->strip.first; i <= c->strip.last && !is_pinned(left); i++) {
    const Range row = in_window(c, left, i);
    T *owed = owed_row(c, index, i), *to = adjoints(c, left, i);
    if (is_last_window(c)) fill(owed, floor_lanes(i), c->window.first - 1, ZERO);
    else for (int k = floor_lanes(row.first); k <= row.last; k += LANES) vaccumulate(to + k, load(owed + k));
  }
}

#endif
