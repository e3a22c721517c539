package kindling.tensor.table;

import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.values;

import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import kindling.tensor.Tensor;

final class ReductionRows {
  /** Rows with no zero, one first, one last, two and only zeros. */
  static final OpInput ZEROS =
      values(
          new double[] {
            2, -1, 0.5, 1.5, 1, 0, 2, -1, 1.5, 0.5, 2, 1, -2, 0.5, 0, 1.5, 0, 2, 0, -1, 0, 0, 0, 0,
            0
          },
          5,
          5);

  static final OpInput TIES =
      values(new double[] {2, -2, 2, 0, -2, 0, -0.0, -1, 0, -0.0, 1, 1, 1, 1, 1}, 3, 5);
  static final OpInput NANS = values(new double[] {1, NaN, 2, NaN, -1, 0.5, 4}, 3, 5);

  private ReductionRows() {}

  private interface Along {
    Tensor apply(Tensor x, int dim, boolean keepDim);
  }

  private interface Over {
    Tensor apply(Tensor x, int[] dims, boolean keepDim);
  }

  static List<Op> all() {
    return Stream.of(
            forms("sum", "sum", Tensor::sum, Tensor::sum, Tensor::sum, Tensor::sum),
            forms("mean", "mean", Tensor::mean, Tensor::mean, Tensor::mean, Tensor::mean),
            forms("amax", "amax", Tensor::amax, Tensor::amax, Tensor::amax, Tensor::amax),
            forms("amin", "amin", Tensor::amin, Tensor::amin, Tensor::amin, Tensor::amin),
            forms("all", "all", Tensor::all, Tensor::all, Tensor::all, Tensor::all),
            forms("any", "any", Tensor::any, Tensor::any, Tensor::any, Tensor::any),
            forms("std", "std", Tensor::std, Tensor::std, Tensor::std, Tensor::std),
            forms(
                "variance",
                "var",
                Tensor::variance,
                Tensor::variance,
                Tensor::variance,
                Tensor::variance),
            extremesAndTruths(),
            spreads(),
            logSums(),
            products(),
            scans(),
            SortRows.all(),
            NormRows.all())
        .flatMap(List::stream)
        .toList();
  }

  /** The four overloads that the reductions share, and their misuses. */
  private static List<Op> forms(
      String name,
      String torch,
      UnaryOperator<Tensor> whole,
      BiFunction<Tensor, Integer, Tensor> one,
      Along along,
      Over over) {
    String call = "a." + torch;
    return List.of(
        op(name, call + "()", x -> whole.apply(x[0]), normal(3, 5)),
        op(name, call + "(0)", x -> one.apply(x[0], 0), normal(3, 5)),
        op(name, call + "(-1, keepdim=True)", x -> along.apply(x[0], -1, true), normal(3, 5)),
        op(name, call + "((2, 0))", x -> over.apply(x[0], dims(2, 0), false), normal(2, 3, 5)),
        op(name, call + "(2)", x -> one.apply(x[0], 2), normal(3, 5)).refused(),
        op(name, call + "((1, -1))", x -> over.apply(x[0], dims(1, -1), false), normal(3, 5))
            .refused());
  }

  static int[] dims(int... dims) {
    return dims;
  }

  private static List<Op> extremesAndTruths() {
    return List.of(
        op("amax", "a.amax(1)", x -> x[0].amax(1), TIES).onAKink(),
        op("amin", "a.amin(1)", x -> x[0].amin(1), TIES).onAKink(),
        op("amax", "a.amax(-1)", x -> x[0].amax(-1), NANS).onAKink(),
        op("max", "a.max()", x -> x[0].max(), normal(3, 5)),
        op("min", "a.min()", x -> x[0].min(), normal(3, 5)),
        op("max", "torch.max(a)", x -> x[0].max(), TIES).onAKink(),
        op("min", "torch.min(a)", x -> x[0].min(), NANS).onAKink(),
        op("all", "a.all(1)", x -> x[0].all(1), ZEROS),
        op("any", "a.any(1)", x -> x[0].any(1), ZEROS));
  }

