/* Bands, out[i, j) = sum over l, r of weight[l][r] run[i, i + l) child[i + l, j - r) run[j - r, j).
 *
 * Each job looks at the weights and takes the cheapest way: a tap for each of a few, a recursion
 * along the diagonals if they separate, or else the whole grid. */

#include "columns.h"
#include "diagonals.h"
#include "filters.h"
#include "grids.h"

/* Once the generated code has set the weights. */
ROUTINE void finish_band(Context *c, int index) {
  const BandSpec *spec = &BANDS[index];
  Band *band = &c->bands[index];
  const int least = spec->left.least + spec->right.least;
  const Range none = {INT16_MAX, -1};
  int allowed = 0, largest = 0;
  for (int l = 0; l <= spec->left.most; l++) band->rights[l] = none;
  for (int r = spec->right.least; r <= spec->right.most; r++) {
    band->lefts[r] = none;
    for (int l = spec->left.least; l <= spec->left.most; l++) {
      if (c->counting) band->flows[band_entry(spec, l, r)] = splat(ZERO);
      if (band->weights[band_entry(spec, l, r)] == ZERO) continue;
      band->lefts[r] = (Range){MIN(band->lefts[r].first, l), l};
      band->rights[l] = (Range){MIN(band->rights[l].first, r), r};
      allowed++, largest = MAX(largest, l + r - least);
    }
  }
  /* A step along a diagonal costs about three cells of the grid, and a tap about two. */
  const int steps = 3 * (largest + 1);
  const int separable =
      has_diagonals(spec) && allowed > steps && steps + 2 * separate_band(spec, band, largest) < allowed;
  band->largest = separable ? largest : -1;
  band->is_grid = !separable && allowed > steps;
  if (separable) plan_diagonals(c, spec, band);
  clear_diagonals(c, band);
  for (int s = 0; s <= largest && !band->is_grid; s++)
    for (int l = MAX(0, s - spec->right.most); l <= MIN(s, spec->left.most); l++) {
      const int covered = separable && band->by_size[s] != ZERO && band->by_difference[2 * l - s] != ZERO;
      if (!covered && excess_weight(spec, band, l, s - l) != ZERO)
        band->tapped[band->tap_count++] = (Range){spec->left.least + l, spec->right.least + s - l};
    }
}

INLINE T tap_weight(const Context *c, int index, int i, int l, int r) {
  const BandSpec *spec = &BANDS[index];
  return MUL(c->bands[index].weights[band_entry(spec, l, r)], run_row(c, spec->left.track, l)[i + l]);
}

INLINE void taps_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  const int least = i + NODES[spec->child].least;
  int count = 0;
  for (; count < band->tap_count; count++) {
    const int l = band->tapped[count].first, r = band->tapped[count].last;
    if (least + l + r > row.last) break;
    const T *run = run_row(c, spec->right.track, r);
    band->taps[count] = (Tap){cells(c, spec->child, i + l) - r, run, tap_weight(c, index, i, l, r), least + l + r};
  }
  apply_taps(is_bare(c, spec->right.track), cells(c, spec->node, i), 0, band->taps, count, row);
}

INLINE void band_forward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  if (is_filter(spec)) filter_forward(c, index, i, row);
  else if (!spec->right.most) left_run_forward(c, index, i, row);
  else if (band->is_grid) grid_forward(c, index, i, row);
  else taps_forward(c, index, i, row);
  if (has_diagonals(spec) && band->largest >= 0) diagonals_forward(c, index, i, row);
}

INLINE void band_backward(Context *c, int index, int i, Range row) {
  const BandSpec *spec = &BANDS[index];
  const Band *band = &c->bands[index];
  if (is_filter(spec) && !c->counting) {
    filter_backward(c, index, i, row);
    return;
  }
  if (has_history(spec)) left_run_backward(c, index, i, row);
  if (has_history(spec) && !c->counting) return;
  const int least = i + NODES[spec->child].least, lo = floor_lanes(row.first), hi = past_lanes(row.last);
  /* A copy with wide margins of zeros, so that a shifted tile can read past both ends. */
  T *from = c->padded;
  fill(from, lo - floor_lanes(spec->right.most) - TILE_CELLS, lo - 1, ZERO);
  copy(from, adjoints(c, spec->node, i), lo, row.last);
  fill(from, hi, hi + spec->right.most + TILE_CELLS - 1, ZERO);
  if (band->is_grid || c->counting) {
    grid_backward(c, index, i, from, row);
    return;
  }
  if (has_diagonals(spec) && band->largest >= 0) diagonals_backward(c, index, i, from, row);
  /* Neighbours in the list that have the same left length go to the child's row together. */
  for (int k = 0, count = 0; k < band->tap_count; k++) {
    const int l = band->tapped[k].first, r = band->tapped[k].last;
    if (least + l + r > row.last) break;
    band->taps[count++] = (Tap){from + r, run_row(c, spec->right.track, r) + r, tap_weight(c, index, i, l, r), 0};
    const Range *next = &band->tapped[k + 1];
    if (k + 1 < band->tap_count && next->first == l && least + l + next->last <= row.last) continue;
    apply_taps(is_bare(c, spec->right.track), adjoints(c, spec->child, i + l), 1, band->taps, count,
               (Range){MAX(least + l, row.first - r), row.last - spec->right.least});
    count = 0;
  }
}
