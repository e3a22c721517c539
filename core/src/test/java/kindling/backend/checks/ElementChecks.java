package kindling.backend.checks;

import static kindling.backend.checks.Closeness.EXACT;
import static kindling.backend.checks.Closeness.ROUNDED;
import static kindling.backend.checks.Samples.shifted;
import static kindling.backend.checks.Samples.text;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.Consumer;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Binary;
import kindling.backend.Draw;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/** Copies, casts, element-wise functions and random numbers. */
final class ElementChecks {
  private static final List<DType> NUMBERS =
      List.of(DType.U8, DType.I32, DType.I64, DType.F16, DType.BF16, DType.F32, DType.F64);

  private final Agreement agreement;
  private final Samples samples = new Samples();
  private final List<Long> lengths;

  ElementChecks(Agreement agreement) {
    this.agreement = agreement;
    lengths = List.of(1L, 33L, 257L, 5_000L, agreement.scale().pick(20_003L, 1_200_003L));
  }

  void run() {
    transfers();
    casts();
    unaryFunctions();
    binaryFunctions();
    lengthsAndOffsets();
    manyAxes();
    randomNumbers();
  }

  private void transfers() {
    for (DType dtype : DType.values()) {
      Tensor x = samples.anyBits(dtype, 33 * 257).reshape(33, 257);
      agreement.check("transfer " + text(x), EXACT, y -> List.of(y[0], y[0].t().flip(0)), x);
      agreement.check("upload of a view " + text(x), EXACT, on -> Samples.relaid(x, -2).to(on));
    }
    Tensor large = Tensor.arange(agreement.scale().pick(1_200_001, 20_000_001));
    agreement.check("transfer " + text(large), EXACT, y -> y[0], large);
  }

  private void casts() {
    for (DType from : DType.values()) {
      Tensor edges = Samples.edges(from);
      Tensor any = samples.anyBits(from, agreement.scale().pick(1_001, 200_001));
      for (DType to : DType.values()) {
        String cast = "cast from " + from + " to " + to;
        agreement.check(cast + ", edge values", EXACT, x -> x[0].to(to).copy(), edges);
        agreement.check(cast + ", random bits", EXACT, x -> x[0].flip(0).to(to), any);
      }
    }
  }

  private void unaryFunctions() {
    for (DType dtype : NUMBERS) {
      Tensor values = Samples.edges(dtype);
      if (dtype.isFloatingPoint()) {
        Tensor ordinary = samples.normal(dtype, agreement.scale().pick(257, 20_001)).mul(4);
        values = Tensor.cat(List.of(values, ordinary));
      }
      for (Unary function : Unary.values()) {
        if (dtype.isFloatingPoint() || function.compareTo(Unary.SIGN) <= 0) {
          agreement.check(
              function + " of " + dtype,
              ROUNDED,
              x -> written(x[0], dtype, out -> out.backend().map(function, data(x[0]), out)),
              values);
        }
      }
    }
  }

  /** Every pair of edge values, and a number on either side. */
  private void binaryFunctions() {
    for (DType dtype : NUMBERS) {
      boolean floating = dtype.isFloatingPoint();
      Tensor edges = Samples.edges(dtype);
      for (Binary function : Binary.values()) {
        if (!floating && (function == Binary.DIV || function.compareTo(Binary.GATE) >= 0)) {
          continue;
        }
        boolean divides = within(function, Binary.FLOOR_DIV, Binary.FMOD);
        Tensor seconds = divides && !floating ? edges.maskedSelect(edges.ne(0)) : edges;
        // A slope's rounding error grows with its factor, so those factors stay small.
        Tensor firsts =
            function.compareTo(Binary.TANH_GRADIENT) >= 0 ? samples.normal(dtype, 3) : edges;
        DType result = within(function, Binary.EQ, Binary.LE) ? DType.BOOL : dtype;
        Scalar number = floating ? Scalar.of(1.5) : Scalar.of(3);
        agreement.check(
            function + " of " + dtype,
            ROUNDED,
            x -> {
              Tensor a = x[0].unsqueeze(1).expand(x[0].numel(), x[1].numel());
              Strided b = data(x[1].expand(a.shape()));
              return List.of(
                  written(a, result, out -> out.backend().map(function, data(a), b, out)),
                  written(
                      x[0], result, out -> out.backend().map(function, data(x[0]), number, out)),
                  written(
                      x[1], result, out -> out.backend().map(function, number, data(x[1]), out)));
            },
            firsts,
            seconds);
      }
    }
  }

  private static boolean within(Binary function, Binary first, Binary last) {
    return function.compareTo(first) >= 0 && function.compareTo(last) <= 0;
  }

  private static Strided data(Tensor x) {
    return TENSORS.data(x);
  }

  private static Tensor written(Tensor like, DType dtype, Consumer<Strided> kernel) {
    Strided out = data(like).backend().allocate(dtype, like.shape());
    kernel.accept(out);
    return TENSORS.tensor(out);
  }

