package kindling.backend.checks;

import java.util.List;
import java.util.function.Consumer;
import kindling.Device;
import kindling.backend.cuda.ProductChecks;
import kindling.tensor.table.DeviceTable;

/** The groups of checks. Training comes first, while no other's garbage is on the device. */
@SuppressWarnings("ImmutableEnumChecker") // The checks capture nothing.
enum Section {
  TRAINING(agreement -> new TrainingChecks(agreement).run()),
  USER(UserKernelChecks::check),
  REPLAYS(agreement -> new ReplayChecks(agreement).run()),
  NETWORKS(agreement -> new NetworkChecks(agreement).run()),
  TABLE(DeviceTable::check),
  ELEMENTS(agreement -> new ElementChecks(agreement).run()),
  ROWS(agreement -> new RowChecks(agreement).run()),
  INDICES(agreement -> new IndexChecks(agreement).run()),
  FUSED(agreement -> new FusedChecks(agreement).run()),
  CONVOLUTIONS(agreement -> new ConvolutionChecks(agreement).run()),
  ATTENTION(agreement -> new AttentionChecks(agreement).run()),
  STEPS(agreement -> new StepChecks(agreement).run()),
  OBJECTIVES(agreement -> new ObjectiveChecks(agreement).run()),
  LAYERS(agreement -> new DeviceLayerChecks(agreement).run()),
  PRODUCTS(Section::products),
  HUGE(agreement -> new HugeChecks(agreement).run());

  private final Consumer<Agreement> checks;

  Section(Consumer<Agreement> checks) {
    this.checks = checks;
  }

  private static void products(Agreement agreement) {
    if (agreement.scale() != Scale.QUICK) {
      List<String> failures =
          ProductChecks.failures(agreement.device(), agreement.scale() == Scale.LARGE);
      agreement.require("every product is right", failures.isEmpty(), String.join("\n", failures));
    }
  }

  /** Reports each failure as it is found, and gives the number of checks made. */
  int run(Device device, Scale scale, Consumer<String> report) {
    Agreement agreement = new Agreement(device, scale, report);
    try {
      checks.accept(agreement);
    } catch (RuntimeException e) {
      e.printStackTrace();
      report.accept("the remaining checks were not made: " + e);
    }
    return agreement.checked();
  }
}