  private static List<Op> spreads() {
    OpInput constant = values(new double[] {0.1}, 3, 5);
    OpInput far = values(new double[] {40_001, 40_002, 40_004, 39_993, 40_007, 40_000}, 3, 5);
    return List.of(
        op("variance", "a.var(0, correction=0)", x -> x[0].variance(0, 0, false), normal(3, 5)),
        op("std", "a.std(-1, correction=2.5)", x -> x[0].std(-1, 2.5, false), normal(3, 5)),
        op(
            "variance",
            "a.var((0, 1), correction=2, keepdim=True)",
            x -> x[0].variance(dims(0, 1), 2, true),
            normal(3, 2, 5)),
        op("variance", "a.var(1)", x -> x[0].variance(1), normal(3, 1)).onAKink(),
        // PyTorch's own f32 gradient loses digits here.
        op("variance", "a.var(-1).detach()", x -> x[0].variance(-1).detach(), far),
        op("std", "a.std(1)", x -> x[0].std(1), constant).onAKink());
  }

  private static List<Op> logSums() {
    double low = NEGATIVE_INFINITY;
    double high = POSITIVE_INFINITY;
    OpInput infinities =
        values(
            new double[] {low, low, low, low, low, low, 1, 2, low, 0, high, 1, low, high, 0}, 3, 5);
    return List.of(
        op("logsumexp", "a.flatten().logsumexp(0)", x -> x[0].logsumexp(), normal(3, 5)),
        op("logsumexp", "a.logsumexp(0)", x -> x[0].logsumexp(0), normal(3, 5)),
        op("logsumexp", "a.logsumexp(-1, True)", x -> x[0].logsumexp(-1, true), normal(3, 5)),
        op(
            "logsumexp",
            "a.logsumexp((0, 2))",
            x -> x[0].logsumexp(dims(0, 2), false),
            normal(2, 3, 5)),
        op(
            "logsumexp",
            "a.logsumexp(-1)",
            x -> x[0].logsumexp(-1),
            values(new double[] {100, 99, -800, 98, 0, -200}, 3, 5)),
        op("logsumexp", "a.logsumexp(1)", x -> x[0].logsumexp(1), infinities)
            .onAKink()
            .unlike("an infinity has no I64 value to start from", Variant.I64),
        op("logsumexp", "a.logsumexp(2)", x -> x[0].logsumexp(2), normal(3, 5)).refused());
  }

  private static List<Op> products() {
    return List.of(
        op("prod", "a.prod()", x -> x[0].prod(), normal(3, 2)),
        op("prod", "a.prod(0)", x -> x[0].prod(0), normal(3, 5)),
        op("prod", "a.prod(-1, True)", x -> x[0].prod(-1, true), normal(3, 5)),
        op("prod", "a.prod(1)", x -> x[0].prod(1), ZEROS),
        op("prod", "a.prod(-1)", x -> x[0].prod(-1), normal(3, 1)),
        op("prod", "a.prod(2).prod(0)", x -> x[0].prod(dims(0, 2), false), normal(2, 5, 3)),
        op("prod", "a.prod(2)", x -> x[0].prod(2), normal(3, 5)).refused());
  }

  private static List<Op> scans() {
    return List.of(
        op("cumsum", "a.cumsum(-1)", x -> x[0].cumsum(-1), normal(3, 5)),
        op("cumsum", "a.cumsum(1)", x -> x[0].cumsum(1), normal(2, 3, 5)),
        op("cumsum", "a.cumsum(2)", x -> x[0].cumsum(2), normal(3, 5)).refused(),
        op("cumprod", "a.cumprod(-1)", x -> x[0].cumprod(-1), normal(3, 5)),
        op("cumprod", "a.cumprod(0)", x -> x[0].cumprod(0), normal(3, 5)),
        op("cumprod", "a.cumprod(1)", x -> x[0].cumprod(1), ZEROS),
        op("cumprod", "a.cumprod(-2)", x -> x[0].cumprod(-2), ZEROS),
        op("cumprod", "a.cumprod(2)", x -> x[0].cumprod(2), normal(3, 5)).refused());
  }
}