  private void lengthsAndOffsets() {
    for (DType dtype : List.of(DType.F32, DType.F16, DType.U8, DType.I64)) {
      for (long length : lengths) {
        Tensor a = samples.whole(dtype, length);
        Tensor b = samples.whole(dtype, length);
        for (long offset : length > 5_000 ? new long[] {0, 1} : new long[] {0, 1, 2, 3}) {
          agreement.check(
              "maps of " + text(a) + " at offset " + offset,
              EXACT,
              x -> {
                Tensor y = shifted(x[0], offset);
                return List.of(
                    y.abs(), x[1].add(y), y.where(y.lt(x[1]), x[1]), y.copy(), y.addInPlace(x[1]));
              },
              a,
              b);
          agreement.check(
              "writes into " + text(a) + " from " + offset + " leave the rest alone",
              EXACT,
              x -> {
                Tensor padded = Tensor.on(x[0].device(), dtype).ones(2, length + 8);
                padded.select(0, 0).narrow(0, offset, length).fillInPlace(7);
                padded.select(0, 1).narrow(0, offset, length).copyInPlace(x[0]).addInPlace(2);
                return padded;
              },
              a);
        }
      }
    }
    for (double special : Samples.SPECIALS) {
      agreement.check(
          "maps with " + special + " at each position",
          ROUNDED,
          x -> List.of(x[0].relu(), x[0].exp(), x[0].gelu(), x[0].maximum(x[0].t()), x[0].isNan()),
          samples.withDiagonal(special, 36));
    }
    for (long side : new long[] {33, agreement.scale().pick(130, 1_500)}) {
      Tensor square = samples.whole(DType.F32, side, side + 3);
      agreement.check(
          "broadcasts and transposes of " + text(square),
          EXACT,
          x ->
              List.of(
                  x[0].t().contiguous(),
                  x[0].add(x[0].select(0, 1)),
                  x[0].sub(x[0].narrow(1, 2, 1))),
          square);
    }
  }

  /** Reversing the axes leaves no two that can be merged. */
  private void manyAxes() {
    for (long[] shape :
        new long[][] {{2, 3, 4, 3, 5}, {3, 2, 3, 2, 3, 5}, {2, 2, 3, 2, 2, 2, 2, 2, 2, 3}}) {
      for (DType dtype : List.of(DType.F32, DType.BF16, DType.I32)) {
        Tensor values = samples.whole(dtype, shape);
        agreement.check(
            "a view with the unmergeable axes " + text(values),
            ROUNDED,
            x -> {
              Tensor y = Samples.relaid(x[0], -2);
              Tensor index = Samples.relaid(x[1], 1);
              return List.of(
                  y,
                  y.abs(),
                  y.add(x[0].flip(1, 3)),
                  y.where(index.gt(0), x[0].flip(2)),
                  y.sum(),
                  y.sum(2),
                  y.amax(new int[] {0, 3}, false),
                  y.argmax(1),
                  y.cumsum(2),
                  y.sort(-1),
                  y.to(DType.F32).softmax(1),
                  y.gather(1, index),
                  y.scatterAdd(1, index, y),
                  y.nonzero(),
                  Samples.relaid(x[0], 3).addInPlace(y),
                  Samples.relaid(x[0], 1).fillInPlace(2));
            },
            values,
            samples.index(2, shape));
      }
    }
  }

  private void randomNumbers() {
    for (long length : lengths) {
      for (DType dtype : Samples.FLOATS) {
        agreement.check(
            "rand and randn of " + length + " " + dtype,
            EXACT,
            on -> {
              Rng rng = Rng.of(-length);
              return List.of(
                  Tensor.on(on, dtype).rand(rng, length), Tensor.on(on, dtype).randn(rng, length));
            });
      }
      agreement.check(
          "randint and randperm of " + length,
          EXACT,
          on ->
              List.of(
                  Tensor.on(on, DType.I64).randint(Rng.of(2), -5, Long.MAX_VALUE - 5, length),
                  Tensor.on(on, DType.U8).randint(Rng.of(3), 0, 256, length),
                  Tensor.on(on, DType.I32).randperm(Rng.of(4), length)));
    }
    Layout far = Layout.strided(new long[] {5, 33}, new long[] {(1L << 33) + 1, 3}, (1L << 34) - 7);
    for (Draw.Distribution distribution : Draw.Distribution.values()) {
      Draw draw = new Draw(distribution, 0x8123456789abcdefL, 0xfedcba9876543210L, far);
      for (DType dtype :
          distribution == Draw.Distribution.BITS ? List.of(DType.I64) : Samples.FLOATS) {
        agreement.check(
            distribution + " " + dtype + " at positions past 2^32",
            EXACT,
            on -> TENSORS.random(on, dtype, draw));
      }
    }
  }
}
