/* Threads that share the long rows of one job. They live for that job only. */

#include <pthread.h>

enum { MOST_THREADS = 16, CELLS_PER_THREAD = 400 }; /* a shorter row is not worth waking one for */

/* Does part `part` of `parts`, with a context whose work arrays are the thread's own. */
typedef void Share(Context *c, const void *work, int part, int parts);

typedef struct {
  Team *team;
  pthread_t thread;
  int part;
} Member;

struct Team {
  const Context *context;
  Member members[MOST_THREADS];
  int size; /* the job's own thread included */
  pthread_mutex_t lock;
  pthread_cond_t changed;
  Share *share; /* null once the job is over */
  const void *work;
  int round, parts, busy;
  int exceptions; /* the floating-point flags that the members raised */
};

HELPER void *serve(void *argument) {
  const Member *member = argument;
  Team *team = member->team;
  pthread_mutex_lock(&team->lock);
  for (int round = 0;; round = team->round) {
    while (team->round == round) pthread_cond_wait(&team->changed, &team->lock);
    if (!team->share) break;
    if (member->part >= team->parts) continue;
    pthread_mutex_unlock(&team->lock);
    Context own = *team->context;
    own.listed += (size_t)member->part * own.stride;
    feclearexcept(FE_ALL_EXCEPT);
    team->share(&own, team->work, member->part, team->parts);
    pthread_mutex_lock(&team->lock);
    team->exceptions |= fetestexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    if (!--team->busy) pthread_cond_broadcast(&team->changed);
  }
  pthread_mutex_unlock(&team->lock);
  return NULL;
}

HELPER void announce(Team *team, Share *share, const void *work, int parts) {
  pthread_mutex_lock(&team->lock);
  team->share = share, team->work = work, team->parts = parts, team->busy = parts - 1;
  team->round++;
  pthread_cond_broadcast(&team->changed);
  pthread_mutex_unlock(&team->lock);
}

/* Do the work of a row of so many cells, and return when all of it is done. */
HELPER void share_out(Context *c, Share *share, const void *work, int cells) {
  Team *team = c->team;
  const int parts = team ? MAX(1, MIN(team->size, cells / CELLS_PER_THREAD)) : 1;
  if (parts > 1) announce(team, share, work, parts);
  share(c, work, 0, parts);
  if (parts == 1) return;
  pthread_mutex_lock(&team->lock);
  while (team->busy) pthread_cond_wait(&team->changed, &team->lock);
  feraiseexcept(team->exceptions);
  team->exceptions = 0;
  pthread_mutex_unlock(&team->lock);
}

/* Only sums are shared: the best structure skips most splits, and those are all that is shared. */
INLINE int team_size(const Context *c) {
  return SUMMING ? MAX(1, MIN(MIN(c->job->threads, MOST_THREADS), c->span / CELLS_PER_THREAD)) : 1;
}

/* New threads inherit the floating-point mode. If one cannot be had, the team is smaller. */
HELPER void start_team(Context *c, Team *team) {
  if (team_size(c) == 1) return;
  *team = (Team){.context = c, .size = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  c->team = team;
  for (; team->size < team_size(c); team->size++) {
    Member *member = &team->members[team->size];
    member->team = team, member->part = team->size;
    if (pthread_create(&member->thread, NULL, serve, member)) break;
  }
}

HELPER void stop_team(Context *c) {
  if (!c->team) return;
  announce(c->team, NULL, NULL, 0);
  for (int k = 1; k < c->team->size; k++) pthread_join(c->team->members[k].thread, NULL);
  c->team = NULL;
}
