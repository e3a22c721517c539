package kindling.train;

import java.util.List;
import kindling.Device;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.tensor.Tensor;

/**
 * Moves a network's weights to a device for the length of a fit, where listeners see them too.
 * Closing copies the trained values back into the network's original tensors.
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
