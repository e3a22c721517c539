package kindling.nn.internal.losses;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.Arrays;
import kindling.DType;
import kindling.Device;
import kindling.backend.GpuKernels;
import kindling.nn.internal.BadLabel;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;

/**
 * The cross-entropy of a training batch from one GPU kernel, which also checks and counts the
 * labels.
 *
 * @param loss the sum over the labels that count, with a gradient
 * @param totals two F64 values: that sum, and the number of those labels
 */
public record SummedCrossEntropy(Tensor loss, Tensor totals) {
  /**
   * Null where there is no such kernel, or the shapes do not match, which the loss then reports.
   */
  public static @Nullable SummedCrossEntropy of(Tensor output, Tensor target, long ignored) {
    GpuKernels gpu = GpuKernels.of(TENSORS.data(output));
    Tensor labels = target.dim() == output.dim() ? Targets.withoutUnitAxis(target) : target;
    if (gpu == null
        || output.dim() < 2
        || !TENSORS.isRecorded(output)
        || !labels.layout().hasShape(Arrays.copyOf(output.shape(), output.dim() - 1))) {
      return null;
    }
    Device device = output.device();
    long classes = output.size(-1);
    Tensor slopes = TensorMemory.allocate(device, DType.F32, output.shape());
    Tensor loss = TensorMemory.allocate(device, DType.F32);
    Tensor totals = TensorMemory.allocate(device, DType.F64, 2);
    if (!gpu.summedCrossEntropy(
        TENSORS.data(output.detach().flatten(0, -2)),
        TENSORS.data(labels),
        ignored,
        label -> BadLabel.notAClass(label.real(), classes),
        TENSORS.data(slopes),
        TENSORS.data(loss),
        TENSORS.data(totals))) {
      return null;
    }
    // Only a trainer uses it, and takes no second derivative.
    return new SummedCrossEntropy(
        TENSORS.record("crossEntropy", loss, output, slopes::mul), totals);
  }
}
