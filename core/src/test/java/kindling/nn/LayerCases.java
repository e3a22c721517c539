package kindling.nn;

import static kindling.nn.Layers.*;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import kindling.nn.internal.layers.BatchEnsemble;
import kindling.nn.internal.layers.IdDropout;
import kindling.nn.internal.layers.PiecewiseLinear;
import kindling.tensor.Conv;
import kindling.tensor.Interpolation;
import kindling.tensor.InterpolationMode;
import kindling.tensor.Pool;

/** Each built-in layer, under the names and with the settings of make_layer_fixtures.py. */
final class LayerCases {
  static final Map<String, Layer> ALL = new LinkedHashMap<>();

  static {
    Conv conv = Conv.defaults();
    ALL.put("linear", linear(4, 3));
    ALL.put("conv1d", conv1d(4, 2, 3, conv.stride(2).padding(1)));
    ALL.put("conv1dDepthwise", conv1d(4, 4, 2, conv.dilation(2).groups(4)).bias(false));
    ALL.put("conv2d", conv2d(4, 2, 3, conv.padding(1)));
    ALL.put(
        "conv2dGrouped",
        conv2d(4, 2, new long[] {3, 2}, conv.stride(2, 1).padding(1, 0).groups(2)).bias(false));
    ALL.put("maxPool1d", maxPool1d(Pool.of(2).stride(1).dilation(2)));
    ALL.put("maxPool2d", maxPool2d(Pool.of(3).stride(2).padding(1)));
    ALL.put("avgPool1d", avgPool1d(Pool.of(3).stride(2).padding(1)));
    ALL.put("avgPool2d", avgPool2d(Pool.of(3, 2).padding(1).countIncludePad(false)));
    ALL.put(
        "conv3d", conv3d(2, 4, new long[] {2, 1, 2}, conv.stride(1, 2, 1).padding(1).groups(2)));
    ALL.put("convTranspose1d", convTranspose1d(4, 2, 3).bias(false));
    ALL.put(
        "convTranspose2d",
        convTranspose2d(4, 2, 3, conv.stride(2).padding(1).outputPadding(1, 0).groups(2)));
    ALL.put("convTranspose3d", convTranspose3d(2, 1, 2, conv.stride(2, 1, 1)));
    ALL.put("maxPool3d", maxPool3d(Pool.of(2).ceilMode(true)));
    ALL.put("avgPool3d", avgPool3d(Pool.of(2).stride(1, 2, 2).ceilMode(true)));
    ALL.put("adaptiveAvgPool1d", adaptiveAvgPool1d(3));
    ALL.put("adaptiveAvgPool2d", adaptiveAvgPool2d(3, 2));
    ALL.put("adaptiveAvgPool3d", adaptiveAvgPool3d(2));
    ALL.put("adaptiveMaxPool1d", adaptiveMaxPool1d(3));
    ALL.put("adaptiveMaxPool2d", adaptiveMaxPool2d(3, 2));
    ALL.put("adaptiveMaxPool3d", adaptiveMaxPool3d(2));
    ALL.put(
        "upsample", upsample(Interpolation.byFactor(1.5).mode(InterpolationMode.NEAREST_EXACT)));
    ALL.put(
        "upsampleBilinear",
        upsample(Interpolation.toSize(3, 6).mode(InterpolationMode.BILINEAR).alignCorners(true)));
    ALL.put("globalAvgPool", globalAvgPool());
    ALL.put("globalMaxPool", globalMaxPool());
    ALL.put("batchNormRows", batchNorm(4));
    ALL.put("batchNormImages", batchNorm(4).epsilon(1e-3).momentum(0.3));
    ALL.put("batchNormPlain", batchNorm(2).affine(false));
    ALL.put("layerNorm", layerNorm(4));
    ALL.put("layerNormUnbiased", layerNorm(5, 4).epsilon(1e-2).bias(false));
    ALL.put("layerNormPlain", layerNorm(4).affine(false));
    ALL.put("rmsNorm", rmsNorm(4));
    ALL.put("rmsNormPlain", rmsNorm(5, 4).epsilon(1e-2).affine(false));
    ALL.put("groupNorm", groupNorm(2, 4));
    ALL.put("groupNormPlain", groupNorm(1, 4).epsilon(1e-2).affine(false));
    ALL.put("dropoutRandom", dropout(0.5));
    ALL.put("identity", identity());
    ALL.put("relu", relu());
    ALL.put("leakyRelu", leakyRelu());
    ALL.put("relu6", relu6());
    ALL.put("hardswish", hardswish());
    ALL.put("hardsigmoid", hardsigmoid());
    ALL.put("mish", mish());
    ALL.put("elu", elu(0.5));
    ALL.put("prelu", prelu(4));
    ALL.put("preluShared", prelu());
    ALL.put("sigmoid", sigmoid());
    ALL.put("tanh", tanh());
    ALL.put("silu", silu());
    ALL.put("gelu", gelu());
    ALL.put("geluTanh", geluTanh());
    ALL.put("softplus", softplus(2, 1));
    ALL.put("softmax", softmax(1));
    ALL.put("logSoftmax", logSoftmax());
    ALL.put("flatten", flatten());
    ALL.put("reshape", reshape(3, -1));
    ALL.put("transpose", transpose(1, -1));
    ALL.put("embedding", embedding(6, 3));
    ALL.put("embeddingPadded", embedding(6, 3).paddingIndex(2));
    ALL.put("hashedEmbedding", hashedEmbedding(13, 2));
    ALL.put("embeddingBag", embeddingBag(6, 3));
    ALL.put("embeddingBagPadded", embeddingBag(6, 3).paddingIndex(2));
    ALL.put("embeddingBagSum", embeddingBag(6, 3).paddingIndex(2).lengthPower(0));
    ALL.put("idDropoutRandom", sequential(new IdDropout(0.5), embedding(6, 3)));
    ALL.put(
        "piecewiseLinear",
        new PiecewiseLinear(new float[][] {{-2, -0.5f, 0.25f, 2}, {0, 1}, {0.5f}}, 2));
    ALL.put("batchEnsembleRandom", new BatchEnsemble(3, 4, 5, 2, linear(4, 5)));
    ALL.put("normalize", normalize());
    ALL.put("dotProduct", dotProducts(2, 3));
    ALL.put("dotProducts", dotProducts(4, 3));
    ALL.put("factorizationMachine", factorizationMachine(4, 3));
    ALL.put("crossNetwork", crossNetwork(4, 3));
    ALL.put("positions", positions(7, 4));
    ALL.put("rnn", rnn(4, 3));
    ALL.put("rnnRelu", rnnRelu(4, 3).layers(2).bidirectional(true).lengths("length"));
    ALL.put("lstm", lstm(4, 3));
    ALL.put("lstmLast", lstm(4, 2).bias(false).bidirectional(true).lastState(true));
    ALL.put("lstmPadded", lstm(4, 2).layers(2).bidirectional(true).lengths("length"));
    ALL.put("lstmPaddedLast", lstm(4, 2).lengths("length").lastState(true));
    ALL.put("lstmRandom", lstm(4, 2).layers(2).dropout(0.3));
    ALL.put("gru", gru(4, 3).bias(false));
    ALL.put("gruPadded", gru(4, 2).bidirectional(true).lengths("length"));
    ALL.put(
        "gruPaddedLast", gru(4, 2).layers(2).bidirectional(true).lengths("length").lastState(true));
    ALL.put("attention", attention(4, 2));
    ALL.put("attentionCausal", attention(4, 1).bias(false).causal(true));
    ALL.put("attentionPadded", attention(4, 2).lengths("length"));
    ALL.put("attentionMasked", attention(4, 2).causal(true).paddingMask("padding"));
    ALL.put("attentionRandom", attention(4, 2).dropout(0.3));
    ALL.put("block", transformerBlock(4, 2, 6, true));
    ALL.put(
        "blockPadded",
        transformerBlock(4, 2, 6, false).bias(false).epsilon(1e-2).lengths("length"));
    ALL.put(
        "blockMaskedRandom", transformerBlock(4, 2, 6, false).dropout(0.3).paddingMask("padding"));
    ALL.put("meanOverTime", meanOverTime());
    ALL.put("meanOverTimePadded", meanOverTime().lengths("length"));
    ALL.put("lastStep", lastStep());
    ALL.put("lastStepPadded", lastStep().lengths("length"));
    ALL.put("residual", residual(tanh()));
  }

  private LayerCases() {}

  static Stream<String> names() {
    return ALL.keySet().stream();
  }

  /** Those whose training draws random numbers. */
  static Stream<String> random() {
    return names().filter(name -> name.endsWith("Random"));
  }

  /** Those that read the input "length" or "padding". */
  static Stream<String> padded() {
    return names().filter(name -> ALL.get(name).description().matches(".*(lengths|paddingMask).*"));
  }
}
