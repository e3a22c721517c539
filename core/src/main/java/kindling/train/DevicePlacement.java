package kindling.train;

import java.util.List;
import kindling.Device;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.tensor.Tensor;

/**
 * Keeps a network's weights on a device for the length of a fit. Listeners see them there, and at
 * the end the network's own tensors get their values, wherever they are.
 */
final class DevicePlacement implements AutoCloseable {
  private final Network network;
  private final List<Tensor> home;
  final List<Tensor> values;

  DevicePlacement(Network network, Device device) {
    this.network = network;
    home = NetworkAccess.NETWORKS.values(network);
    values = home.stream().map(value -> value.to(device).keep()).toList();
    NetworkAccess.NETWORKS.hold(network, values);
  }

  @Override
  public void close() {
    try {
      for (int slot = 0; slot < home.size(); slot++) {
        Tensor own = home.get(slot);
        if (!own.device().equals(values.get(slot).device())) {
          own.copyInPlace(values.get(slot).to(own.device()));
        }
      }
    } finally {
      NetworkAccess.NETWORKS.hold(network, home);
    }
  }
}
