package kindling.onnx.internal.export;

import static kindling.nn.Layers.*;
import static kindling.nn.Layers.sparseLinear;
import static kindling.tensor.Interpolation.byFactor;
import static kindling.tensor.Interpolation.toSize;
import static kindling.tensor.InterpolationMode.*;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.layers.BatchEnsemble;
import kindling.nn.internal.layers.IdDropout;
import kindling.nn.internal.layers.PiecewiseLinear;
import kindling.tensor.Conv;
import kindling.tensor.Pool;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/** Networks that cover each built-in layer and its options. */
final class ExportCases {
  /** Makes inputs from a number of rows and a size for the axes that may vary. */
  @FunctionalInterface
  interface Inputs {
    NamedTensors of(long rows, long size);
  }

  record Case(Inputs inputs, List<Layer> layers) {
    /** Initial weights such as a norm's ones would hide a weight that is left out. */
    Network network() {
      Network network = Network.of(7, layers.toArray(Layer[]::new));
      Rng rng = Rng.of(3);
      network
          .parameters()
          .values()
          .forEach(x -> x.copyInPlace(Tensor.randn(rng, x.shape()).mul(0.5)));
      network
          .statistics()
          .values()
          .forEach(x -> x.copyInPlace(Tensor.rand(rng, x.shape()).add(0.5)));
      return network;
    }

    @Override
    public String toString() {
      return layers.toString();
    }
  }

  static final Inputs VECTORS = (rows, size) -> features(normal(rows, 4));
  static final Inputs LINES = (rows, size) -> features(normal(rows, 4, size));
  static final Inputs IMAGES = (rows, size) -> features(normal(rows, 4, size, size + 1));
  static final Inputs VOLUMES = (rows, size) -> features(normal(rows, 4, 3, size, 4));
  static final Inputs SEQUENCES = (rows, size) -> features(normal(rows, size, 4));
  static final Inputs IDS =
      (rows, size) -> features(Tensor.arange(rows * size).mul(5).remainder(6).reshape(rows, size));

  /** Some ids are -1. */
  private static final Inputs WEIGHTED_BAGS =
      (rows, size) ->
          NamedTensors.of(
              "features", IDS.of(rows, size).get("features").sub(1), "amounts", normal(rows, size));

  private static final Inputs PAIRS =
      (rows, size) ->
          features(
              Tensor.stack(
                  List.of(IDS.of(rows, size).get("features").to(DType.F32), normal(rows, size)),
                  2));

  /** The second row is empty, and all padding is NaN. */
  static final Inputs PADDED =
      (rows, size) -> {
        Tensor lengths = Tensor.arange(rows).add(2).mul(3).remainder(9).clampMax(size);
        Tensor padded = Tensor.arange(size).ge(lengths.unsqueeze(1));
        return NamedTensors.of(
            "features",
            normal(rows, size, 4).maskedFill(padded.unsqueeze(2), Double.NaN),
            "length",
            lengths.to(DType.I32),
            "mask",
            padded);
      };

  private static final Inputs PADDED_IN_FRONT =
      (rows, size) -> {
        NamedTensors behind = PADDED.of(rows, size);
        return NamedTensors.of(
            "features",
            behind.get("features").flip(1),
            "mask",
            behind.get("mask").flip(1).to(DType.F32));
      };

  private ExportCases() {}

  static Tensor normal(long... shape) {
    return Tensor.randn(Rng.of(shape[0]), shape);
  }

  private static NamedTensors features(Tensor x) {
    return NamedTensors.of("features", x);
  }

  private static Stream<Case> each(Inputs inputs, Layer... layers) {
    return Arrays.stream(layers).map(layer -> new Case(inputs, List.of(layer)));
  }

