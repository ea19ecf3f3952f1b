/* The score of a given structure: the same recurrences, top down, over the cells that it allows. */

static int remember(Memo *memo, Cell cell, T value) {
  if (2 * ++memo->used > memo->slots) {
    const Memo old = *memo;
    Entry *grown = malloc(4 * old.slots * sizeof(Entry));
    if (!grown) return 0;
    memo->slots *= 4;
    memo->entries = memset(grown, -1, memo->slots * sizeof(Entry));
    for (size_t k = 0; k < old.slots; k++)
      if (old.entries[k].cell.node >= 0) *find_entry(memo, old.entries[k].cell) = old.entries[k];
    free(old.entries);
  }
  *find_entry(memo, cell) = (Entry){cell, value};
  return 1;
}

/* The loop to blame is one that failed although none of the loops within it did. */
static int find_culprit(const Context *c) {
  int culprit = -1;
  for (int p = 0; p < c->n; p++) /* one that is too short for every rule was never tried */
    if (c->job->partners[p] > p && c->job->partners[p] - p + 1 < SHORTEST_PAIR) {
      int inner = p;
      for (int q = p + 1; q < c->job->partners[inner]; q++)
        if (c->job->partners[q] > q) inner = q;
      return inner;
    }
  for (int p = 0, end = c->n; p < end; p++) {
    const int partner = c->job->partners[p];
    if (partner < p) continue;
    if (c->memo->states[p] == TRIED) culprit = p, end = partner;
    else p = partner;
  }
  return culprit;
}

static int parse_with(Context *c, Memo *memo) {
  const int32_t *partners = c->job->partners;
  memset(memo->entries, -1, memo->slots * sizeof(Entry));
  memo->loops[0] = -1;
  for (int p = 0; p < c->n; p++)
    memo->loops[p + 1] = partners[p] > p ? p : memo->loops[partners[p] < 0 ? p : partners[p]];
  for (int i = c->n - 1; i >= 0; i--) begin_residue(c, i, ONE);

  recall(c, 0, 0, c->n);
  while (memo->pending_count && !memo->failed) {
    if (c->job->cancelled) return RNAGC_CANCELLED;
    const size_t waiting = memo->pending_count;
    const Cell cell = memo->pending[waiting - 1];
    if (find_entry(memo, cell)->cell.node < 0) {
      const T value = evaluate_cell(c, cell);
      if (memo->pending_count > waiting) continue;
      if (!remember(memo, cell, value)) return RNAGC_OUT_OF_MEMORY;
    }
    memo->pending_count--;
  }
  if (memo->failed) return RNAGC_OUT_OF_MEMORY;
  c->job->score = recall(c, 0, 0, c->n);
  if (c->job->score == ZERO) {
    c->job->culprit = find_culprit(c);
    return RNAGC_NO_STRUCTURE;
  }
  return c->counting ? walk_all(c) : RNAGC_DONE;
}

static int parse(Context *c) {
  Memo memo = {.slots = 64};
  while (memo.slots < 4 * (size_t)c->n) memo.slots *= 2;
  memo.entries = malloc(memo.slots * sizeof(Entry));
  memo.loops = malloc(((size_t)c->n + 1) * sizeof(int32_t));
  memo.states = calloc((size_t)c->n + 1, 1);
  c->memo = &memo;
  const int status = memo.entries && memo.loops && memo.states ? parse_with(c, &memo) : RNAGC_OUT_OF_MEMORY;
  c->memo = NULL;
  free(memo.entries), free(memo.pending), free(memo.loops), free(memo.states);
  return status;
}
