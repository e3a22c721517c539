package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.several;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.onnx.internal.ops.Operator.tuned;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.nn.internal.Names;
import kindling.nn.internal.layers.LayerChecks;
import kindling.onnx.internal.proto.TensorReader;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Operators that make constant or random values. */
final class SourceOperators {
  private static final String SEEDED = "only in a network, or with an `Rng`";

  private SourceOperators() {}

  static List<Operator> all() {
    return List.of(
        single(
                "Constant",
                1,
                0,
                0,
                node -> {
                  Tensor value = constant(node).keep();
                  return in -> value;
                })
            .limited("no strings or sparse values"),
        single(
            "ConstantOfShape",
            9,
            1,
            1,
            node -> {
              Tensor value =
                  node.has("value")
                      ? node.tensor("value").reshape()
                      : Tensor.on(Device.CPU, node.floating()).scalar(0).keep();
              return in -> {
                long[] shape = in.wholes(0);
                TensorReader.checkShape("the result", shape);
                return (shape.length > 1 ? value.to(in.environment().device()) : value)
                    .expand(shape);
              };
            }),
        single(
            "Range",
            11,
            3,
            3,
            node -> {
              node.ignore("stash_type");
              return SourceOperators::range;
            }),
        tuned(
            "EyeLike",
            9,
            node -> {
              Function<Tensor, DType> dtype = dtype(node);
              long diagonal = node.whole("k", 0);
              return x -> {
                Dims.requireRank(x, 2, 2);
                return Dims.positions(x.size(1), x)
                    .sub(Dims.positions(x.size(0), x).unsqueeze(1))
                    .eq(diagonal)
                    .to(dtype.apply(x));
              };
            }),
        random("RandomUniform", 0, false),
        random("RandomUniformLike", 1, false),
        random("RandomNormal", 0, true),
        random("RandomNormalLike", 1, true),
        single(
                "Bernoulli",
                15,
                1,
                1,
                node -> {
                  node.ignore("seed");
                  Function<Tensor, DType> dtype = dtype(node);
                  return in -> {
                    Tensor draws =
                        in.environment().random(false, in.peek(0).shape(), Environment.ANY_AXIS);
                    return draws.lt(in.peek(0).to(draws.device())).to(dtype.apply(in.peek(0)));
                  };
                })
            .limited(SEEDED),
        several("Dropout", 12, 1, 3, 2, SourceOperators::dropout).limited("drops " + SEEDED),
        single(
            "kindling.Dropout",
            1,
            1,
            1,
            node -> {
              double p = probability(node.real("p", 0));
              int rowAxis = node.axis("row_axis", Environment.ANY_AXIS);
              return in -> times(in.peek(0), dropoutFactors(in, p, in.peek(0).shape(), rowAxis));
            }));
  }

  private static Tensor constant(NodeSettings node) {
    if (node.has("value")) {
      return node.tensor("value");
    } else if (node.has("value_int")) {
      return Tensor.on(Device.CPU, DType.I64).scalar(node.whole("value_int"));
    } else if (node.has("value_ints")) {
      return Tensor.of(node.wholes("value_ints"));
    } else if (node.has("value_float")) {
      return Tensor.on(Device.CPU, node.floating()).scalar(node.real("value_float", 0));
    } else if (node.has("value_floats")) {
      return Tensor.of(node.reals("value_floats")).to(node.floating());
    }
    throw new Lacking("Constant with " + Names.listed(node.unread()));
  }

  private static Tensor range(Operands in) {
    DType dtype = in.peek(0).dtype();
    double count = Math.ceil((in.number(1) - in.number(0)) / in.number(2));
    if (!(count <= (double) TensorReader.MAX_ELEMENTS)) {
      throw new ShapeException(
          "a range from "
              + in.number(0)
              + " to "
              + in.number(1)
              + " in steps of "
              + in.number(2)
              + " has no end that a tensor can hold");
    }
    Tensor steps = Tensor.arange((long) Math.max(0, count));
    return (dtype.isFloatingPoint()
            ? steps.to(DType.F64).affine(in.number(2), in.number(0))
            : steps.affine(in.whole(2), in.whole(0)))
        .to(dtype);
  }

  /** The attribute, or else the dtype of the input. */
  private static Function<Tensor, DType> dtype(NodeSettings node) {
    DType given = node.has("dtype") ? node.dtype("dtype") : null;
    return x -> given == null ? x.dtype() : given;
  }

  private static Operator random(String name, int inputs, boolean normal) {
    return single(
            name,
            1,
            inputs,
            inputs,
            node -> {
              node.ignore("seed");
              long[] fixed = inputs == 0 ? node.wholes("shape") : new long[0];
              Function<Tensor, DType> dtype = dtype(node);
              double shift = node.real(normal ? "mean" : "low", 0);
              double scale = normal ? node.real("scale", 1) : node.real("high", 1) - shift;
              return in -> {
                Tensor draws =
                    in.environment()
                        .random(
                            normal, inputs == 0 ? fixed : in.peek(0).shape(), Environment.ANY_AXIS);
                return draws.affine(scale, shift).to(dtype.apply(inputs == 0 ? draws : in.peek(0)));
              };
            })
        .limited(SEEDED);
  }

  private static NodeKernel dropout(NodeSettings node) {
    node.ignore("seed");
    boolean givesMask = node.wants(1);
    return in -> {
      Tensor x = in.peek(0);
      double p = in.has(2) && in.whole(2) != 0 ? probability(in.has(1) ? in.number(1) : 0.5) : 0;
      Tensor factors = dropoutFactors(in, p, x.shape(), Environment.ANY_AXIS);
      Tensor mask =
          !givesMask
              ? null
              : factors == null ? Tensor.on(x.device(), DType.BOOL).ones(x.shape()) : factors.gt(0);
      return Arrays.asList(times(x, factors), mask);
    };
  }

  static double probability(double p) {
    return LayerChecks.fraction("dropout", "the ratio", p);
  }

  /** Null if nothing is dropped. */
  static @Nullable Tensor dropoutFactors(Operands in, double p, long[] shape, int rowAxis) {
    return p == 0 ? null : in.environment().dropoutMask(p, shape, rowAxis).factors().get();
  }

  static Tensor times(Tensor x, @Nullable Tensor factors) {
    return factors == null ? x : x.to(factors.device()).mul(factors.to(x.dtype()));
  }
}
