package kindling.backend.cuda;

import java.util.List;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Convolutions;
import kindling.backend.Draw;
import kindling.backend.GpuKernels;
import kindling.backend.Refusal;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Launches the kernels that fuse the parts of a training step. */
final class CudaStepKernels implements GpuKernels {
  /** A sum of squares ends in a block's turn at a ticket, so its blocks take more. */
  private static final long SQUARES_CHUNK = 4 * TensorList.CHUNK;

  private final Gpu gpu;
  private final CudaProducts products;
  private final CudaRows rows;
  private final CudaColumns columns;

  private final Convolutions roundingConvolutions;

  CudaStepKernels(Gpu gpu, CudaProducts products) {
    this.gpu = gpu;
    this.products = products;
    rows = new CudaRows(gpu);
    columns = new CudaColumns(gpu);

    roundingConvolutions = new CudaConvolutions(gpu, true);
  }

  @Override
  public void product(Strided a, Strided b, @Nullable Strided addend, boolean relu, Strided out) {
    products.gemm(a, b, addend, relu, out);
  }

  @Override
  public void activationGradient(
      Binary function, Strided upstream, Strided saved, Strided out, Strided sums) {
    columns.sumGated(function, upstream, saved, out, sums);
  }

  @Override
  public boolean summedCrossEntropy(
      Strided logits,
      Strided labels,
      long ignored,
      Refusal invalid,
      Strided slopes,
      Strided loss,
      Strided totals) {
    long blocks = rows.blocks(logits);
    return rows.run(
        "summed_cross_entropy",
        logits,
        (call, dense) ->
            call.reads(dense.read(logits))
                .in(labels)
                .add(ignored)
                .writes(slopes)
                .writes(loss)
                .writes(totals)
                .writes(dense.scratch(DType.F64, blocks, 2))
                .tickets(blocks == 1 ? 0 : 1)
                .fault(invalid));
  }

  @Override
  public void squares(List<Strided> tensors, Strided extra, Strided out) {
    for (int first = 0; first < tensors.size(); first += TensorList.ITEMS) {
      try (DenseOperands dense = new DenseOperands(out.backend())) {
        List<Strided> some =
            tensors.subList(first, Math.min(tensors.size(), first + TensorList.ITEMS)).stream()
                .map(dense::read)
                .toList();
        TensorList list =
            new TensorList(
                some.stream().map(x -> TensorList.Item.of(1, x)).toList(), SQUARES_CHUNK);
        Launch launch =
            gpu.launch("foreach", "squares_each")
                .writes(out.slice(0, first, some.size(), 1))
                .add(extra.count())
                .reads(extra)
                .writes(out.slice(0, tensors.size(), extra.count(), 1))
                .writes(dense.scratch(DType.F64, list.blocks(), 2))
                .tickets(list.blocks() == some.size() ? 0 : some.size())
                .dependsOn(some);
        list.describe(launch).run(list.blocks(), 1, 1, Launch.THREADS);
      }
    }
  }

  @Override
  public void dropoutFactors(Draw draw, double p, @Nullable Strided starts, Strided out) {
    gpu.launch("random", "dropout_factors")
        .add(out.count())
        .dropout(draw, p)
        .add(draw.positions().offset())
        .positions(draw.positions())
        .add(starts == null ? 0 : starts.count() - 1)
        .add(starts == null ? 0 : out.size(-1))
        .reads(starts)
        .writes(out)
        .over(Launch.ceilDiv(out.count(), 4));
  }

  @Override
  public Convolutions roundingConvolutions() {
    return roundingConvolutions;
  }
}
