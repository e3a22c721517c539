// What a running kernel may ask of the stand-in.
#pragma once

#include <stddef.h>

struct dim3 {
  unsigned x, y, z;
};

namespace stand_in {

constexpr int WARP = 32;
constexpr size_t MAX_EXCHANGE_BYTES = 128;

using Body = void (*)(const void* parameters);

void register_kernel(const char* module, const char* name, size_t parameter_bytes, Body body);

// Functions rather than variables, since each read of a variable would be checked.
[[gnu::const]] unsigned thread_index();
[[gnu::const]] unsigned block_size();
[[gnu::const]] dim3 block_index();
[[gnu::const]] dim3 grid_size();

[[gnu::const]] void* dynamic_shared();

// Waits for the block's live threads, which must all come from the same line.
void barrier(int line);

const void* exchange_bytes(const void* mine, size_t bytes);

// Abandons the launch, and leaves its device failing every call.
[[noreturn, gnu::format(printf, 1, 2)]] void violation(const char* format, ...);

inline int lane() { return thread_index() % WARP; }

// Waits for the warp's live lanes, and gives what each brought, until this lane's next exchange.
template <class T>
const T* exchange(const T& mine) {
  static_assert(sizeof(T) <= MAX_EXCHANGE_BYTES);
  return static_cast<const T*>(exchange_bytes(&mine, sizeof(T)));
}

}  // namespace stand_in
