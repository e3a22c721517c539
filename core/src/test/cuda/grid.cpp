// A block's threads are fibers. A fiber runs one thread after another until one has to wait, so a
// kernel with no barrier or shuffle costs a single fiber.
#include "grid.h"

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <map>

// Saves the registers that the System V ABI has a callee keep, and continues on another stack.
extern "C" void switch_stack(void** save, void* resume);
asm(R"(
  .pushsection .text
  .globl switch_stack
  .hidden switch_stack
  .type switch_stack, @function
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace stand_in {
namespace {

constexpr int SAVED_REGISTERS = 6;
constexpr unsigned MAX_WARPS = MAX_THREADS / WARP;
// The odd cache lines keep the stacks' tops out of each other's cache sets.
constexpr size_t STACK_BYTES = 128 * 1024 + 5 * 64;

// All that a kernel may touch without its being device memory or one of its variables.
struct alignas(64) Local {
  char stacks[MAX_THREADS][STACK_BYTES];
  char parameters[MAX_PARAMETER_BYTES];
  // Two for each warp, since a lane may start an exchange before the others have read the last.
  char exchanges[MAX_WARPS][2][WARP * MAX_EXCHANGE_BYTES];
};

// A block or a warp.
struct Group {
  unsigned live, waiting;
  // The barrier's line, or the exchange's size.
  size_t purpose;
  unsigned meetings;
  unsigned* waiters;
};

Local* const local = new Local;
const Launch* launch;
bool descending, violated;
dim3 block;
unsigned thread, started, fibers;
Group whole, warps[MAX_WARPS];
unsigned block_waiters[MAX_THREADS], warp_waiters[MAX_WARPS][WARP];
unsigned ready[MAX_THREADS], ready_count;
void* suspended[MAX_THREADS];
void* host;
Range dynamic;

std::map<std::string, Kernel>& kernels() {
  static auto* all = new std::map<std::string, Kernel>;
  return *all;
}

void release_if_complete(Group& group) {
  if (group.waiting == 0 || group.waiting < group.live) return;
  while (group.waiting > 0) ready[ready_count++] = group.waiters[--group.waiting];
  group.meetings++;
}

void* next_stack();

[[noreturn]] void fiber() {
  while (started < launch->threads) {
    thread = descending ? launch->threads - 1 - started : started;
    started++;
    launch->kernel->body(local->parameters);
    // As on a GPU since Volta, nobody waits for a thread that has returned.
    for (Group* group : {&whole, &warps[thread / WARP]}) {
      group->live--;
      release_if_complete(*group);
    }
  }
  void* finished;
  switch_stack(&finished, next_stack());
  __builtin_unreachable();
}

// The latest to be released goes first, so a warp runs as far ahead of the others as it may.
void* next_stack() {
  if (ready_count > 0) {
    thread = ready[--ready_count];
    return suspended[thread];
  }
  if (started < launch->threads) {
    void** top = reinterpret_cast<void**>(local->stacks[fibers++] + STACK_BYTES);
    *--top = nullptr;
    *--top = reinterpret_cast<void*>(fiber);
    return top - SAVED_REGISTERS;
  }
  if (whole.live > 0) {
    violation("divergent barrier: %u of %u live threads reach line %zu; the rest await a warp",
              whole.waiting, whole.live, whole.purpose);
  }
  return host;
}

void meet(Group& group) {
  unsigned self = thread;
  group.waiters[group.waiting++] = self;
  release_if_complete(group);
  if (ready_count > 0 && ready[ready_count - 1] == self) {
    ready_count--;
  } else {
    switch_stack(&suspended[self], next_stack());
  }
}

void run_block() {
  started = fibers = ready_count = 0;
  whole = {launch->threads, 0, 0, 0, block_waiters};
  for (unsigned w = 0; w * WARP < launch->threads; w++) {
    warps[w] = {std::min<unsigned>(WARP, launch->threads - w * WARP), 0, 0, 0, warp_waiters[w]};
  }
  for (Range array : launch->kernel->shared) poison(array);
  poison(dynamic);
  switch_stack(&host, next_stack());
}

}  // namespace

void register_kernel(const char* module, const char* name, size_t parameter_bytes, Body body) {
  std::string full = std::string(module) + "." + name;
  kernels()[full] = {full, parameter_bytes, body, {}};
}

Kernel* find_kernel(const std::string& module, const std::string& name) {
  auto found = kernels().find(module + "." + name);
  return found == kernels().end() ? nullptr : &found->second;
}

bool run(const Launch& next) {
  launch = &next;
  violated = false;
  // A result that depends on the order of threads or blocks then changes between launches.
  descending = !descending;
  std::memcpy(local->parameters, next.parameters.data(), next.parameters.size());
  start_checking(next.device, {reinterpret_cast<uintptr_t>(local), sizeof(Local)},
                 next.kernel->shared);
  dynamic = {allocate(next.shared_bytes, Kind::DEVICE, next.device), next.shared_bytes};
  dim3 grid = next.grid;
  uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
  for (uint64_t i = 0; i < blocks && !violated; i++) {
    uint64_t at = descending ? blocks - 1 - i : i;
    block = {unsigned(at % grid.x), unsigned(at / grid.x % grid.y), unsigned(at / grid.x / grid.y)};
    run_block();
  }
  release(dynamic.start);
  return !violated;
}

unsigned thread_index() { return thread; }
unsigned block_size() { return launch->threads; }
dim3 block_index() { return block; }
dim3 grid_size() { return launch->grid; }
void* dynamic_shared() { return reinterpret_cast<void*>(dynamic.start); }

void barrier(int line) {
  if (whole.waiting > 0 && whole.purpose != size_t(line)) {
    violation("divergent barrier: it reaches line %d while others wait at line %zu", line,
              whole.purpose);
  }
  whole.purpose = line;
  meet(whole);
}

const void* exchange_bytes(const void* mine, size_t bytes) {
  Group& warp = warps[thread / WARP];
  char* all = local->exchanges[thread / WARP][warp.meetings % 2];
  if (warp.waiting == 0) {
    warp.purpose = bytes;
    // What a lane that has returned would give is undefined.
    poison({reinterpret_cast<uintptr_t>(all), WARP * bytes});
  } else if (warp.purpose != bytes) {
    violation("the lanes of a warp are at different exchanges");
  }
  std::memcpy(all + lane() * bytes, mine, bytes);
  meet(warp);
  return all;
}

void violation(const char* format, ...) {
  char what[256];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "stand-in: %s, block (%u, %u, %u), thread %u: %s\n",
               launch->kernel->name.c_str(), block.x, block.y, block.z, thread, what);
  violated = true;
  void* abandoned;
  switch_stack(&abandoned, host);
  __builtin_unreachable();
}

}  // namespace stand_in
