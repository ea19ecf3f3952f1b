/* Threads that share the strips of one pass. Each takes the next strip, and stays some windows
 * behind the thread that has the one before. They add in the same order as one thread would. */

#include <pthread.h>

enum { FINISHED = INT32_MAX };

/* Does the strip that is `turn`-th in its pass, and returns a status. */
typedef int StripWork(Context *c, int turn);

struct Team {
  Context context; /* as it was before the pass */
  StripWork *work;
  int strips;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int members, next_turn, status;
  int exceptions; /* the floating-point flags that the members raised */
  struct {
    int turn, steps;
  } reached[MOST_THREADS + 1]; /* of the strips in flight, by turn */
};

/* Wait until the strip before this one has done so many steps. */
static void wait_for(const Context *c, int turn, int steps) {
  Team *team = c->team;
  if (!team || !turn) return;
  const int slot = (turn - 1) % (MOST_THREADS + 1);
  pthread_mutex_lock(&team->lock);
  while (team->reached[slot].turn == turn - 1 && team->reached[slot].steps < steps)
    pthread_cond_wait(&team->changed, &team->lock);
  pthread_mutex_unlock(&team->lock);
}

static void announce(const Context *c, int turn, int steps) {
  Team *team = c->team;
  if (!team) return;
  pthread_mutex_lock(&team->lock);
  team->reached[turn % (MOST_THREADS + 1)].steps = steps;
  pthread_cond_broadcast(&team->changed);
  pthread_mutex_unlock(&team->lock);
}

static void take_turns(Context *c) {
  Team *team = c->team;
  pthread_mutex_lock(&team->lock);
  while (team->next_turn < team->strips && team->status == RNAGC_DONE) {
    const int turn = team->next_turn++, slot = turn % (MOST_THREADS + 1);
    team->reached[slot].turn = turn, team->reached[slot].steps = 0;
    pthread_mutex_unlock(&team->lock);
    const int status = team->work(c, turn);
    announce(c, turn, FINISHED);
    pthread_mutex_lock(&team->lock);
    if (status != RNAGC_DONE) team->status = status;
  }
  team->exceptions |= fetestexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
  pthread_mutex_unlock(&team->lock);
}

static void *serve(void *argument) {
  Team *team = argument;
  pthread_mutex_lock(&team->lock);
  Context own = team->context;
  const int member = team->members++;
  pthread_mutex_unlock(&team->lock);
  take_own_arrays(&own, member);
  take_turns(&own);
  return NULL;
}

/* New threads inherit the floating-point mode. If one cannot be had, the others do its share. */
static int each_strip(Context *c, StripWork *work, int strips, int threads) {
  int status = RNAGC_DONE;
  for (int turn = 0; threads == 1 && turn < strips && status == RNAGC_DONE; turn++) status = work(c, turn);
  if (threads == 1) return status;
  Team team = {*c, work, strips, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .members = 1};
  c->team = team.context.team = &team;
  pthread_t others[MOST_THREADS];
  int started = 0;
  while (started < threads - 1 && !pthread_create(&others[started], NULL, serve, &team)) started++;
  take_turns(c);
  while (started) pthread_join(others[--started], NULL);
  c->team = NULL;
  feraiseexcept(team.exceptions);
  return team.status;
}
