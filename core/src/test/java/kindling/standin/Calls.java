package kindling.standin;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What one process has asked of one of the stand-in's devices, in the order of {@code counts.h}.
 * Launches and copies count when they are queued. Waits are those for a stream, and those for an
 * event that was not yet complete; each of the frees waits too. The kernels of a graph are not
 * launches: the graph is one of the replays.
 */
public record Calls(
    long contexts,
    long streams,
    long events,
    long modules,
    long functions,
    long launches,
    long waits,
    long allocations,
    long frees,
    long liveBytes,
    long hostAllocations,
    long uploads,
    long uploadedBytes,
    long downloads,
    long downloadedBytes,
    long violations,
    long releases,
    long replays) {
  private static final int FIELDS = Calls.class.getRecordComponents().length;

  /** This JVM's calls, within a test that is {@link OnStandIn}. */
  public static Calls here(int device) {
    return byProcess(device).getOrDefault(ProcessHandle.current().pid(), of(new long[FIELDS]));
  }

  /** Within a test that is {@link OnStandIn}: by process id, those of this JVM and its children. */
  public static Map<Long, Calls> byProcess(int device) {
    String folder = Objects.requireNonNull(System.getenv(StandIn.COUNTS), "use @OnStandIn");
    return read(Path.of(folder), device);
  }

  static Map<Long, Calls> read(Path folder, int device) {
    Map<Long, Calls> calls = new TreeMap<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.toList()) {
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.nativeOrder());
        long[] counts = new long[FIELDS];
        // A process that is just starting has not yet given its file a size.
        if (bytes.hasRemaining()) {
          bytes.asLongBuffer().get(device * FIELDS, counts);
        }
        calls.put(Long.valueOf(file.getFileName().toString()), of(counts));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return calls;
  }

  private static Calls of(long[] c) {
    return new Calls(
        c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10], c[11], c[12], c[13],
        c[14], c[15], c[16], c[17]);
  }

  public long liveAllocations() {
    return allocations - frees;
  }

  public Calls since(Calls before) {
    return new Calls(
        contexts - before.contexts,
        streams - before.streams,
        events - before.events,
        modules - before.modules,
        functions - before.functions,
        launches - before.launches,
        waits - before.waits,
        allocations - before.allocations,
        frees - before.frees,
        liveBytes - before.liveBytes,
        hostAllocations - before.hostAllocations,
        uploads - before.uploads,
        uploadedBytes - before.uploadedBytes,
        downloads - before.downloads,
        downloadedBytes - before.downloadedBytes,
        violations - before.violations,
        releases - before.releases,
        replays - before.replays);
  }
}
