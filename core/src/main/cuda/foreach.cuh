// One launch over a list of contiguous f32 tensors, as TensorList.java describes it.
#pragma once
#include "kernel.cuh"

constexpr int ITEMS = 64, OPERANDS = 5;

// Operands of one size. An absent one is null.
struct Item {
  i64 first_block, count;
  float* operands[OPERANDS];
};

// Each block takes `chunk` elements of one item.
struct List {
  i64 size, chunk;
  Item items[ITEMS];
};

// One position of an item's operands.
struct ListElement {
  const Item& item;
  i64 position;

  INLINE bool has(int operand) const { return item.operands[operand] != nullptr; }
  INLINE float get(int operand) const { return item.operands[operand][position]; }
  INLINE void set(int operand, float value) const { item.operands[operand][position] = value; }
};

// This block's part of a list.
struct Piece {
  int index;
  Item item;
  i64 start, end;

  INLINE explicit Piece(const List& list) {
    index = 0;
#pragma unroll
    for (int step = ITEMS / 2; step > 0; step /= 2) {
      if (index + step < list.size && list.items[index + step].first_block <= blockIdx.x) index += step;
    }
    item.first_block = list.items[index].first_block;
    item.count = list.items[index].count;
#pragma unroll
    for (int i = 0; i < OPERANDS; i++) item.operands[i] = list.items[index].operands[i];
    start = (blockIdx.x - item.first_block) * list.chunk;
    end = start + list.chunk < item.count ? start + list.chunk : item.count;
  }

  template <class Work>
  INLINE void each(Work work) const {
#pragma unroll 4
    for (i64 i = start + threadIdx.x; i < end; i += THREADS) work(ListElement{item, i});
  }
};
