package kindling.spark.cluster;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** Passes connections on to a port of 127.0.0.1, and keeps all that goes through. */
public final class Relay implements AutoCloseable {
  private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<ByteArrayOutputStream> streams = new CopyOnWriteArrayList<>();

  public Relay(int target) throws IOException {
    background(() -> accept(target));
  }

  public int port() {
    return server.getLocalPort();
  }

  long bytes() {
    return streams.stream().mapToLong(ByteArrayOutputStream::size).sum();
  }

  /** Whether these numbers went by, one after another, in either byte order. */
  public boolean saw(float[] numbers) {
    return Stream.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)
        .anyMatch(
            order -> {
              ByteBuffer bytes = ByteBuffer.allocate(numbers.length * Float.BYTES).order(order);
              bytes.asFloatBuffer().put(numbers);
              String wanted = ISO_8859_1.decode(bytes).toString();
              return streams.stream().anyMatch(all -> all.toString(ISO_8859_1).contains(wanted));
            });
  }

  private void accept(int target) {
    try {
      while (true) {
        Socket client = server.accept();
        Socket driver = new Socket(InetAddress.getLoopbackAddress(), target);
        background(() -> copy(client, driver));
        background(() -> copy(driver, client));
      }
    } catch (IOException e) {
      // The relay is closed.
    }
  }

  private void copy(Socket from, Socket to) {
    ByteArrayOutputStream kept = new ByteArrayOutputStream();
    streams.add(kept);
    byte[] buffer = new byte[1 << 16];
    try (from;
        to) {
      to.setTcpNoDelay(true);
      for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
        kept.write(buffer, 0, count);
        to.getOutputStream().write(buffer, 0, count);
      }
    } catch (IOException e) {
      // The other direction has ended the connection.
    }
  }

  private static void background(Runnable work) {
    Thread thread = new Thread(work, "relay");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}
