/* Keeping sums within the range of a double, and noticing when that has failed. */

#if defined(RNAGC_SUM)

/* The size of the longest spans in row i: the whole suffix, or else the longest that derives. */
static double row_size(const Context *c, int i) {
  double size = 0;
  for (int node = 0; node < NODE_COUNT; node++)
    if ((NODES[node].flags & (HAS_PAIRS | FIRST_ROW | LAST_COLUMN)) == (HAS_PAIRS | LAST_COLUMN))
      size = MAX(size, cells(c, node, i)[c->n]);
  if (size > 0) return size;
  for (int node = 0, reached = i; node < NODE_COUNT; node++) {
    if ((NODES[node].flags & (HAS_PAIRS | FIRST_ROW | LAST_COLUMN)) != HAS_PAIRS) continue;
    const Range row = range_of(c, &NODES[node], i);
    const T *values = cells(c, node, i);
    int j = row.last;
    while (j >= MAX(row.first, reached) && values[j] == ZERO) j--;
    if (j >= MAX(row.first, reached)) size = j > reached ? values[j] : MAX(size, values[j]), reached = j;
  }
  return size;
}

static void note_size(Context *c, int i) {
  const double size = row_size(c, i);
  if (size > 0 && isfinite(size)) c->begun.size = (Size){i, ilogb(size) - c->begun.scale_exponent};
}

/* Residue i is new in row i, so its scale is still free: it helps to keep the strip's first row
 * between 1 and 2^256, if sizes grow as they have so far. Within that range, it is left at 1, which
 * costs least. A power of two changes no digit of any result. */
static T next_scale(Context *c, int i) {
  const Size known = c->begun.size;
  const double growth = (double)known.bits / (c->n - known.row + STRIP);
  const double expected = (double)(known.bits + c->begun.scale_exponent) + growth * (known.row - c->strip.first);
  const double excess = expected - MAX(0, MIN(expected, 256));
  const int exponent = (int)MAX(-40, MIN(40, -excess / (i - c->strip.first + 1)));
  c->begun.scale_exponent += exponent;
  return ldexp(1, exponent);
}

static double unscaled_log(const Context *c, T value) {
  int exponent;
  const double fraction = frexp(value, &exponent);
  return log(fraction) + (double)(exponent - c->begun.scale_exponent) * 0.693147180559945309417;
}

static int has_overflowed(void) { return fetestexcept(FE_OVERFLOW | FE_INVALID); }

/* Long unpaired runs underflow in any long sequence, and are lost beside the other terms of their
 * cell. Harm needs a whole cell to fade, which takes a recursion, and each has a node that is kept. */
static int may_have_lost_weight(const Context *c) {
  if (!fetestexcept(FE_UNDERFLOW)) return 0;
  for (int node = 0; node < NODE_COUNT; node++) {
    if (!(NODES[node].flags & HAS_PAIRS && NODES[node].flags & TRACED)) continue;
    for (int i = 0; i < row_count(c, &NODES[node]); i++) {
      const Range row = range_of(c, &NODES[node], i);
      const T *values = cells(c, node, i);
      int64_t faint = 0;
      for (int j = row.first; j <= row.last; j++) faint |= (values[j] > 0) & (values[j] < 1e-130);
      if (faint) return 1;
    }
  }
  return 0;
}

#else

static void note_size(Context *c, int i) { (void)c, (void)i; }
static T next_scale(Context *c, int i) { return (void)c, (void)i, ONE; }
static double unscaled_log(const Context *c, T value) { return (void)c, value; }
static int has_overflowed(void) { return 0; }
HELPER int may_have_lost_weight(const Context *c) { return (void)c, 0; }

#endif
