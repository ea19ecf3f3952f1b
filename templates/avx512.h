/* The few instructions of AVX-512 that vector arithmetic in C cannot ask for. */

typedef Bits Indices __attribute__((vector_size(VECTOR_BYTES)));

#if defined(RNAGC_BEST32)
#define LANE ((Indices){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#define WHOLE "d "
#else
#define LANE ((Indices){0, 1, 2, 3, 4, 5, 6, 7})
#define WHOLE "q "
#endif

INLINE V avx512_max(V a, V b) {
  __asm__("vmax" PACKED "%2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
}

INLINE uint16_t avx512_above(V a, V b) {
  uint16_t bits;
  __asm__("vcmpgt_oq" PACKED "%2, %1, %0" : "=k"(bits) : "v"(a), "v"(b));
  return bits;
}

/* The other lanes are zero, and their memory is not read. */
INLINE V load_first(const T *from, int lanes) {
  V first;
  __asm__("vmovu" PACKED "%1, %0%{%2%}%{z%}"
          : "=v"(first)
          : "m"(*(const UnalignedV *)from), "Yk"((uint16_t)((1 << lanes) - 1)));
  return first;
}

INLINE Indices load_indices(const int32_t *from) {
  Indices indices;
  if (sizeof(T) == sizeof *from) memcpy(&indices, from, sizeof indices);
  else __asm__("vpmovzxdq %1, %0" : "=v"(indices) : "m"(*(const int32_t(*)[LANES])from));
  return indices;
}

/* The lanes of `low` and then `high` are a table, which the low bits of each index read. */
INLINE V look_up(V low, V high, Indices indices) {
  __asm__("vpermt2" PACKED "%2, %1, %0" : "+v"(low) : "v"(indices), "v"(high));
  return low;
}

/* `set` where the index has that bit, and elsewhere `clear`. */
INLINE V choose(V clear, V set, Indices indices, Bits bit) {
  uint16_t has_bit;
  __asm__("vptestm" WHOLE "%2, %1, %0" : "=k"(has_bit) : "v"(indices), "v"(bit + (Indices){0}));
  __asm__("vblendm" PACKED "%2, %1, %0%{%3%}" : "=v"(clear) : "v"(clear), "v"(set), "Yk"(has_bit));
  return clear;
}
