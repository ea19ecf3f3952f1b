/* The inside and outside passes. */

static T whole_sequence(const Context *c) {
  return c->n < NODES[0].least ? ZERO : stored(c, 0, 0, c->n);
}

static int inside_strip(Context *c, int turn) {
  const int reached = open_strip(c, strip_count(c) - 1 - turn);
  const Range strip = c->strip;
  wait_for(c, turn, 1);
  /* A thread that joins late has seen no sizes of its own. */
  if (c->begun.size.row < c->shared_begun->size.row) c->shared_begun->size = c->begun.size;
  c->begun = *c->shared_begun;
  for (int i = MIN(strip.last, c->n - 1); i >= strip.first; i--) begin_residue(c, i, next_scale(c, i));
  *c->shared_begun = c->begun;
  for (int number = reached - 1; number >= 0; number--) {
    wait_for(c, turn, number ? 1 + c->windows - number : FINISHED);
    if (c->job->cancelled) return RNAGC_CANCELLED;
    open_window(c, number);
    for (int k = 0; k < SPLIT_COUNT && !c->is_first_window; k++)
      if (!is_pinned(SPLITS[k].node)) add_far_splits(c, k);
    for (int i = strip.last; i >= strip.first; i--) inside_row(c, i);
    announce(c, turn, 1 + c->windows - number);
  }
  note_size(c, strip.first);
  c->job->progress = c->n + 1 - strip.first;
  return RNAGC_DONE;
}

ROUTINE int inside(Context *c) {
  c->begun.size.row = c->n;
  Begun begun = c->begun;
  c->shared_begun = &begun;
  tabulate_lengths(c);
  const int status = each_strip(c, inside_strip, strip_count(c), c->threads);
  c->begun = begun, c->shared_begun = NULL;
  if (status != RNAGC_DONE) return status;
  const T total = whole_sequence(c);
  if (has_overflowed()) return RNAGC_OUT_OF_RANGE;
  if (total == ZERO) return fetestexcept(FE_UNDERFLOW) ? RNAGC_OUT_OF_RANGE : RNAGC_NO_STRUCTURE;
  c->job->score = unscaled_log(c, total);
  return isfinite(total) ? RNAGC_DONE : RNAGC_OUT_OF_RANGE;
}

#if SUMMING

/* Zero the rows that first receive flow while this strip is worked on. */
INLINE void clear_ahead(const Context *c, const Table *table, const NodeSpec *spec) {
  const int rows = row_count(c, spec), ahead = table->depth ? spec->depth - 1 : rows;
  for (int k = c->strip.first ? c->strip.first + ahead : 0; k <= MIN(rows - 1, c->strip.last + ahead); k++) {
    const Range row = range_of(c, spec, k), extent = extent_of(spec, row);
    /* What flows into padding goes nowhere, so the numbers that an earlier row left there will do. */
    const int reused = table->depth && k >= table->depth && c->span == c->n;
    fill(table->row[k], reused ? floor_lanes(row.first) : extent.first, extent.last, ZERO);
  }
}

static int report_pairs(Context *c, int i) {
  rnagc_job *job = c->job;
  double *row = c->pairs.row[i];
  const Range partners = {i + 1, MIN(c->n - 1, i + MIN(c->span, job->max_span - 1))};
  if (partners.first > partners.last || !job->paired) return 1;
  V total = {0};
  for (int j = floor_lanes(partners.first); j <= partners.last; j += LANES) {
    V found = probabilities(load(row + j));
    UNROLLED for (int lane = 0; lane < LANES; lane++) found[lane] = MIN(found[lane], 1);
    store(row + j, found);
    store(c->paired + j, load(c->paired + j) + found);
    total += found;
  }
  c->paired[i] += lane_sum(total);
  if (job->probabilities)
    memcpy(job->probabilities + (size_t)i * c->n + i + 1, row + i + 1, (size_t)(partners.last - i) * sizeof(double));
  if (job->cutoff <= 0) return 1;
  fill(c->flow, floor_lanes(partners.first), partners.last, job->cutoff);
  const int count = list_splits(c->listed, row, c->flow, partners);
  if (!reserve(&job->pairs, &job->pair_capacity, (size_t)(job->pair_count + count), sizeof(rnagc_pair))) return 0;
  for (const int *j = c->listed; j < c->listed + count; j++)
    job->pairs[job->pair_count++] = (rnagc_pair){i, *j, row[*j]};
  return 1;
}

