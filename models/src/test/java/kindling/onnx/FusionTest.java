package kindling.onnx;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.onnx.internal.graph.CheckedGraph;
import kindling.onnx.internal.graph.GraphCompiler;
import kindling.onnx.internal.graph.Program;
import kindling.onnx.internal.network.ImportedModel;
import kindling.onnx.internal.network.OnnxLayer;
import kindling.onnx.internal.ops.Environment;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FusionTest {
  private static final Tensor X = Tensor.randn(Rng.of(1), 2, 3, 4);

  /** Layer norm, attention and GELU in the small operators of opset 11. */
  static TestGraph encoder() {
    return new TestGraph()
        .opset(11)
        .input("x", DType.F32, -1, 3, 4)
        .number("one", 1)
        .number("two", 2)
        .number("half", 0.5)
        .number("root", Math.sqrt(2))
        .number("epsilon", 1e-5)
        .weight("gain", 4)
        .weight("shift", 4)
        .weight("w", 4, 4)
        .weight("b", 4)
        .weight("mask", 3, 3)
        .node("mean = ReduceMean x", "axes", new long[] {-1})
        .node("centered = Sub x mean")
        .node("square = Pow centered two")
        .node("variance = ReduceMean square", "axes", new long[] {-1})
        .node("raised = Add variance epsilon")
        .node("spread = Sqrt raised")
        .node("unit = Div centered spread")
        .node("scaled = Mul unit gain")
        .node("normed = Add scaled shift")
        .node("product = MatMul normed w")
        .node("q = Add b product")
        .node("k = Transpose normed", "perm", new long[] {0, 2, 1})
        .node("raw = MatMul q k")
        .node("scores = Div raw two")
        .node("masked = Add scores mask")
        .node("weights = Softmax masked", "axis", 2)
        .node("kept = Dropout weights", "ratio", 0.1)
        .node("mixed = MatMul kept normed")
        .node("g1 = Div mixed root")
        .node("g2 = Erf g1")
        .node("g3 = Add g2 one")
        .node("g4 = Mul mixed g3")
        .node("y = Mul g4 half");
  }

  private static Program compiled(TestGraph graph, String... outputs) {
    return GraphCompiler.compile(CheckedGraph.of(graph.model(outputs)), dtype -> dtype, Device.CPU);
  }

  private static void assertGives(Tensor wanted, Program program) {
    assertArrayEquals(
        wanted.toFloatArray(),
        program.run(List.of(X), () -> Device.CPU).get(0).toFloatArray(),
        1e-5f);
  }

  private static Tensor weight(String name, long... shape) {
    return Tensor.randn(Rng.of(name.hashCode()), shape);
  }

  @Test
  void anEncoderBecomesFiveKernels() {
    Program program = compiled(encoder(), "y");
    assertEquals(
        List.of(
            "kindling.LayerNorm",
            "kindling.MatMulAdd",
            "Transpose",
            "kindling.FusedAttention",
            "Gelu"),
        program.operators());
    Tensor normed = X.layerNorm(weight("gain", 4), weight("shift", 4));
    Tensor q = normed.matmul(weight("w", 4, 4)).add(weight("b", 4));
    assertGives(
        q.matmul(normed.transpose(1, 2))
            .div(2)
            .add(weight("mask", 3, 3))
            .softmax(2)
            .matmul(normed)
            .gelu(),
        program);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aResidualBlockBecomesTwoConvolutionsWithTheBitsOfItsSeparateNodes(boolean onlyScores) {
    TestGraph graph =
        new TestGraph()
            .input("x", DType.F32, -1, 16, 9, 9)
            .weight("w1", 16, 16, 3, 3)
            .weight("w2", 16, 16, 1, 1)
            .weight("b", 16)
            .weight("gain", 16)
            .weight("shift", 16)
            .weight("mean", 16)
            .stored("variance", weight("variance", 16).exp())
            .node("first = Conv x w1", "pads", new long[] {1, 1, 1, 1})
            .node("normed = BatchNormalization first gain shift mean variance", "epsilon", 0.25)
            .node("inner = Relu normed")
            .node("second = Conv inner w2 b")
            .node("sum = Add x second")
            .node("y = Relu sum");
    assertFusedLikeSeparate(
        graph,
        "kindling.FusedConv",
        Tensor.randn(Rng.of(1), 2, 16, 9, 9),
        onlyScores,
        "first",
        "normed",
        "second",
        "sum");
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 300})
  void aProductTakesInItsActivationOrItsResidual(int rows) {
    TestGraph graph =
        new TestGraph()
            .input("x", DType.F32, -1, 40)
            .weight("w1", 50, 40)
            .weight("b1", 50)
            .weight("w2", 50, 40)
            .weight("b2", 40)
            .node("first = Gemm x w1 b1", "transB", 1)
            .node("inner = Relu first")
            .node("product = MatMul inner w2")
            .node("second = Add product b2")
            .node("y = Add second x");
    assertFusedLikeSeparate(
        graph, "kindling.MatMulAdd", Tensor.randn(Rng.of(1), rows, 40), true, "first", "second");
  }

  /** A value that is also an output keeps its own node. */
  private static void assertFusedLikeSeparate(
      TestGraph graph, String operator, Tensor x, boolean onlyScores, String... between) {
    Program fused = compiled(graph, "y");
    assertEquals(List.of(operator, operator), fused.operators());
    Program separate =
        compiled(graph, Stream.concat(Stream.of("y"), Stream.of(between)).toArray(String[]::new));
    assertEquals(2 + between.length, separate.operators().size());
    Environment environment =
        new Environment() {
          @Override
          public Device device() {
            return Device.CPU;
          }

          @Override
          public boolean onlyScores() {
            return onlyScores;
          }
        };
    assertArrayEquals(
        separate.run(List.of(x), () -> Device.CPU).get(0).toFloatArray(),
        fused.run(List.of(x), environment).get(0).toFloatArray());
  }

  @Test
  void attentionKeepsItsDropoutInTraining() {
    OnnxLayer layer =
        (OnnxLayer) ImportedModel.ofFile(CheckedGraph.of(encoder().model("y"))).toLayer();
    Program program = layer.program(true, DType.F32, Device.CPU);
    assertEquals(
        List.of(
            "kindling.LayerNorm",
            "kindling.MatMulAdd",
            "Transpose",
            "kindling.FusedAttention",
            "Gelu"),
        program.operators());
    assertTrue(layer.couplesRows());
  }

  private static TestGraph tanhGelu(double cubic) {
    return new TestGraph()
        .input("x", DType.F32, -1, 3, 4)
        .number("one", 1)
        .number("three", 3)
        .number("half", 0.5)
        .number("c", cubic)
        .number("s", Math.sqrt(2 / Math.PI))
        .node("h = Mul half x")
        .node("cube = Pow x three")
        .node("small = Mul cube c")
        .node("sum = Add x small")
        .node("inner = Mul s sum")
        .node("curve = Tanh inner")
        .node("raised = Add one curve")
        .node("y = Mul h raised");
  }

  @Test
  void geluWithTanhIsRecognisedOnlyByItsOwnConstants() {
    assertEquals(List.of("Gelu"), compiled(tanhGelu(0.044715), "y").operators());
    assertGives(X.geluTanh(), compiled(tanhGelu(0.044715), "y"));
    assertGives(
        X.mul(0.5).mul(X.add(X.pow(3).mul(0.05)).mul(Math.sqrt(2 / Math.PI)).tanh().add(1)),
        compiled(tanhGelu(0.05), "y"));
  }

  @Test
  void whatOnlyLooksLikeAPatternKeepsItsMeaning() {
    TestGraph overQueries =
        new TestGraph()
            .input("x", DType.F32, -1, 3, 4)
            .weight("k", 2, 4, 3)
            .node("s = MatMul x k")
            .node("w = Softmax s", "axis", 1)
            .node("y = MatMul w x");
    assertGives(X.matmul(weight("k", 2, 4, 3)).softmax(1).matmul(X), compiled(overQueries, "y"));
    TestGraph overSteps =
        new TestGraph()
            .input("x", DType.F32, -1, 3, 4)
            .wholes("axes", 1)
            .number("epsilon", 0.1)
            .weight("gain", 3, 1)
            .node("m = ReduceMean x axes")
            .node("c = Sub x m")
            .node("q = Mul c c")
            .node("v = ReduceMean q axes")
            .node("r = Add v epsilon")
            .node("s = Sqrt r")
            .node("u = Div c s")
            .node("y = Mul u gain");
    assertGives(
        X.sub(X.mean(1, true))
            .div(X.variance(1, 0, true).add(0.1).sqrt())
            .mul(weight("gain", 3, 1)),
        compiled(overSteps, "y"));
  }

  @Test
  void constantsAreFolded() {
    TestGraph graph =
        new TestGraph()
            .input("x", DType.F32, -1, 3, 4)
            .number("two", 2)
            .node("four = Mul two two")
            .node("same = Identity x")
            .node("y = Add same four");
    assertEquals(List.of("Add"), compiled(graph, "y").operators());
    assertGives(X.add(4), compiled(graph, "y"));
  }
}
