package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.DType;
import kindling.KindlingException;
import kindling.backend.Scope;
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
  void thePoolStaysWithinItsCapacity() {
    ArrayPool pool = new ArrayPool(10_000);
    for (int length = 128; length < 5000; length += 100) {
      pool.give(DType.F32, pool.take(DType.F32, length));
      assertTrue(pool.usage().pooled() <= 10_000);
    }
  }
}
