package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.positive;

import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.tensor.Slice;

final class ShapeRows {
  private static final String UNDEFINED =
      "PyTorch leaves the integer for NaN and infinity to the CPU";

  private ShapeRows() {}

  static List<Op> all() {
    return Stream.of(reshaping(), parts(), copies(), AssemblyRows.all())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Op> reshaping() {
    return List.of(
        op("reshape", "a.reshape(5, -1)", x -> x[0].reshape(5, -1), normal(2, 3, 5)),
        op("reshape", "a.t().reshape(-1)", x -> x[0].t().reshape(-1), normal(3, 5)),
        op("reshape", "a.reshape(4, -1)", x -> x[0].reshape(4, -1), normal(3, 5)).refused(),
        op("reshape", "a.reshape(-1, -1)", x -> x[0].reshape(-1, -1), normal(3, 5)).refused(),
        op("view", "a.view(-1, 2)", x -> x[0].view(-1, 2), normal(2, 3, 5)),
        op(
            "view",
            "a.transpose(0, -1).view(2, 2, 2)",
            x -> x[0].transpose(0, -1).view(2, 2, 2),
            normal(2, 4)),
        op("view", "a.t().view(-1)", x -> x[0].t().view(-1), normal(3, 5)).refused(),
        op("flatten", "a.flatten()", x -> x[0].flatten(), normal(3, 5)),
        op("flatten", "a.flatten(1)", x -> x[0].flatten(1), normal(2, 3, 5)),
        op("flatten", "a.flatten(0, -2)", x -> x[0].flatten(0, -2), normal(2, 3, 5)),
        op("flatten", "a.flatten(1, 0)", x -> x[0].flatten(1, 0), normal(3, 5)).refused(),
        op("squeeze", "a.squeeze()", x -> x[0].squeeze(), normal(1, 3, 1, 5)),
        op(
            "squeeze",
            "[a.squeeze(0), a.squeeze(-1)]",
            x -> List.of(x[0].squeeze(0), x[0].squeeze(-1)),
            normal(1, 3, 1, 5)),
        op("squeeze", "a.squeeze(2)", x -> x[0].squeeze(2), normal(3, 5)).refused(),
        op("unsqueeze", "a.unsqueeze(-1)", x -> x[0].unsqueeze(-1), normal(3, 5)),
        op("unsqueeze", "a.unsqueeze(3)", x -> x[0].unsqueeze(3), normal(3, 5)).refused(),
        op("t", "a.t()", x -> x[0].t(), normal(3, 5)),
        op("t", "a.t()", x -> x[0].t(), normal(2, 3, 5)).refused(),
        op("transpose", "a.transpose(-1, 0)", x -> x[0].transpose(-1, 0), normal(2, 3, 5)),
        op("transpose", "a.transpose(0, 2)", x -> x[0].transpose(0, 2), normal(3, 5)).refused(),
        op("permute", "a.permute(2, 0, -2)", x -> x[0].permute(2, 0, -2), normal(2, 3, 5)),
        op("permute", "a.permute(0, 0)", x -> x[0].permute(0, 0), normal(2, 3)).refused(),
        op("expand", "a.expand(2, -1, 4)", x -> x[0].expand(2, -1, 4), normal(3, 1)),
        op("expand", "a.expand(0, 2)", x -> x[0].expand(0, 2), normal(1, 2)),
        op("expand", "a.expand(3, 4)", x -> x[0].expand(3, 4), normal(3, 5)).refused(),
        op("flip", "a.flip(0, -1)", x -> x[0].flip(0, -1), normal(3, 2, 5)),
        op("flip", "a.flip(0)", x -> x[0].flip(0), normal(3, 5)),
        op("flip", "a.flip(1, -1)", x -> x[0].flip(1, -1), normal(3, 5)).refused());
  }

  private static List<Op> parts() {
    return List.of(
        op("narrow", "a.narrow(1, -4, 2)", x -> x[0].narrow(1, -4, 2), normal(3, 5)),
        op("narrow", "a.narrow(1, 4, 2)", x -> x[0].narrow(1, 4, 2), normal(3, 5)).refused(),
        op("select", "a.select(1, -2)", x -> x[0].select(1, -2), normal(3, 5)),
        op(
            "select",
            "a.select(0, 1).select(0, 2)",
            x -> x[0].select(0, 1).select(0, 2),
            normal(3, 5)),
        op("select", "a.select(1, 5)", x -> x[0].select(1, 5), normal(3, 5)).refused(),
        op("slice", "a[:, 1:-1]", x -> x[0].slice(1, 1, -1), normal(3, 5)),
        op("slice", "a[:, -99:99:2]", x -> x[0].slice(-1, -99, 99, 2), normal(3, 5)),
        op("slice", "a[:, 4:2]", x -> x[0].slice(1, 4, 2), normal(3, 5)),
        op(
            "slice",
            "a[:, list(range(5))[-2::-2]]",
            x -> x[0].slice(1, -2, Long.MIN_VALUE, -2),
            normal(3, 5)),
        op("slice", "a[:, list(range(5))[99:1:-3]]", x -> x[0].slice(1, 99, 1, -3), normal(3, 5)),
        op(
            "slice",
            "a[1:, -1, :4:3]",
            x -> x[0].slice(Slice.from(1), Slice.at(-1), Slice.until(4).step(3)),
            normal(3, 2, 5)),
        op(
            "slice",
            "a[:, 1:4].flip(0)",
            x -> x[0].slice(Slice.all().step(-1), Slice.of(1, 4)),
            normal(3, 5, 2)),
        op("slice", "a[::0]", x -> x[0].slice(0, 0, 3, 0), normal(3, 5)).refused(),
        op("slice", "a[:, 5]", x -> x[0].slice(Slice.all(), Slice.at(5)), normal(3, 5)).refused(),
        op("slice", "a[:, :]", x -> x[0].slice(Slice.all(), Slice.all()), normal(5)).refused(),
        op("unfold", "a.unfold(1, 2, 1)", x -> x[0].unfold(1, 2, 1), normal(3, 5)),
        op("unfold", "a.unfold(0, 3, 2)", x -> x[0].unfold(0, 3, 2), normal(8, 3)),
        op("unfold", "a.unfold(-1, 4, 1)", x -> x[0].unfold(-1, 4, 1), normal(3, 5)),
        op("unfold", "a.unfold(0, 1, 3)", x -> x[0].unfold(0, 1, 3), normal(5, 3)),
        op("unfold", "a.unfold(0, 0, 2)", x -> x[0].unfold(0, 0, 2), normal(3)),
        op("unfold", "a.unfold(1, 6, 1)", x -> x[0].unfold(1, 6, 1), normal(3, 5)).refused(),
        op("unfold", "a.unfold(1, 2, 0)", x -> x[0].unfold(1, 2, 0), normal(3, 5)).refused(),
        op("diagonal", "a.diagonal()", x -> x[0].diagonal(), normal(3, 5)),
        op("diagonal", "a.diagonal(3)", x -> x[0].diagonal(3), normal(3, 5, 2)),
        op("diagonal", "a.diagonal(-1, -1, 0)", x -> x[0].diagonal(-1, -1, 0), normal(3, 2, 5)),
        op("diagonal", "a.diagonal(-9)", x -> x[0].diagonal(-9), normal(3, 5)),
        op("diagonal", "a.diagonal(0, 1, -1)", x -> x[0].diagonal(0, 1, -1), normal(3, 5))
            .refused());
  }

  private static List<Op> copies() {
    return List.of(
        op("contiguous", "a.t().contiguous()", x -> x[0].t().contiguous(), normal(3, 5)),
        op("copy", "a.clone()", x -> x[0].copy(), normal(3, 5)),
        op("to", "a.to(torch.float64)", x -> x[0].to(DType.F64), normal(3, 5)),
        op("to", "a.to(torch.float32)", x -> x[0].to(DType.F32), normal(3, 5)),
        op("to", "a.to(torch.float16)", x -> x[0].to(DType.F16), normal(3, 5)),
        op("to", "a.to(torch.bfloat16)", x -> x[0].to(DType.BF16), normal(3, 5)),
        op("to", "a.to(torch.bool)", x -> x[0].to(DType.BOOL), normal(3, 5)),
        op("to", "a.to(torch.int64)", x -> x[0].to(DType.I64), normal(3, 5))
            .unlike(UNDEFINED, Variant.SPECIAL),
        op("to", "a.to(torch.int32)", x -> x[0].to(DType.I32), normal(3, 5))
            .unlike(UNDEFINED, Variant.SPECIAL),
        op("to", "a.to(torch.uint8)", x -> x[0].to(DType.U8), positive(3, 5))
            .unlike(UNDEFINED, Variant.SPECIAL));
  }
}
