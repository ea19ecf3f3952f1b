/* The inside and outside passes over the rows, and keeping their numbers in range. */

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

/* Residue i is new in row i, so its scale is still free: it brings the row below back to about 1.
 * A power of two changes no digit of any result. */
static T next_scale(Context *c, int i) {
  const double size = row_size(c, i + 1);
  const int exponent = size > 0 && isfinite(size) ? MAX(-40, MIN(40, -ilogb(size))) : 0;
  c->scale_exponent += exponent;
  return ldexp(1, exponent);
}

static double unscaled_log(const Context *c, T value) {
  int exponent;
  const double fraction = frexp(value, &exponent);
  return log(fraction) + (double)(exponent - c->scale_exponent) * 0.693147180559945309417;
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

static T next_scale(Context *c, int i) { return (void)c, (void)i, ONE; }
static double unscaled_log(const Context *c, T value) { return (void)c, value; }
static int has_overflowed(void) { return 0; }
HELPER int may_have_lost_weight(const Context *c) { return (void)c, 0; }

#endif

static T whole_sequence(const Context *c) {
  return c->n < NODES[0].least ? ZERO : stored(c, 0, 0, c->n);
}

ROUTINE int inside(Context *c) {
  tabulate_lengths(c);
  for (int i = c->n; i >= 0; i--, c->job->progress++) {
    if (c->job->cancelled) return RNAGC_CANCELLED;
    if (i < c->n) begin_residue(c, i, next_scale(c, i));
    inside_row(c, i);
  }
  const T total = whole_sequence(c);
  if (has_overflowed()) return RNAGC_OUT_OF_RANGE;
  if (total == ZERO) return fetestexcept(FE_UNDERFLOW) ? RNAGC_OUT_OF_RANGE : RNAGC_NO_STRUCTURE;
  c->job->score = unscaled_log(c, total);
  return isfinite(total) ? RNAGC_DONE : RNAGC_OUT_OF_RANGE;
}

#if SUMMING

/* Zero the rows that first receive flow while row i is worked on. */
static void clear_ahead(const Context *c, const Table *table, const NodeSpec *spec, int i) {
  if (i && !table->depth) return;
  const int rows = row_count(c, spec), end = table->depth ? MIN(rows, i + table->depth) : rows;
  for (int k = i ? i + table->depth - 1 : 0; k < end; k++) {
    const Range extent = extent_of(spec, range_of(c, spec, k));
    fill(table->row[k], extent.first, extent.last, ZERO);
  }
}

static int report_pairs(Context *c, int i) {
  rnagc_job *job = c->job;
  double *restrict row = c->pairs.row[i];
  const int last = MIN(c->n - 1, i + MIN(c->span, job->max_span - 1));
  for (int j = i + 1; j <= last; j++) row[j] = MIN(1, PROBABILITY(row[j]));
  if (job->probabilities && last > i)
    memcpy(job->probabilities + (size_t)i * c->n + i + 1, row + i + 1, (size_t)(last - i) * sizeof(double));
  if (job->paired) {
    double sums[4] = {0}, *restrict paired = job->paired;
    for (int j = i + 1; j <= last; j++) paired[j] += row[j];
    for (int j = i + 1; j <= last; j++) sums[j % 4] += row[j];
    paired[i] += sums[0] + sums[1] + sums[2] + sums[3];
  }
  if (job->cutoff > 0) {
    const double cutoff = job->cutoff;
    size_t count = (size_t)job->pair_count;
    if (!reserve(&job->pairs, &c->pair_capacity, count + (size_t)(last - i), sizeof(rnagc_pair))) return 0;
    rnagc_pair *pairs = job->pairs;
    for (int j = i + 1; j <= last; j++) {
      pairs[count] = (rnagc_pair){i, j, row[j]};
      count += row[j] > cutoff;
    }
    job->pair_count = (int64_t)count;
  }
  return 1;
}

static void mirror(double *matrix, size_t n, size_t span) {
  enum { SIDE = 32 };
  for (size_t rows = 0; rows < n; rows += SIDE)
    for (size_t columns = rows; columns < MIN(n, rows + SIDE + span); columns += SIDE)
      for (size_t j = columns; j < MIN(n, columns + SIDE); j++)
        for (size_t i = rows; i < MIN(j, rows + SIDE); i++) matrix[j * n + i] = matrix[i * n + j];
}

ROUTINE int outside(Context *c) {
  rnagc_job *job = c->job;
  feclearexcept(FE_ALL_EXCEPT);
  for (int i = 0; i <= c->n; i++, job->progress++) {
    if (job->cancelled) return RNAGC_CANCELLED;
    for (int node = 0; node < NODE_COUNT; node++) clear_ahead(c, &c->outside[node], &NODES[node], i);
    clear_ahead(c, &c->pairs, &PAIRS, i);
    if (i == 0) adjoints(c, 0, 0)[c->n] = DIV(SEED, whole_sequence(c));
    outside_row(c, i);
    if (i < c->n && !report_pairs(c, i)) return RNAGC_OUT_OF_MEMORY;
  }
  if (has_overflowed()) return RNAGC_OUT_OF_RANGE;
  if (c->counting) count_band_lengths(c);
  if (job->probabilities) mirror(job->probabilities, (size_t)c->n, (size_t)job->max_span);
  return RNAGC_DONE;
}

#endif

static int run_passes(Context *c) {
  int status = inside(c);
  if (status != RNAGC_DONE) return status;
#if SUMMING
  if (c->job->task == RNAGC_OUTSIDE) return outside(c);
  const int doubtful = may_have_lost_weight(c);
  if (c->job->task == RNAGC_SAMPLE) status = walk_all(c);
  return status == RNAGC_DONE && doubtful ? RNAGC_UNVERIFIED : status;
#else
  return c->job->wanted > 1 ? rank_all(c) : walk_all(c);
#endif
}
