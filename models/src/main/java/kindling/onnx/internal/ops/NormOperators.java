package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.several;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.onnx.internal.ops.Operator.tuned;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import kindling.DType;
import kindling.ShapeException;
import kindling.nn.internal.layers.BatchNormOp;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Normalizations. Half types compute in F32, so {@code stash_type} changes nothing. */
final class NormOperators {
  static final double EPSILON = 1e-5;

  private NormOperators() {}

  static List<Operator> all() {
    return List.of(
        several("BatchNormalization", 9, 5, 5, 3, NormOperators::batchNormalization),
        single("kindling.BatchNorm", 1, 5, 5, NormOperators::trackedBatchNorm),
        several("LayerNormalization", 17, 2, 3, 3, NormOperators::layerNormalization),
        single(
            "kindling.LayerNorm",
            1,
            1,
            3,
            node -> {
              long[] axes = node.wholes("axes");
              double epsilon = node.real("epsilon", EPSILON);
              return in ->
                  standardized(
                      in.get(0),
                      Dims.of(axes, in.peek(0).dim()),
                      in.optional(1),
                      in.optional(2),
                      epsilon);
            }),
        single(
            "RMSNormalization",
            23,
            2,
            2,
            node -> {
              node.ignore("stash_type");
              int axis = node.axis("axis", -1);
              double epsilon = node.real("epsilon", EPSILON);
              return in -> {
                Tensor x = wide(in.get(0));
                Tensor unit =
                    x.mul(
                        x.square()
                            .mean(Dims.from(Dims.of(axis, x.dim()), x), true)
                            .add(epsilon)
                            .rsqrt());
                return unit.mul(in.get(1)).to(in.peek(1).dtype());
              };
            }),
        single(
            "InstanceNormalization",
            6,
            3,
            3,
            node -> {
              double epsilon = node.real("epsilon", EPSILON);
              return in -> grouped(in, in.peek(0).size(1), epsilon);
            }),
        single(
            "GroupNormalization",
            21,
            3,
            3,
            node -> {
              node.ignore("stash_type");
              long groups = node.whole("num_groups");
              double epsilon = node.real("epsilon", EPSILON);
              return in -> grouped(in, groups, epsilon);
            }),
        tuned(
            "LpNormalization",
            1,
            node -> {
              int axis = node.axis("axis", -1);
              double p = (double) node.whole("p", 2);
              return x -> {
                Tensor norm = x.norm(p, new int[] {axis}, true);
                return x.div(norm.maskedFill(norm.eq(0), 1));
              };
            }),
        tuned(
            "MeanVarianceNormalization",
            9,
            node -> {
              long[] given = node.has("axes") ? node.wholes("axes") : new long[] {0, 2, 3};
              return x -> {
                int[] axes = Dims.of(given, x.dim());
                return x.sub(x.mean(axes, true)).div(x.std(axes, 0, true).add(1e-9));
              };
            }),
        tuned("LRN", 1, NormOperators::localResponse));
  }

  private static Tensor wide(Tensor x) {
    return LayerChecks.widened(x, x.dtype());
  }

  /** {@code [rows, channels, positions]} of the first input, which the next four must suit. */
  private static Tensor byChannels(Operands in) {
    Tensor x = in.peek(0).dim() == 1 ? in.get(0).unsqueeze(1) : in.get(0);
    for (int i = 1; i <= 4; i++) {
      if (!in.peek(i).layout().hasShape(x.size(1))) {
        throw new ShapeException(
            Arrays.toString(x.shape())
                + " has "
                + x.size(1)
                + " channels, and the weights are "
                + Arrays.toString(in.peek(i).shape()));
      }
    }
    return wide(x).reshape(x.size(0), x.size(1), Dims.count(Dims.sizesFrom(x, 2)));
  }

  private static BatchNormOp moments(Operands in, Tensor x, boolean own, double epsilon) {
    return own
        ? BatchNormOp.byOwnMoments(x, epsilon)
        : BatchNormOp.by(
            x, in.get(3).detach().to(x.dtype()), in.get(4).detach().to(x.dtype()), epsilon);
  }

  private static Tensor normalized(Operands in, BatchNormOp moments) {
    DType dtype = moments.mean().dtype();
    return moments
        .apply(in.get(1).to(dtype), in.get(2).to(dtype))
        .reshape(in.peek(0).shape())
        .to(in.peek(0).dtype());
  }

  /** BatchNormalization with no training_mode. */
  static Tensor byStoredMoments(Operands in, double epsilon) {
    Tensor x = byChannels(in);
    return x.numel() == 0 ? in.peek(0) : normalized(in, moments(in, x, false, epsilon));
  }

