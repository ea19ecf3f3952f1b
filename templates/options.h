/* What the generated code needs in order to re-read one cell: the values of the cells below it,
 * and somewhere to offer each option, which is a term with one choice of lengths. */

typedef struct {
  int node, i, j;
} Cell;

typedef struct Ranking Ranking;

typedef struct {
  T total;     /* the value of the cell */
  T bar;       /* (max, +): the least value that is taken */
  double left; /* (+, x): the share of the total that is still to be passed over */
  Ranking *ranking;

  T value; /* of the option that was taken; zero until then */
  int cell_count, pair_count;
  Cell cells[MOST_PARTS];
  Range pairs[MOST_PAIRS];
} Choice;

HELPER void rank_option(Ranking *ranking, const Choice *choice);

INLINE int offer(Choice *choice, T value) {
  if (SUMMING ? (choice->left -= linear(DIV(value, choice->total))) > 0 : value < choice->bar) return 0;
  choice->value = value;
  choice->cell_count = choice->pair_count = 0;
  return 1;
}

INLINE void take_cell(Choice *choice, int node, int i, int j) {
  choice->cells[choice->cell_count++] = (Cell){node, i, j};
}

INLINE void take_pair(Choice *choice, int left, int right) {
  choice->pairs[choice->pair_count++] = (Range){left, right};
}

/* Returns whether the search among this cell's options is over. */
INLINE int settle(Choice *choice) {
  if (SUMMING || PARSING || !choice->ranking) return 1;
  rank_option(choice->ranking, choice);
  return 0;
}

#if PARSING

/* A parse visits few cells, so they are found on demand and remembered in a hash table. */

enum { TRIED = 1, DERIVED = 2 };

typedef struct {
  Cell cell; /* node is -1 in an empty slot */
  T value;
} Entry;

struct Memo {
  Entry *entries;
  size_t slots, used;
  Cell *pending;
  size_t pending_count, pending_capacity;
  int failed;
  int32_t *loops;  /* per boundary between residues, the innermost pair around it */
  uint8_t *states; /* per opening residue */
};

HELPER Entry *find_entry(const Memo *memo, Cell cell) {
  const uint64_t key = ((uint64_t)cell.i * NODE_COUNT + (uint64_t)cell.node) << 32 ^ (uint64_t)cell.j;
  for (size_t slot = (key ^ key >> 29) * 0x9E3779B97F4A7C15u >> 32;; slot++) {
    Entry *entry = &memo->entries[slot & (memo->slots - 1)];
    if (entry->cell.node < 0 || !memcmp(&entry->cell, &cell, sizeof cell)) return entry;
  }
}

/* A cell that is not known yet counts as zero, and its reader is evaluated again after it. */
ROUTINE T recall(Context *c, int node, int i, int j) {
  Memo *memo = c->memo;
  const Entry *entry = find_entry(memo, (Cell){node, i, j});
  if (entry->cell.node >= 0) return entry->value;
  if (reserve(&memo->pending, &memo->pending_capacity, memo->pending_count, sizeof(Cell)))
    memo->pending[memo->pending_count++] = (Cell){node, i, j};
  else memo->failed = 1;
  return ZERO;
}

/* No pair may leave a cell. */
INLINE int can_derive(const Context *c, int i, int j) { return c->memo->loops[i] == c->memo->loops[j]; }
INLINE int is_kept(const Context *c, int node) { return (void)c, NODES[node].flags & TRACED; }
INLINE void note_derived(Context *c, int left) { c->memo->states[left] |= DERIVED; }

INLINE T try_pair(Context *c, int left, int right) {
  if (c->job->partners[left] != right) return ZERO;
  c->memo->states[left] |= TRIED;
  return pair_weight(c, left, right);
}

#else

INLINE T recall(Context *c, int node, int i, int j) { return stored(c, node, i, j); }
INLINE int can_derive(const Context *c, int i, int j) { return (void)c, i <= j; }
INLINE int is_kept(const Context *c, int node) {
  return NODES[node].flags & KEEP_TRACE || !c->inside[node].depth;
}
INLINE void note_derived(Context *c, int left) { (void)c, (void)left; }
INLINE T try_pair(Context *c, int left, int right) { return pair_weight(c, left, right); }

#endif

INLINE int is_at_hand(const Context *c, int node, int i) {
  return is_kept(c, node) || is_checkpoint(c, &NODES[node], i);
}

/* Each step down a chain asks again for the cells of all rows as far as the next checkpoint. */
INLINE Recent *recent_cell(Context *c, int node, int i) {
  return &c->recent[(i + node * CHECKPOINT) % (4 * CHECKPOINT)];
}

/* The value of a cell after the fill. One that was not kept is worked out again by `value`. */
#define CELL(value, node, i, j)                                                                    \
  (!can_derive(c, i, j) ? ZERO : is_kept(c, node) ? recall(c, node, i, j) : value(c, i, j))
