/* From the filled tables to structures: the best one, samples, and the next best in order. */

typedef struct {
  Cell *cells;
  size_t count, capacity;
} Stack;

/* SplitMix64 (Steele, Lea and Flood 2014), as a number in (0, 1]. */
HELPER double uniform(uint64_t *state) {
  uint64_t z = *state += 0x9E3779B97F4A7C15u;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
  z = (z ^ z >> 27) * 0x94D049BB133111EBu;
  return (double)(((z ^ z >> 31) >> 11) + 1) * 0x1p-53;
}

/* Weights lie on a grid, so sums are exact in any order until they outgrow a double. */
INLINE T exactly(T total) { return sizeof(T) < sizeof(double) ? total : total - fabs(total) * 0x1p-50; }

/* Follow one derivation down from the whole sequence: the best, or in (+, x) a random one. */
HELPER int walk(Context *c, Stack *stack, uint64_t *random, char *structure, double *log_probability) {
  double probability = 1;
  *log_probability = 0;
  if (structure) memset(structure, '.', (size_t)c->n);
  for (Cell cell = {0, 0, c->n};; cell = stack->cells[--stack->count]) {
    Choice choice;
    choice.total = cell_value(c, cell), choice.bar = exactly(choice.total);
    choice.value = ZERO, choice.ranking = NULL;
    /* Rounding can carry a draw past the last option. */
    for (int draws = SUMMING ? 8 : 1; draws && choice.value == ZERO; draws--) {
      if (SUMMING) choice.left = uniform(random);
      offer_options(c, cell, &choice);
    }
    if (choice.value == ZERO) return RNAGC_OUT_OF_RANGE;
    if (SUMMING && (probability *= linear(DIV(choice.value, choice.total))) < 1e-200)
      *log_probability += log(probability), probability = 1;
    for (int k = 0; structure && k < choice.pair_count; k++)
      structure[choice.pairs[k].first] = '(', structure[choice.pairs[k].last] = ')';
    for (int k = 0; k < choice.cell_count; k++) {
      if (!reserve(&stack->cells, &stack->capacity, stack->count, sizeof(Cell))) return RNAGC_OUT_OF_MEMORY;
      stack->cells[stack->count++] = choice.cells[k];
    }
    if (!stack->count) break;
  }
  *log_probability += log(probability);
  return RNAGC_DONE;
}

HELPER int walk_all(Context *c) {
  rnagc_job *job = c->job;
  Stack stack = {0};
  uint64_t random = job->seed;
  int status = RNAGC_DONE;
  for (; job->found < job->wanted && status == RNAGC_DONE; job->found++, job->progress++) {
    double log_probability;
    char *structure = job->structures ? job->structures + job->found * c->n : NULL;
    status = job->cancelled ? RNAGC_CANCELLED : walk(c, &stack, &random, structure, &log_probability);
    if (job->scores && status == RNAGC_DONE) job->scores[job->found] = SUMMING ? log_probability : job->score;
  }
  free(stack.cells);
  return status;
}

/* The k best. A candidate is a derivation begun, with the cells that it has still to derive. The
 * tables tell exactly how good its best completion is, so candidates leave the heap in order. */

typedef struct {
  Cell item; /* a cell, or a pair (i, j) */
  size_t next;
} Link; /* lists share their tails; 0 ends a list */

typedef struct {
  double deficit; /* how far its best completion falls short of the best structure */
  size_t cells, pairs;
} Candidate;

struct Ranking {
  Link *links;
  size_t link_count, link_capacity;
  Candidate *heap;
  size_t heap_count, heap_capacity;
  Candidate current, next; /* next: `current` with an option that costs nothing */
  int has_next, failed;
  double bound; /* the greatest deficit that can still be wanted */
};

HELPER size_t prepend(Ranking *ranking, Cell item, size_t list) {
  if (!reserve(&ranking->links, &ranking->link_capacity, ranking->link_count, sizeof(Link)))
    return ranking->failed = 1, list;
  ranking->links[ranking->link_count] = (Link){item, list};
  return ranking->link_count++;
}

