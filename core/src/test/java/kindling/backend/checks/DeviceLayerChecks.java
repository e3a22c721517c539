package kindling.backend.checks;

import static kindling.backend.checks.Closeness.OF_LARGEST;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.nn.Layer;
import kindling.nn.LayerCase;
import kindling.nn.LayerPass;
import kindling.nn.Layers;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.tensor.Tensor;

/** Each layer's output, gradients and running moments. */
final class DeviceLayerChecks {
  private final Agreement agreement;
  private final Samples samples = new Samples();

  DeviceLayerChecks(Agreement agreement) {
    this.agreement = agreement;
  }

  void run() {
    for (LayerCase layer : LayerCase.all()) {
      check(layer.name(), layer.network(DType.F32), layer.inputs(), true);
      check(layer.name(), layer.network(DType.F64), layer.inputs(), true);
      check(layer.name(), layer.network(DType.F16), layer.inputs(), false);
    }
    longRows();
    sequences(
        agreement.scale().pick(4, 67),
        agreement.scale().pick(3, 50),
        agreement.scale().pick(33, 130));
    refusals();
  }

  private void check(String what, Network network, NamedTensors inputs, boolean training) {
    agreement.check(
        what + " in " + network.dtype() + (training ? ", training" : ", scoring"),
        OF_LARGEST,
        on ->
            List.copyOf(
                LayerPass.of(network.to(on), inputs.map(x -> x.to(on)), training).values()));
  }

  private void check(Layer layer, Tensor features, Tensor lengths) {
    NamedTensors inputs = NamedTensors.of(NamedTensors.FEATURES, features, "length", lengths);
    check(layer + " of " + Samples.text(features), Network.of(1, layer), inputs, true);
  }

  /** Rows that take several turns of a warp, and rows that take a block. */
  private void longRows() {
    long rows = agreement.scale().pick(2, 65);
    for (long width : new long[] {45, 600}) {
      check(Layers.batchNorm(3), samples.normal(DType.F32, rows, 3, width), samples.index(2, rows));
    }
    for (long steps : agreement.scale().pick(new long[] {37}, new long[] {37, 600})) {
      for (boolean causal : new boolean[] {false, true}) {
        check(
            Layers.attention(4, 2).causal(causal).lengths("length"),
            samples.normal(DType.F32, 2, steps, 4),
            Tensor.of(new long[] {0, steps - 2}));
      }
    }
  }

  private void sequences(long rows, long steps, long hidden) {
    Tensor features = samples.normal(DType.F32, rows, steps, 8);
    Tensor lengths = Tensor.arange(rows).remainder(steps + 1);
    for (Layer layer :
        List.of(
            Layers.rnn(8, hidden).bidirectional(true).lengths("length"),
            Layers.lstm(8, hidden).bidirectional(true).lengths("length"),
            Layers.gru(8, hidden).bidirectional(true).lengths("length"),
            Layers.transformerBlock(8, 2, hidden, true).dropout(0.1).lengths("length"))) {
      check(layer, features, lengths);
    }
  }

  private void refusals() {
    for (float id : new float[] {-1, 0.5f, 1 << 24, Float.NaN}) {
      refusal(Layers.embedding(5, 2), NamedTensors.FEATURES, Tensor.of(new float[] {1, id}));
    }
    refusal(Layers.hashedEmbedding(5, 2), NamedTensors.FEATURES, Tensor.of(new float[] {1, 1e9f}));
    for (Layer layer :
        List.of(
            Layers.lstm(2, 2).lengths("length").lastState(true),
            Layers.attention(2, 1).lengths("length"),
            Layers.lastStep().lengths("length"))) {
      refusal(layer, "length", Tensor.of(new long[] {1, 4}));
    }
  }

  private void refusal(Layer layer, String input, Tensor bad) {
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    inputs.put(NamedTensors.FEATURES, Tensor.ones(2, 3, 2));
    inputs.put(input, bad);
    // A network with no weights stays on the CPU.
    Network network = Network.of(1, layer, Layers.linear(2, 1));
    agreement.checkRefusal(
        layer + " with " + Arrays.toString(bad.toDoubleArray()),
        x -> network.to(x[0].device()).predict(NamedTensors.of(inputs)),
        bad);
  }
}
