package kindling.tensor.table;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import kindling.DeviceException;
import kindling.backend.checks.Agreement;
import kindling.backend.checks.Closeness;
import kindling.backend.checks.Samples;
import kindling.backend.checks.Scale;
import kindling.tensor.Tensor;

/** The whole table on a device, against the CPU backend. */
public final class DeviceTable {
  private DeviceTable() {}

  public static void check(Agreement agreement) {
    OpTable.families().values().stream().flatMap(List::stream).forEach(op -> check(agreement, op));
  }

  private static void check(Agreement agreement, Op op) {
    if (op.cpuOnly) {
      if (!op.refused) {
        checkRefusedOnDevice(agreement, op);
      }
      return;
    }
    // Where Kindling differs from PyTorch on purpose, its devices must still agree.
    Set<Variant> variants = EnumSet.copyOf(Variant.of(op));
    variants.addAll(op.unlike.keySet());
    for (Variant variant : variants) {
      List<Tensor> inputs = withFiniteFilters(op, variant, variant.inputs(op));
      check(agreement, op, variant, "", inputs, x -> x);
      if (op.refused || inputs.isEmpty() || variant == Variant.SCALAR || variant == Variant.EMPTY) {
        continue;
      }
      Variant main = variants.contains(Variant.F32) ? Variant.F32 : Variant.F64;
      if (variant == main || agreement.scale() == Scale.LARGE) {
        check(agreement, op, variant, ", large", variant.largeInputs(op), x -> x);
        check(agreement, op, variant, ", reversed view", inputs, x -> Samples.relaid(x, -2));
      }
      if (variant == main) {
        check(agreement, op, variant, ", view by columns", inputs, x -> Samples.relaid(x, 1));
      }
    }
  }

  private static void checkRefusedOnDevice(Agreement agreement, Op op) {
    String outcome = "a result";
    try {
      op.apply(
          Variant.F32.inputs(op).stream()
              .map(x -> Agreement.moved(x, agreement.device()))
              .toList());
    } catch (DeviceException e) {
      outcome = e.getMessage();
    }
    agreement.require(op + " is refused", outcome.endsWith("to(Device.CPU)"), outcome);
  }

  /**
   * A GPU multiplies each tap of a transposed convolution by zero where it reaches no input, so a
   * filter that is not finite spoils the borders too.
   */
  private static List<Tensor> withFiniteFilters(Op op, Variant variant, List<Tensor> inputs) {
    if (variant != Variant.SPECIAL || !op.name.startsWith("convTranspose")) {
      return inputs;
    }
    List<Tensor> finite = new ArrayList<>(inputs);
    Tensor filters = inputs.get(1).detach();
    finite.set(1, filters.where(filters.isFinite(), 1).requireGrad(inputs.get(1).requiresGrad()));
    return finite;
  }

  private static void check(
      Agreement agreement,
      Op op,
      Variant variant,
      String form,
      List<Tensor> inputs,
      UnaryOperator<Tensor> layout) {
    agreement.checkEither(
        op + " (" + variant + form + ")",
        variant == Variant.F32_WITH_F64 ? Closeness.THROUGH_F32 : Closeness.ROUNDED,
        device ->
            inputs.isEmpty()
                ? op.create(device)
                : op.withGradients(
                    inputs.stream().map(x -> layout.apply(Agreement.moved(x, device))).toList()));
  }
}
