package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.values;
import static kindling.tensor.table.ReductionRows.NANS;

import java.util.List;
import kindling.tensor.Histogram;
import kindling.tensor.Tensor;

/** Quantiles and histograms. */
final class StatisticsRows {
  private static final double[] SHARES = {0.9, 0, 0.375, 0.5, 1};
  private static final String Q =
      "torch.tensor([0.9, 0, 0.375, 0.5, 1], dtype=torch.float64).to(a.dtype)";
  private static final OpInput ON_EDGES = values(new double[] {-1, 0, 0.5, 1, 2, 2.5, -3}, 3, 5);

  private static final String WIDER_EDGES = "the edges are at least F32";

  private StatisticsRows() {}

  /** PyTorch's counts are floating-point. */
  private static String histogram(String arguments) {
    return "(lambda h: (h.hist.long(), h.bin_edges))(a.detach().histogram(" + arguments + "))";
  }

  private static List<Tensor> both(Histogram result) {
    return List.of(result.counts(), result.edges());
  }

  static List<Op> all() {
    return List.of(
        op("quantile", "a.quantile(0.3)", x -> x[0].quantile(0.3), normal(3, 5)),
        op("quantile", "a.quantile(" + Q + ")", x -> x[0].quantile(SHARES), normal(3, 5)),
        op("quantile", "a.quantile(0.7, 0)", x -> x[0].quantile(0.7, 0), normal(5, 3)),
        op(
            "quantile",
            "a.quantile(0.5, -1, True)",
            x -> x[0].quantile(0.5, -1, true),
            normal(3, 4)),
        op("quantile", "a.quantile(" + Q + ", 1)", x -> x[0].quantile(SHARES, 1), normal(2, 5, 3)),
        op(
            "quantile",
            "a.quantile(" + Q + ", 2, True)",
            x -> x[0].quantile(SHARES, 2, true),
            normal(2, 3, 5)),
        op("quantile", "a.quantile(0.3, 0)", x -> x[0].quantile(0.3, 0), NANS).onAKink(),
        op("quantile", "a.quantile(1.5)", x -> x[0].quantile(1.5), normal(3, 5)).refused(),
        op("quantile", "a.quantile(0.5, 2)", x -> x[0].quantile(0.5, 2), normal(3, 5)).refused(),
        op("histogram", histogram("5"), x -> both(x[0].histogram(5)), normal(3, 5)),
        op(
                "histogram",
                histogram("6, range=(-1, 2)"),
                x -> both(x[0].histogram(6, -1, 2)),
                ON_EDGES)
            .unlike(WIDER_EDGES, Variant.F16, Variant.BF16, Variant.U8),
        op("histogram", histogram("2, range=(1, 1)"), x -> both(x[0].histogram(2, 1, 1)), ON_EDGES)
            .unlike(WIDER_EDGES, Variant.F16, Variant.BF16),
        op("histogram", histogram("0"), x -> both(x[0].histogram(0)), normal(5)).refused(),
        op("histogram", histogram("2, range=(1, 0)"), x -> both(x[0].histogram(2, 1, 0)), normal(5))
            .refused());
  }
}
