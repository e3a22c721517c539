package kindling.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntConsumer;
import kindling.DataException;
import kindling.DeviceException;
import kindling.Layout;
import kindling.backend.cpu.CpuStorage;
import kindling.tensor.internal.linalg.FactorizationFailure;
import kindling.tensor.internal.linalg.MatrixView;

/** The matrices in the last two dimensions of an F32 or F64 tensor on the CPU, one at a time. */
final class HostMatrices {
  private HostMatrices() {}

  /** Refuses what the factorizations cannot take. */
  static void require(String operation, Tensor a) {
    if (a.dim() < 2) {
      throw Shapes.error(operation, a, "needs matrices, of at least two dimensions");
    }
    Promotion.requireFloating(operation, a);
    if (a.device().isCuda()) {
      throw new DeviceException(
          operation
              + ": "
              + Shapes.text(a)
              + " is on "
              + a.device()
              + ", but this operation runs only on the CPU; move it with to(Device.CPU)");
    }
  }

  static long[] batch(Tensor a) {
    return Arrays.copyOf(a.shape(), a.dim() - 2);
  }

  /** A tensor with the batch and the dtype of {@code a}, and unspecified contents. */
  static Tensor allocate(Tensor a, long rows, long columns) {
    return new Tensor(a.data.backend().allocate(a.dtype(), shape(batch(a), rows, columns)));
  }

  static long[] shape(long[] batch, long rows, long columns) {
    long[] shape = Arrays.copyOf(batch, batch.length + 2);
    shape[batch.length] = rows;
    shape[batch.length + 1] = columns;
    return shape;
  }

  /** A view of one matrix. The index counts through the batch in row-major order. */
  static MatrixView at(Tensor a, int index) {
    Layout layout = a.layout();
    long offset = layout.offset();
    long rest = index;
    for (int axis = a.dim() - 3; axis >= 0; axis--) {
      offset += rest % layout.size(axis) * layout.stride(axis);
      rest /= layout.size(axis);
    }
    return new MatrixView(
        CpuStorage.array(a.data),
        (int) offset,
        (int) a.size(-2),
        (int) a.size(-1),
        (int) layout.stride(-2),
        (int) layout.stride(-1));
  }

  /** Does work for each index of the batch, unless the matrices are empty. */
  static void forEach(String operation, Tensor a, IntConsumer work) {
    if (a.numel() > CpuStorage.MAX_COUNT) {
      throw Shapes.error(operation, a, "has too many elements for a copy on the CPU");
    }
    long count = a.numel() == 0 ? 0 : a.data.count(0, a.dim() - 2);
    for (int i = 0; i < count; i++) {
      try {
        work.accept(i);
      } catch (FactorizationFailure failure) {
        String which = a.dim() > 2 ? "matrix " + i : "the matrix";
        throw new DataException(
            operation + ": " + Shapes.text(a) + ": " + which + " " + failure.getMessage());
      }
    }
  }

  /** A result for each matrix, or none if the matrices are empty. */
  static <T> List<T> map(String operation, Tensor a, Function<MatrixView, T> work) {
    List<T> results = new ArrayList<>();
    forEach(operation, a, i -> results.add(work.apply(at(a, i))));
    return results;
  }
}
