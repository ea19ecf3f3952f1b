/* Sites on the columns of an alignment: the weighted mean of the rows' log weights.
 *
 * Few pairs of columns are listed, and a site that reads an unlisted pair cannot count. Skipping
 * those leaves the loop over the rows with a small share of the cells. */

INLINE T from_log(double weight) {
#if defined(RNAGC_SUM)
  return exp(weight);
#elif SUMMING
  return weight;
#else
  return (T)(rint(weight * 0x1p36) * 0x1p-36); /* so that sums are exact in any order */
#endif
}

/* Each row's code for the side at a position. Past the ends, all positions read alike. */
INLINE const int32_t *row_codes(const Context *c, int site, int side, int position) {
  const rnagc_job *job = c->job;
  const ptrdiff_t kind = job->side_kinds[job->first_sides[site] + side];
  const ptrdiff_t place = MAX(0, MIN(position, c->n) + job->row_margin);
  return job->row_codes + (kind * (job->row_margin + c->n + 1) + place) * job->rows;
}

ROUTINE T mean_weight(const Context *c, int site, const int *at) {
  const double *table = c->job->log_weights + SITES[site].offset, *shares = c->job->row_shares;
  const int sides = SITES[site].sides, rows = c->job->rows;
  const int32_t *codes[MOST_SIDES + 1] = {0};
  for (int side = 0; side < sides; side++) codes[side] = row_codes(c, site, side, at[side]);
  double mean = 0;
  if (sides == 2) /* nearly all the work */
    for (int row = 0; row < rows; row++) mean += shares[row] * table[codes[0][row] + codes[1][row]];
  else
    for (int row = 0; row < rows; row++) {
      int32_t index = 0;
      for (int side = 0; side < sides; side++) index += codes[side][row];
      mean += shares[row] * table[index];
    }
  return from_log(mean);
}

/* The listed partners of a column, as places in `pair_columns`. */
INLINE const int64_t *partner_places(const Context *c, int left) {
  static const int64_t none[2] = {0, 0};
  return 0 <= left && left < c->n ? c->job->pair_starts + left : none;
}

/* Sets row[lo..hi] to the weights with the last side there, and the others at `at`. */
ROUTINE void mean_weights(const Context *c, int site, const int *at, int lo, int hi, T *row) {
  const SiteSpec *spec = &SITES[site];
  const int last = spec->sides - 1;
  int places[MOST_SIDES + 1] = {0};
  for (int side = 0; side < last; side++) places[side] = at[side];
  if (!spec->pairs) {
    for (places[last] = lo; places[last] <= hi; places[last]++)
      row[places[last]] = mean_weight(c, site, places);
    return;
  }
  fill(row, lo, hi, ZERO);
  const int64_t *listed = partner_places(c, places[spec->pair[0].left_side] + spec->pair[0].left_offset);
  for (int64_t k = listed[0]; k < listed[1]; k++) {
    places[last] = c->job->pair_columns[k] - spec->pair[0].right_offset;
    if (lo <= places[last] && places[last] <= hi) row[places[last]] = mean_weight(c, site, places);
  }
}

ROUTINE T aligned_weight(const Context *c, int site, const int *at) {
  T weight[LANES];
  const int position = at[SITES[site].sides - 1];
  mean_weights(c, site, at, position, position, weight - position);
  return weight[0];
}

HELPER void tabulate_aligned(const Context *c, int site, T *profile) {
  /* Columns past the ends read alike, so a deep alignment works out only the first of them. */
  const int first = MAX(-CODE_MARGIN, -c->job->row_margin);
  mean_weights(c, site, AT(0), first, c->n, profile);
  for (int p = -CODE_MARGIN; p < c->n + CODE_MARGIN; p++) profile[p] = profile[MAX(first, MIN(p, c->n))];
}
