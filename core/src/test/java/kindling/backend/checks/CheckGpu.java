package kindling.backend.checks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import kindling.Device;
import kindling.backend.cuda.Card;
import kindling.backend.cuda.Cuda;

/**
 * The bundle's check of the first GPU. Arguments: {@code --quick} or {@code --small}, and sections
 * to run alone.
 */
public final class CheckGpu {
  /** The stand-in driver has this in the name of its card. */
  private static final String EMULATED = "stand-in";

  private CheckGpu() {}

  public static void main(String[] arguments) {
    List<String> names = new ArrayList<>(Arrays.asList(arguments));
    boolean quick = names.remove("--quick");
    boolean small = names.remove("--small");
    List<String> known = Arrays.stream(Section.values()).map(CheckGpu::name).toList();
    if (!known.containsAll(names)) {
      refuse("the sections are " + known + ", not " + names);
    }
    if (Cuda.cards().isEmpty()) {
      refuse("found no GPU: " + Cuda.problem().orElseThrow());
    }
    Card card = Cuda.cards().get(0);
    boolean emulated = card.name().toLowerCase(Locale.ROOT).contains(EMULATED);
    Scale scale = quick ? Scale.QUICK : emulated || small ? Scale.SMALL : Scale.LARGE;
    String subject =
        "%s (%s), compute capability %d, %d MiB, %s checks"
            .formatted(
                card.name(),
                emulated ? "EMULATED, not a GPU" : "a real GPU",
                card.capability(),
                card.bytes() >> 20,
                name(scale));
    System.out.println("Checking " + subject);
    List<String> summary = new ArrayList<>();
    List<String> failures = new ArrayList<>();
    for (Section section : Section.values()) {
      if (names.isEmpty() || names.contains(name(section))) {
        summary.add(run(section, scale, failures));
      }
    }
    summary.forEach(System.out::println);
    System.out.println((failures.isEmpty() ? "PASSED on " : "FAILED on ") + subject);
    System.exit(failures.isEmpty() ? 0 : 1);
  }

  private static String run(Section section, Scale scale, List<String> failures) {
    if (section == Section.HUGE
        && scale == Scale.LARGE
        && Cuda.backend(0).availableBytes() < HugeChecks.BYTES_NEEDED) {
      return "huge: left out, as it needs " + (HugeChecks.BYTES_NEEDED >> 30) + " GiB free";
    }
    int before = failures.size();
    long start = System.nanoTime();
    int checks =
        section.run(
            Device.cuda(0),
            scale,
            failure -> {
              failures.add(failure);
              System.out.println("FAIL " + name(section) + ": " + failure);
            });
    return "%s: %d checks, %d failures, %.1f s"
        .formatted(
            name(section), checks, failures.size() - before, (System.nanoTime() - start) / 1e9);
  }

  private static String name(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static void refuse(String reason) {
    System.err.println("check: " + reason);
    System.exit(2);
  }
}
