package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.index;
import static kindling.tensor.table.OpInput.indices;
import static kindling.tensor.table.OpInput.mask;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.values;

import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.tensor.Tensor;

final class IndexingRows {
  /** No value twice in a row of up to four. */
  private static final long[] DISTINCT = {3, 0, 4, 1};

  private IndexingRows() {}

  static List<Op> all() {
    return Stream.of(masks(), reading(), writing()).flatMap(List::stream).toList();
  }

  private static List<Op> masks() {
    return List.of(
        op(
                "where",
                "torch.where(c, a, b)",
                x -> Tensor.where(x[2], x[0], x[1]),
                normal(3, 5),
                normal(5),
                mask(3, 1))
            .pointwise(),
        op("where", "a.where(c, b)", x -> x[0].where(x[2], x[1]), normal(5), normal(), mask(3, 5)),
        op("where", "a.where(b, 2.5)", x -> x[0].where(x[1], 2.5), normal(3, 5), mask(5))
            .pointwise(),
        op(
            "where",
            "torch.where(b, 2, a)",
            x -> Tensor.where(x[1], 2, x[0]),
            normal(5),
            mask(3, 5)),
        op("where", "a.where(b, 2)", x -> x[0].where(x[1], 2), normal(5), mask(3, 5)),
        op("where", "a.where(b, a)", x -> x[0].where(x[1], x[0]), normal(5), normal(5)).refused(),
        op("where", "a.where(c, b)", x -> x[0].where(x[2], x[1]), normal(5), normal(3), mask(5))
            .refused(),
        op(
                "maskedFill",
                "a.masked_fill(b, -torch.inf)",
                x -> x[0].maskedFill(x[1], Double.NEGATIVE_INFINITY),
                normal(3, 5),
                mask(5))
            .onAKink(),
        op(
                "maskedFill",
                "a.masked_fill(b, 0.5)",
                x -> x[0].maskedFill(x[1], 0.5),
                normal(3, 5),
                mask(3, 5))
            .pointwise(),
        op(
            "maskedFill",
            "a.masked_fill(b, 7)",
            x -> x[0].maskedFill(x[1], 7),
            normal(5),
            mask(3, 5)),
        op(
            "maskedFill",
            "a.masked_fill(b, 2**53 + 1)",
            x -> x[0].maskedFill(x[1], (1L << 53) + 1),
            index(9, 5),
            mask(5)),
        op(
                "maskedFill",
                "a.masked_fill(b, 0)",
                x -> x[0].maskedFill(x[1], 0),
                normal(3, 5),
                mask(3))
            .refused(),
        op(
                "maskedFill",
                "a.masked_fill(b, 0)",
                x -> x[0].maskedFill(x[1], 0),
                normal(5),
                index(2, 5))
            .refused(),
        op(
            "maskedSelect",
            "a.masked_select(b)",
            x -> x[0].maskedSelect(x[1]),
            normal(3, 5),
            mask(3, 5)),
        op(
            "maskedSelect",
            "a.masked_select(b)",
            x -> x[0].maskedSelect(x[1]),
            normal(3, 1),
            mask(5)),
        op(
                "maskedSelect",
                "a.masked_select(b)",
                x -> x[0].maskedSelect(x[1]),
                normal(3, 5),
                mask(3))
            .refused(),
        op(
            "nonzero",
            "a.nonzero()",
            x -> x[0].nonzero(),
            values(new double[] {1, 0, -0.0, -2, 0.5, 0, 3}, 2, 3, 5)),
        op("nonzero", "a.nonzero()", x -> x[0].nonzero(), values(new double[] {0}, 5)));
  }

