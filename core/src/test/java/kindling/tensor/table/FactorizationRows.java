package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.values;

import java.util.List;
import java.util.stream.Stream;
import kindling.tensor.Eigh;
import kindling.tensor.Qr;
import kindling.tensor.Slogdet;
import kindling.tensor.Svd;
import kindling.tensor.Tensor;

/** PyTorch leaves the signs of vectors open, so its side of each row applies Kindling's rule. */
final class FactorizationRows {
  private FactorizationRows() {}

  /** Well-conditioned matrices, whose rows are in an order that needs pivoting. */
  private static OpInput regular(long... shape) {
    return new OpInput(
        true,
        shape,
        (rng, sizes) -> {
          Tensor x = OpInput.DOUBLES.randn(rng, sizes);
          return x.dim() < 2
              ? x
              : x.add(OpInput.DOUBLES.eye(x.size(-2), x.size(-1)).flip(0).mul(4));
        });
  }

  /** The signs of the largest elements along a dimension, which may be empty. */
  private static String signs(String x, int dim) {
    return "(%1$s.gather(%2$d, %1$s.abs().argmax(%2$d, True)).sign().detach() if %1$s.numel() else %1$s.new_ones(1, 1))"
        .formatted(x, dim);
  }

  private static Op qr(OpInput a) {
    return op(
        "qr",
        "[(q * d[..., None, :], r * d[..., None]) for q, r in [torch.linalg.qr(a)]"
            + " for d in [r.diagonal(0, -2, -1).sign().detach()]][0]",
        x -> {
          Qr qr = x[0].qr();
          return List.of(qr.q(), qr.r());
        },
        a);
  }

  private static Op svd(int k, OpInput a) {
    return op(
        "svd",
        "[((u * d.mT)[..., :%1$s], s[..., :%1$s], (vh * d)[..., :%1$s, :]) for u, s, vh in [torch.linalg.svd(a, False)] for d in [%2$s]][0]"
            .formatted(k < 0 ? "" : k, signs("vh", -1)),
        x -> {
          Svd svd = k < 0 ? x[0].svd() : x[0].svd(k);
          return List.of(svd.u(), svd.s(), svd.vh());
        },
        a);
  }

  private static Op eigh(String torch, Op.Call prepare, OpInput a) {
    return op(
        "eigh",
        "[(w, v * " + signs("v", -2) + ") for w, v in [torch.linalg.eigh(" + torch + ")]][0]",
        x -> {
          Eigh eigh = ((Tensor) prepare.apply(x)).eigh();
          return List.of(eigh.values(), eigh.vectors());
        },
        a);
  }

  private static Op solve(OpInput a, OpInput b) {
    return op("solve", "torch.linalg.solve(a, b)", x -> x[0].solve(x[1]), a, b);
  }

  private static Op inverse(OpInput a) {
    return op("inverse", "torch.linalg.inv(a)", x -> x[0].inverse(), a);
  }

  private static Op slogdet(OpInput a) {
    return op(
        "slogdet",
        "torch.linalg.slogdet(a)",
        x -> {
          Slogdet slogdet = x[0].slogdet();
          return List.of(slogdet.sign(), slogdet.logAbsDet());
        },
        a);
  }

  private static Op lstsq(OpInput a, OpInput b) {
    return op(
        "lstsq", "torch.linalg.lstsq(a, b, driver='gelsd').solution", x -> x[0].lstsq(x[1]), a, b);
  }

  static List<Op> all() {
    OpInput singular = values(new double[] {1, 2, 2, 4}, 2, 2);
    return Stream.of(
            qr(regular(2, 5, 3)),
            qr(regular(4, 4)),
            qr(regular(3, 4)),
            qr(normal(4)).refused(),
            svd(-1, normal(2, 5, 3)),
            svd(-1, normal(3, 4)),
            svd(2, normal(4, 4)),
            eigh("a + a.mT", x -> x[0].add(x[0].transpose(-1, -2)), normal(3, 4, 4))
                .unlike("the row's own transpose is refused first", Variant.SCALAR),
            // The gradient is symmetric, although one triangle is read.
            eigh("a", x -> x[0], normal(3, 3)).onAKink(),
            eigh("a", x -> x[0], normal(3, 4)).refused(),
            solve(regular(5, 5), normal(5)),
            solve(regular(2, 3, 3), normal(2, 3)),
            solve(regular(2, 1, 4, 4), normal(3, 4, 2)),
            solve(regular(4, 4), normal(3, 2)).refused(),
            solve(singular, normal(2)).refused(),
            inverse(regular(2, 3, 3)),
            inverse(singular).refused(),
            slogdet(regular(2, 3, 3)),
            slogdet(regular(4, 4)),
            slogdet(normal(3, 4)).refused(),
            lstsq(regular(5, 3), normal(5)),
            lstsq(regular(2, 3, 4), normal(1, 3, 2)),
            lstsq(regular(4, 2), normal(3, 2)).refused(),
            // A small change to this matrix would change its rank.
            op(
                    "lstsq",
                    "torch.linalg.lstsq(a, b, 1e-4, driver='gelsd').solution",
                    x -> x[0].lstsq(x[1], 1e-4),
                    values(new double[] {1, 2, 2, 4, -1, -2, 3, 6}, 4, 2),
                    normal(4, 4))
                .onAKink())
        .map(
            op ->
                op.onTheCpuOnly()
                    .unlike("half types are accepted", Variant.F16, Variant.BF16)
                    .unlike("unlike dtypes promote", Variant.MIXED)
                    .unlike("where NaN spreads depends on the algorithm", Variant.SPECIAL))
        .toList();
  }
}
