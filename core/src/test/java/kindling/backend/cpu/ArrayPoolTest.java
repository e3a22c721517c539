package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.DType;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.junit.jupiter.api.Test;

class ArrayPoolTest {
  @Test
  void aStepReusesTheLastStepsArraysAndItsTensorsGoStale() {
    Tensor stale;
    Object array;
    try (Scope ignored = Scope.open()) {
      stale = Tensor.ones(5000);
      array = CpuStorage.array(TensorAccess.TENSORS.data(stale));
    }
    try (Scope ignored = Scope.open()) {
      assertSame(array, CpuStorage.array(TensorAccess.TENSORS.data(Tensor.zeros(4990))));
      assertTrue(assertThrows(KindlingException.class, stale::sum).getMessage().contains("keep()"));
    }
  }

  @Test
  void aKeptTensorOutlivesItsStep() {
    Tensor kept;
    try (Scope ignored = Scope.open()) {
      kept = Tensor.ones(5000).keep();
    }
    try (Scope ignored = Scope.open()) {
      assertEquals(5000, Tensor.zeros(5000).add(kept).sum().item());
    }
  }

  @Test
  void aRequestGetsAnArrayUpToHalfAsLongAgain() {
    ArrayPool pool = new ArrayPool(100_000);
    float[] array = new float[1536];
    pool.give(DType.F32, array);
    assertNotSame(array, pool.take(DType.F32, 900));
    assertSame(array, pool.take(DType.F32, 1024));
  }

  @Test
  void aFullPoolDropsTheSizesThatWereUsedLongestAgo() {
    ArrayPool pool = new ArrayPool(4 * (256 + 1024 + 4096));
    float[] recent = new float[1024];
    pool.give(DType.F32, new float[4096]);
    pool.give(DType.F32, recent);
    pool.give(DType.F32, new float[2048]);
    assertEquals(4 * (1024 + 2048), pool.usage().pooled());
    assertSame(recent, pool.take(DType.F32, 1024));
  }

  @Test
  void aUsersScopesCloseFromTheInsideOutAndOnlyOnce() {
    MemoryScope outer = MemoryScope.open();
    Tensor x = Tensor.ones(5000);
    try (MemoryScope ignored = MemoryScope.open()) {
      assertTrue(
          assertThrows(KindlingException.class, outer::close).getMessage().contains("inside"));
      assertEquals(5000, x.sum().item());
    }
    outer.close();
    assertThrows(KindlingException.class, x::sum);
    try (MemoryScope ignored = MemoryScope.open()) {
      outer.close();
      assertNotNull(Scope.current());
    }
  }

  @Test
  void thePoolStaysWithinItsCapacity() {
    ArrayPool pool = new ArrayPool(10_000);
    for (int length = 128; length < 5000; length += 100) {
      pool.give(DType.F32, pool.take(DType.F32, length));
      assertTrue(pool.usage().pooled() <= 10_000);
    }
  }
}
