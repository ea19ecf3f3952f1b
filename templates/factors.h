/* The weight of each kind of factor: for one cell, for a row of cells, and its count.
 *
 * The sequence and all evidence enter here, and nowhere in the loops. */

#define AT(...) ((const int[]){__VA_ARGS__})

#include "alignments.h"
#include "gathers.h"

/* By position, the weight of closing a pair that `left` opens. */
INLINE const T *closing_row(const Context *c, int left) {
  return c->closing + (size_t)MIN(c->sequence[left], UNKNOWN) * c->stride;
}

/* Sites. `at` is the position of each side. */

INLINE size_t site_index(const Context *c, int site, const int *at, int sides) {
  size_t index = 0;
  for (int side = 0; side < sides; side++) index += (size_t)c->sites[site].code[side][at[side]];
  return index;
}

INLINE T site_weight(const Context *c, int site, const int *at) {
  if (is_tabulated(site)) return c->sites[site].profiles[at[0]];
  if (SITES[site].sides && __builtin_expect(c->job->rows, 0)) return aligned_weight(c, site, at);
  return c->weights[SITES[site].offset + site_index(c, site, at, SITES[site].sides)];
}

INLINE void count_site(Context *c, int site, const int *at, double times) {
  c->job->weight_counts[SITES[site].offset + site_index(c, site, at, SITES[site].sides)] += times;
}

/* Rows with one context share a profile, which grows by the columns that it still lacks. */
ROUTINE void grow_profile(const Context *c, int site, const T *table, T *row, Range *filled, int lo, int hi) {
  const int32_t *code = c->sites[site].code[SITES[site].sides - 1];
  /* Some way beyond what is asked for, as the next rows will ask for that. */
  const int ahead = 2 * SITES[site].contexts < c->n ? 128 : 0;
  lo = floor_lanes(MIN(lo, MAX(-CODE_MARGIN / 2, lo - ahead)));
  hi = past_lanes(MAX(hi, MIN(c->n + LANES, hi + ahead))) - 1;
  if (filled->last < lo || hi < filled->first) *filled = (Range){lo, lo - 1};
  if (lo < filled->first) gather(row, table, SITES[site].last_size, code, lo, filled->first - 1);
  if (filled->last < hi) gather(row, table, SITES[site].last_size, code, filled->last + 1, hi);
  *filled = (Range){MIN(lo, filled->first), MAX(hi, filled->last)};
}

/* The weights with the last side at j - shift, indexed by j, for the vectors from lo to hi. */
INLINE const T *site_row(Context *c, int site, const int *at, int shift, int lo, int hi, T *scratch) {
  const int first = lo - shift, last = past_lanes(hi) - 1 - shift, side = SITES[site].sides - 1;
  const Site *state = &c->sites[site];
  if (is_tabulated(site)) return state->profiles - shift;
  if (__builtin_expect(c->job->rows, 0)) {
    mean_weights(c, site, at, first, last, scratch);
    return scratch - shift;
  }
  const size_t index = site_index(c, site, at, side);
  const T *table = c->weights + SITES[site].offset + index;
  if (is_sparse(site)) {
    const T *closing[2];
    for (int k = 0; k < SITES[site].pairs; k++)
      closing[k] = closing_row(c, at[SITES[site].pair[k].left_side] + SITES[site].pair[k].left_offset) +
                   SITES[site].pair[k].right_offset - shift;
    gather_where(scratch, table, state->code[side] - shift, closing[0], closing[SITES[site].pairs - 1], lo, hi);
    return scratch;
  }
  if (!profile_count(c, site)) {
    gather(scratch, table, SITES[site].last_size, state->code[side] - shift, lo, hi);
    return scratch;
  }
  const uint32_t context =
      has_few_contexts(site) ? (uint32_t)index / SITES[site].last_size : (uint32_t)(at[0] + CODE_MARGIN);
  T *row = state->profiles + (size_t)context * c->stride;
  Range *filled = &state->filled[context];
  if (first < filled->first || filled->last < last) grow_profile(c, site, table, row, filled, first, last);
  return row - shift;
}

/* Unpaired runs, indexed by the position after their last residue. */

INLINE T *run_row(const Context *c, int track, int length) {
  return c->runs[track] + (size_t)length * c->stride;
}

/* Energies often leave unpaired residues at zero, and in a short sequence they need no scale. */
INLINE int is_bare(const Context *c, int track) { return !c->begun.weighty[track]; }

INLINE void count_run(Context *c, int track, int length, int end, double times) {
  if (TRACKS[track].site < 0) return;
  c->cover[track][end - length] += times;
  c->cover[track][end] -= times;
}

/* Length tables. An index of -1 stands for a length that the table does not have. */

INLINE int64_t line_index(const Context *c, int line, int64_t length) {
  const int64_t capacity = c->job->length_capacity;
  return length < 0 || length >= capacity ? -1 : GRID_ENTRIES + line * capacity + length;
}

INLINE int64_t grid_index(int64_t offset, int rows, int columns, int64_t row, int64_t column) {
  const int inside = 0 <= row && row < rows && 0 <= column && column < columns;
  return inside ? offset + row * columns + column : -1;
}

