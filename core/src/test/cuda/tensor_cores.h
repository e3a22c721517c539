// Twins of the inline PTX in mma.cuh and wgmma.cu, after the PTX ISA's account of cp.async, ldmatrix,
// mma and wgmma.
#pragma once

// A copy lands only when it is waited for, as late as a GPU may leave it, and until then its target
// holds NaN. So a missing wait or barrier shows.
struct AsyncCopies {
  static constexpr int CAPACITY = 32, THREADS = 256;
  struct Copy {
    void* to;
    u8 bytes[16];
    u64 group;
  } ring[CAPACITY];
  // Only differences count, since these start as all ones in each block, like shared memory.
  u64 started, landed, groups;
};

inline AsyncCopies& async_copies() {
  __shared__ AsyncCopies copies[AsyncCopies::THREADS];
  return copies[threadIdx.x];
}

struct alignas(16) Sixteen {
  u64 low, high;
};

inline void copy_async(void* to, const void* from, int bytes) {
  AsyncCopies& copies = async_copies();
  if ((u64)from % 16 != 0 || bytes < 0 || bytes > 16) {
    stand_in::violation("cp.async of %d bytes from %p", bytes, from);
  }
  if (copies.started - copies.landed == AsyncCopies::CAPACITY) {
    stand_in::violation("more copies are on their way than are emulated");
  }
  AsyncCopies::Copy& copy = copies.ring[copies.started++ % AsyncCopies::CAPACITY];
  copy.to = to;
  copy.group = copies.groups;
  for (int i = 0; i < 16; i++) copy.bytes[i] = i < bytes ? ((const u8*)from)[i] : 0;
  *(Sixteen*)to = {~0ull, ~0ull};
}

inline void commit_copies() { async_copies().groups++; }

template <int PENDING>
void await_copies() {
  AsyncCopies& copies = async_copies();
  for (; copies.landed != copies.started; copies.landed++) {
    const AsyncCopies::Copy& copy = copies.ring[copies.landed % AsyncCopies::CAPACITY];
    if (copies.groups - copy.group <= PENDING) break;
    memcpy(copy.to, copy.bytes, 16);
  }
}

struct MatrixRow {
  u16 at[8];
};

STAND_IN_UNCHECKED inline void deal_matrices(u32 (&to)[4], const MatrixRow* rows, bool transposed) {
  int group = stand_in::lane() / 4, pair = stand_in::lane() % 4 * 2;
  for (int i = 0; i < 4; i++, rows += 8) {
    u32 low = transposed ? rows[pair].at[group] : rows[group].at[pair];
    u32 high = transposed ? rows[pair + 1].at[group] : rows[group].at[pair + 1];
    to[i] = low | high << 16;
  }
}

inline void load_matrices(u32 (&to)[4], const void* row, bool transposed) {
  Sixteen mine = *(const Sixteen*)row;
  deal_matrices(to, stand_in::exchange(__builtin_bit_cast(MatrixRow, mine)), transposed);
}

// A lane's share of the factors. Lane 4g + t holds the terms 2t, 2t + 1, 2t + 8 and 2t + 9 of the
// rows g and g + 8, and of column g.
struct Factors {
  float rows[2][4], column[4];
};

STAND_IN_UNCHECKED inline void add_products(float (&sums)[4], const Factors* lanes) {
  int group = stand_in::lane() / 4, pair = stand_in::lane() % 4 * 2;
  for (int i = 0; i < 4; i++) {
    for (int t = 0; t < 4; t++) {
      const float* row = lanes[4 * group + t].rows[i / 2];
      const float* column = lanes[4 * (pair + i % 2) + t].column;
      for (int term = 0; term < 4; term++) sums[i] += row[term] * column[term];
    }
  }
}

template <float (*widen)(u16)>
STAND_IN_UNCHECKED void mma(float (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  Factors mine;
  for (int term = 0; term < 4; term++) {
    int late = term / 2, shift = term % 2 * 16;
    mine.rows[0][term] = widen(a[2 * late] >> shift);
    mine.rows[1][term] = widen(a[2 * late + 1] >> shift);
    mine.column[term] = widen((late ? b1 : b0) >> shift);
  }
  add_products(sums, stand_in::exchange(mine));
}

constexpr auto mma_f16 = mma<from_f16>;
constexpr auto mma_bf16 = mma<from_bf16>;

inline u32 round_pair(float first, float second) { return to_bf16(first) | (u32)to_bf16(second) << 16; }

// As if other shared memory came first, so that a kernel must align what it needs to.
constexpr u32 DYNAMIC_START = 48;

inline u32 shared_address(const void* pointer) {
  return DYNAMIC_START + ((const char*)pointer - (const char*)dynamic_shared());
}

inline void publish_shared() {}
inline void begin_products() {}
inline void commit_products() {}

// A product is done as soon as it starts, so the stand-in cannot show that a wait for one is missing.
template <int PENDING>
void await_products(float (&)[128]) {}

// The 16 terms of a row or a column of a matrix that has the 128-byte swizzle.
template <DType TYPE, bool ALONG_K>
STAND_IN_UNCHECKED void described_terms(float (&terms)[16], u64 descriptor, int outer) {
  if (descriptor >> 62 != 1) stand_in::violation("only the 128-byte swizzle is emulated");
  u32 start = descriptor % (1 << 14) * 16, leading = (descriptor >> 16) % (1 << 14) * 16;
  u32 stride = (descriptor >> 32) % (1 << 14) * 16;
  const char* memory = (const char*)dynamic_shared() - DYNAMIC_START;
  for (int k = 0; k < 16; k++) {
    u32 at = start + (ALONG_K ? outer / 8 * stride + outer % 8 * 128 + 2 * k
                              : outer / 64 * leading + outer % 64 * 2 + k / 8 * stride + k % 8 * 128);
    u16 bits = *(const u16*)(memory + (at ^ (at >> 7 & 7) << 4));
    terms[k] = __builtin_bit_cast(float, (u32)bits << 16);
    if (TYPE == F16) terms[k] = from_f16(bits);
  }
}

template <DType TYPE, bool A_ALONG_K, bool B_ALONG_K>
STAND_IN_UNCHECKED void start_product(float (&sums)[128], u64 a, u64 b, bool adds) {
  if (!adds) memset(sums, 0, sizeof sums);
  int lane = stand_in::lane(), top = threadIdx.x / 32 % 4 * 16 + lane / 4;
  float rows[2][16], column[16];
  for (int i = 0; i < 2; i++) described_terms<TYPE, A_ALONG_K>(rows[i], a, top + 8 * i);
  for (int j = 0; j < 64; j++) {
    described_terms<TYPE, B_ALONG_K>(column, b, j / 2 * 8 + lane % 4 * 2 + j % 2);
    for (int n = 0; n < 32; n++) sums[j / 2 * 4 + n / 16 * 2 + j % 2] += rows[n / 16][n % 16] * column[n % 16];
  }
}
