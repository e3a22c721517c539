package kindling.spark.train;

import static kindling.nn.Layers.linear;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import kindling.DType;
import kindling.nn.Layer;
import kindling.nn.Network;
import kindling.nn.Pass;
import kindling.tensor.CudaKernel;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Passes its input on, and on a GPU may first run a kernel far beyond the ends of its tensors.
 *
 * @param passes how many passes on a GPU go well in each JVM
 * @param marker a file that the first fault makes, after which there is no other; or null
 */
record GpuBreaker(int passes, @Nullable String marker) implements Layer {
  /** Only a signature: the first line tells the stand-in where the kernel's source is. */
  private static final String PTX =
      """
      // Generated from probes.cu
      .version 7.0
      .target sm_70
      .address_size 64
      .visible .entry scaled_cube(
          .param .u64 x, .param .u64 out, .param .u32 n, .param .f32 factor)
      {
        ret;
      }
      """;

  private static final int THREADS = 128;
  private static final int BLOCKS = 1 << 16;
  private static final AtomicInteger PASSES = new AtomicInteger();

  static Network network(int passes, @Nullable Path marker) {
    return Network.of(
        7,
        linear(Fits.WIDTH, 5),
        new GpuBreaker(passes, marker == null ? null : marker.toString()),
        linear(5, 3));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.device().isCuda() && PASSES.getAndIncrement() >= passes && isDue()) {
      Tensor small = Tensor.on(x.device(), DType.F32).zeros(4);
      CudaKernel.of(PTX, "scaled_cube")
          .launch(BLOCKS, THREADS, small, CudaKernel.output(small), BLOCKS * THREADS, 1f);
    }
    return x;
  }

  private boolean isDue() {
    try {
      return marker == null || Path.of(marker).toFile().createNewFile();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
