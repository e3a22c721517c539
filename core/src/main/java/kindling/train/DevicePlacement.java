package kindling.train;

import java.util.ArrayList;
import java.util.List;
import kindling.Device;
import kindling.DeviceLostException;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.tensor.Tensor;
import kindling.train.internal.ExclusiveCards;

/**
 * Moves a network's weights to a device for the length of a fit, where listeners see them too.
 * Closing copies the trained values back into the network's original tensors.
 */
final class DevicePlacement implements AutoCloseable {
  private final Network network;
  private final List<Tensor> home;

  /** Empty once this is closed, so that whoever still has the list keeps no copy on a GPU. */
  final List<Tensor> values;

  DevicePlacement(Network network, Device device) {
    this.network = network;
    home = NetworkAccess.NETWORKS.values(network);
    values = new ArrayList<>(home.stream().map(value -> value.to(device).keep()).toList());
    NetworkAccess.NETWORKS.hold(network, List.copyOf(values));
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
      values.clear();
    }
  }

  /**
   * Lets other processes use a card in exclusive mode, after a fit whose network has left it. A
   * listener may have kept views of the weights, so a garbage collection decides what is freed.
   */
  static void releaseIfExclusive(Network network, Device device) {
    if (!network.device().equals(device)) {
      try {
        ExclusiveCards.release(device);
      } catch (DeviceLostException e) {
        // The weights are home by now, or the attempt to bring them there has thrown this error.
      }
    }
  }
}
