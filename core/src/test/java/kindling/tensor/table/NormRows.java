package kindling.tensor.table;

import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.POSITIVE_INFINITY;
import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.values;
import static kindling.tensor.table.ReductionRows.ZEROS;
import static kindling.tensor.table.ReductionRows.dims;

import java.util.ArrayList;
import java.util.List;

/** The reductions' rows for softmax, norms and normalization. */
final class NormRows {
  private NormRows() {}

  static List<Op> all() {
    List<Op> rows = new ArrayList<>(softmaxes());
    rows.addAll(layerNorms());
    for (double p : new double[] {0, 1, 2, 3, 1.5, 0.5, -2, POSITIVE_INFINITY, NEGATIVE_INFINITY}) {
      String torch = "a.norm(float('" + p + "'), -1)";
      rows.add(op("norm", torch, x -> x[0].norm(p, -1), normal(5, 3)));
      rows.add(op("norm", torch, x -> x[0].norm(p, -1), ZEROS).onAKink());
    }
    rows.add(op("norm", "a.norm()", x -> x[0].norm(), normal(3, 5)));
    rows.add(op("norm", "a.norm(3)", x -> x[0].norm(3), normal(3, 5)));
    rows.add(
        op(
            "norm",
            "a.norm(2, (0, 2), True)",
            x -> x[0].norm(2, dims(0, 2), true),
            normal(2, 3, 5)));
    rows.add(op("norm", "a.norm(2, (1, 1))", x -> x[0].norm(2, 1, 1), normal(3, 5)).refused());
    return rows;
  }

  private static List<Op> softmaxes() {
    OpInput masked = values(new double[] {1000, 999, NEGATIVE_INFINITY, -1000, 998, 0}, 3, 5);
    return List.of(
        op("softmax", "a.softmax(-1)", x -> x[0].softmax(-1), normal(3, 5)),
        op("softmax", "a.softmax(1)", x -> x[0].softmax(1), normal(2, 3, 5)),
        op("softmax", "a.softmax(1)", x -> x[0].softmax(1), masked).onAKink(),
        op("softmax", "a.softmax(2)", x -> x[0].softmax(2), normal(3, 5)).refused(),
        op("logSoftmax", "a.log_softmax(-1)", x -> x[0].logSoftmax(-1), normal(3, 5)),
        op("logSoftmax", "a.log_softmax(1)", x -> x[0].logSoftmax(1), normal(2, 3, 5)),
        op("logSoftmax", "a.log_softmax(1)", x -> x[0].logSoftmax(1), masked).onAKink(),
        op("logSoftmax", "a.log_softmax(2)", x -> x[0].logSoftmax(2), normal(3, 5)).refused());
  }

  private static List<Op> layerNorms() {
    return List.of(
        op(
            "layerNorm",
            "F.layer_norm(a, b.shape, b, c)",
            x -> x[0].layerNorm(x[1], x[2]),
            normal(3, 5),
            normal(5),
            normal(5)),
        op(
            "layerNorm",
            "F.layer_norm(a, a.shape)",
            x -> x[0].layerNorm(x[0].shape()),
            normal(3, 5)),
        op(
            "layerNorm",
            "F.layer_norm(a, b.shape, b, None, 0.25)",
            x -> x[0].layerNorm(x[1].shape(), x[1], null, 0.25),
            normal(2, 3, 5),
            normal(3, 5)),
        op(
            "layerNorm",
            "F.layer_norm(a, b.shape, None, b)",
            x -> x[0].layerNorm(x[1].shape(), null, x[1]),
            normal(3, 2, 5),
            normal(5)),
        op("layerNorm", "F.layer_norm(a, [3])", x -> x[0].layerNorm(new long[] {3}), normal(3, 5))
            .refused(),
        op(
                "layerNorm",
                "F.layer_norm(a, b.shape, b, c)",
                x -> x[0].layerNorm(x[1], x[2]),
                normal(3, 5),
                normal(5),
                normal(1))
            .refused());
  }
}
