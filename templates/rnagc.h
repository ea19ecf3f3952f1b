/* The interface of every rnagc kernel. One call does one job, and keeps no state.
 *
 * "Numbers" are of the type and semiring that the kernel was compiled for: see numbers.h.
 * Positions count from 0. A null input has no effect, and a null output is not computed. */

enum rnagc_task {
  RNAGC_BEST,   /* the `wanted` best structures that lie within `band` of the best */
  RNAGC_PARSE,  /* the score of the structure `partners`, and its counts */
  RNAGC_INSIDE, /* log Z */
  RNAGC_SAMPLE, /* log Z and `wanted` structures drawn from the ensemble */
  RNAGC_OUTSIDE /* log Z, pair probabilities and expected counts */
};

enum rnagc_status {
  RNAGC_DONE,
  RNAGC_NEEDS_WORKSPACE, /* call again with `workspace_size` bytes */
  RNAGC_NO_STRUCTURE,    /* nothing derives; for a parse, see `culprit` */
  RNAGC_OUT_OF_RANGE,    /* this number type cannot hold the answer */
  RNAGC_UNVERIFIED,      /* done, but only an outside pass can show that no underflow mattered */
  RNAGC_OUT_OF_MEMORY,
  RNAGC_CANCELLED
};

typedef struct {
  int32_t left, right;
  double probability;
} rnagc_pair;

typedef struct {
  int32_t task;
  int32_t length;
  int32_t max_span;        /* a pair i < j needs j - i < max_span */
  const uint8_t *sequence; /* A, C, G, U and N are 0 to 4 */

  /* The model, in numbers, laid out as its description says. */
  const void *weights;
  const void *length_weights;
  int64_t length_capacity;

  /* Evidence, in numbers: a factor for each residue that is unpaired, opens or closes a pair. */
  const void *unpaired, *opening, *closing;
  const void *stacked;     /* for each residue, each time that its pair stacks on another */
  const int32_t *groups;   /* only residues of one group can pair */
  const void *pair_matrix; /* length x length; the upper triangle is read */
  /* Compressed sparse rows of pair factors, columns ascending. */
  const int64_t *pair_starts;
  const int32_t *pair_columns;
  const void *pair_values;
  int32_t listed_pairs_only;

  /* An alignment, if `rows` is not 0. Positions are then columns, and only listed pairs can form. */
  int32_t rows;
  const double *row_shares;  /* these add up to one, in the unit of the numbers */
  const double *log_weights; /* laid out as `weights` is */
  const int32_t *first_sides; /* per site, its place in `side_kinds` */
  const int32_t *side_kinds; /* per site and side; sides that read alike share their codes */
  const int32_t *row_codes;  /* what a side adds to the index, by [kind][position][row] */
  int32_t row_margin;        /* its positions run from -row_margin to `length` */

  const int32_t *partners; /* -1 for an unpaired residue */
  int32_t threads;         /* how many may share the work of a long sequence */
  int64_t wanted;
  double band;
  uint64_t seed;
  double count_weight; /* counts are multiplied by this before they are added */
  double cutoff;       /* `pairs` lists those of higher probability; none if this is 0 */

  double score;     /* the best score, the parse's score, or log Z */
  int64_t found;    /* how many structures were written */
  char *structures; /* `wanted` x length, in dot-bracket */
  double *scores;   /* of each structure; for a sample, the log of its probability */
  int32_t culprit;  /* the residue that opens the loop that has no parse; -1 for the exterior */
  double *probabilities; /* length x length, zeroed by the caller; made symmetric */
  double *paired;        /* per residue; the other two are made only with this */
  rnagc_pair *pairs;     /* by row; the caller gives it to rnagc_free */
  int64_t pair_count;
  size_t pair_capacity;
  double *weight_counts, *length_counts; /* laid out as the weights are, and added to */

  void *workspace; /* aligned to 64 bytes */
  size_t workspace_size;
  volatile int64_t progress; /* rises with each row of each pass, and each structure */
  volatile int32_t cancelled; /* another thread may set this */
} rnagc_job;

int rnagc_run(rnagc_job *job);
void rnagc_free(void *memory);