static void mirror(double *matrix, size_t n, size_t span) {
  enum { SIDE = 32 };
  for (size_t rows = 0; rows < n; rows += SIDE)
    for (size_t columns = rows; columns < MIN(n, rows + SIDE + span); columns += SIDE)
      for (size_t j = columns; j < MIN(n, columns + SIDE); j++)
        for (size_t i = rows; i < MIN(j, rows + SIDE); i++) matrix[j * n + i] = matrix[i * n + j];
}

/* Some counts wait in arrays by position until the pass is over. */
ROUTINE void begin_counts(Context *c) {
  for (int k = 0; k < SITE_COUNT; k++) set_rows(c, c->sites[k].flows, is_tabulated(k), ZERO);
  for (int k = 0; k < TRACK_COUNT; k++) memset(c->wide_cover[k], 0, (size_t)(c->n + 1) * sizeof(V));
}

ROUTINE void end_counts(Context *c) {
  const double weight = c->job->count_weight;
  for (int k = 0; k < SITE_COUNT; k++)
    for (int p = -CODE_MARGIN; is_tabulated(k) && p < c->n + CODE_MARGIN; p++)
      if (c->sites[k].flows[p] != ZERO) count_site(c, k, AT(p), PROBABILITY(c->sites[k].flows[p]) * weight);
  for (int k = 0; k < TRACK_COUNT; k++)
    for (int p = 0; p < c->n; p++) c->cover[k][p] += lane_sum(c->wide_cover[k][p]) * weight;
  count_band_lengths(c);
}

static int outside_strip(Context *c, int turn) {
  const int reached = open_strip(c, turn);
  const Range strip = c->strip;
  wait_for(c, turn, 1);
  UNROLLED_FULLY for (int node = 0; node < NODE_COUNT; node++) clear_ahead(c, &c->outside[node], &NODES[node]);
  clear_ahead(c, &c->pairs, &PAIRS);
  if (turn == 0) adjoints(c, 0, 0)[c->n] = DIV(SEED, whole_sequence(c));
  for (int number = 0; number < reached; number++) {
    /* Flow spills into the next window, so the strip above must have left that one too. */
    wait_for(c, turn, number + 2);
    if (c->job->cancelled) return RNAGC_CANCELLED;
    open_window(c, number);
    for (int k = 0; k < SPLIT_COUNT && c->windows > 1; k++) pay_owed(c, k);
    for (int i = strip.first; i <= strip.last; i++) outside_row(c, i);
    for (int k = 0; k < SPLIT_COUNT && strip.last % STRIP == STRIP - 1; k++)
      if (is_deferred(c, &SPLITS[k])) pass_far_splits(c, k);
    announce(c, turn, number + 1);
  }
  wait_for(c, turn, FINISHED);
  for (int i = strip.first; i <= strip.last; i++)
    if (!report_pairs(c, i)) return RNAGC_OUT_OF_MEMORY;
  c->job->progress = c->n + 2 + strip.last;
  return RNAGC_DONE;
}

ROUTINE int outside(Context *c) {
  rnagc_job *job = c->job;
  feclearexcept(FE_ALL_EXCEPT);
  set_rows(c, c->paired, 1, 0);
  if (c->counting) begin_counts(c);
  for (int k = 0; k < BAND_COUNT && !c->counting; k++) clear_diagonals(c, &c->bands[k]);
  const int status = each_strip(c, outside_strip, strip_count(c), LOCAL_FLOW ? c->threads : 1);
  if (status != RNAGC_DONE) return status;
  if (job->paired) memcpy(job->paired, c->paired, (size_t)c->n * sizeof(double));
  if (has_overflowed()) return RNAGC_OUT_OF_RANGE;
  if (c->counting) end_counts(c);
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