  static Stream<Case> all() {
    Conv conv = Conv.defaults();
    return Stream.of(
            each(
                (rows, size) -> features(normal(rows)),
                linear(1, 2),
                flatten(),
                concat(identity(), tanh()),
                prelu()),
            each(
                VECTORS,
                linear(4, 3),
                linear(4, 3).bias(false),
                normalize(),
                crossNetwork(4, 2),
                dotProducts(2, 2),
                sequential(linear(4, 12), reshape(4, 3), normalize(), dotProducts(4, 3)),
                sequential(linear(4, 6), factorizationMachine(3, 2)),
                batchNorm(4),
                groupNorm(2, 4),
                identity(),
                prelu(4),
                new PiecewiseLinear(
                    new float[][] {{-2, -0.5f, 0.25f, 2}, {0, 1}, {0.5f}, {-1, 0}}, 2),
                new BatchEnsemble(3, 4, 5, 2, sequential(linear(4, 5), relu(), dropout(0.1))),
                residual(linear(4, 4)),
                residual(linear(4, 2), linear(4, 2), relu()),
                sequential(),
                new BatchEnsemble(2, 4, 4, 1, named("inner", tanh())),
                sequential(
                    linear(4, 3),
                    heads(named("a", linear(3, 1)), named("b", linear(3, 2), softmax()))),
                graph("x")
                    .layer("a", linear(4, 4), "x")
                    .reuse("b", "a", "a")
                    .multiply("c", "a", "b")
                    .add("d", "c", "x", "a")
                    .layer("h", heads(named("p", relu()), named("q", tanh())), "d")
                    .concat("e", "h.q", "x")
                    .outputs("e", "h", "b")),
            each(
                SEQUENCES,
                relu(),
                relu6(),
                sigmoid(),
                tanh(),
                silu(),
                gelu(),
                geluTanh(),
                mish(),
                hardswish(),
                hardsigmoid(),
                leakyRelu(0.2),
                elu(0.5),
                softplus(),
                softplus(2, 1),
                softmax(1),
                logSoftmax(),
                dropout(0.3),
                dropout(1),
                flatten(),
                reshape(2, -1),
                transpose(1, -1),
                linear(4, 3),
                linear(4, 3).bias(false),
                layerNorm(4),
                layerNorm(4).bias(false).epsilon(0.25),
                layerNorm(4).affine(false),
                rmsNorm(4),
                rmsNorm(4).epsilon(0.25).affine(false),
                positions(9, 4),
                meanOverTime(),
                lastStep(),
                concat(1, relu(), identity()),
                rnn(4, 3),
                rnnRelu(4, 3).bidirectional(true).bias(false),
                gru(4, 3).layers(2).dropout(0.2),
                lstm(4, 3).lastState(true),
                attention(4, 2),
                attention(4, 1).causal(true).bias(false).dropout(0.1),
                transformerBlock(4, 2, 6, false).dropout(0.1).epsilon(0.25)),
            each(VECTORS, sequential(reshape(2, 2), layerNorm(2, 2), rmsNorm(2, 2))),
            each(
                PADDED,
                meanOverTime().lengths("length"),
                lastStep().lengths("length"),
                lstm(4, 3).layers(2).bidirectional(true).lengths("length"),
                gru(4, 3).bidirectional(true).lastState(true).lengths("length"),
                rnn(4, 3).lastState(true).lengths("length"),
                attention(4, 2).lengths("length"),
                attention(4, 2).paddingMask("mask"),
                transformerBlock(4, 2, 6, true).bias(false).lengths("length")),
            each(PADDED_IN_FRONT, transformerBlock(4, 2, 6, true).paddingMask("mask")),
            each(
                IDS,
                embedding(6, 3),
                embedding(6, 3).paddingIndex(2),
                embeddingBag(6, 3),
                embeddingBag(6, 3).paddingIndex(2).lengthPower(0.5),
                sequential(new IdDropout(0.5), embedding(6, 3)),
                sequential(relu(), embedding(6, 3)),
                concat(identity(), sigmoid())),
            each((rows, size) -> IDS.of(rows, size).map(ids -> ids.to(DType.F32)), embedding(6, 3)),
            each(
                WEIGHTED_BAGS,
                embeddingBag(6, 3).weights("amounts"),
                embeddingBag(6, 3).weights("amounts").paddingIndex(2).lengthPower(0).sparse(true)),
            each(VECTORS, sparseLinear(4, 3)),
            each(PAIRS, sparseLinear(6, 3), sparseLinear(6, 3).bias(false)),
            each(
                (rows, size) ->
                    features(
                        Tensor.arange(rows * size)
                            .mul(0x7654321FEDCBA987L)
                            .add(Long.MIN_VALUE)
                            .reshape(rows, size)),
                hashedEmbedding(1009, 2)),
            each(
                (rows, size) ->
                    NamedTensors.of(
                        "user", Tensor.arange(rows), "size", normal(rows).to(DType.F64)),
                concat(named("u", input("user"), embedding(9, 2)), input("size")),
                graph("user", "size")
                    .layer("u", embedding(9, 2), "user")
                    .concat("both", "u", "size")),
            each(
                LINES,
                conv1d(4, 2, 3, conv.stride(2).padding(1)),
                convTranspose1d(4, 2, 3, conv.stride(2).outputPadding(1)),
                maxPool1d(Pool.of(2).stride(1).dilation(2)),
                maxPool1d(Pool.of(2).stride(3).padding(1).dilation(2).ceilMode(true)),
                maxPool1d(Pool.of(2).padding(1).ceilMode(true)),
                avgPool1d(Pool.of(3).stride(2).padding(1)),
                avgPool1d(Pool.of(2).padding(1).ceilMode(true)),
                adaptiveAvgPool1d(3),
                adaptiveMaxPool1d(11),
                upsample(toSize(9).mode(LINEAR).alignCorners(true)),
                upsample(toSize(1).mode(LINEAR))),
            each(
                IMAGES,
                conv2d(
                        4,
                        2,
                        new long[] {3, 2},
                        conv.stride(2, 1).padding(1, 0).dilation(1, 2).groups(2))
                    .bias(false),
                convTranspose2d(4, 2, 3, conv.stride(2).padding(1).groups(2)),
                maxPool2d(Pool.of(3).stride(2).padding(1)),
                maxPool2d(Pool.of(3).stride(2).ceilMode(true)),
                avgPool2d(Pool.of(3, 2).padding(1).countIncludePad(false)),
                avgPool2d(Pool.of(3).stride(2).padding(1).ceilMode(true)),
                avgPool2d(Pool.of(2).ceilMode(true)),
                globalAvgPool(),
                globalMaxPool(),
                adaptiveAvgPool2d(1),
                adaptiveAvgPool2d(2, 3),
                adaptiveMaxPool2d(4),
                batchNorm(4).epsilon(0.25).affine(false),
                groupNorm(2, 4),
                groupNorm(1, 4).affine(false),
                prelu(4),
                upsample(byFactor(2)),
                upsample(byFactor(2).mode(NEAREST_EXACT)),
                upsample(byFactor(3, 0.7)),
                upsample(toSize(10, 4).mode(NEAREST_EXACT)),
                upsample(byFactor(2, 1).mode(BILINEAR).alignCorners(true)),
                upsample(byFactor(4).mode(BICUBIC)),
                upsample(toSize(4, 9).mode(BICUBIC)),
                upsample(byFactor(1.1, 1.7).mode(BILINEAR)),
                upsample(byFactor(0.3, 1.5).mode(BICUBIC).alignCorners(true)),
                upsample(toSize(3, 9).mode(BILINEAR).antialias(true)),
                upsample(byFactor(0.6).mode(BICUBIC).antialias(true)),
                upsample(byFactor(0.6).mode(AREA))),
            each(
                (rows, size) -> IMAGES.of(rows, size).map(x -> x.abs().mul(40).to(DType.U8)),
                maxPool2d(Pool.of(2)),
                sequential(conv2d(4, 1, 1), globalAvgPool())),
            each(
                VOLUMES,
                conv3d(4, 2, 2),
                convTranspose3d(4, 2, 2),
                maxPool3d(Pool.of(2)),
                avgPool3d(Pool.of(2)),
                adaptiveAvgPool3d(2),
                adaptiveMaxPool3d(1),
                upsample(byFactor(2).mode(TRILINEAR))))
        .flatMap(cases -> cases);
  }
}
