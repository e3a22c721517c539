package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.List;
import kindling.DType;
import kindling.backend.Backend;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Contiguous F32 stand-ins for the operands of a kernel that takes no others, and its scratch. */
final class DenseOperands implements AutoCloseable {
  private final Backend backend;
  private final List<Strided> temporaries = new ArrayList<>();
  private final List<Runnable> copiesBack = new ArrayList<>();

  DenseOperands(Backend backend) {
    this.backend = backend;
  }

  Strided read(Strided x) {
    return TensorList.suits(x) ? x : copy(x, DType.F32);
  }

  @Nullable Strided readIfAny(@Nullable Strided x) {
    return x == null ? null : read(x);
  }

  Strided copy(Strided x, DType dtype) {
    Strided copy = scratch(dtype, x.layout().shape());
    backend.copy(x, copy);
    return copy;
  }

  /** Closing copies what was written to {@code out}. */
  @Nullable Strided written(@Nullable Strided out) {
    if (out == null || TensorList.suits(out)) {
      return out;
    }
    Strided standIn = scratch(DType.F32, out.layout().shape());
    copiesBack.add(() -> backend.copy(standIn, out));
    return standIn;
  }

  Strided scratch(DType dtype, long... shape) {
    Strided scratch = backend.allocate(dtype, shape);
    temporaries.add(scratch);
    return scratch;
  }

  @Override
  public void close() {
    copiesBack.forEach(Runnable::run);
    temporaries.forEach(temporary -> temporary.storage().release());
  }
}
