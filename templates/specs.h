/* The types in which a generated kernel describes its grammar to the shared routines. */

#include "numbers.h"
#include "rnagc.h"

enum { UNKNOWN = 4, OFF_THE_END = 5, MOST_RESIDUES = 16 };

/* A node's properties. The KEEP flags say which jobs need all of its rows. */
enum {
  KEEP_TRACE = 1,
  KEEP_CHAINS = 2, /* more than one traceback */
  KEEP_PAIRS = 4,
  KEEP_SAMPLES = 8,
  KEEP_COUNTS = 16,
  CHECKPOINTED = 32, /* of the rest, every CHECKPOINT-th row is kept */
  EXTERIOR = 64,     /* outside all pairs: not limited to the band */
  FIRST_ROW = 128,   /* only spans that start the sequence */
  LAST_COLUMN = 256, /* only spans that end it */
  HAS_PAIRS = 512
};

enum { CHECKPOINT = 16, TRACED = KEEP_TRACE | KEEP_CHAINS };

typedef struct {
  int depth; /* rows read at one time; 0 for all */
  int least; /* the shortest span that has a cell */
  int pad;   /* zeros before that cell, for readers that start early */
  int flags;
} NodeSpec;

/* A dense table over residues. Those of one side stand at fixed offsets from one position. */
typedef struct {
  size_t offset;
  int sides, residues;
  int last_size; /* entries spanned by the last side */
  int contexts;  /* values that the other sides take together */
  int pairs;     /* that it reads, with their right halves on the last side; it counts only where they form */
  struct {
    int side, offset, radix, stride;
  } residue[MOST_RESIDUES];
  struct {
    int left_side, left_offset, right_offset;
  } pair[2];
} SiteSpec;

/* Unpaired runs that are scored alike. */
typedef struct {
  int longest;
  int site; /* scores each residue; -1 for none */
} TrackSpec;

typedef struct {
  int track, least, most;
} GapSpec;

/* Two nodes side by side. */
typedef struct {
  int node, left, right;
  int shortest; /* that the left one derives; its row may start earlier, with those of its recursion */
} SplitSpec;

/* One node between two bounded runs. A side without a run has one of length 0. */
typedef struct {
  int node, child;
  GapSpec left, right;
} BandSpec;

INLINE int band_entry(const BandSpec *spec, int l, int r) { return r * (spec->left.most + 1) + l; }
INLINE int band_entries(const BandSpec *spec) { return band_entry(spec, 0, spec->right.most + 1); }