  private static NodeKernel batchNormalization(NodeSettings node) {
    double epsilon = node.real("epsilon", EPSILON);
    double kept = node.real("momentum", 0.9);
    boolean training = node.flag("training_mode", false);
    if (!training && (node.wants(1) || node.wants(2))) {
      throw new Lacking("BatchNormalization with running moments as outputs, and no training_mode");
    }
    if (!training) {
      return in -> List.of(byStoredMoments(in, epsilon));
    }
    return in -> {
      Tensor x = byChannels(in);
      if (x.numel() == 0) {
        return List.of(in.peek(0), in.peek(3), in.peek(4));
      }
      BatchNormOp moments = moments(in, x, true, epsilon);
      return List.of(
          normalized(in, moments),
          moved(in.get(3), moments.mean(), kept),
          moved(in.get(4), moments.variance(), kept));
    };
  }

  private static Tensor moved(Tensor running, Tensor current, double kept) {
    return running.mul(kept).add(current.mul(1 - kept)).to(running.dtype());
  }

  /**
   * Batch norm in a fit, by the rules of our own layer. Its last two inputs name the statistics.
   */
  private static Function<Operands, Tensor> trackedBatchNorm(NodeSettings node) {
    double epsilon = node.real("epsilon", EPSILON);
    double part = 1 - node.real("momentum", 0.9);
    String mean = node.node().input(3);
    String variance = node.node().input(4);
    return in -> {
      Tensor x = byChannels(in);
      double count = (double) x.size(0) * (double) x.size(2);
      if (x.numel() == 0) {
        return in.peek(0);
      }
      boolean own = count > 1 && in.environment().tracks(mean) && in.environment().tracks(variance);
      BatchNormOp moments = moments(in, x, own, epsilon);
      if (own) {
        in.environment().move(mean, moments.mean(), part);
        in.environment().move(variance, moments.variance().mul(count / (count - 1)), part);
      }
      return normalized(in, moments);
    };
  }

  private static NodeKernel layerNormalization(NodeSettings node) {
    node.ignore("stash_type");
    int axis = node.axis("axis", -1);
    double epsilon = node.real("epsilon", EPSILON);
    boolean givesMoments = node.wants(1) || node.wants(2);
    DType stash = node.floating();
    return in -> {
      Tensor x = in.get(0);
      int[] axes = Dims.from(Dims.of(axis, x.dim()), x);
      Tensor y = standardized(x, axes, in.get(1), in.optional(2), epsilon);
      return !givesMoments
          ? List.of(y)
          : List.of(
              y,
              wide(x).mean(axes, true).to(stash),
              wide(x).variance(axes, 0, true).add(epsilon).rsqrt().to(stash));
    };
  }

  /** Uses the fused kernel for as much as the shapes allow. */
  private static Tensor standardized(
      Tensor x, int[] axes, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    long[] shape = Dims.sizesFrom(x, x.dim() - axes.length);
    boolean last = Arrays.stream(axes).allMatch(axis -> axis >= x.dim() - axes.length);
    if (last
        && Stream.of(weight, bias)
            .allMatch(each -> each == null || each.layout().hasShape(shape))) {
      return x.layerNorm(shape, weight, bias, epsilon);
    }
    Tensor y =
        last
            ? x.layerNorm(shape, null, null, epsilon)
            : x.sub(x.mean(axes, true)).mul(x.variance(axes, 0, true).add(epsilon).rsqrt());
    y = weight == null ? y : y.mul(weight);
    return bias == null ? y : y.add(bias);
  }

  private static Tensor grouped(Operands in, long groups, double epsilon) {
    Tensor x = in.get(0);
    long size = Dims.count(Dims.sizesFrom(x, 1)) / groups;
    Tensor y =
        x.reshape(x.size(0), groups, size)
            .layerNorm(new long[] {size}, null, null, epsilon)
            .reshape(x.shape());
    // PyTorch writes a group norm as an instance norm with constant weights.
    y = isAlways(in.peek(1), 1) ? y : y.mul(Dims.along(in.get(1), 1, x.dim()));
    return isAlways(in.peek(2), 0) ? y : y.add(Dims.along(in.get(2), 1, x.dim()));
  }

  /** False where looking would wait for a GPU, or where the tensor needs a gradient. */
  static boolean isAlways(Tensor x, long value) {
    return !x.requiresGrad() && !x.device().isCuda() && x.eq(value).all().item() != 0;
  }

  private static UnaryOperator<Tensor> localResponse(NodeSettings node) {
    long size = node.whole("size");
    double alpha = node.real("alpha", 1e-4);
    double beta = node.real("beta", 0.75);
    double bias = node.real("bias", 1);
    return x -> {
      Tensor sums =
          x.square()
              .transpose(1, -1)
              .pad((size - 1) / 2, size / 2)
              .windowSum(Pool.of(size).stride(1))
              .transpose(1, -1);
      return x.div(sums.affine(alpha / (double) size, bias).pow(beta));
    };
  }
}
