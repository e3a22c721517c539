package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import kindling.backend.AdamStep;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.simd.ChannelLoops;
import kindling.backend.cpu.simd.ColumnLoops;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.ScoreLoops;
import kindling.backend.cpu.simd.StepLoops;
import kindling.backend.cpu.simd.VectorColumnLoops;
import kindling.backend.cpu.simd.VectorLoops;
import kindling.backend.cpu.simd.VectorWindowLoops;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * No vector loop may depend on the JIT's speculation, which a busy JVM gives up after some misses.
 * A loop that does then puts its vectors on the heap, and runs twenty times slower for the life of
 * the process.
 */
@Tag("jvms")
class BoxingTest {
  private static final int LENGTH = 2048;

  /** The other JVM: prints each kernel that still allocates once it is compiled. */
  static final class Child {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private Child() {}

    public static void main(String[] arguments) {
      FloatDomain floats = Domains.FLOAT;
      float[] x = Tensor.rand(Rng.of(1), LENGTH).toFloatArray();
      float[] out = new float[LENGTH];
      for (Unary function : Unary.values()) {
        check(function, () -> floats.map(function, x, 0, out, 0, LENGTH));
      }
      for (Binary function : Binary.values()) {
        check(function, () -> floats.map(function, x, 0, x, 0, out, 0, LENGTH));
      }
      for (Reduce function : Reduce.values()) {
        check(function, () -> floats.reduce(function, x, 0, LENGTH, out, 0));
      }
      check("sumOfSquares", () -> out[0] = floats.rows.sumOfSquares(x, 0, LENGTH, 1));
      check("normalize", () -> floats.rows.normalize(x, 0, 1, 2, x, x, out, 0, 0, LENGTH));
      check("shiftAndScale", () -> floats.shiftAndScale(x, 0, 1, 2, out, 0, LENGTH));
      check("twoToThe", () -> floats.twoToThe(x, 0, -1, 2, out, 0, LENGTH));
      check("addFour", () -> VectorLoops.addFour(x, 0, LENGTH / 4, out, 0, LENGTH / 4));
      int[] places = new int[LENGTH];
      check(
          "keepLarger",
          () -> VectorWindowLoops.keepLarger(x, places, 0, out, 0, places, 0, LENGTH));
      check(
          "weightedSums",
          () -> VectorWindowLoops.weightedSums(x, 0, places, 0, x, 0, 3, 1, out, 0, LENGTH - 16));
      int[] taps = {0, 1, 2};
      check("addProducts", () -> VectorWindowLoops.addProducts(x, taps, x, LENGTH / 2, out));
      int keys = LENGTH / ScoreLoops.QUERIES;
      check("largest scores", () -> Domains.SCORES.largest(x, 0, keys, out));
      check(
          "scaled scores",
          () -> Domains.SCORES.shiftAndScale(out, 0, keys, x, x, 0, ScoreLoops.QUERIES));
      steps(floats.steps, x, out);
      images(x, out, places);
      columns(VectorColumnLoops.create(), x, out);
      check("f32 gemm", product(Gemm.FLOAT, x, out));
      check("f64 gemm", product(Gemm.DOUBLE, new double[LENGTH], new double[LENGTH]));
      System.out.println("checked");
    }

    private static void steps(StepLoops steps, float[] x, float[] out) {
      float[][] state = new float[3][LENGTH];
      AdamStep adam = new AdamStep(1, 0.1, 0.9, 0.9, 0.999, 1, 1e-8, 0.01);
      check("adam", () -> steps.adam(adam, x, out, state[0], state[1], 0, LENGTH));
      SgdStep sgd = new SgdStep(1, 0.1, 0.9, 1, true, 0.01);
      RmsPropStep rms = new RmsPropStep(1, 0.1, 0.99, 1e-8, 0.9, 0.01);
      // A buffer that comes and goes makes the JIT compile both sides of its branch.
      for (int buffers : new int[] {0, 3, 1, 2}) {
        float[] velocity = (buffers & 1) == 0 ? null : state[0];
        float[] mean = (buffers & 2) == 0 ? null : state[2];
        check("sgd", () -> steps.sgd(sgd, x, out, velocity, 0, LENGTH));
        check("rmsProp", () -> steps.rmsProp(rms, x, out, state[1], mean, velocity, 0, LENGTH));
      }
    }