INLINE T length_weight(const Context *c, int64_t index) {
  return index < 0 ? ZERO : c->length_weights[index];
}

INLINE void count_length(Context *c, int64_t index, double times) {
  if (index >= 0) c->job->length_counts[index] += times;
}

INLINE int64_t smaller(int64_t a, int64_t b) { return MIN(a, b); }
INLINE int64_t larger(int64_t a, int64_t b) { return MAX(a, b); }

/* Pairs, by the positions of their two residues. */

ROUTINE T pair_evidence(const Context *c, int left, int right) {
  const rnagc_job *job = c->job;
  T weight = ONE;
  if (job->groups && job->groups[left] != job->groups[right]) return ZERO;
  if (job->pair_matrix) weight = ((const T *)job->pair_matrix)[(size_t)left * c->n + right];
  if (!job->pair_starts) return weight;
  int64_t low = job->pair_starts[left], high = job->pair_starts[left + 1];
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (job->pair_columns[middle] == right) return MUL(weight, ((const T *)job->pair_values)[middle]);
    if (job->pair_columns[middle] < right) low = middle + 1;
    else high = middle;
  }
  return job->listed_pairs_only ? ZERO : weight;
}

INLINE int has_pair_evidence(const rnagc_job *job) {
  return job->groups || job->pair_matrix || job->pair_starts;
}

INLINE T pair_weight(const Context *c, int left, int right) {
  if (right - left >= c->job->max_span) return ZERO;
  const T weight = MUL(c->opening[left], closing_row(c, left)[right]);
  if (weight == ZERO || !has_pair_evidence(c->job)) return weight;
  return MUL(weight, pair_evidence(c, left, right));
}

ROUTINE void apply_pair_evidence(const Context *c, int left, T *restrict row, int lo, int hi) {
  const rnagc_job *job = c->job;
  if (job->pair_starts) {
    int unseen = lo;
    for (int64_t k = job->pair_starts[left]; k < job->pair_starts[left + 1]; k++) {
      const int right = job->pair_columns[k];
      if (right < lo || right > hi) continue;
      row[right] = MUL(row[right], ((const T *)job->pair_values)[k]);
      for (; job->listed_pairs_only && unseen < right; unseen++) row[unseen] = ZERO;
      unseen = right + 1;
    }
    if (job->listed_pairs_only) fill(row, unseen, hi, ZERO);
  }
  if (job->groups) {
    const int32_t *groups = job->groups, group = groups[left];
    for (int right = lo; right <= hi; right++) row[right] = groups[right] == group ? row[right] : ZERO;
  }
  if (job->pair_matrix) {
    const T *factors = (const T *)job->pair_matrix + (size_t)left * c->n;
    for (int right = lo; right <= hi; right++) row[right] = MUL(row[right], factors[right]);
  }
}

/* The weights with the right residue at j - shift, as for site_row. */
ROUTINE const T *pair_row(const Context *c, int left, int shift, int lo, int hi, T *row) {
  const T *closing = closing_row(c, left) - shift;
  const V opening = splat(c->opening[left]);
  for (int j = lo; j <= hi; j += LANES) store(row + j, MUL(opening, load(closing + j)));
  const int last = MIN(c->n, left + c->job->max_span) - 1;
  if (has_pair_evidence(c->job) && left < c->n)
    apply_pair_evidence(c, left, row + shift, MAX(left + 1, lo - shift), MIN(last, hi - shift));
  if (c->job->max_span < c->n) fill(row, MAX(lo, last + 1 + shift), past_lanes(hi) - 1, ZERO);
  return row;
}

/* Work out the weights that involve residue i, which is multiplied by `scale` wherever it is
 * emitted. Residues are begun from the last to the first. */
ROUTINE void begin_residue(Context *c, int i, T scale) {
  const rnagc_job *job = c->job;
  const T *unpaired = job->unpaired, *opening = job->opening, *closing = job->closing;
  T alone = unpaired ? MUL(scale, unpaired[i]) : scale;
  T opens = opening ? MUL(scale, opening[i]) : scale;
  T closes = closing ? MUL(scale, closing[i]) : scale;
  if (PARSING) {
    const int partner = job->partners[i];
    if (partner >= 0) alone = ZERO;
    if (partner < i) opens = ZERO;
    if (partner < 0 || partner > i) closes = ZERO;
  }
  c->opening[i] = opens;
  for (int left = 0; left <= UNKNOWN; left++)
    c->closing[(size_t)left * c->stride + i] = job->rows || CAN_PAIR[left][c->sequence[i]] ? closes : ZERO;
  for (int track = 0; track < TRACK_COUNT; track++) {
    const int site = TRACKS[track].site, longest = MIN(TRACKS[track].longest, c->n - i);
    const T weight = site < 0 ? alone : MUL(alone, site_weight(c, site, AT(i)));
    T *run = c->runs[track] + i;
    c->begun.weighty[track] |= weight != ONE;
    for (int length = 1; length <= longest; length++, run += c->stride + 1)
      run[c->stride + 1] = MUL(weight, run[1]);
  }
}
