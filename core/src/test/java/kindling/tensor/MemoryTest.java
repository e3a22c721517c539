package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Scope;
import org.junit.jupiter.api.Test;

class MemoryTest {
  @Test
  void aViewReportsWhereItLies() {
    Tensor base = Tensor.on(Device.CPU, DType.BF16).zeros(4, 6);
    Tensor view = base.narrow(0, 1, 2).flip(1).t();
    assertEquals(Layout.strided(new long[] {6, 2}, new long[] {-1, 6}, 11), view.layout());
    assertArrayEquals(new long[] {-1, 6}, view.stride());
    assertEquals(11, view.storageOffset());
    assertEquals(24, view.nbytes());
    assertEquals(
        List.of(false, true, true, false),
        Stream.of(base, view, base.reshape(-1), view.contiguous()).map(Tensor::isView).toList());
    assertFalse(view.isContiguous());
  }

  @Test
  void aWrappedArrayIsSharedAndACopiedOneIsNot() {
    float[] values = {1, 2, 3, 4};
    Tensor copy = Tensor.of(values);
    Tensor.wrap(values).addInPlace(Tensor.wrap(values).flip(0));
    assertArrayEquals(new float[] {5, 5, 5, 5}, values);
    assertArrayEquals(new int[] {1, 2, 3, 4}, copy.toIntArray());
  }

  @Test
  void evenAndOddPositionsShareMemoryButDoNotOverlap() {
    Tensor x = Tensor.zeros(1_000_000);
    assertTrue(x.slice(0, 0, 1_000_000, 2).sharesMemory(x.slice(0, 1, 1_000_000, 2)));
    assertFalse(x.slice(0, 0, 1_000_000, 2).overlaps(x.slice(0, 1, 1_000_000, 2)));
    assertFalse(x.overlaps(x.copy()));
  }

  @Test
  void overlapIsExactForRandomViews() {
    Random random = new Random(1);
    Tensor places = Tensor.arange(360);
    Supplier<Tensor> view =
        () -> {
          Tensor x =
              random.nextBoolean()
                  ? places.reshape(5, 8, 9)
                  : places.reshape(6, 4, 15).permute(2, 0, 1);
          for (int axis = 0; axis < 3; axis++) {
            x = x.slice(axis, random.nextInt(3), 2 + random.nextInt(9), 1 + random.nextInt(4));
            x = random.nextBoolean() ? x.flip(axis) : x;
          }
          return x;
        };
    int overlapping = 0;
    for (int trial = 0; trial < 2000; trial++) {
      Tensor a = view.get();
      Tensor b = view.get();
      boolean expected =
          Arrays.stream(a.toLongArray())
              .anyMatch(
                  Arrays.stream(b.toLongArray()).boxed().collect(Collectors.toSet())::contains);
      assertEquals(expected, a.overlaps(b), () -> a.layout() + " and " + b.layout());
      overlapping += expected ? 1 : 0;
    }
    assertTrue(overlapping > 100 && overlapping < 1900);
  }

  @Test
  void statisticsFollowAStepsBuffers() {
    long bytes = 4L << 20;
    MemoryStats during;
    try (Scope ignored = Scope.open()) {
      Tensor x = Tensor.zeros(bytes / 4);
      during = MemoryStats.of(Device.CPU);
      assertTrue(during.liveBytes() >= x.nbytes() && during.peakBytes() >= during.liveBytes());
    }
    MemoryStats after = MemoryStats.of(Device.CPU);
    assertTrue(after.liveBytes() <= during.liveBytes() - bytes && after.pooledBytes() >= bytes);
    try (Scope ignored = Scope.open()) {
      assertEquals(bytes, Tensor.zeros(bytes / 4).nbytes());
      // The pool may hand out a somewhat longer array.
      long taken = after.pooledBytes() - MemoryStats.of(Device.CPU).pooledBytes();
      assertTrue(taken >= bytes && taken <= 1.5 * bytes);
      assertTrue(MemoryStats.of(Device.CPU).hitRate() > after.hitRate());
    }
  }
}
