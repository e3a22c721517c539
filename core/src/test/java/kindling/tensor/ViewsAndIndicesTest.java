package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.DTypeException;
import kindling.Device;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the table of operations cannot show: sharing, cost, and inputs beyond its sizes. */
class ViewsAndIndicesTest {
  private static Tensor counting(int count) {
    return Tensor.of(IntStream.range(0, count).toArray());
  }

  @Test
  void viewsShareMemoryAndCopiesNeverDo() {
    Tensor x = counting(6).view(2, 3);
    for (Tensor view :
        List.of(
            x.flip(0, 1),
            x.slice(1, 2, 0, -1),
            x.slice(Slice.at(1)),
            x.t().unsqueeze(1).squeeze(),
            x.unfold(1, 2, 1),
            x.diagonal(),
            x.chunk(2).get(1),
            x.unbind(1).get(2))) {
      assertTrue(view.sharesMemory(x));
    }
    for (Tensor copy :
        List.of(
            x.repeat(1, 1),
            x.roll(0),
            x.pad(0, 0),
            x.pad(new long[] {0, 0}, PadMode.REFLECT),
            x.triu(-9),
            Tensor.cat(List.of(x), 0))) {
      assertFalse(copy.sharesMemory(x));
      assertArrayEquals(x.toIntArray(), copy.toIntArray());
    }
  }

  @Test
  void extremeBoundsAndStepsDoNotOverflow() {
    Tensor x = counting(3);
    long max = Long.MAX_VALUE;
    long min = Long.MIN_VALUE;
    assertArrayEquals(new int[] {2, 1, 0}, x.slice(0, max, min, -1).toIntArray());
    assertArrayEquals(new int[] {0}, x.slice(0, min, max, max).toIntArray());
    assertArrayEquals(new int[] {2}, x.slice(0, max, min, min).toIntArray());
    assertArrayEquals(new int[] {2, 0, 1}, x.roll(min).toIntArray());
    assertEquals(0, x.view(1, 3).diagonal(min).numel() + x.view(1, 3).diagonal(max).numel());
    assertArrayEquals(new int[] {0, 1, 2}, x.view(1, 3).triu(min).tril(max).toIntArray());
  }

  @Test
  void slicesAreValuesThatPrintAsInPython() {
    assertEquals(
        "[:, 1:, :-1, 4:0:-2, 3]",
        List.of(Slice.all(), Slice.from(1), Slice.until(-1), Slice.of(4, 0).step(-2), Slice.at(3))
            .toString());
    assertEquals(Slice.from(1), Slice.from(1).step(2).step(1));
  }

  @Test
  void theGradientOfManyPartsIsNotQuadratic() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Tensor x = Tensor.ones(512, 1024).requireGrad();
    Tensor total = Tensor.stack(x.unbind(0), 0).sum();
    long before = threads.getCurrentThreadAllocatedBytes();
    total.backward();
    long copies = (threads.getCurrentThreadAllocatedBytes() - before) / (x.numel() * Float.BYTES);
    assertTrue(copies < 100, copies + " copies of the tensor for 512 parts");
    assertArrayEquals(x.toFloatArray(), x.grad().toFloatArray());
  }

  @ParameterizedTest
  @EnumSource(names = {"I32", "I64", "F32", "F64"})
  void longIndicesAndLongRowsAreFollowedToTheirEnds(DType dtype) {
    int n = 150_000;
    Tensor x = counting(n).to(dtype);
    long[] moved = LongStream.range(0, n).map(i -> i * 7 % n).toArray();
    Tensor gathered = x.gather(0, Tensor.of(moved));
    assertArrayEquals(moved, gathered.toLongArray());
    Tensor zeros = Tensor.zerosLike(x);
    assertArrayEquals(x.toLongArray(), zeros.scatter(0, Tensor.of(moved), gathered).toLongArray());

    Tensor swap = Tensor.of(new long[] {1, 0});
    long[] swapped = LongStream.range(0, n).map(i -> (i + n / 2) % n).toArray();
    assertArrayEquals(swapped, x.view(2, -1).indexSelect(0, swap).toLongArray());
    assertArrayEquals(swapped, zeros.view(2, -1).indexAdd(0, swap, x.view(2, -1)).toLongArray());
  }

  @Test
  void halvesAreScatteredIntoAnF32Sum() {
    // In BF16, 256 + 1 is 256.
    TensorFactory halves = Tensor.on(Device.CPU, DType.BF16);
    Tensor sum = halves.zeros(1).scatterAdd(0, Tensor.of(new long[1024]), halves.ones(1024));
    assertEquals(1024, sum.item());
  }

  @Test
  void aFillValueOutsideTheDtypeIsRefused() {
    Tensor mask = Tensor.of(new boolean[] {true});
    assertEquals(
        "maskedFill: F16 [1]: cannot hold -1000000000",
        assertThrows(
                DTypeException.class, () -> Tensor.ones(1).to(DType.F16).maskedFill(mask, -1e9))
            .getMessage());
    assertThrows(DTypeException.class, () -> counting(1).pad(new long[] {1, 0}, 1L << 31));
  }
}