    private static void images(float[] x, float[] out, int[] places) {
      ChannelLoops loops = Domains.CHANNELS;
      check("pixel products", () -> loops.addProducts(x, 0, 256, x, 0, 0, out, 0, 256, 8, 256));
      check("centred products", () -> loops.addCentredProducts(x, 0, x, x, 0, x, out, 0, LENGTH));
      check("batch norm", () -> loops.normalize(x, 0, x, x, x, out, 0, 0, LENGTH));
      int[] pixels = {0, 1};
      check("largest", () -> loops.largest(x, 0, pixels, 2, out, places, 0, 0, LENGTH / 2));
      check("addIfAt", () -> loops.addIfAt(x, 0, places, 0, 1, out, 0, LENGTH));
      check("Winograd's inputs", () -> Domains.WINOGRAD.inputs(x, 0, 0, out, 0, 0, LENGTH));
      check("Winograd's outputs", () -> Domains.WINOGRAD.outputs(x, 0, 0, out, 0, 0, LENGTH));
      check("Winograd's gradients", () -> Domains.WINOGRAD.gradients(x, 0, 0, out, 0, 0, LENGTH));
    }

    private static void columns(ColumnLoops loops, float[] x, float[] out) {
      double[] a = new double[LENGTH];
      double[] b = new double[LENGTH];
      check("f32 dot", () -> out[0] = loops.dot(x, 0, x, 0, LENGTH));
      check("f64 dot", () -> b[0] = loops.dot(a, 0, a, 0, LENGTH));
      check("addDotGrid", () -> loops.addDotGrid(x, 0, 0, x, 0, 0, LENGTH, out, 0));
      check("f32 addScaled", () -> loops.addScaled(2f, x, 0, out, 0, LENGTH));
      check("f64 addScaled", () -> loops.addScaled(2.0, a, 0, b, 0, LENGTH));
      check("f32 scale", () -> loops.scale(1f, out, 0, LENGTH));
      check("f64 scale", () -> loops.scale(1.0, b, 0, LENGTH));
      check("rotate", () -> loops.rotate(b, 0, loops.rotatedLength(), a, 0, 100));
    }

    private static <A> Runnable product(Gemm<A> gemm, A x, A out) {
      Matrix<A> right = new Matrix<>(x, 0, 64, 1);
      return () -> {
        gemm.multiply(10, 64, 30, new Matrix<>(x, 0, 30, 1), right, null, out, 0);
        gemm.multiply(6, 64, 30, new Matrix<>(x, 0, 1, 6), right, null, out, 0);
      };
    }

    private static void check(Object name, Runnable kernel) {
      for (int call = 0; call < 30_000; call++) {
        long before = THREADS.getCurrentThreadAllocatedBytes();
        kernel.run();
        // One boxed vector for each turn of the loop would be several thousand bytes.
        if (THREADS.getCurrentThreadAllocatedBytes() - before < 1000) {
          return;
        }
      }
      System.out.println(name + " allocates");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 100})
  void compiledKernelsAllocateNothingWithOrWithoutSpeculation(int trapLimit, @TempDir Path folder)
      throws Exception {
    assumeTrue(Provider.isVector());
    Path output = folder.resolve("output");
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--add-modules=jdk.incubator.vector",
                "-Xbatch",
                "-XX:PerMethodTrapLimit=" + trapLimit,
                "-cp",
                System.getProperty("java.class.path"),
                Child.class.getName())
            .redirectOutput(output.toFile())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      assertTrue(child.waitFor(3, TimeUnit.MINUTES));
    } finally {
      child.destroyForcibly();
    }
    assertEquals(List.of("checked"), Files.readAllLines(output));
  }
}
