package kindling.backend.cpu.gemm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.threads.Threads;
import org.junit.jupiter.api.Test;

class GemmTest {
  /** As m, n, k: whole and ragged tiles, vectors, several panels, and nothing at all. */
  private static final int[][] SHAPES = {
    {1, 1, 1},
    {4, 4, 4},
    {6, 64, 8},
    {13, 67, 5},
    {67, 13, 35},
    {1, 70, 33},
    {70, 1, 33},
    {32, 10, 64},
    {8, 37, 19},
    {11, 21, 18},
    {7, 17, 321},
    {2, 3, 1000},
    {0, 3, 4},
    {3, 0, 4},
    {3, 9, 0}
  };

  /** Each is too large for one block in some direction, and worth several threads. */
  private static final int[][] LARGE_SHAPES = {{50, 610, 330}, {20, 4700, 30}, {701, 9, 400}};

  private static final int MARGIN = 3;

  private enum Order {
    ROWS,
    COLUMNS,
    SPACED,
    REVERSED,
    SAME_ROW,
    SAME_COLUMN
  }

  private final Random random = new Random(7);

  @Test
  void smallProductMatchesArithmeticByHand() {
    float[] c = new float[4];
    Gemm.FLOAT.multiply(
        2,
        2,
        3,
        new Matrix<>(new float[] {1, 2, 3, 4, 5, 6}, 0, 3, 1),
        new Matrix<>(new float[] {7, 8, 9, 10, 11, 12}, 0, 2, 1),
        new Matrix<>(new float[] {100, 200}, 0, 0, 1),
        c,
        0);
    assertArrayEquals(new float[] {158, 264, 239, 354}, c);
  }

  @Test
  void floatsMatchTheNaiveProductInEveryLayout() {
    matchesTheNaiveProduct(Gemm.FLOAT, float[]::new);
  }

  @Test
  void doublesMatchTheNaiveProductInEveryLayout() {
    matchesTheNaiveProduct(Gemm.DOUBLE, double[]::new);
  }

  @Test
  void longsMatchTheNaiveProductInEveryLayout() {
    matchesTheNaiveProduct(Gemm.LONG, long[]::new);
  }

  @Test
  void longsWrapAround() {
    long[] c = new long[1];
    Matrix<long[]> a = new Matrix<>(new long[] {Long.MAX_VALUE, 1}, 0, 2, 1);
    Gemm.LONG.multiply(1, 1, 2, a, new Matrix<>(new long[] {3, 5}, 0, 1, 1), null, c, 0);
    assertEquals(Long.MIN_VALUE + 2, c[0]);
  }

  @Test
  void scalarTilesRoundInThePromisedOrder() {
    floatsRoundInThePromisedOrder(new Gemm<>(List.of(new FloatTile())), SHAPES);
    doublesRoundInThePromisedOrder(new Gemm<>(List.of(new DoubleTile())));
  }

  @Test
  void vectorTilesRoundInThePromisedOrder() {
    assumeTrue(Provider.isVector());
    floatsRoundInThePromisedOrder(new Gemm<>(List.of(new FloatTile6x2())), SHAPES);
    floatsRoundInThePromisedOrder(new Gemm<>(List.of(new FloatTile6x4())), SHAPES);
    floatsRoundInThePromisedOrder(
        new Gemm<>(List.of(new FloatTile6x4(), new FloatTile6x2())), SHAPES);
    doublesRoundInThePromisedOrder(new Gemm<>(List.of(new DoubleTile6x2())));
    doublesRoundInThePromisedOrder(new Gemm<>(List.of(new DoubleTile6x4(), new DoubleTile6x2())));
  }

  @Test
  void anOperandThatIsPackedInPiecesGivesTheBitsOfAPlainProduct() {
    List<Tile<float[]>> tiles =
        Provider.isVector()
            ? List.of(new FloatTile6x2(), new FloatTile6x4())
            : List.of(new FloatTile());
    for (int[] shape : new int[][] {{3, 5, 7}, {101, 70, 9}, {9, 67, 645}}) {
      int m = shape[0];
      int n = shape[1];
      int k = shape[2];
      Matrix<float[]> a = matrix(m, k, Order.ROWS, this::fractions);
      Matrix<float[]> b = matrix(k, n, Order.COLUMNS, this::fractions);
      Matrix<float[]> addend = matrix(m, n, Order.SAME_ROW, this::fractions);
      float[] wanted = new float[m * n];
      Gemm.FLOAT.multiply(m, n, k, a, b, addend, wanted, 0);
      for (Tile<float[]> tile : tiles) {
        Packing<float[]> packing = new Gemm<>(List.of(tile)).packing(k, n);
        float[] packed = new float[MARGIN + packing.length()];
        Arrays.fill(packed, Float.NaN);
        packing.pack(b, 0, k / 2, packed, MARGIN);
        packing.pack(b.from(k / 2, 0), k / 2, k - k / 2, packed, MARGIN);
        float[] found = new float[m * n];
        packing.multiply(0, m, a, packed, MARGIN, addend, new Matrix<>(found, 0, n, 1));
        assertArrayEquals(wanted, found);
      }
    }
  }

