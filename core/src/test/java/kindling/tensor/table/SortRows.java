package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.ReductionRows.NANS;
import static kindling.tensor.table.ReductionRows.TIES;

import java.util.List;
import kindling.tensor.IndexedValues;
import kindling.tensor.Tensor;

/** The reductions' rows that give positions. */
final class SortRows {
  private SortRows() {}

  private static List<Tensor> both(IndexedValues result) {
    return List.of(result.values(), result.indices());
  }

  static List<Op> all() {
    return List.of(
        op("argmax", "a.argmax()", x -> x[0].argmax(), normal(3, 5)),
        op("argmax", "a.argmax(0)", x -> x[0].argmax(0), normal(3, 5)),
        op("argmax", "a.argmax(-1, True)", x -> x[0].argmax(-1, true), TIES),
        op("argmax", "a.argmax(2)", x -> x[0].argmax(2), normal(3, 5)).refused(),
        op("argmin", "a.argmin()", x -> x[0].argmin(), normal(3, 5)),
        op("argmin", "a.argmin(0)", x -> x[0].argmin(0), normal(3, 5)),
        op("argmin", "a.argmin(-1, True)", x -> x[0].argmin(-1, true), TIES),
        op("argmin", "a.argmin(2)", x -> x[0].argmin(2), normal(3, 5)).refused(),
        op("max", "a.max(0)", x -> both(x[0].max(0)), normal(3, 5)),
        op("max", "a.max(-1, True)", x -> both(x[0].max(-1, true)), TIES).onAKink(),
        op("max", "a.max(1)", x -> both(x[0].max(1)), NANS).onAKink(),
        op("max", "a.max(2)", x -> both(x[0].max(2)), normal(3, 5)).refused(),
        op("min", "a.min(1)", x -> both(x[0].min(1)), normal(2, 3, 5)),
        op("min", "a.min(-1, True)", x -> both(x[0].min(-1, true)), TIES).onAKink(),
        op("min", "a.min(2)", x -> both(x[0].min(2)), normal(3, 5)).refused(),
        op("sort", "a.sort(dim=-1, stable=True)", x -> both(x[0].sort(-1)), normal(3, 5)),
        op("sort", "a.sort(dim=1, stable=True)", x -> both(x[0].sort(1)), normal(2, 3, 5)),
        op("sort", "a.sort(dim=1, stable=True)", x -> both(x[0].sort(1)), TIES).onAKink(),
        op(
                "sort",
                "a.sort(dim=1, descending=True, stable=True)",
                x -> both(x[0].sort(1, true)),
                TIES)
            .onAKink(),
        op("sort", "a.sort(2)", x -> both(x[0].sort(2)), normal(3, 5)).refused(),
        op("argsort", "a.argsort(dim=0, stable=True)", x -> x[0].argsort(0), normal(3, 5)),
        op("argsort", "a.argsort(dim=1, stable=True)", x -> x[0].argsort(1), normal(2, 70)),
        op(
            "argsort",
            "a.argsort(dim=-1, descending=True, stable=True)",
            x -> x[0].argsort(-1, true),
            normal(70)),
        op("argsort", "a.argsort(2)", x -> x[0].argsort(2), normal(3, 5)).refused(),
        // PyTorch leaves open which of two equal values topk takes; its stable sort does not.
        op("topk", "a.topk(2, 0).values", x -> x[0].topk(2, 0).values(), normal(3, 5)),
        op("topk", "a.topk(1, -1, False).values", x -> x[0].topk(1, -1, false).values(), normal(5)),
        op("topk", "a.topk(0, 1)", x -> both(x[0].topk(0, 1)), normal(3, 5)),
        op(
                "topk",
                "[y[:, :4] for y in a.sort(dim=1, descending=True, stable=True)]",
                x -> both(x[0].topk(4, 1)),
                TIES)
            .onAKink()
            .unlike("sort takes booleans, which topk refuses in PyTorch too", Variant.BOOL),
        op("topk", "a.topk(6, 1)", x -> both(x[0].topk(6, 1)), normal(3, 5)).refused(),
        op("topk", "a.topk(-1, 1)", x -> both(x[0].topk(-1, 1)), normal(3, 5)).refused());
  }
}
