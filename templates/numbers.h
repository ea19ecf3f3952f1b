/* The semiring, and vectors of its numbers. Compile with one of:
 *
 *   RNAGC_BEST32  (max, +) on floats, exact while the weights are small whole numbers
 *   RNAGC_BEST64  (max, +) on doubles
 *   RNAGC_PARSER  the same, for the one structure that is given
 *   RNAGC_SUM     (+, x) on doubles, with a scale per residue
 *   RNAGC_LOGSUM  (+, x) on logarithms: far slower, but never out of range */

#include <fenv.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* <immintrin.h> takes a second to compile. So builtins stand in for it where gcc and clang spell
 * them alike, and elsewhere single instructions. */
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline, unused))
#define ROUTINE static __attribute__((noinline, unused))
#define HELPER static __attribute__((unused))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#if defined(RNAGC_BEST32)
typedef float T;
typedef uint32_t Bits;
#define X86(operation) operation##_ps
#define AVX(operation) __builtin_ia32_##operation##ps256
#define PACKED "ps "
#else
typedef double T;
typedef uint64_t Bits;
#define X86(operation) operation##_pd
#define AVX(operation) __builtin_ia32_##operation##pd256
#define PACKED "pd "
#endif

#if defined(RNAGC_SUM) || defined(RNAGC_LOGSUM)
#define SUMMING 1
#else
#define SUMMING 0
#endif

#if defined(RNAGC_PARSER)
#define PARSING 1
#else
#define PARSING 0
#endif

#if defined(RNAGC_LOGSUM) || PARSING
#define VECTOR_BYTES 8
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86_MAX avx512_max
#define X86_ABOVE avx512_above
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#define X86_MAX AVX(max)
#define X86_ABOVE(a, b) AVX(movmsk)((V)((a) > (b)))
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86_MAX X86(_mm_max)
#define X86_ABOVE(a, b) X86(_mm_movemask)((V)((a) > (b)))
#else
#define VECTOR_BYTES 16
#endif

typedef T V __attribute__((vector_size(VECTOR_BYTES)));
typedef T UnalignedV __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));

/* A tile is as many vectors as a routine can hold twice over in 16 registers. */
enum { LANES = VECTOR_BYTES / sizeof(T), TILE = 6, TILE_CELLS = TILE * LANES };

INLINE V load(const T *from) { return *(const UnalignedV *)from; }
INLINE void store(T *to, V value) { *(UnalignedV *)to = value; }
INLINE V splat(T value) { return value - (V){0}; }

#define UNROLLED _Pragma("GCC unroll 16")
#define UNROLLED_FULLY _Pragma("GCC unroll 64")

#if VECTOR_BYTES == 64
#include "avx512.h"
#endif

#if defined(RNAGC_SUM)

#define ZERO 0.0
#define ONE 1.0
#define MUL(a, b) ((a) * (b))
#define DIV(a, b) ((a) / (b))
INLINE T add(T a, T b) { return a + b; }
INLINE V vadd(V a, V b) { return a + b; }
INLINE double linear(T value) { return value; }

/* The outside pass starts this high, so that it overflows at any cell that counts for so much
 * that an underflow of its inside value could matter. */
#define SEED 0x1p332
#define PROBABILITY(flow) ((flow) * (1 / SEED))

#else

#define ZERO ((T)(-INFINITY))
#define ONE ((T)0)
#define MUL(a, b) ((a) + (b))
#define DIV(a, b) ((a) - (b))
#define SEED ONE
#define PROBABILITY(flow) exp(flow)
INLINE double linear(T value) { return exp(value); }

#if defined(RNAGC_LOGSUM)
ROUTINE T log_add(T high, T low) { return high + log1p(exp(low - high)); }
INLINE T add(T a, T b) {
  const T high = MAX(a, b), low = MIN(a, b);
  return low > high - 37 ? log_add(high, low) : high;
}
#else
INLINE T add(T a, T b) { return MAX(a, b); }
#endif

INLINE V vadd(V a, V b) {
#if defined(X86_MAX)
  return X86_MAX(a, b);
#else
  for (int lane = 0; lane < LANES; lane++) a[lane] = add(a[lane], b[lane]);
  return a;
#endif
}

#endif

INLINE T lane_sum(V vector) {
#if VECTOR_BYTES == 64
  UNROLLED for (int half = LANES / 2; half; half /= 2) vector = vadd(vector, look_up(vector, vector, LANE ^ half));
  return vector[0];
#else
  T sum = vector[0];
  for (int lane = 1; lane < LANES; lane++) sum = add(sum, vector[lane]);
  return sum;
#endif
}

INLINE V probabilities(V flow) {
#if defined(RNAGC_SUM)
  return PROBABILITY(flow);
#else
  for (int lane = 0; lane < LANES; lane++) flow[lane] = (T)PROBABILITY(flow[lane]);
  return flow;
#endif
}

/* A bit for each lane in which a is greater than b. */
INLINE uint64_t lanes_above(V a, V b) {
#if defined(X86_ABOVE)
  return (uint64_t)X86_ABOVE(a, b);
#else
  uint64_t bits = 0;
  for (int lane = 0; lane < LANES; lane++) bits |= (uint64_t)(a[lane] > b[lane]) << lane;
  return bits;
#endif
}

/* Hides where a pointer came from, or the compiler keeps an index register for each vector. */
INLINE const T *opaque(const T *pointer) {
  __asm__("" : "+r"(pointer));
  return pointer;
}

INLINE int floor_lanes(int j) { return j & -LANES; }
/* One past the vector that holds j. */
INLINE int past_lanes(int j) { return floor_lanes(j) + LANES; }

/* Whole vectors, so up to one past `hi`. Most rows are too short to pay for a call of memset or
 * memcpy, which the compiler would put in if it could follow the pointer. */
INLINE void fill(T *row, int lo, int hi, T value) {
  for (int j = lo; j <= hi; j += LANES) store((T *)opaque(row + j), splat(value));
}

INLINE void copy(T *to, const T *from, int lo, int hi) {
  for (int j = lo; j <= hi; j += LANES) store(to + j, load(opaque(from + j)));
}

/* Tiles end with the row, so the short one is the first, where there is least work. */
INLINE int tile_width(int j, int hi) { return ((hi - j) / LANES) % TILE + 1; }

/* Calls an inlined routine with a constant width, so that its accumulators become registers. */
#define WITH_WIDTH(width, routine, ...)                                                            \
  switch (width) {                                                                                 \
  case 1: routine(1, __VA_ARGS__); break;                                                          \
  case 2: routine(2, __VA_ARGS__); break;                                                          \
  case 3: routine(3, __VA_ARGS__); break;                                                          \
  case 4: routine(4, __VA_ARGS__); break;                                                          \
  case 5: routine(5, __VA_ARGS__); break;                                                          \
  default: routine(6, __VA_ARGS__);                                                                \
  }
#define EACH(v, width) _Pragma("GCC unroll 6") for (int v = 0; v < (width); v++)
