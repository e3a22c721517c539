package kindling.backend.cuda;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import kindling.Device;
import kindling.DeviceException;
import org.jspecify.annotations.Nullable;

/** The GPUs of this machine. The driver is probed once, when this class is first used. */
public final class Cuda {
  /** The compiler that made the PTX, and the oldest architecture that it was made for. */
  private static final int OLDEST_DRIVER = 12_000;

  private static final int OLDEST_CAPABILITY = 70;

  private static final Probe PROBE = probe();
  private static final Map<Integer, CudaBackend> BACKENDS = new ConcurrentHashMap<>();

  /** With no driver, {@code problem} says why. */
  private record Probe(@Nullable Driver driver, List<Card> visible, String problem) {}

  private Cuda() {}

  private static Probe probe() {
    try {
      Driver driver = JCudaLoader.open();
      int version = driver.version();
      if (version < OLDEST_DRIVER) {
        return new Probe(
            null,
            List.of(),
            "the NVIDIA driver supports CUDA "
                + version / 1000
                + "."
                + version % 1000 / 10
                + ", and Kindling needs 12.0: install driver 525 or later");
      }
      return new Probe(driver, driver.cards(), "the NVIDIA driver sees no GPU");
    } catch (DeviceException e) {
      return new Probe(null, List.of(), String.valueOf(e.getMessage()));
    } catch (RuntimeException | LinkageError e) {
      return new Probe(null, List.of(), "JCuda could not be loaded: " + e);
    }
  }

  /** The cards that can be used. It never throws. */
  public static List<Card> cards() {
    return PROBE.visible().stream().filter(card -> card.capability() >= OLDEST_CAPABILITY).toList();
  }

  /** Why there is no card to use, if there is none. */
  public static Optional<String> problem() {
    if (!cards().isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        PROBE.visible().isEmpty() ? PROBE.problem() : tooOld(PROBE.visible().get(0)));
  }

  private static String tooOld(Card card) {
    return card.name()
        + " has compute capability "
        + card.capability() / 10.0
        + ", and Kindling needs "
        + OLDEST_CAPABILITY / 10.0;
  }

  /** Throws {@link DeviceException} if there is no such card, or it cannot be used. */
  public static CudaBackend backend(int index) {
    return BACKENDS.computeIfAbsent(index, Cuda::open);
  }

  private static CudaBackend open(int index) {
    Driver driver = PROBE.driver();
    List<Card> visible = PROBE.visible();
    String refusal = Device.cuda(index) + " is not available: ";
    if (driver == null || visible.isEmpty()) {
      throw new DeviceException(refusal + PROBE.problem());
    }
    if (index >= visible.size()) {
      throw new DeviceException(
          refusal
              + "the visible GPUs are "
              + visible.stream()
                  .map(card -> card.device() + " (" + card.name() + ")")
                  .collect(Collectors.joining(", ")));
    }
    Card card = visible.get(index);
    if (card.capability() < OLDEST_CAPABILITY) {
      throw new DeviceException(refusal + tooOld(card));
    }
    return new CudaBackend(card, driver);
  }
}