  private static List<Op> reading() {
    return List.of(
        op("gather", "a.gather(1, b)", x -> x[0].gather(1, x[1]), normal(3, 5), index(5, 3, 7)),
        op("gather", "a.gather(0, b)", x -> x[0].gather(0, x[1]), normal(5, 4), index(5, 3, 2)),
        op("gather", "a.gather(-1, b)", x -> x[0].gather(-1, x[1]), normal(2, 1), index(1, 2, 3)),
        op(
                "gather",
                "a.gather(0, b)",
                x -> x[0].gather(0, x[1]),
                normal(5),
                indices(new long[] {5}, 2))
            .refused(),
        op(
                "gather",
                "a.gather(0, b)",
                x -> x[0].gather(0, x[1]),
                normal(5),
                indices(new long[] {-1}, 2))
            .refused(),
        op("gather", "a.gather(0, b)", x -> x[0].gather(0, x[1]), normal(5, 2), index(5, 2, 3))
            .refused(),
        op("gather", "a.gather(0, b)", x -> x[0].gather(0, x[1]), normal(5), normal(2)).refused(),
        op(
            "indexSelect",
            "a.index_select(0, b)",
            x -> x[0].indexSelect(0, x[1]),
            normal(5, 3),
            index(5, 7)),
        op(
            "indexSelect",
            "a.index_select(-1, b.int())",
            x -> x[0].indexSelect(-1, x[1].to(DType.I32)),
            normal(2, 5),
            index(5, 3)),
        op(
            "indexSelect",
            "a.index_select(0, b)",
            x -> x[0].indexSelect(0, x[1]),
            normal(1, 5),
            index(1)),
        op(
                "indexSelect",
                "a.index_select(0, b)",
                x -> x[0].indexSelect(0, x[1]),
                normal(5),
                index(5, 2, 2))
            .refused(),
        op(
                "indexSelect",
                "a.index_select(0, b)",
                x -> x[0].indexSelect(0, x[1]),
                normal(5, 3),
                indices(new long[] {5}, 2))
            .refused(),
        op("oneHot", "F.one_hot(a, 5)", x -> x[0].oneHot(5), index(5, 2, 3)),
        op("oneHot", "F.one_hot(a, -1)", x -> x[0].oneHot(-1), index(5, 3)),
        op("oneHot", "F.one_hot(a, 5)", x -> x[0].oneHot(5), indices(new long[] {5}, 3)).refused(),
        op("oneHot", "F.one_hot(a, 5)", x -> x[0].oneHot(5), indices(new long[] {-1}, 3)).refused(),
        op("oneHot", "F.one_hot(a, 5)", x -> x[0].oneHot(5), normal(3)).refused());
  }

