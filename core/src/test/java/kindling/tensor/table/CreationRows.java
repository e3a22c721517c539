package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;

/**
 * Random values are Philox's and not PyTorch's, so those rows compare what must hold of any draw.
 */
final class CreationRows {
  private CreationRows() {}

  static List<Op> all() {
    List<Op> rows =
        new ArrayList<>(
            List.of(
                op("of", "torch.tensor([[1.5], [2]])", x -> Tensor.of(new float[] {1.5f, 2}, 2, 1))
                    .onADevice(DType.F32, on -> on.of(new double[] {1.5, 2}, 2, 1)),
                op(
                        "of",
                        "torch.tensor(2**60 + 1)",
                        x -> Tensor.of(new long[] {(1L << 60) + 1}, new long[0]))
                    .onADevice(DType.I64, on -> on.of(new long[] {(1L << 60) + 1}, new long[0])),
                op(
                        "of",
                        "torch.tensor([1, 2, 3]).view(2, 2)",
                        x -> Tensor.of(new int[] {1, 2, 3}, 2, 2))
                    .onADevice(DType.I32, on -> on.of(new long[] {1, 2, 3}, 2, 2))
                    .refused(),
                op(
                        "wrap",
                        "torch.tensor([1, 255], dtype=torch.uint8)",
                        x -> Tensor.wrap(new byte[] {1, -1}))
                    .onADevice(DType.U8, on -> on.of(new long[] {1, 255})),
                op(
                        "ofNested",
                        "torch.tensor([[[1, 2]], [[3, 4]]], dtype=torch.int32)",
                        x -> Tensor.ofNested(new int[][][] {{{1, 2}}, {{3, 4}}}))
                    .onADevice(DType.I32, on -> on.ofNested(new int[][][] {{{1, 2}}, {{3, 4}}})),
                op(
                        "ofNested",
                        "torch.tensor([[True], [False]])",
                        x -> Tensor.ofNested(new boolean[][] {{true}, {false}}))
                    .onADevice(DType.BOOL, on -> on.ofNested(new boolean[][] {{true}, {false}})),
                op("ofNested", "torch.tensor([[], []])", x -> Tensor.ofNested(new float[2][0]))
                    .onADevice(DType.F32, on -> on.ofNested(new float[2][0])),
                op(
                        "ofNested",
                        "torch.tensor([[1.0], [2.0, 3.0]])",
                        x -> Tensor.ofNested(new float[][] {{1}, {2, 3}}))
                    .onADevice(DType.F32, on -> on.ofNested(new float[][] {{1}, {2, 3}}))
                    .refused(),
                op("scalar", "torch.tensor(2.5)", x -> Tensor.scalar(2.5))
                    .onADevice(DType.F32, on -> on.scalar(2.5)),
                op("zeros", "torch.zeros(2, 0)", x -> Tensor.zeros(2, 0))
                    .onADevice(DType.F32, on -> on.zeros(2, 0)),
                op("zeros", "torch.zeros(2, -1)", x -> Tensor.zeros(2, -1))
                    .onADevice(DType.F32, on -> on.zeros(2, -1))
                    .refused(),
                op("ones", "torch.ones(2, 3)", x -> Tensor.ones(2, 3))
                    .onADevice(DType.F32, on -> on.ones(2, 3)),
                op("full", "torch.full((2,), -1.5)", x -> Tensor.full(new long[] {2}, -1.5))
                    .onADevice(DType.F32, on -> on.full(new long[] {2}, -1.5)),
                op(
                        "full",
                        "torch.full((2,), 256, dtype=torch.uint8)",
                        x -> Tensor.on(Device.CPU, DType.U8).full(new long[] {2}, 256))
                    .onADevice(DType.U8, on -> on.full(new long[] {2}, 256))
                    .refused(),
                op("zerosLike", "torch.zeros_like(a)", x -> Tensor.zerosLike(x[0]), normal(3, 5)),
                op("onesLike", "torch.ones_like(a)", x -> Tensor.onesLike(x[0]), normal(3, 5)),
                op(
                    "fullLike",
                    "torch.full_like(a, 2.5)",
                    x -> Tensor.fullLike(x[0], 2.5),
                    normal(3, 5)),
                op("arange", "torch.arange(7)", x -> Tensor.arange(7))
                    .onADevice(DType.I64, on -> on.arange(7)),
                op("arange", "torch.arange(3, 3)", x -> Tensor.arange(3, 3))
                    .onADevice(DType.I64, on -> on.arange(3, 3)),
                op("arange", "torch.arange(9, -4, -3)", x -> Tensor.arange(9, -4, -3))
                    .onADevice(DType.I64, on -> on.arange(9, -4, -3)),
                op(
                        "arange",
                        "torch.arange(2**60, 2**60 + 5, 2)",
                        x -> Tensor.arange(1L << 60, (1L << 60) + 5, 2))
                    .onADevice(DType.I64, on -> on.arange(1L << 60, (1L << 60) + 5, 2)),
                op("arange", "torch.arange(1, 2.5, 0.1)", x -> Tensor.arange(1, 2.5, 0.1))
                    .onADevice(DType.F32, on -> on.arange(1, 2.5, 0.1)),
                op(
                        "arange",
                        "torch.arange(0, 1e5, 0.1)[-3:]",
                        x -> Tensor.arange(0, 1e5, 0.1).narrow(0, -3, 3))
                    .onADevice(DType.F32, on -> on.arange(0, 1e5, 0.1).narrow(0, -3, 3)),
                op("arange", "torch.arange(0, 5, -1)", x -> Tensor.arange(0, 5, -1))
                    .onADevice(DType.I64, on -> on.arange(0, 5, -1))
                    .refused(),
                op("arange", "torch.arange(0, 5, 0.0)", x -> Tensor.arange(0, 5, 0.0))
                    .onADevice(DType.F32, on -> on.arange(0, 5, 0.0))
                    .refused(),
                op("linspace", "torch.linspace(-1, 2, 8)", x -> Tensor.linspace(-1, 2, 8))
                    .onADevice(DType.F32, on -> on.linspace(-1, 2, 8)),
                op("linspace", "torch.linspace(3, 4, 1)", x -> Tensor.linspace(3, 4, 1))
                    .onADevice(DType.F32, on -> on.linspace(3, 4, 1)),
                op("linspace", "torch.linspace(3, 4, 0)", x -> Tensor.linspace(3, 4, 0))
                    .onADevice(DType.F32, on -> on.linspace(3, 4, 0)),
                op("linspace", "torch.linspace(3, 4, -1)", x -> Tensor.linspace(3, 4, -1))
                    .onADevice(DType.F32, on -> on.linspace(3, 4, -1))
                    .refused(),
                op("eye", "torch.eye(3)", x -> Tensor.eye(3)).onADevice(DType.F32, on -> on.eye(3)),
                op("eye", "torch.eye(4, 2)", x -> Tensor.eye(4, 2))
                    .onADevice(DType.F32, on -> on.eye(4, 2)),
                op("rand", "torch.rand(2, 50).floor()", x -> Tensor.rand(Rng.of(1), 2, 50).floor())
                    .onADevice(DType.F32, on -> on.rand(Rng.of(1), 2, 50).floor()),
                op(
                        "randn",
                        "torch.randn(100000).square().mean().mul(10).round()",
                        x -> Tensor.randn(Rng.of(1), 100_000).square().mean().mul(10).round())
                    .onADevice(
                        DType.F32,
                        on -> on.randn(Rng.of(1), 100_000).square().mean().mul(10).round()),
                op(
                        "randint",
                        "torch.bincount(torch.randint(-2, 3, (50000,)) + 2).div(1000).round()",
                        x -> thousands(Tensor.randint(Rng.of(1), -2, 3, 50_000)))
                    .onADevice(DType.I64, on -> thousands(on.randint(Rng.of(1), -2, 3, 50_000))),
                op("randint", "torch.randint(3, 3, (2,))", x -> Tensor.randint(Rng.of(1), 3, 3, 2))
                    .onADevice(DType.I64, on -> on.randint(Rng.of(1), 3, 3, 2))
                    .refused(),
                op(
                        "randperm",
                        "torch.randperm(20).sort().values",
                        x -> Tensor.randperm(Rng.of(1), 20).sort(0).values())
                    .onADevice(DType.I64, on -> on.randperm(Rng.of(1), 20).sort(0).values())));
    Map.of(
            DType.U8,
            "uint8",
            DType.I32,
            "int32",
            DType.F16,
            "float16",
            DType.BF16,
            "bfloat16",
            DType.F64,
            "float64")
        .entrySet()
        .stream()
        .sorted(Map.Entry.comparingByKey())
        .forEach(
            dtype -> {
              String typed =
                  "[torch.ones(2, %1$s), torch.eye(2, 3, %1$s), torch.arange(1, 9, 3, %1$s), torch.linspace(0, 10, 4, %1$s), torch.tensor([1.0, 2.0], %1$s)]"
                      .formatted("dtype=torch." + dtype.getValue());
              rows.add(
                  op("on", typed, x -> several(Tensor.on(Device.CPU, dtype.getKey())))
                      .onADevice(dtype.getKey(), CreationRows::several));
            });
    return rows;
  }

  /** How many thousand times each value from -2 to 2 was drawn. */
  private static Tensor thousands(Tensor draws) {
    return draws.unsqueeze(1).eq(Tensor.arange(-2, 3).to(draws.device())).sum(0).div(1000).round();
  }

  private static List<Tensor> several(TensorFactory on) {
    return List.of(
        on.ones(2),
        on.eye(2, 3),
        on.arange(1, 9, 3),
        on.linspace(0, 10, 4),
        on.of(new double[] {1, 2}));
  }
}
