/* The entry points. */

#include "walks.h"
#include "workspace.h"
#if PARSING
#include "parser.h"
#else
#include "team.h"
#include "strips.h"
#include "scales.h"
#include "passes.h"
#endif

static int rows_to_keep(const rnagc_job *job) {
  if (job->task == RNAGC_OUTSIDE) return KEEP_PAIRS | (job->weight_counts ? KEEP_COUNTS : 0);
  if (job->task == RNAGC_BEST && job->wanted == 1) return KEEP_TRACE;
  return TRACED | (job->task == RNAGC_SAMPLE ? KEEP_SAMPLES : 0);
}

static void count_runs(Context *c) {
  for (int track = 0; track < TRACK_COUNT; track++) {
    double times = 0;
    for (int p = 0; p < c->n && TRACKS[track].site >= 0; p++) {
      times += c->cover[track][p];
      count_site(c, TRACKS[track].site, AT(p), times < 0 && c->job->count_weight > 0 ? 0 : times);
    }
  }
}

static int run_job(rnagc_job *job, int windows) {
  Context context = {
      .job = job,
      .n = job->length,
      .span = MIN(job->length, SPAN_HELICES * job->max_span + SPAN_MARGIN),
      /* An odd number of cache lines, so that the rows of a ring do not fight over cache sets. */
      .stride = (job->length + 2 * MARGIN + 31) / 32 * 32 + 16,
      .keep = rows_to_keep(job),
      .counting = job->weight_counts != NULL,
      .windows = windows,
      /* A thread can start only some windows behind the one before it. */
      .threads = MAX(1, MIN(MIN(job->threads, MOST_THREADS), windows / 2)),
      .weights = job->weights,
      .length_weights = job->length_weights,
  };
  const size_t needed = lay_out(&context);
  if (needed > job->workspace_size) {
    ASAN_UNPOISON_MEMORY_REGION(job->workspace, job->workspace_size);
    job->workspace_size = needed;
    return RNAGC_NEEDS_WORKSPACE;
  }
  job->found = job->pair_count = job->progress = 0;
  initialise(&context);

  fenv_t environment;
  feholdexcept(&environment);
#if defined(RNAGC_SUM) && defined(__SSE2__)
  _mm_setcsr(_mm_getcsr() | 0x8040); /* flush denormals, which are slow, to zero */
#endif
#if PARSING
  const int status = parse(&context);
#else
  const int status = run_passes(&context);
#endif
  if (status == RNAGC_DONE && context.counting) count_runs(&context);
  fesetenv(&environment);
  ASAN_UNPOISON_MEMORY_REGION(job->workspace, job->workspace_size);
  return status;
}

/* Strips must guess their scales ahead, and row by row none is guessed. So a doubtful result is worked
 * out again in that way. An outside pass without `paired` is there for counts, or to vouch for such a
 * result, for which it needs the same scales. */
int rnagc_run(rnagc_job *job) {
  const int n = job->length, by_rows = PARSING || job->weight_counts || (job->task == RNAGC_OUTSIDE && !job->paired);
  if (by_rows || n <= 2 * WINDOW || job->max_span < n) return run_job(job, 1);
  const int status = run_job(job, floor_lanes(n) / WINDOW + 1);
  return SUMMING && (status == RNAGC_OUT_OF_RANGE || status == RNAGC_UNVERIFIED) ? run_job(job, 1) : status;
}

void rnagc_free(void *memory) { free(memory); }