  private static List<Op> writing() {
    return List.of(
        op(
            "scatter",
            "a.scatter(1, b, c)",
            x -> x[0].scatter(1, x[1], x[2]),
            normal(3, 5),
            indices(DISTINCT, 3, 2),
            normal(3, 2)),
        op(
                "scatter",
                "a.scatter(0, b, c)",
                x -> x[0].scatter(0, x[1], x[2]),
                normal(2, 5),
                index(1, 3, 5),
                normal(3, 5))
            .onAKink(),
        op(
            "scatter",
            "a.scatter(1, b, c[:2, :2])",
            x -> x[0].scatter(1, x[1], x[2]),
            normal(4, 5),
            indices(DISTINCT, 2, 2),
            normal(4, 4)),
        op(
            "scatter",
            "a.scatter(-1, b, 2.5)",
            x -> x[0].scatter(-1, x[1], 2.5),
            normal(3, 5),
            index(5, 3, 2)),
        op(
            "scatter",
            "a.scatter(0, b, 7)",
            x -> x[0].scatter(0, x[1], 7),
            normal(2, 5),
            index(1, 3, 4)),
        op(
                "scatter",
                "a.scatter(0, b, 7)",
                x -> x[0].scatter(0, x[1], 7),
                normal(5),
                indices(new long[] {5}, 1))
            .refused(),
        op(
                "scatter",
                "a.scatter(0, b, c)",
                x -> x[0].scatter(0, x[1], x[2]),
                normal(5),
                index(5, 3),
                normal(2))
            .refused(),
        op(
            "scatterAdd",
            "a.scatter_add(1, b, c)",
            x -> x[0].scatterAdd(1, x[1], x[2]),
            normal(3, 2),
            index(2, 3, 5),
            normal(3, 5)),
        op(
            "scatterAdd",
            "a.scatter_add(0, b, c)",
            x -> x[0].scatterAdd(0, x[1], x[2]),
            normal(1, 5),
            index(1, 3, 4),
            normal(3, 4)),
        op(
                "scatterAdd",
                "a.scatter_add(0, b, c)",
                x -> x[0].scatterAdd(0, x[1], x[2]),
                normal(5),
                index(5, 3, 1),
                normal(3, 1))
            .refused(),
        op(
            "indexAdd",
            "a.index_add(0, b, c)",
            x -> x[0].indexAdd(0, x[1], x[2]),
            normal(2, 5),
            index(2, 3),
            normal(3, 5)),
        op(
            "indexAdd",
            "a.index_add(-1, b, c)",
            x -> x[0].indexAdd(-1, x[1], x[2]),
            normal(3, 1),
            index(1, 5),
            normal(3, 5)),
        op(
                "indexAdd",
                "a.index_add(0, b, c)",
                x -> x[0].indexAdd(0, x[1], x[2]),
                normal(2, 5),
                index(2, 3),
                normal(2, 5))
            .refused(),
        op(
            "indexPut",
            "a.index_put((b,), c)",
            x -> x[0].indexPut(List.of(x[1]), x[2]),
            normal(5, 3),
            indices(new long[] {-1, 1}, 2),
            normal(3)),
        op(
            "indexPut",
            "a.index_put((b, c), d, True)",
            x -> x[0].indexPut(List.of(x[1], x[2]), x[3], true),
            normal(2, 5, 2),
            indices(new long[] {0, -1, -2}, 3, 1),
            index(5, 4),
            normal(3, 4, 2)),
        op(
                "indexPut",
                "a.index_put((b,), c)",
                x -> x[0].indexPut(List.of(x[1]), x[2]),
                normal(3, 5),
                mask(3, 5),
                normal())
            .unlike("a mask with no dimensions covers a tensor with none", Variant.SCALAR),
        op(
            "indexPut",
            "a.index_put((b, c), d, True)",
            x -> x[0].indexPut(List.of(x[1], x[2]), x[3], true),
            normal(5, 4, 3),
            mask(5),
            indices(new long[] {-2}, 1),
            normal(3)),
        op(
                "indexPut",
                "a.index_put((b, b), c)",
                x -> x[0].indexPut(List.of(x[1], x[1]), x[2]),
                normal(5, 2),
                indices(new long[] {2}, 1),
                normal())
            .refused(),
        op(
                "indexPut",
                "a.index_put((b,), c)",
                x -> x[0].indexPut(List.of(x[1]), x[2]),
                normal(5),
                indices(new long[] {-6}, 1),
                normal())
            .refused(),
        op(
                "indexPut",
                "a.index_put((b,), c)",
                x -> x[0].indexPut(List.of(x[1]), x[2]),
                normal(5),
                index(5, 2),
                normal(3))
            .refused(),
        op(
                "indexPut",
                "a.index_put((b,), c)",
                x -> x[0].indexPut(List.of(x[1]), x[2]),
                normal(5),
                mask(4),
                normal())
            .refused(),
        op(
            "sliceScatter",
            "a.slice_scatter(b, 1, 1, 3)",
            x -> x[0].sliceScatter(x[1], 1, 1, 3),
            normal(3, 5),
            normal(3, 2)),
        op(
            "sliceScatter",
            "a.slice_scatter(b, 0, -4, 99, 2)",
            x -> x[0].sliceScatter(x[1], 0, -4, 99, 2),
            normal(5, 3),
            normal(2, 3)),
        op(
            "sliceScatter",
            "a.slice_scatter(b.flip(0), 0, 1, 4, 2)",
            x -> x[0].sliceScatter(x[1], 0, 3, 0, -2),
            normal(5),
            normal(2)),
        op(
                "sliceScatter",
                "a.slice_scatter(b, 1, 1, 3)",
                x -> x[0].sliceScatter(x[1], 1, 1, 3),
                normal(3, 5),
                normal(3, 1))
            .refused());
  }
}
