/* The state of one job, and the geometry of its tables.
 *
 * Cell [i, j) of a node is row[i][j]. Every table is reached through row pointers, so a triangle,
 * a band and a ring of recent rows look alike to the code that reads them. */

/* Arrays indexed by position can be read this far beyond both ends of the sequence. */
enum { MARGIN = (REACH + LONGEST_GAP + TILE_CELLS + 2 * LANES + 15) / 16 * 16 };

/* A vector reads the codes of a few positions at which no cell can stand. */
enum { CODE_MARGIN = REACH / 2 + 2 * LANES };

/* Long sequences are worked in strips of rows, and each strip in windows of columns: see strips.h.
 * A window is whole tiles of any routine, and wider than all that a cell reads beside itself. */
enum { STRIP = 32, WIDE = 12 * LANES, WINDOW = MAX(SUMMING ? 2 : 4, (MARGIN + WIDE - 1) / WIDE) * WIDE };

enum { MOST_THREADS = 16 };
enum { BATCH = VECTOR_BYTES == 64 ? 4 : 2 }; /* tiles that the registers can hold */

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
  T *profiles;               /* its weights by the position of the last side: see profile_count */
  Range *filled;
  T *flows; /* with one side: by its position, the flow that is still to be counted */
} Site;

/* weight * row[j] * run[j], which is zero left of column `first`. */
typedef struct {
  const T *row, *run;
  T weight;
  int first;
} Tap;

/* The two terms that a size adds to its sums: with the longest left run, and the longest right. */
typedef struct {
  T left_weight, right_weight;
  int left, right;
} Diagonal;

typedef struct {
  T *weights; /* by [right length][left length] */
  T *scaled;  /* weights times the left runs of the current row */

  int tap_count;
  Range *tapped; /* (left length, right length), by their sum */
  Tap *taps;

  Table history; /* with a left run alone: the adjoints of the last few rows, the newest first */
  T *batch;      /* and the sums so far of BATCH rows */
  int batch_row, batch_window;

  int largest; /* size on the diagonals; -1 if they are not used */
  T *by_size, *by_difference;
  Diagonal *steps;
  Table diagonals;
  T *carried; /* by [row of the strip][size], what one window hands to the next */

  int is_grid;
  Range *lefts, *rights; /* the lengths that are allowed beside each of the other side */
  T *tiles;
  V *flows;
} Band;

typedef struct {
  T *rivals; /* (max, +): per k, the best left operand of any later row, carried to this one */
  T *column, *column_adjoints; /* of the right operand, if only its last column is read */

  /* By row of the strip. */
  int *listed, counts[STRIP]; /* the splits so far that count */
  T *history;                 /* the node's adjoints */
  T *owed;                    /* the left operand's adjoints in windows that are still to come */
  uint32_t *users;            /* per k, a bit for each row whose left operand is not zero */
} Split;

/* How large the cells of a finished row are, as log2 without their scale. */
typedef struct {
  int row;
  int64_t bits;
} Size;

/* What the residues that have been begun amount to. */
typedef struct {
  Size size;                    /* of the highest row that is known */
  int64_t scale_exponent;       /* cells that span them all are scaled by 2 to this power */
  int weighty[TRACK_COUNT + 1]; /* whether any of them weighs anything in that track */
} Begun;

/* A cell that a traceback has worked out again. An empty slot has `node` 0, so nodes count from 1. */
typedef struct {
  int node, i, j;
  T value;
} Recent;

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
  Begun begun, *shared_begun;

  int windows, threads;
  Range strip, window;
  int window_number; /* from the right */
  int is_first_window;

  Table inside[NODE_COUNT], outside[NODE_COUNT];
  Table pairs; /* the flow through each pair, by [left residue][right residue] */
  Site sites[SITE_COUNT + 1];
  Band bands[BAND_COUNT + 1];
  Split splits[SPLIT_COUNT + 1];
  T *runs[TRACK_COUNT + 1];        /* the weight of a run, by [length][end] */
  double *cover[TRACK_COUNT + 1];  /* its running sum is how often the track emits a residue */
  V *wide_cover[TRACK_COUNT + 1];  /* more of that, with its lanes still to be added up */
  T *spans[SPAN_COUNT + 1];        /* by length */
  T *opening, *closing;            /* closing is by [left residue's code][position] */
  T *stacked;
  T *scratch[SCRATCH_COUNT + 1], *flow, *padded, *blank;
  int *listed;
  T *paired;
  uintptr_t own_arrays; /* each thread has `own_size` bytes from here on */
  size_t own_size;
  Recent recent[4 * CHECKPOINT];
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

