package kindling.spark.train.internal.protocol;

import java.io.Serializable;

/** Where the driver or an executor listens during a fit. */
public record PortAddress(String host, int port) implements Serializable {
  @Override
  public String toString() {
    return host + ":" + port;
  }
}
