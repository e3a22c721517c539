package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;

import java.util.List;
import java.util.stream.Stream;
import kindling.tensor.PadMode;
import kindling.tensor.Tensor;

final class AssemblyRows {

  private AssemblyRows() {}

  static List<Op> all() {
    return Stream.of(splitting(), joining(), borders()).flatMap(List::stream).toList();
  }

  private static List<Op> splitting() {
    return List.of(
        op("chunk", "a.chunk(2)", x -> x[0].chunk(2), normal(3, 5)),
        op("chunk", "a.chunk(4, -1)", x -> x[0].chunk(4, -1), normal(3, 5)),
        op("chunk", "a.chunk(0)", x -> x[0].chunk(0), normal(3, 5)).refused(),
        op("split", "a.split(2)", x -> x[0].split(2), normal(3, 5)),
        op("split", "a.split(1, 1)", x -> x[0].split(1, 1), normal(3, 5)),
        op("split", "a.split(9, 1)", x -> x[0].split(9, 1), normal(3, 5)),
        op("split", "a.split([1, 0, 3])", x -> x[0].split(new long[] {1, 0, 3}), normal(4, 3)),
        op("split", "a.split([4, 2], -1)", x -> x[0].split(new long[] {4, 2}, -1), normal(3, 6)),
        op("split", "a.split([4, 2], -1)", x -> x[0].split(new long[] {4, 2}, -1), normal(3, 5))
            .refused(),
        op("split", "a.split([6, -1], -1)", x -> x[0].split(new long[] {6, -1}, -1), normal(3, 5))
            .refused(),
        op("split", "a.split(0)", x -> x[0].split(0), normal(3, 5)).refused(),
        op("unbind", "a.unbind(-1)", x -> x[0].unbind(-1), normal(3, 5)),
        op("unbind", "a.unbind(2)", x -> x[0].unbind(2), normal(3, 5)).refused());
  }

  private static List<Op> joining() {
    return List.of(
        op(
            "cat",
            "torch.cat([a, b, a], -1)",
            x -> Tensor.cat(List.of(x[0], x[1], x[0]), -1),
            normal(2, 3),
            normal(2, 5)),
        op(
            "cat",
            "torch.cat([a, b], 0)",
            x -> Tensor.cat(List.of(x), 0),
            normal(3, 5),
            normal(1, 5)),
        op("cat", "torch.cat([a, b], 1)", x -> Tensor.cat(List.of(x), 1), normal(0), normal(3, 5)),
        op(
                "cat",
                "torch.cat([a, b], 0)",
                x -> Tensor.cat(List.of(x), 0),
                normal(3, 5),
                normal(3, 4))
            .refused(),
        op(
            "stack",
            "torch.stack([a, b], -1)",
            x -> Tensor.stack(List.of(x), -1),
            normal(3, 5),
            normal(3, 5)),
        op(
                "stack",
                "torch.stack([a, b], 0)",
                x -> Tensor.stack(List.of(x), 0),
                normal(3, 5),
                normal(1, 5))
            .refused(),
        op("repeat", "a.repeat(2, 1, 3)", x -> x[0].repeat(2, 1, 3), normal(3, 2)),
        op("repeat", "a.repeat(2, 0)", x -> x[0].repeat(2, 0), normal(1, 5)),
        op("repeat", "a.repeat(1, 1)", x -> x[0].repeat(1, 1), normal(3, 5)),
        op("repeat", "a.repeat(2)", x -> x[0].repeat(2), normal(3, 5)).refused(),
        op("repeat", "a.repeat(-1)", x -> x[0].repeat(-1), normal(5)).refused(),
        op("roll", "a.roll(4)", x -> x[0].roll(4), normal(3, 5)),
        op("roll", "a.roll(-7, 1)", x -> x[0].roll(-7, 1), normal(3, 5)),
        op(
            "roll",
            "a.roll([1, 5], [0, -1])",
            x -> x[0].roll(new long[] {1, 5}, new int[] {0, -1}),
            normal(3, 5)),
        op(
                "roll",
                "a.roll([1, 2], [0])",
                x -> x[0].roll(new long[] {1, 2}, new int[] {0}),
                normal(3, 5))
            .refused());
  }

  private static List<Op> borders() {
    return List.of(
        op("pad", "F.pad(a, [1, 2])", x -> x[0].pad(1, 2), normal(3, 5)),
        op(
            "pad",
            "F.pad(a, [-1, 2, 1, 0], value=2.5)",
            x -> x[0].pad(new long[] {-1, 2, 1, 0}, 2.5),
            normal(3, 5)),
        op("pad", "F.pad(a, [1, -2], value=7)", x -> x[0].pad(new long[] {1, -2}, 7), normal(3, 5)),
        op(
            "pad",
            "F.pad(a, [0, 1], 'constant')",
            x -> x[0].pad(new long[] {0, 1}, PadMode.CONSTANT),
            normal(5)),
        op(
            "pad",
            "F.pad(a, [4, 1], 'reflect')",
            x -> x[0].pad(new long[] {4, 1}, PadMode.REFLECT),
            normal(3, 1, 5)),
        op(
            "pad",
            "F.pad(a, [-3, 3, 1, 0], 'reflect')",
            x -> x[0].pad(new long[] {-3, 3, 1, 0}, PadMode.REFLECT),
            normal(1, 2, 5)),
        op(
            "pad",
            "F.pad(a, [2, 0, 1, 3], 'replicate')",
            x -> x[0].pad(new long[] {2, 0, 1, 3}, PadMode.REPLICATE),
            normal(1, 2, 5)),
        op(
            "pad",
            "F.pad(a, [2, -1], 'replicate')",
            x -> x[0].pad(new long[] {2, -1}, PadMode.REPLICATE),
            normal(2, 3)),
        op(
                "pad",
                "F.pad(a, [5, 0], 'reflect')",
                x -> x[0].pad(new long[] {5, 0}, PadMode.REFLECT),
                normal(3, 5))
            .refused(),
        op("pad", "F.pad(a, [1])", x -> x[0].pad(1), normal(3, 5)).refused(),
        op("pad", "F.pad(a, [1, 1, 1, 1])", x -> x[0].pad(1, 1, 1, 1), normal(5)).refused(),
        op("pad", "F.pad(a, [-3, -3])", x -> x[0].pad(-3, -3), normal(5)).refused(),
        op("triu", "a.triu()", x -> x[0].triu(), normal(2, 3, 5)),
        op(
            "triu",
            "[a.triu(k) for k in (-9, -1, 2, 9)]",
            x -> Stream.of(-9, -1, 2, 9).map(k -> x[0].triu(k)).toList(),
            normal(5, 3)),
        op("triu", "a.triu()", x -> x[0].triu(), normal(5)).refused(),
        op("tril", "a.tril()", x -> x[0].tril(), normal(2, 5, 3)),
        op(
            "tril",
            "[a.tril(k) for k in (-9, -1, 2, 9)]",
            x -> Stream.of(-9, -1, 2, 9).map(k -> x[0].tril(k)).toList(),
            normal(3, 5)),
        op("tril", "a.tril()", x -> x[0].tril(), normal(5)).refused());
  }
}
