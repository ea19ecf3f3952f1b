/* row[j] = table[code[j]], in whole vectors, so up to one past `hi`. */

#if VECTOR_BYTES == 64
/* One instruction looks a vector up in two registers, which hold a page of the table. */
enum { PAGE = 2 * LANES };

INLINE void gather_pages(int pages, T *restrict row, const T *table, int size, const int32_t *code, int lo, int hi) {
  V held[16];
  UNROLLED for (int k = 0; k < 2 * pages; k++)
    held[k] = load_first(table + k * LANES, MAX(0, MIN(LANES, size - k * LANES)));
  for (int j = lo; j <= hi; j += LANES) {
    const Indices index = load_indices(code + j);
    V found[8];
    UNROLLED for (int k = 0; k < pages; k++) found[k] = look_up(held[2 * k], held[2 * k + 1], index);
    UNROLLED for (int bit = 1; bit < pages; bit *= 2)
      UNROLLED for (int k = 0; k < pages; k += 2 * bit) found[k] = choose(found[k], found[k + bit], index, bit * PAGE);
    store(row + j, found[0]);
  }
}
#endif

ROUTINE void gather(T *restrict row, const T *table, int size, const int32_t *code, int lo, int hi) {
#if VECTOR_BYTES == 64
  if (size <= 128) {
    if (size <= 32) gather_pages(32 / PAGE, row, table, size, code, lo, hi);
    else gather_pages(128 / PAGE, row, table, size, code, lo, hi);
    return;
  }
#endif
  (void)size;
  /* Hardware gathers are slower than this on many CPUs, so the compiler is kept from using them. */
  for (ptrdiff_t j = lo; j <= hi; j += LANES)
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
      Bits bits;
      memcpy(&bits, table + code[j + lane], sizeof bits);
      __asm__("" : "+r"(bits));
      memcpy(row + j + lane, &bits, sizeof bits);
    }
}

/* The same where neither `a` nor `b` is zero, and zero elsewhere. */
ROUTINE void gather_where(T *restrict row, const T *table, const int32_t *code, const T *a, const T *b, int lo,
                          int hi) {
  for (int start = lo; start <= hi; start += 64) {
    uint64_t bits = 0;
    for (int j = start; j <= MIN(hi, start + 63); j += LANES) {
      bits |= (lanes_above(load(a + j), splat(ZERO)) & lanes_above(load(b + j), splat(ZERO))) << (j - start);
      store(row + j, splat(ZERO));
    }
    for (; bits; bits &= bits - 1) {
      const int j = start + __builtin_ctzll(bits);
      row[j] = table[code[j]];
    }
  }
}