HELPER void rank_option(Ranking *ranking, const Choice *choice) {
  Candidate candidate = ranking->current;
  const int costless = !ranking->has_next && choice->value >= exactly(choice->total);
  if (!costless) candidate.deficit += (double)choice->total - choice->value;
  if (!costless && candidate.deficit > ranking->bound) return;
  for (int k = 0; k < choice->cell_count; k++)
    candidate.cells = prepend(ranking, choice->cells[k], candidate.cells);
  for (int k = 0; k < choice->pair_count; k++)
    candidate.pairs = prepend(ranking, (Cell){0, choice->pairs[k].first, choice->pairs[k].last}, candidate.pairs);
  if (costless) {
    ranking->next = candidate, ranking->has_next = 1;
  } else if (reserve(&ranking->heap, &ranking->heap_capacity, ranking->heap_count, sizeof candidate)) {
    size_t k = ranking->heap_count++;
    for (; k && ranking->heap[(k - 1) / 2].deficit > candidate.deficit; k = (k - 1) / 2)
      ranking->heap[k] = ranking->heap[(k - 1) / 2];
    ranking->heap[k] = candidate;
  } else {
    ranking->failed = 1;
  }
}

HELPER Candidate pop_candidate(Ranking *ranking) {
  Candidate *heap = ranking->heap;
  const Candidate best = heap[0], last = heap[--ranking->heap_count];
  size_t k = 0;
  for (size_t child; (child = 2 * k + 1) < ranking->heap_count; k = child) {
    child += child + 1 < ranking->heap_count && heap[child + 1].deficit < heap[child].deficit;
    if (last.deficit <= heap[child].deficit) break;
    heap[k] = heap[child];
  }
  heap[k] = last;
  return best;
}

HELPER int by_deficit(const void *a, const void *b) {
  const Candidate *x = a, *y = b;
  if (x->deficit != y->deficit) return x->deficit < y->deficit ? -1 : 1;
  return (x->cells > y->cells) - (x->cells < y->cells);
}

/* Each candidate ends in a structure of its own, so those past the number wanted can go. */
HELPER void trim(Ranking *ranking, size_t wanted) {
  if (ranking->heap_count < 2 * wanted + 64) return;
  qsort(ranking->heap, ranking->heap_count, sizeof(Candidate), by_deficit);
  ranking->heap_count = wanted;
  ranking->bound = nextafter(ranking->heap[wanted - 1].deficit, -INFINITY);
}

HELPER int complete(Context *c, Ranking *ranking) {
  while (ranking->current.cells && !ranking->failed) {
    const Link link = ranking->links[ranking->current.cells];
    Choice choice;
    choice.total = cell_value(c, link.item), choice.ranking = ranking;
    choice.bar = exactly(choice.total - (T)MAX(0, ranking->bound - ranking->current.deficit));
    ranking->current.cells = link.next, ranking->has_next = 0;
    offer_options(c, link.item, &choice);
    if (!ranking->has_next && !ranking->failed) return RNAGC_OUT_OF_RANGE;
    ranking->current = ranking->next;
    trim(ranking, (size_t)(c->job->wanted - c->job->found));
  }
  return ranking->failed ? RNAGC_OUT_OF_MEMORY : c->job->cancelled ? RNAGC_CANCELLED : RNAGC_DONE;
}

HELPER int rank_all(Context *c) {
  rnagc_job *job = c->job;
  Ranking ranking = {.link_count = 1, .bound = job->band};
  ranking.current.cells = prepend(&ranking, (Cell){0, 0, c->n}, 0);
  int status;
  while ((status = complete(c, &ranking)) == RNAGC_DONE) {
    char *structure = memset(job->structures + job->found * c->n, '.', (size_t)c->n);
    for (size_t k = ranking.current.pairs; k; k = ranking.links[k].next)
      structure[ranking.links[k].item.i] = '(', structure[ranking.links[k].item.j] = ')';
    job->scores[job->found++] = job->score - ranking.current.deficit;
    job->progress++;
    if (job->found == job->wanted || !ranking.heap_count) break;
    ranking.current = pop_candidate(&ranking);
  }
  free(ranking.links), free(ranking.heap);
  return status;
}