  private float[] fractions(int length) {
    float[] values = new float[length];
    for (int i = 0; i < length; i++) values[i] = random.nextFloat();
    return values;
  }

  @Test
  void blocksAndThreadsDoNotChangeTheBits() {
    for (int threads : new int[] {1, 2, 7}) {
      Threads.limitedTo(
          threads,
          () -> {
            floatsRoundInThePromisedOrder(Gemm.FLOAT, LARGE_SHAPES);
            return null;
          });
    }
  }

  @Test
  void aMatrixTimesItsOwnTransposeHasTheBitsOfTheProductWithACopy() {
    for (int[] sizes : new int[][] {{64, 5}, {101, 333}, {203, 70}}) {
      int n = sizes[0];
      int k = sizes[1];
      float[] values = new float[n * k];
      for (int i = 0; i < values.length; i++) {
        values[i] = random.nextFloat();
      }
      for (Matrix<float[]> a :
          List.of(new Matrix<>(values, 0, k, 1), new Matrix<>(values, 0, 1, n))) {
        Matrix<float[]> copy = new Matrix<>(values.clone(), 0, a.columnStride(), a.rowStride());
        float[] wanted = new float[n * n];
        float[] found = new float[n * n];
        Gemm.FLOAT.multiply(n, n, k, a, copy, null, wanted, 0);
        Threads.limitedTo(
            4,
            () -> {
              Gemm.FLOAT.multiply(n, n, k, a, a.transposed(), null, found, 0);
              return found;
            });
        assertArrayEquals(wanted, found);
      }
    }
  }

  @Test
  void aResultWithGapsBetweenItsRowsMayBeItsOwnAddend() {
    for (int[] shape : SHAPES) {
      int m = shape[0];
      int n = shape[1];
      int k = shape[2];
      for (Order left : List.of(Order.ROWS, Order.COLUMNS)) {
        for (Order right : List.of(Order.ROWS, Order.COLUMNS)) {
          Matrix<float[]> a = matrix(m, k, left, this::smallIntegers);
          Matrix<float[]> b = matrix(k, n, right, this::smallIntegers);
          Matrix<float[]> c =
              new Matrix<>(smallIntegers(MARGIN + m * (n + MARGIN)), MARGIN, n + MARGIN, 1);
          double[] wanted = toDoubles(c.values());
          for (int i = 0; i < m * n; i++) {
            for (int p = 0; p < k; p++) {
              wanted[c.index(i / n, i % n)] += get(a, i / n, p) * get(b, p, i % n);
            }
          }

          Gemm.FLOAT.multiply(m, n, k, a, b, c, c);

          assertArrayEquals(wanted, toDoubles(c.values()), Arrays.toString(shape));
        }
      }
    }
  }

  private float[] smallIntegers(int length) {
    float[] values = new float[length];
    for (int i = 0; i < length; i++) {
      values[i] = random.nextInt(19) - 9;
    }
    return values;
  }

  @Test
  void nonFiniteValuesReachOnlyTheirOwnRowAndColumn() {
    int m = 7;
    int n = 19;
    int k = 5;
    // Leaves NaN all over this thread's buffers.
    Matrix<float[]> poison = new Matrix<>(new float[] {Float.NaN}, 0, 0, 0);
    Gemm.FLOAT.multiply(23, 70, 40, poison, poison, poison, new float[23 * 70], 0);

    float[] a = new float[m * k];
    float[] b = new float[k * n];
    Arrays.fill(a, 1);
    Arrays.fill(b, 1);
    a[m * k - 1] = Float.POSITIVE_INFINITY;
    b[k * n - 1] = Float.NaN;
    float[] c = new float[m * n];
    Gemm.FLOAT.multiply(m, n, k, new Matrix<>(a, 0, k, 1), new Matrix<>(b, 0, n, 1), null, c, 0);

    for (int i = 0; i < m; i++) {
      for (int j = 0; j < n; j++) {
        float expected = j == n - 1 ? Float.NaN : i == m - 1 ? Float.POSITIVE_INFINITY : k;
        assertEquals(expected, c[i * n + j]);
      }
    }
  }

  /** Small integers are exact in all three types, whatever the order of the sum. */
  private <A> void matchesTheNaiveProduct(Gemm<A> gemm, IntFunction<A> allocate) {
    IntFunction<A> integers =
        length -> {
          A values = allocate.apply(length);
          for (int i = 0; i < length; i++) {
            Array.setInt(values, i, random.nextInt(19) - 9);
          }
          return values;
        };
    Reference<A> naive =
        (a, b, addend, i, j, k) -> {
          double sum = addend == null ? 0 : get(addend, i, j);
          for (int p = 0; p < k; p++) {
            sum += get(a, i, p) * get(b, p, j);
          }
          return sum;
        };
    check(gemm, SHAPES, List.of(Order.values()), integers, naive);
  }

