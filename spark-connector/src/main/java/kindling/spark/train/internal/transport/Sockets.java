package kindling.spark.train.internal.transport;

import java.io.IOException;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.PortAddress;
import org.apache.spark.SparkConf;

/**
 * A fit's port and connections in one JVM. A connection is served only once it has shown the fit's
 * token.
 */
interface Sockets extends AutoCloseable {
  /**
   * Opens one port and returns it. Zero stands for any.
   *
   * @param calls must not block
   */
  int listen(String bindAddress, int port, Consumer<Transport.Call> calls) throws IOException;

  /** Waits until the other end has admitted it. */
  Transport.Connection connect(PortAddress to, long worker, int job)
      throws IOException, InterruptedException;

  @Override
  void close();

  /** Opens the first free port from {@code firstPort} on, as Spark does. */
  default int listen(
      SparkConf conf, String bindAddress, int firstPort, Consumer<Transport.Call> calls)
      throws IOException {
    int lastPort =
        firstPort == 0 ? 0 : Math.min(65535, firstPort + conf.getInt("spark.port.maxRetries", 16));
    for (int port = firstPort; ; port++) {
      try {
        return listen(bindAddress, port, calls);
      } catch (IOException e) {
        if (port >= lastPort) {
          throw e;
        }
      }
    }
  }
}
