package kindling.tensor;

import com.google.errorprone.annotations.CheckReturnValue;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kindling.Device;
import kindling.DeviceException;
import kindling.KindlingException;
import kindling.backend.cuda.Cuda;
import kindling.backend.cuda.CudaBackend;
import kindling.backend.cuda.Driver;

/**
 * A CUDA kernel of your own, as the PTX that {@code nvcc -ptx} makes of it. Launch it inside a
 * {@link Differentiable} to give it a gradient. The NVIDIA driver compiles it when it is first
 * launched on a card.
 *
 * <p>Nothing checks what the kernel does. One that writes outside its tensors can change others, or
 * make the GPU {@linkplain DeviceLostException unusable}.
 */
public final class CudaKernel implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Pattern COMMENT = Pattern.compile("//[^\\n]*|/\\*.*?\\*/", Pattern.DOTALL);
  private static final Pattern ENTRY =
      Pattern.compile("\\.entry\\s+([\\w$]+)\\s*(?:\\(([^)]*)\\))?");
  private static final Pattern SCALAR =
      Pattern.compile("\\s*\\.param\\s+\\.([busf](?:32|64))\\s[^\\[]*");
  private static final int MOST_THREADS = 1024;
  private static final int MOST_BLOCKS_ON_Y_OR_Z = 65_535;

  private final String ptx;
  private final String name;

  /** The PTX type of each parameter, such as {@code u64}. */
  private final List<String> types;

  private final int sharedBytes;

  /** A tensor that a kernel writes to. */
  public record Output(Tensor tensor) {}

  /** How many blocks a launch has along x, y and z. */
  public record Blocks(long x, long y, long z) {}

  private CudaKernel(String ptx, String name, List<String> types, int sharedBytes) {
    this.ptx = ptx;
    this.name = name;
    this.types = types;
    this.sharedBytes = sharedBytes;
  }

  /** The kernel of this name, whose parameters must be pointers and numbers of 32 or 64 bits. */
  public static CudaKernel of(String ptx, String name) {
    List<String> names = new ArrayList<>();
    for (Matcher entry = ENTRY.matcher(COMMENT.matcher(ptx).replaceAll(" ")); entry.find(); ) {
      if (entry.group(1).equals(name)) {
        return new CudaKernel(
            ptx, name, types(name, Objects.requireNonNullElse(entry.group(2), "")), 0);
      }
      names.add(entry.group(1));
    }
    throw new KindlingException(
        "the PTX has no kernel \""
            + name
            + "\"; it has "
            + names
            + ". Declare a kernel extern \"C\" to keep its name");
  }

  private static List<String> types(String name, String parameters) {
    List<String> types = new ArrayList<>();
    for (String parameter : parameters.isBlank() ? new String[0] : parameters.split(",", -1)) {
      Matcher scalar = SCALAR.matcher(parameter);
      if (!scalar.matches()) {
        throw new KindlingException(
            name
                + ": parameter "
                + (types.size() + 1)
                + " is not a pointer or a number of 32 or 64 bits: "
                + parameter.strip());
      }
      types.add(scalar.group(1));
    }
    if (types.size() > Driver.Call.MAX_WORDS) {
      throw new KindlingException(
          name + ": a kernel may have at most " + Driver.Call.MAX_WORDS + " parameters");
    }
    return List.copyOf(types);
  }

  /** Marks an argument as one that the kernel writes to. */
  public static Output output(Tensor tensor) {
    return new Output(tensor);
  }

  /** The same kernel, with this much dynamic shared memory for each block. */
  @CheckReturnValue
  public CudaKernel sharedBytes(int bytes) {
    if (bytes < 0) {
      throw new KindlingException(name + ": sharedBytes must be at least zero, not " + bytes);
    }
    return new CudaKernel(ptx, name, types, bytes);
  }

  /**
   * Queues the kernel, after the operations that made its tensors. No blocks do nothing.
   *
   * @param arguments for a pointer, a contiguous tensor or an {@link #output}, all on one GPU; and
   *     otherwise a number
   */
  public void launch(long blocks, int threads, Object... arguments) {
    launch(new Blocks(blocks, 1, 1), threads, arguments);
  }

  /** The same on a grid of three dimensions. A block's threads lie along x. */
  public void launch(Blocks blocks, int threads, Object... arguments) {
    if (arguments.length != types.size()) {
      throw new KindlingException(
          name + " takes " + types.size() + " arguments " + types + ", not " + arguments.length);
    }
    List<CudaBackend.Argument> given = new ArrayList<>();
    Set<Device> devices = new LinkedHashSet<>();
    for (int i = 0; i < arguments.length; i++) {
      CudaBackend.Argument argument = argument(i, arguments[i]);
      given.add(argument);
      if (argument.tensor() != null) {
        devices.add(argument.tensor().backend().device());
      }
    }
    if (devices.size() != 1 || !devices.iterator().next().isCuda()) {
      throw new DeviceException(
          name + " needs tensors that are all on one GPU, and they are on " + devices);
    }
    Cuda.backend(devices.iterator().next().index()).launch(ptx, name, grid(blocks, threads), given);
    for (Object argument : arguments) {
      if (argument instanceof Output output) {
        output.tensor().data.storage().markWritten();
      }
    }
  }

  private Driver.Grid grid(Blocks blocks, int threads) {
    if (Math.min(blocks.x(), Math.min(blocks.y(), blocks.z())) < 0
        || blocks.x() > Integer.MAX_VALUE
        || Math.max(blocks.y(), blocks.z()) > MOST_BLOCKS_ON_Y_OR_Z
        || threads < 1
        || threads > MOST_THREADS) {
      throw new KindlingException(
          "%s: cannot run %d x %d x %d blocks of %d threads; CUDA takes up to %d x %d x %d blocks of 1 to %d"
              .formatted(
                  name,
                  blocks.x(),
                  blocks.y(),
                  blocks.z(),
                  threads,
                  Integer.MAX_VALUE,
                  MOST_BLOCKS_ON_Y_OR_Z,
                  MOST_BLOCKS_ON_Y_OR_Z,
                  MOST_THREADS));
    }
    return new Driver.Grid(
        (int) blocks.x(), (int) blocks.y(), (int) blocks.z(), threads, sharedBytes);
  }

  private CudaBackend.Argument argument(int place, Object given) {
    String type = types.get(place);
    String what = name + ": argument " + (place + 1);
    boolean wide = type.endsWith("64");
    Object value = given instanceof Output output ? output.tensor() : given;
    if (value instanceof Tensor tensor && wide && !type.equals("f64")) {
      if (!tensor.layout().isContiguous()) {
        throw Shapes.error(what, tensor, "is not contiguous; pass contiguous()");
      }
      return new CudaBackend.Argument(tensor.data, given instanceof Output, 0);
    }
    boolean whole = value instanceof Integer || value instanceof Long;
    // A type that starts with b is just bits, and the argument says what they mean.
    boolean real = type.startsWith("f") || (type.startsWith("b") && !whole);
    if (real && value instanceof Number number) {
      long bits =
          wide
              ? Double.doubleToRawLongBits(number.doubleValue())
              : Float.floatToRawIntBits(number.floatValue());
      return new CudaBackend.Argument(null, false, bits);
    }
    // PTX calls an int u32 too, so only what both kinds hold is taken.
    if (whole
        && value instanceof Number number
        && (wide || number.longValue() == number.intValue())) {
      return new CudaBackend.Argument(null, false, number.longValue());
    }
    throw new KindlingException(
        what
            + " is a ."
            + type
            + ", which cannot hold "
            + (value instanceof Tensor ? "a tensor" : value));
  }

  @Override
  public String toString() {
    return name + types;
  }
}
