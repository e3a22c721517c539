package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.DType;
import org.junit.jupiter.api.Test;

/** The layouts are those of NumPy 2's repr, under another name and dtype. */
class PrinterTest {
  @Test
  void decimalPointsLineUp() {
    assertEquals(
        """
        tensor([[ 1.  , -2.5 ,  0.1 ],
                [40.25,   nan,  -inf]], dtype=F32)""",
        Tensor.of(new float[] {1, -2.5f, 0.1f, 40.25f, Float.NaN, Float.NEGATIVE_INFINITY}, 2, 3)
            .toString());
  }

  @Test
  void aWideRangeIsScientificAndHalvesShowOnlyTheirDigits() {
    assertEquals(
        "tensor([1.0e-05, 0.0e+00, 2.5e+02], dtype=F64)",
        Tensor.of(new double[] {1e-5, 0, 250}).toString());
    assertEquals(
        "tensor([0.1   , 0.3333], dtype=F16)",
        Tensor.of(new double[] {0.1, 1.0 / 3}).to(DType.F16).toString());
  }

  @Test
  void blocksAreSeparatedAndLongRowsWrap() {
    assertEquals(
        """
        tensor([[[0, 1]],

                [[2, 3]]], dtype=I64)""",
        Tensor.arange(4).reshape(2, 1, 2).toString());
    assertEquals(
        """
        tensor([100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112,
                113, 114], dtype=I64)""",
        Tensor.arange(100, 115).toString());
  }

  @Test
  void aHugeTensorShowsItsEndsWithoutBeingRead() {
    assertEquals(
        """
        tensor([[0, 1, 2, ..., 7, 8, 9],
                [0, 1, 2, ..., 7, 8, 9],
                [0, 1, 2, ..., 7, 8, 9],
                ...,
                [0, 1, 2, ..., 7, 8, 9],
                [0, 1, 2, ..., 7, 8, 9],
                [0, 1, 2, ..., 7, 8, 9]], shape=[1000000000000, 10], dtype=I64)""",
        Tensor.arange(10).expand(1_000_000_000_000L, 10).toString());
    assertTrue(
        Tensor.scalar(1)
            .expand(9, 9, 9, 9, 9, 9, 9, 9, 9)
            .toString()
            .startsWith("tensor([...], shape="));
  }

  @Test
  void scalarsBooleansAndEmptyTensorsPrint() {
    assertEquals(
        "tensor(100., dtype=F32, requiresGrad)", Tensor.scalar(100).requireGrad().toString());
    assertEquals(
        "tensor([ true, false], dtype=BOOL)", Tensor.of(new boolean[] {true, false}).toString());
    assertEquals("tensor([], shape=[0, 3], dtype=F32)", Tensor.zeros(0, 3).toString());
  }
}