/* A node with one row or one column is filled at once, in the last window. */
INLINE int is_pinned(int node) { return NODES[node].flags & (FIRST_ROW | LAST_COLUMN); }
INLINE int is_last_window(const Context *c) { return !c->window_number; }

INLINE Range overlap(Range a, Range b) { return (Range){MAX(a.first, b.first), MIN(a.last, b.last)}; }

/* The columns of row i that are being worked on. */
INLINE Range in_window(const Context *c, int node, int i) {
  const Range row = range_of(c, &NODES[node], i);
  return is_pinned(node) ? row : overlap(row, c->window);
}

/* Zero the padding before row i; its cells are left for the caller to write. */
INLINE Range begin_row(Context *c, int node, int i) {
  if (c->is_first_window || is_pinned(node)) {
    const Range row = range_of(c, &NODES[node], i);
    const int lo = extent_of(&NODES[node], row).first, hi = floor_lanes(row.first);
    /* In a ring, the row that had this place left most of the padding behind. */
    const int depth = c->inside[node].depth, reused = depth && i + depth <= c->n && !(NODES[node].flags & CHECKPOINTED);
    fill(cells(c, node, i), lo, reused ? MIN(hi, lo + depth - 1) : hi, ZERO);
  }
  return in_window(c, node, i);
}

/* Whole vectors run past the end of a row: take back what they wrote there. */
INLINE void end_row(const Context *c, T *cells, Range row) {
  if (is_last_window(c)) store(cells + row.last + 1, splat(ZERO));
}

INLINE void accumulate(T *cell, T value) { *cell = add(*cell, value); }
INLINE void vaccumulate(T *cells, V value) { store(cells, vadd(load(cells), value)); }

INLINE void set_rows(const Context *c, T *first, int rows, T value) {
  for (int row = 0; row < rows; row++) fill(first + (size_t)row * c->stride, -MARGIN, c->stride - MARGIN - 1, value);
}

/* Point `count` rows at the places of a ring, round and round. */
HELPER void point_ring(Table *table, int count, int stride) {
  for (int i = 0; i < MIN(count, table->depth); i++) table->row[i] = table->cells + (size_t)i * stride + MARGIN;
  for (int known = table->depth; known && known < count; known *= 2)
    memcpy(table->row + known, table->row, (size_t)MIN(known, count - known) * sizeof(T *));
}

/* A band that is pinned to an end lacks the neighbouring cells that diagonals are made from. */
INLINE int has_diagonals(const BandSpec *spec) {
  return spec->left.most && spec->right.most && !is_pinned(spec->node);
}

/* Each window has its own sums along the diagonals, with a margin of zeros to the next. */
INLINE int diagonal_stride(const Context *c) { return c->stride + (c->windows - 1) * 2 * MARGIN; }

/* A site of one side has a single profile, which is worked out before the passes. */
INLINE int is_tabulated(int site) { return !PARSING && SITES[site].sides == 1; }

/* Few cells can form all the pairs that such a site reads, so its table is read for those alone. */
INLINE int is_sparse(int site) {
  return !CAN_PAIR[0][0] && SITES[site].pairs && SITES[site].contexts > (SITES[site].pairs > 1 ? 36 : 216);
}

INLINE int has_few_contexts(int site) { return SITES[site].contexts <= 216; }

/* Any other has a profile for each context. If those are many, the rows of a short sequence at least
 * keep theirs for the outside pass. */
INLINE int profile_count(const Context *c, int site) {
  if (PARSING || SITES[site].sides < 2 || is_sparse(site)) return 0;
  if (has_few_contexts(site)) return SITES[site].contexts;
  return SITES[site].sides == 2 && c->keep & KEEP_PAIRS && c->n <= 512 ? c->n + 2 * CODE_MARGIN : 0;
}

INLINE int has_history(const BandSpec *spec) {
  return !spec->right.most && !(NODES[spec->node].flags & FIRST_ROW);
}

INLINE int is_column(const SplitSpec *of) { return is_pinned(of->node) == LAST_COLUMN; }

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
