/* row[j] = table[code[j]], in whole vectors, so up to one past `hi`. */

#if VECTOR_BYTES == 64
/* One instruction looks a vector up in two registers, which hold a page of the table. */
enum { PAGE = 2 * LANES };

INLINE void gather_pages(int pages, T *restrict row, const T *table, int size, const int32_t *code, int lo, int hi) {
  V held[16];
  UNROLLED for (int k = 0; k < 2 * pages; k++)
    held[k] = X86(_mm512_maskz_loadu)((1 << MAX(0, MIN(LANES, size - k * LANES))) - 1, table + k * LANES);
  for (int j = lo; j <= hi; j += LANES) {
#if defined(RNAGC_BEST32)
    const __m512i index = _mm512_loadu_si512(code + j);
#define ON_PAGE(bit) _mm512_test_epi32_mask(index, _mm512_set1_epi32(bit * PAGE))
#else
    const __m512i index = _mm512_cvtepi32_epi64(_mm256_loadu_si256((const void *)(code + j)));
#define ON_PAGE(bit) _mm512_test_epi64_mask(index, _mm512_set1_epi64(bit * PAGE))
#endif
    V found[8];
    UNROLLED for (int k = 0; k < pages; k++) found[k] = X86(_mm512_permutex2var)(held[2 * k], index, held[2 * k + 1]);
    UNROLLED for (int bit = 1; bit < pages; bit *= 2)
      UNROLLED for (int k = 0; k < pages; k += 2 * bit)
        found[k] = X86(_mm512_mask_blend)(ON_PAGE(bit), found[k], found[k + bit]);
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
ROUTINE void gather_where(T *restrict row, const T *table, const int32_t *code, const T *a, const T *b, int lo, int hi) {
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
