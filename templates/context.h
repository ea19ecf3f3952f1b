/* The state of one job, and the geometry of its tables.
 *
 * Cell [i, j) of a node is row[i][j]. Every table is reached through row pointers, so a triangle,
 * a band and a ring of recent rows look alike to the code that reads them. */

/* Arrays indexed by position can be read this far beyond both ends of the sequence. */
enum { MARGIN = (REACH + LONGEST_GAP + TILE_CELLS + 2 * LANES + 15) / 16 * 16 };

/* A vector reads the codes of a few positions at which no cell can stand. */
enum { CODE_MARGIN = REACH / 2 + 2 * LANES };

enum { HISTORY = 32 }; /* rows of a split whose adjoints are passed on together */

typedef struct {
  int first, last; /* the columns that hold cells; none if first > last */
} Range;

typedef struct {
  T **row;
  T *cells;
  int depth; /* rows held; 0 for all */
} Table;

typedef struct {
  int32_t *code[MOST_SIDES]; /* per position, what the side there adds to the index */
  T *profiles;               /* a row per context, or null if those would be too many */
  Range *filled;
} Site;

/* weight * row[j] * run[j], which is zero left of column `first`. There may be no run. */
typedef struct {
  const T *row, *run;
  T weight;
  int first;
} Tap;

/* The two terms that a size adds to its sums: with the longest left run, and the longest right. */
typedef struct {
  T *sums;
  T left_weight, right_weight;
  int left, right;
} Diagonal;

typedef struct {
  T *weights; /* by [right length][left length] */

  int tap_count;
  Range *tapped; /* (left length, right length), by their sum */
  Tap *taps;
  T *history; /* the adjoints of the last few rows */

  int largest; /* size on the diagonals; -1 if they are not used */
  T *by_size, *by_difference, *diagonals;
  Diagonal *steps;

  int is_grid;
  T *scaled;             /* the weights times the left run of the current row */
  Range *lefts, *rights; /* the lengths that are allowed beside each of the other side */
  T *tiles;
  V *flows;
} Band;

typedef struct {
  T *rivals;  /* (max, +): per k, the best left operand of any later row, carried to this one */
  T *history; /* (+, x): the adjoints of the last few rows */
} Split;

typedef struct Memo Memo;
typedef struct Team Team;

typedef struct {
  rnagc_job *job;
  int n;
  int span;   /* the longest span of a node inside a pair */
  int stride; /* of arrays indexed by position, margins included */
  int keep;   /* KEEP flags */
  int counting;
  const T *weights, *length_weights;
  uint8_t *sequence;
  int64_t scale_exponent; /* the cells of the whole sequence are scaled by 2 to this power */

  Table inside[NODE_COUNT], outside[NODE_COUNT];
  Table pairs; /* the flow through each pair, by [left residue][right residue] */
  Site sites[SITE_COUNT + 1];
  Band bands[BAND_COUNT + 1];
  Split splits[SPLIT_COUNT + 1];
  int weighty[TRACK_COUNT + 1];    /* whether any residue so far weighs anything in that track */
  T *runs[TRACK_COUNT + 1];        /* the weight of a run, by [length][end] */
  double *cover[TRACK_COUNT + 1];  /* its running sum is how often the track emits a residue */
  T *spans[SPAN_COUNT + 1];        /* by length */
  T *opening, *closing;            /* closing is by [left residue's code][position] */
  T *stacked;
  T *scratch[SCRATCH_COUNT + 1], *flow, *padded, *blank;
  int *listed;
  size_t pair_capacity;
  Memo *memo;
  Team *team;
} Context;

static const NodeSpec PAIRS = {PAIR_DEPTH, 0, LANES, 0};

INLINE Range range_of(const Context *c, const NodeSpec *spec, int i) {
  const int last = spec->flags & EXTERIOR ? c->n : MIN(c->n, i + c->span);
  const int first = MAX(i + spec->least, spec->flags & LAST_COLUMN ? c->n : 0);
  return (Range){MIN(first, last + 1), last};
}

/* The columns that a row owns, padding included. */
INLINE Range extent_of(const NodeSpec *spec, Range row) {
  return (Range){floor_lanes(row.first - spec->pad), past_lanes(row.last) + LANES - 1};
}

INLINE int row_count(const Context *c, const NodeSpec *spec) {
  return spec->flags & FIRST_ROW ? 1 : c->n + 1;
}

INLINE int is_checkpoint(const Context *c, const NodeSpec *spec, int i) {
  return spec->flags & CHECKPOINTED && c->keep & KEEP_TRACE && i % CHECKPOINT == 0;
}

INLINE T *cells(const Context *c, int node, int i) { return c->inside[node].row[i]; }
INLINE T *adjoints(const Context *c, int node, int i) { return c->outside[node].row[i]; }

INLINE int in_band(const Context *c, int node, int i, int j) {
  return NODES[node].flags & EXTERIOR || j - i <= c->span;
}

/* The span must be no shorter than the node's least. */
INLINE T stored(const Context *c, int node, int i, int j) {
  return in_band(c, node, i, j) ? cells(c, node, i)[j] : ZERO;
}

/* Zero the padding before row i; its cells are left for the caller to write. */
INLINE Range begin_row(Context *c, int node, int i) {
  const Range row = range_of(c, &NODES[node], i);
  const int lo = floor_lanes(row.first);
  fill(cells(c, node, i), extent_of(&NODES[node], row).first, lo, ZERO);
  return row;
}

/* Whole vectors run past the end of a row: take back what they wrote there. */
INLINE void end_row(T *cells, Range row) { store(cells + row.last + 1, splat(ZERO)); }

INLINE void accumulate(T *cell, T value) { *cell = add(*cell, value); }
INLINE void vaccumulate(T *cells, V value) { store(cells, vadd(load(cells), value)); }

INLINE void set_rows(const Context *c, T *first, int rows, T value) {
  for (int row = 0; row < rows; row++) fill(first + (size_t)row * c->stride, -MARGIN, c->stride - MARGIN - 1, value);
}

/* A band that is pinned to an end lacks the neighbouring cells that diagonals are made from. */
INLINE int has_diagonals(const BandSpec *spec) {
  return spec->left.most && spec->right.most && !(NODES[spec->node].flags & (FIRST_ROW | LAST_COLUMN));
}

INLINE int has_profiles(int site) { return !PARSING && SITES[site].sides && SITES[site].contexts <= 216; }

INLINE int has_history(const BandSpec *spec) {
  return !spec->right.most && !(NODES[spec->node].flags & FIRST_ROW);
}

/* Make room for one more item in an array on the heap. Returns 0 if there is no memory. */
HELPER int reserve(void *array, size_t *capacity, size_t count, size_t item_size) {
  if (count < *capacity) return 1;
  void *old, *grown;
  memcpy(&old, array, sizeof old);
  if (!(grown = realloc(old, (2 * count + 256) * item_size))) return 0;
  memcpy(array, &grown, sizeof grown);
  *capacity = 2 * count + 256;
  return 1;
}