  private void floatsRoundInThePromisedOrder(Gemm<float[]> gemm, int[][] shapes) {
    IntFunction<float[]> floats =
        length -> {
          float[] values = new float[length];
          for (int i = 0; i < length; i++) {
            values[i] = random.nextFloat() - 0.5f;
          }
          return values;
        };
    Reference<float[]> inPanels =
        (a, b, addend, i, j, k) -> {
          float sum = addend == null ? 0 : addend.values()[addend.index(i, j)];
          for (int p = 0; p < k; ) {
            float panel = 0;
            for (int end = panelEnd(p, k); p < end; p++) {
              panel = Math.fma(a.values()[a.index(i, p)], b.values()[b.index(p, j)], panel);
            }
            sum += panel;
          }
          return sum;
        };
    check(gemm, shapes, List.of(Order.ROWS, Order.COLUMNS), floats, inPanels);
  }

  private void doublesRoundInThePromisedOrder(Gemm<double[]> gemm) {
    Reference<double[]> inPanels =
        (a, b, addend, i, j, k) -> {
          double sum = addend == null ? 0 : get(addend, i, j);
          for (int p = 0; p < k; ) {
            double panel = 0;
            for (int end = panelEnd(p, k); p < end; p++) {
              panel = Math.fma(get(a, i, p), get(b, p, j), panel);
            }
            sum += panel;
          }
          return sum;
        };
    IntFunction<double[]> doubles = length -> random.doubles(length, -1, 1).toArray();
    check(gemm, SHAPES, List.of(Order.ROWS, Order.COLUMNS), doubles, inPanels);
  }

  /** Spelled out, because another depth would change the bits of every trained model. */
  private static int panelEnd(int start, int k) {
    return Math.min(k, start + (int) Math.ceil(k / Math.ceil(k / 320.0)));
  }

  /** One element of the result, which therefore cannot depend on any other row or column. */
  private interface Reference<A> {
    double at(Matrix<A> a, Matrix<A> b, Matrix<A> addend, int i, int j, int k);
  }

  private <A> void check(
      Gemm<A> gemm,
      int[][] shapes,
      List<Order> orders,
      IntFunction<A> fill,
      Reference<A> expected) {
    for (int[] shape : shapes) {
      int m = shape[0];
      int n = shape[1];
      int k = shape[2];
      for (Order left : orders) {
        for (Order right : orders) {
          Matrix<A> a = matrix(m, k, left, fill);
          Matrix<A> b = matrix(k, n, right, fill);
          Order any = Order.values()[random.nextInt(Order.values().length)];
          Matrix<A> addend = random.nextBoolean() ? matrix(m, n, any, fill) : null;
          A c = fill.apply(m * n + 2 * MARGIN);
          double[] wanted = toDoubles(c);
          for (int i = 0; i < m * n; i++) {
            wanted[MARGIN + i] = expected.at(a, b, addend, i / n, i % n, k);
          }
          gemm.multiply(m, n, k, a, b, addend, c, MARGIN);
          assertArrayEquals(
              wanted, toDoubles(c), () -> Arrays.toString(shape) + " " + left + " x " + right);
        }
      }
    }
  }

  /** The array ends with the view's last element, so that reading too far throws. */
  private static <A> Matrix<A> matrix(int rows, int columns, Order order, IntFunction<A> fill) {
    int size = rows * columns;
    return switch (order) {
      case ROWS -> new Matrix<>(fill.apply(MARGIN + size), MARGIN, columns, 1);
      case COLUMNS -> new Matrix<>(fill.apply(MARGIN + size), MARGIN, 1, rows);
      case SPACED -> new Matrix<>(fill.apply(2 * size), 1, 2 * columns, 2);
      case REVERSED -> new Matrix<>(fill.apply(size), size - 1, -columns, -1);
      case SAME_ROW -> new Matrix<>(fill.apply(columns), 0, 0, 1);
      case SAME_COLUMN -> new Matrix<>(fill.apply(rows), 0, 1, 0);
    };
  }

  private static double get(Matrix<?> matrix, int row, int column) {
    return get(matrix.values(), matrix.index(row, column));
  }

  private static double get(Object array, int index) {
    if (array instanceof float[] floats) {
      return floats[index];
    }
    return array instanceof double[] doubles ? doubles[index] : (double) ((long[]) array)[index];
  }

  private static double[] toDoubles(Object array) {
    double[] values = new double[Array.getLength(array)];
    Arrays.setAll(values, i -> get(array, i));
    return values;
  }
}
