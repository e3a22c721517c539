package kindling.backend.checks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.tensor.IndexedValues;
import kindling.tensor.Tensor;

/**
 * Runs work on the CPU and on a device, and reports each way in which the device differs. Work
 * gives a tensor, values with their indices, or a list of these.
 */
public final class Agreement {
  /** A quick run takes one check in this many. Being prime, it falls on each variant in turn. */
  private static final int QUICK_SHARE = 37;

  /** A small run does one check in this many twice; a large one does them all twice. */
  private static final int REPEATED_SHARE = 7;

  private final Device device;
  private final Scale scale;
  private final Consumer<String> report;
  private int offered;
  private int checked;

  /** The results, or else what was thrown. */
  private record Outcome(List<Reading> results, Optional<RuntimeException> thrown) {}

  Agreement(Device device, Scale scale, Consumer<String> report) {
    this.device = device;
    this.scale = scale;
    this.report = report;
  }

  public Device device() {
    return device;
  }

  public Scale scale() {
    return scale;
  }

  int checked() {
    return checked;
  }

  /** A leaf on a device with the values of {@code x}, which requires a gradient if that does. */
  public static Tensor moved(Tensor x, Device device) {
    return x.detach().to(device).requireGrad(x.requiresGrad());
  }

  /** Work on inputs that are moved to each device first. The CPU must not refuse it. */
  void check(String what, Closeness closeness, Function<Tensor[], Object> work, Tensor... inputs) {
    check(what, closeness, on -> work.apply(moved(inputs, on)));
  }

  /** Work that makes its own inputs on the device it is given. The CPU must not refuse it. */
  void check(String what, Closeness closeness, Function<Device, Object> work) {
    compare(what, closeness, work, cpu -> cpu.thrown().map(e -> "the CPU threw " + e));
  }

  /** Work that the CPU must refuse, and the device with the same class of exception. */
  void checkRefusal(String what, Function<Tensor[], Object> work, Tensor... inputs) {
    compare(
        what,
        Closeness.EXACT,
        on -> work.apply(moved(inputs, on)),
        cpu -> cpu.thrown().isPresent() ? Optional.empty() : Optional.of("the CPU accepted it"));
  }

  /** Work that the CPU may do or refuse. */
  public void checkEither(String what, Closeness closeness, Function<Device, Object> work) {
    compare(what, closeness, work, cpu -> Optional.empty());
  }

  /** Work whose exact result is known without doing it on the CPU. */
  void expect(String what, Tensor expected, Supplier<Object> work) {
    Outcome known = new Outcome(List.of(Reading.of(expected)), Optional.empty());
    conclude(what, difference(known, outcome(device, on -> work.get()), Closeness.EXACT));
  }

  /** Counts a check that the caller has made itself. */
  public void require(String what, boolean holds, Object found) {
    conclude(what, holds ? Optional.empty() : Optional.of("found " + found));
  }

  private static Tensor[] moved(Tensor[] inputs, Device device) {
    return Arrays.stream(inputs).map(x -> moved(x, device)).toArray(Tensor[]::new);
  }

  private void compare(
      String what,
      Closeness closeness,
      Function<Device, Object> work,
      Function<Outcome, Optional<String>> flawOfCheck) {
    if (offered++ % QUICK_SHARE != 0 && scale == Scale.QUICK) {
      return;
    }
    Outcome expected = outcome(Device.CPU, work);
    Outcome actual = outcome(device, work);
    Optional<String> problem =
        flawOfCheck.apply(expected).or(() -> difference(expected, actual, closeness));
    if (problem.isEmpty() && (scale == Scale.LARGE || checked % REPEATED_SHARE == 0)) {
      problem =
          difference(actual, outcome(device, work), Closeness.EXACT)
              .map(difference -> "on a second run, " + difference);
    }
    conclude(what, problem);
  }

  private void conclude(String what, Optional<String> problem) {
    checked++;
    if (problem.isPresent()) {
      report.accept(what + ": " + problem.get());
      // This throws if the failure took the device with it, when every later check would fail too.
      Tensor.scalar(1).to(device).neg().item();
    }
  }

  private static Outcome outcome(Device on, Function<Device, Object> work) {
    List<Reading> results = new ArrayList<>();
    Optional<RuntimeException> thrown = Optional.empty();
    try (Scope ignored = Scope.open()) {
      read(work.apply(on), results);
    } catch (RuntimeException e) {
      thrown = Optional.of(e);
    }
    try {
      on.synchronize();
    } catch (KindlingException late) {
      if (thrown.isEmpty()) {
        boolean gaveValues = results.stream().anyMatch(result -> result.values().length > 0);
        thrown =
            Optional.of(
                gaveValues ? new IllegalStateException("gave values in spite of " + late) : late);
      }
    }
    return new Outcome(results, thrown);
  }

  private static void read(Object result, List<Reading> readings) {
    if (result instanceof List<?> several) {
      several.forEach(each -> read(each, readings));
    } else if (result instanceof IndexedValues both) {
      read(List.of(both.values(), both.indices()), readings);
    } else {
      readings.add(Reading.of((Tensor) result));
    }
  }

  private Optional<String> difference(Outcome expected, Outcome actual, Closeness closeness) {
    if (expected.thrown().isPresent() || actual.thrown().isPresent()) {
      return expected.thrown().map(Object::getClass).equals(actual.thrown().map(Object::getClass))
          ? Optional.empty()
          : Optional.of(
              actual.thrown().map(e -> "threw " + e + origin(e)).orElse("gave a result")
                  + expected.thrown().map(e -> "; expected " + e).orElse(""));
    }
    if (actual.results().size() != expected.results().size()) {
      return Optional.of(actual.results().size() + " results, not " + expected.results().size());
    }
    List<String> differences = new ArrayList<>();
    for (int i = 0; i < actual.results().size(); i++) {
      Reading result = actual.results().get(i);
      String name = "result " + i + " ";
      if (!result.device().equals(device)) {
        differences.add(name + "is on " + result.device());
      }
      result
          .differenceFrom(expected.results().get(i), closeness)
          .ifPresent(difference -> differences.add(name + difference));
    }
    return differences.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", differences));
  }

  private static String origin(RuntimeException e) {
    return Arrays.stream(e.getStackTrace()).findFirst().map(frame -> " at " + frame).orElse("");
  }
}
