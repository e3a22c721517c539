package kindling.backend.cuda;

import java.util.List;
import java.util.Set;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Binary;
import kindling.backend.Operand;
import kindling.backend.Refusal;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Unary;
import org.jspecify.annotations.Nullable;

/** Launches the element-wise kernels of maps.cu. */
final class CudaMaps {
  private static final String MODULE = "maps";

  /** The elements that a packed kernel takes at a time. */
  private static final int FOUR = 4;

  /** What arithmetic_each of foreach.cu computes. */
  private static final Set<Binary> GATHERED =
      Set.of(Binary.ADD, Binary.SUB, Binary.MUL, Binary.DIV);

  private final Gpu gpu;

  CudaMaps(Gpu gpu) {
    this.gpu = gpu;
  }

  void fill(Scalar value, Strided out) {
    Scalar stored = out.dtype() == DType.BOOL ? Scalar.of(value.real() != 0 ? 1L : 0L) : value;
    boolean packed = packs(out);
    long count = out.count() / (packed ? FOUR : 1);
    (packed ? gpu.launch(MODULE, "copy_packed") : gpu.launch(MODULE, "fill", out.dtype()))
        .add(count)
        .in(stored)
        .out(out)
        .over(count);
  }

  void copy(Strided x, Strided out) {
    if (out.dtype() == DType.BF16 && packs(x) && out.isWhole()) {
      gpu.launch(MODULE, "round_packed")
          .add(out.count() / FOUR)
          .in(x)
          .out(out)
          .over(out.count() / FOUR);
      return;
    }
    boolean packed = packs(x) && packs(out);
    long count = out.count() / (packed ? FOUR : 1);
    (x.dtype() != out.dtype()
            ? gpu.launch(MODULE, "cast", x.dtype())
            : gpu.launch(MODULE, packed ? "copy_packed" : "copy"))
        .add(count)
        .in(x)
        .out(out)
        .over(count);
  }

  void map(Unary function, Strided x, Strided out) {
    boolean packed = packs(x) && packs(out);
    long count = out.count() / (packed ? FOUR : 1);
    (packed ? gpu.launch(MODULE, "unary_packed") : gpu.launch(MODULE, "unary", x.dtype()))
        .add(count)
        .add(function)
        .in(x)
        .out(out)
        .over(count);
  }

  void map(Binary function, Operand a, Operand b, Strided out, @Nullable Refusal byZero) {
    Gathering gathering = gpu.gathering();
    Strided second = b instanceof Strided view ? view : null;
    if (gathering != null
        && GATHERED.contains(function)
        && a instanceof Strided first
        && TensorList.suits(first, second, out)) {
      @SuppressWarnings("EnumOrdinal") // The kernels' enum is in the order of ours.
      List<Double> numbers =
          List.of((double) function.ordinal(), b instanceof Scalar scalar ? scalar.real() : 0.0);
      gathering.add(
          new Gathering.ListKernel("foreach", "arithmetic_each", numbers), 2, first, second, out);
      return;
    }
    DType dtype = ((Strided) (a instanceof Strided ? a : b)).dtype();
    boolean packed = packs(out) && packs(a) && packs(b);
    long count = out.count() / (packed ? FOUR : 1);
    (packed ? gpu.launch(MODULE, "binary_packed") : gpu.launch(MODULE, "binary", dtype))
        .add(count)
        .add(function)
        .in(a)
        .in(b)
        .out(out)
        .fault(byZero)
        .over(count);
  }

  void where(Strided condition, Operand a, Operand b, Strided out) {
    gpu.launch(MODULE, "where", out.dtype())
        .add(out.count())
        .in(condition)
        .in(a)
        .in(b)
        .out(out)
        .over(out.count());
  }

  /** Whether each four elements in a row are an aligned run of F32, or one that is repeated. */
  private static boolean packs(Operand operand) {
    if (!(operand instanceof Strided view)) {
      return true;
    }
    if (view.dtype() != DType.F32 || view.count() % FOUR != 0) {
      return false;
    }
    if (view.layout().isContiguous()) {
      return view.layout().offset() % FOUR == 0;
    }
    Layout runs = Strided.merged(view.layout());
    boolean aligned = runs.stride(-1) == 1 && runs.offset() % FOUR == 0;
    for (int axis = 0; axis < runs.rank() - 1; axis++) {
      aligned &= runs.stride(axis) % FOUR == 0;
    }
    return runs.size(-1) % FOUR == 0 && (aligned || runs.stride(-1) == 0);
  }
}
