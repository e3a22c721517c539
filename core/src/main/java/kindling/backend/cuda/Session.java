package kindling.backend.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A card's context while it is open, with the memory that is pinned and the code that is loaded.
 */
final class Session {
  final Driver.Context context;
  final Staging staging;
  final Driver.Pinned faultPage;
  private final Map<String, Driver.Program> programs = new ConcurrentHashMap<>();
  private final Map<KernelName, Driver.Kernel> kernels = new ConcurrentHashMap<>();

  /** A kernel of one of our modules, which is named, or of a user's, which is given as PTX. */
  record KernelName(String module, String kernel, boolean ours) {}

  Session(Driver.Context context) {
    this.context = context;
    staging = new Staging(context);
    faultPage = context.pin(Faults.PAGE_BYTES);
  }

  /** A module is compiled by the driver when its first kernel is asked for. */
  Driver.Kernel kernel(KernelName name) {
    Driver.Kernel known = kernels.get(name);
    return known != null ? known : kernels.computeIfAbsent(name, this::find);
  }

  private Driver.Kernel find(KernelName name) {
    return programs
        .computeIfAbsent(name.module(), module -> context.load(name.ours() ? ptx(module) : module))
        .kernel(name.kernel());
  }

  private static String ptx(String module) {
    try (InputStream ptx =
        Objects.requireNonNull(Session.class.getResourceAsStream(module + ".ptx"), module)) {
      return new String(ptx.readAllBytes(), StandardCharsets.US_ASCII);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
