// Philox4x32-10, and the factors of dropout that come from it.
#pragma once
#include "kernel.cuh"

// The seed and the stream of a kindling.backend.Draw. In a graph, the seed lies in device memory.
struct Stream {
  u64 seed;
  const u64* stored_seed;
  u64 number;

  INLINE u64 key() const { return stored_seed ? *stored_seed : seed; }
};

struct Words {
  u64 low, high;
};

OUTLINE Words philox(u64 seed, u64 stream, u64 counter) {
  u32 c0 = counter, c1 = counter >> 32, c2 = stream, c3 = stream >> 32;
  u32 k0 = seed, k1 = seed >> 32;
  for (int round = 0; round < 10; round++) {
    u64 first = 0xD2511F53ULL * c0;
    u64 second = 0xCD9E8D57ULL * c2;
    c0 = (u32)(second >> 32) ^ c1 ^ k0;
    c1 = second;
    c2 = (u32)(first >> 32) ^ c3 ^ k1;
    c3 = first;
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return {(u64)c1 << 32 | c0, (u64)c3 << 32 | c2};
}

// A factor is `kept` where the uniform f32 at its position is above `p`, and otherwise zero.
struct Dropout {
  Stream stream;
  double p, kept;

  // The factors at four positions in a row.
  INLINE Quad<float> factors(u64 position) const {
    Words words = philox(stream.key(), stream.number, position >> 2);
    if (position % 4 != 0) {
      Words next = philox(stream.key(), stream.number, (position >> 2) + 1);
      if (position & 2) {
        words = {words.high, next.low};
        next.low = next.high;
      }
      if (position & 1) {
        words = {words.low >> 32 | words.high << 32, words.high >> 32 | next.low << 32};
      }
    }
    return {factor(words.low), factor(words.low >> 32), factor(words.high), factor(words.high >> 32)};
  }

  INLINE float factor(u32 bits) const { return (bits >> 8) * 0x1p-24f > (float)p ? (float)kept : 0; }
};
