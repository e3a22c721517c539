package kindling.spark.tensor;

import static kindling.spark.tensor.internal.operations.TensorParts.expressionOf;

import java.util.ArrayList;
import java.util.List;
import kindling.DType;
import kindling.spark.tensor.internal.decompositions.TallQr;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Rng;
import kindling.tensor.Svd;
import kindling.tensor.Tensor;
import org.apache.spark.broadcast.Broadcast;

/** The first k singular values and vectors of an F32 or F64 matrix. */
final class TruncatedSvd {
  /** Up to this short side, an exact decomposition costs about as much as a randomized one. */
  static final long EXACT_SIDE = 1024;

  private static final int ITERATIONS = 7;
  private static final int OVERSAMPLES = 10;

  private TruncatedSvd() {}

  static DistributedSvd leading(DistributedTensor x, int k) {
    return Math.min(x.size(0), x.size(1)) <= Math.max(EXACT_SIDE, k + OVERSAMPLES)
        ? exact(x, k)
        : randomized(x, k, ITERATIONS, Rng.of(0));
  }

  static DistributedSvd exact(DistributedTensor x, int k) {
    if (x.size(0) < x.size(1)) {
      return exact(x.t(), k).transposed();
    }
    TallQr qr = TallQr.of("svd", x);
    Svd small = qr.r().svd(k);
    return new DistributedSvd(
        qr.qTimes(small.u()), small.s(), DistributedTensor.of(x.spark, small.vh()));
  }

  /** Subspace iteration (Halko, Martinsson and Tropp, 2011), made orthonormal in each round. */
  static DistributedSvd randomized(DistributedTensor x, int k, int iterations, Rng rng) {
    long width = Math.min(k + OVERSAMPLES, Math.min(x.size(0), x.size(1)));
    DistributedTensor right = DistributedTensor.on(x.spark, x.dtype()).randn(rng, x.size(1), width);
    boolean inOnePass =
        x.grid.along(1) == 1 && right.numel() <= Transfers.SMALL_BYTES / Double.BYTES;
    List<DistributedTensor> cached = new ArrayList<>();
    for (int round = 0; round < iterations; round++) {
      List<DistributedTensor> earlier = List.copyOf(cached);
      right =
          inOnePass
              ? DistributedTensor.of(x.spark, gramTimes(x, right.collect()).qr().q().to(x.dtype()))
              : orthonormal(x.t().matmul(orthonormal(x.matmul(right), cached)), cached);
      earlier.forEach(DistributedTensor::unpersist);
    }
    DistributedTensor left = orthonormal(x.matmul(right), cached);
    DistributedSvd projected = exact(x.t().matmul(left).cache(), k);
    return new DistributedSvd(left.matmul(projected.vh().t()), projected.s(), projected.u().t());
  }

  /**
   * A small matrix takes one job, through the driver. Any other is cached, and added to the list.
   */
  private static DistributedTensor orthonormal(
      DistributedTensor y, List<DistributedTensor> cached) {
    if (Transfers.isSmall(y)) {
      return DistributedTensor.of(y.spark, y.collect().qr().q(), y.blockShape());
    }
    cached.add(y.cache());
    return TallQr.of("svd", cached.get(cached.size() - 1)).q();
  }

  /**
   * {@code xᵀ x right} in F64, with both products of a block done while it is in the cache. The
   * first is scaled for the second, whose squares could leave the range of F32.
   */
  private static Tensor gramTimes(DistributedTensor x, Tensor right) {
    Broadcast<Tensor> shared = Transfers.broadcast(x.spark, right);
    BlockKernel<Tensor[]> term =
        (number, blocks) -> {
          Tensor sketch = blocks[0].matmul(shared.value());
          Tensor largest = sketch.abs().amax();
          Tensor scale = largest.where(largest.gt(0), 1L);
          return new Tensor[] {
            blocks[0].t().matmul(sketch.div(scale)).to(DType.F64).mul(scale.item())
          };
        };
    return Replay.run(
        "svd",
        List.of(x.lineage),
        built ->
            Transfers.total(
                expressionOf(x), right.numel() * Double.BYTES, Fusion.mapPooled(built, term))[0]);
  }
}
