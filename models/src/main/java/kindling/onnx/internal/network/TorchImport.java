package kindling.onnx.internal.network;

import static java.util.Objects.requireNonNull;
import static kindling.nn.internal.NetworkAccess.NETWORKS;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.onnx.internal.graph.CheckedGraph;
import kindling.onnx.internal.ops.Environment;
import kindling.onnx.internal.proto.GraphProto;
import kindling.onnx.internal.proto.ModelReader;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.RawBytes;

/** What the Python package calls to make a network of a PyTorch module, and to check it. */
public final class TorchImport {
  private TorchImport() {}

  /**
   * Takes the bytes of ONNX models in which the module's tensors are inputs. Each map has some of
   * those, by their names in the state dict.
   *
   * @param training no bytes where a fit runs the graph for scoring
   */
  public static Network network(
      Tensor scoring,
      Tensor training,
      Map<String, Tensor> parameters,
      Map<String, Tensor> statistics,
      Map<String, Tensor> constants)
      throws IOException {
    Map<String, Role> roles = new LinkedHashMap<>();
    Map<String, Tensor> values = new HashMap<>();
    for (Role role : Role.values()) {
      Map<String, Tensor> tensors =
          role == Role.PARAMETER ? parameters : role == Role.STATISTIC ? statistics : constants;
      tensors.keySet().forEach(name -> roles.put(name, role));
      values.putAll(tensors);
    }
    ImportedModel model =
        ImportedModel.of(
            graph(scoring), training.numel() == 0 ? null : graph(training), roles, values);
    return NETWORKS.of(OnnxLayer.of(model, Map.of()), model.dtype(), values);
  }

  private static GraphProto graph(Tensor bytes) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    RawBytes.write(bytes, out);
    return CheckedGraph.of(ModelReader.read(out.toByteArray()));
  }

  /**
   * One pass of an imported network that changes nothing, and in which every random draw has a
   * given value. It gives the outputs, and each parameter's gradient of the sum of some outputs
   * times their {@code upstream}.
   *
   * @param standIns other values for some of the parameters
   */
  public static Map<String, Tensor> trial(
      Network network,
      boolean training,
      Map<String, Tensor> standIns,
      Map<String, Tensor> inputs,
      Map<String, Tensor> upstream,
      double uniform,
      double normal) {
    Map<String, Tensor> parameters = new LinkedHashMap<>(network.parameters());
    standIns.forEach((name, value) -> parameters.put(name, value.to(network.dtype())));
    if (!upstream.isEmpty()) {
      parameters.values().forEach(Tensor::requireGrad);
    }
    Map<String, Tensor> weights = new HashMap<>(network.statistics());
    weights.putAll(parameters);
    Map<String, Tensor> outputs =
        ((OnnxLayer) network.layer())
            .run(
                training,
                network.dtype(),
                NamedTensors.of(inputs),
                name -> requireNonNull(weights.get(name)),
                new FixedDraws(network.dtype(), uniform, normal))
            .asMap();
    Map<String, Tensor> results = new LinkedHashMap<>(outputs);
    Tensor total =
        upstream.entrySet().stream()
            .map(entry -> requireNonNull(outputs.get(entry.getKey())).mul(entry.getValue()).sum())
            .reduce(Tensor::add)
            .orElse(null);
    if (total != null) {
      List<Tensor> leaves = List.copyOf(parameters.values());
      Iterator<Tensor> gradients =
          (total.requiresGrad()
                  ? Autograd.grad(total, leaves)
                  : leaves.stream().map(Tensor::zerosLike).toList())
              .iterator();
      parameters.keySet().forEach(name -> results.put(name, gradients.next()));
    }
    return results;
  }

  private record FixedDraws(DType dtype, double uniform, double normal) implements Environment {
    @Override
    public Device device() {
      return Device.CPU;
    }

    @Override
    public Tensor random(boolean isNormal, long[] shape, int rowAxis) {
      return Tensor.on(Device.CPU, dtype).full(shape, isNormal ? normal : uniform);
    }

    /** PyTorch keeps a value whose draw is small, and we keep one whose draw is large. */
    @Override
    public DropoutMask dropoutMask(double p, long[] shape, int rowAxis) {
      return DropoutMask.given(
          DropoutMask.fromDraws(Tensor.on(Device.CPU, dtype).full(shape, 1 - uniform), p, dtype));
    }

    @Override
    public boolean tracks(String statistic) {
      return true;
    }
  }
}
