package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;

import java.util.List;
import java.util.function.BiConsumer;
import kindling.tensor.Tensor;

/** Each row writes through a view of a copy of its first input, and gives that copy. */
final class InPlaceRows {
  private InPlaceRows() {}

  private static Op writing(
      String name, String torch, BiConsumer<Tensor, Tensor> write, OpInput... inputs) {
    return op(
        name,
        "(lambda t, s: ("
            + torch
            + ", t)[1])(a.detach().clone(), "
            + (inputs.length > 1 ? "b" : "a")
            + ".detach())",
        x -> {
          Tensor target = x[0].detach().copy();
          write.accept(target, x[x.length - 1].detach());
          return target;
        },
        inputs);
  }

  static List<Op> all() {
    String shapeOfView = "the view is refused first, under its own name";
    return List.of(
        writing("fillInPlace", "t.fill_(2.5)", (t, s) -> t.fillInPlace(2.5), normal(3, 5)),
        writing("fillInPlace", "t.fill_(300)", (t, s) -> t.fillInPlace(300), normal(3, 5)),
        writing(
                "fillInPlace",
                "t[:, 1::2].fill_(7)",
                (t, s) -> t.slice(1, 1, 5, 2).fillInPlace(7),
                normal(3, 5))
            .unlike(shapeOfView, Variant.SCALAR),
        writing(
            "copyInPlace",
            "t.t().copy_(s)",
            (t, s) -> t.t().copyInPlace(s),
            normal(3, 5),
            normal(3)),
        writing(
            "copyInPlace", "t.copy_(t.t().clone())", (t, s) -> t.copyInPlace(t.t()), normal(5, 5)),
        writing("copyInPlace", "t.copy_(s)", Tensor::copyInPlace, normal(5), normal(3, 5))
            .refused(),
        writing(
                "copyInPlace",
                "t.expand(3, 5).copy_(s)",
                (t, s) -> t.expand(3, 5).copyInPlace(s),
                normal(5),
                normal(3, 5))
            .refused(),
        writing(
            "addInPlace", "t.t().add_(s)", (t, s) -> t.t().addInPlace(s), normal(3, 5), normal(3)),
        writing("addInPlace", "t.add_(2)", (t, s) -> t.addInPlace(2), normal(3, 5)),
        writing("addInPlace", "t.add_(0.5)", (t, s) -> t.addInPlace(0.5), normal(3, 5)),
        writing("addInPlace", "t.add_(t.flip(0))", (t, s) -> t.addInPlace(t.flip(0)), normal(5, 3)),
        writing(
                "addInPlace",
                "t.add_(t[0].clone())",
                (t, s) -> t.addInPlace(t.select(0, 0)),
                normal(5, 3))
            .unlike(shapeOfView, Variant.SCALAR),
        writing(
                "addInPlace",
                "t.expand(3, 5).add_(1)",
                (t, s) -> t.expand(3, 5).addInPlace(1),
                normal(5))
            .refused(),
        op("addInPlace", "a.add_(1)", x -> x[0].addInPlace(1), normal(5)).refused(),
        op("detach", "a.detach() * a", x -> x[0].detach().mul(x[0]), normal(3, 5)).onAKink());
  }
}
