package kindling.nn;

import static kindling.nn.Layers.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.DoubleStream;
import kindling.DType;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.internal.NetworkAccess;
import kindling.tensor.Autograd;
import kindling.tensor.Conv;
import kindling.tensor.GradOptions;
import kindling.tensor.Interpolation;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LayerErrorsTest {
  private static void assertRefused(String expected, Executable work) {
    String message = assertThrows(KindlingException.class, work).getMessage();
    assertTrue(message.contains(expected), message);
  }

  private static void assertRefused(String expected, Layer layer, Tensor x) {
    assertRefused(expected, () -> Network.of(0, layer).predict(x));
  }

  private static void assertRefused(String expected, Layer layer, String input, Tensor value) {
    NamedTensors inputs =
        NamedTensors.of(NamedTensors.FEATURES, Tensor.ones(2, 3, 4), input, value);
    assertRefused(expected, () -> Network.of(0, layer).predict(inputs));
  }

  @Test
  void badSettingsAreRefusedWhenTheLayerIsMade() {
    Conv conv = Conv.defaults();
    assertRefused("conv2d: kernel must be from 1", () -> conv2d(1, 1, 0));
    assertRefused("3 groups must divide the 4 input", () -> conv2d(4, 6, 3, conv.groups(3)));
    assertRefused("conv1d: stride takes one value", () -> conv1d(1, 1, 3, conv.stride(1, 2)));
    assertRefused("only a transposed convolution", () -> conv2d(1, 1, 3, conv.outputPadding(1)));
    assertRefused("below the stride", () -> convTranspose2d(1, 1, 3, conv.outputPadding(0, 1)));
    assertRefused("size takes one or 2 values", () -> adaptiveAvgPool2d(1, 2, 3));
    assertRefused(
        "cubic mode, not nearest", () -> upsample(Interpolation.byFactor(2).antialias(true)));
    assertRefused("either a \"size\" or", () -> fromJson("{\"type\": \"upsample\"}"));
    assertRefused(
        "one of [nearest, nearest-exact,",
        () -> fromJson("{\"type\": \"upsample\", \"size\": 2, \"mode\": \"cubic\"}"));
    assertRefused("at most half the size", () -> maxPool2d(Pool.of(2).padding(2)));
    assertRefused("takes no dilation", () -> avgPool1d(Pool.of(2).dilation(2)));
    assertRefused("momentum must be from 0 to 1, not 2", () -> first(batchNorm(2).momentum(2)));
    assertRefused("epsilon must be finite and above zero", () -> first(layerNorm(2).epsilon(0)));
    assertRefused("rmsNorm: needs the size", () -> rmsNorm());
    assertRefused("3 groups must divide the 4 channels", () -> groupNorm(3, 4));
    assertRefused("p must be from 0 to 1, not NaN", () -> dropout(Double.NaN));
    assertRefused("at most one -1", () -> reshape(-1, -1));
    assertRefused("dimension 0 counts the rows", () -> transpose(0, 1));
    assertRefused("dimension 0 counts the rows", () -> softmax(0));
    assertRefused("from 0 to 4, not 5", () -> first(embedding(5, 2).paddingIndex(5)));
    assertRefused("gru: layers must be from 1 to 1000", () -> first(gru(1, 1).layers(1L << 32)));
    assertRefused("3 heads must divide the width 8", () -> transformerBlock(8, 3, 8, true));
    assertRefused("not both", () -> first(attention(2, 1).lengths("a").paddingMask("b")));
    assertRefused("\"bias\" is [2]", () -> first(linear(2, 2).biasInit(Init.glorotNormal())));
    assertRefused("have a gain", () -> first(linear(2, 2).weightInit(Init.ones().gain(2))));
  }

  private static Network first(Layer layer) {
    return Network.of(0, layer);
  }

  @Test
  void wrongShapesAreNamedWithWhatTheLayerTakes() {
    Tensor flat = Tensor.ones(2, 6);
    Tensor deep = Tensor.ones(2, 3, 4);
    assertRefused(
        "layer \"0\": conv2d takes [rows, 1, height, width], not [2, 6]; reshape(...)",
        conv2d(1, 1, 1),
        flat);
    // The operations would take these for one image without a batch.
    assertRefused("conv2d takes [rows, 2, height, width], not [2, 3, 4]", conv2d(2, 1, 1), deep);
    assertRefused("maxPool2d takes [rows, channels, height, width]", maxPool2d(Pool.of(1)), deep);
    assertRefused("globalAvgPool takes [rows, channels, positions, ...]", globalAvgPool(), flat);
    assertRefused("batchNorm takes [rows, 4, ...], not [2, 3, 4]", batchNorm(4), deep);
    assertRefused("groupNorm takes [rows, 4, ...]", groupNorm(2, 4), deep);
    assertRefused("layerNorm takes [rows, ..., 2, 6], not [2, 6]", layerNorm(2, 6), flat);
    assertRefused("rmsNorm takes [rows, ..., 3]", rmsNorm(3), deep);
    assertRefused("have 6 values each, which do not fill [4, -1]", reshape(4, -1), flat);
    assertRefused("has no dimension -2 besides the first", transpose(1, -2), flat);
    assertRefused("has no dimension -1 besides the first", softmax(), Tensor.ones(2));
    assertRefused("positions takes at most 2 steps, not [2, 3, 4]", positions(2, 4), deep);
    assertRefused("lstm takes [rows, steps, 6], not [2, 6]", lstm(6, 1), flat);
    assertRefused(
        "attention takes [rows, steps, 4], not [2, 0, 4]", attention(4, 1), deep.slice(1, 0, 0));
    assertRefused("lastStep takes [rows, steps, width]", lastStep(), flat);
  }

  @Test
  void badLengthsAndMarksAreRefusedWithTheirInput() {
    Layer gru = gru(4, 1).lengths("n");
    assertRefused("input \"n\": length 4 is outside 0..3", gru, "n", Tensor.of(new int[] {1, 4}));
    assertRefused("length -1 is outside 0..3", gru, "n", Tensor.of(new int[] {1, -1}));
    assertRefused("length 1.5 is not a whole number", gru, "n", Tensor.of(new float[] {1, 1.5f}));
    assertRefused("is [2, 3], and must hold one length for each row", gru, "n", Tensor.ones(2, 3));
    Layer masked = attention(4, 1).paddingMask("m");
    assertRefused("mark 2 is outside 0..1", masked, "m", Tensor.full(new long[] {2, 3}, 2));
    assertRefused("must hold one mark for each step", masked, "m", Tensor.ones(2));
  }

  @Test
  void idsMustBeWholeAndInRange() {
    Layer table = embedding(5, 2);
    assertRefused("id 5 is outside 0..4: the table has 5 rows", table, Tensor.of(new long[] {5}));
    assertRefused("id -1 is outside 0..4", table, Tensor.of(new long[] {-1}));
    assertRefused("id 1.5 is not a whole number", table, Tensor.of(new double[] {1.5}));
    assertRefused("id NaN is not a whole number", table, Tensor.of(new double[] {Double.NaN}));
    assertRefused(
        "0.5 is not a whole number", hashedEmbedding(5, 2), Tensor.of(new double[] {-0.5}));
  }

  @Test
  void anIdIsNeverRoundedToAnother() {
    Network narrow = Network.of(0, embedding(1000, 1)).to(DType.BF16);
    assertRefused("may have been rounded", () -> narrow.predict(Tensor.of(new double[] {257})));
    assertEquals(
        narrow.parameters().get("0.weight").select(0, 257).item(),
        narrow.predict(Tensor.of(new int[] {257})).item());
    Layer hashed = hashedEmbedding(100, 2);
    DoubleStream.of(0x1p24 + 1, -0x1p24 - 1, Double.POSITIVE_INFINITY)
        .forEach(
            id ->
                assertRefused("give this input as integers", hashed, Tensor.of(new double[] {id})));
  }

  @Test
  void idsOfAnyDTypeFindTheSameVectors() {
    Tensor ids = Tensor.of(new long[] {0, 7, 99, 7});
    for (Network network : List.of(first(embedding(100, 2)), first(hashedEmbedding(100, 2)))) {
      for (DType dtype : DType.values()) {
        Tensor given = dtype == DType.BOOL ? ids.clampMax(1) : ids;
        assertArrayEquals(
            network.predict(given).toFloatArray(), network.predict(given.to(dtype)).toFloatArray());
      }
    }
    Network hashed = first(hashedEmbedding(100, 2));
    Tensor signed = Tensor.of(new long[] {-7, (1 << 24) - 1, 1 - (1 << 24)});
    assertArrayEquals(
        hashed.predict(signed).toFloatArray(), hashed.predict(signed.to(DType.F64)).toFloatArray());
  }

  @ParameterizedTest
  @ValueSource(strings = {"lstm", "attention"})
  void aSecondDerivativeThatWouldBeWrongIsRefused(String name) {
    LayerCase layer = new LayerCase(name);
    Network network = layer.network(DType.F32);
    Tensor x = layer.inputs().get(NamedTensors.FEATURES).detach().requireGrad();
    Tensor out =
        NetworkAccess.NETWORKS
            .plan(network)
            .forward(
                NetworkAccess.NETWORKS.values(network),
                LayerPass.withFeatures(layer.inputs(), x),
                LayerPass.mode(true))
            .output();
    assertRefused(
        name + " has no second derivative",
        () -> Autograd.grad(out.sum(), List.of(x), GradOptions.defaults().createGraph(true)));
  }

  @Test
  void interactionsNameTheShapeThatTheyTake() {
    assertRefused("[rows, 6] or [rows, 3, 2]", dotProducts(3, 2), Tensor.zeros(1, 2, 3));
    assertRefused("[rows, 4]", crossNetwork(4, 1), Tensor.zeros(1, 5));
    assertRefused("[rows, ..., width]", normalize(), Tensor.zeros(3));
    assertEquals(
        "factorizationMachine: fields must be at least 2 to make a pair, not 1",
        assertThrows(ShapeException.class, () -> factorizationMachine(1, 4)).getMessage());
  }
}
