package kindling.spark.internal.rows;

import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import kindling.backend.cpu.ElementBytes;
import kindling.nn.NamedTensors;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import kindling.tensor.internal.TensorAccess;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;

/**
 * How a source's rows are stored. Each field is an int, then little-endian values: {@link #DENSE}
 * and all of them, or a count, that many indices and that many values. A sparse vector stays sparse
 * until its batch is assembled. A count of zero stands for zeros in any dtype. The int of a field
 * with a {@link Filler} gives its number of steps, and it is padded when its batch is assembled.
 */
public record RowFormat(List<Field> fields, List<List<Long>> shapes) implements Serializable {
  public static final int DENSE = -1;

  /** In a shape, a first size that differs from row to row. */
  private static final long VARIES = -1;

  /** The int of a padded field is this, less its number of steps. */
  private static final int NO_STEPS = -2;

  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  private static final ThreadLocal<byte[]> STAGE = ThreadLocal.withInitial(() -> new byte[1 << 16]);

  /** When a padded field's lengths join the batch, as the input {@code lengths}. */
  public enum Lengths {
    NEVER,
    IF_ROWS_DIFFER,
    ALWAYS,
    /** Never, and the field is a bag: it is padded to its own longest row. */
    OF_BAG
  }

  /** How a field is padded. All but bags get the steps of the first one's longest row. */
  public record Filler(long value, Lengths lengths) implements Serializable {}

  /**
   * One of the network's inputs, with the user's name for it and the dtype it is stored in.
   *
   * @param advice ends the error about rows of unequal length; with any, they are refused
   */
  public record Field(
      String input, String column, DType dtype, @Nullable Filler filler, String advice)
      implements Serializable {

    public Field(String input, String column, DType dtype) {
      this(input, column, dtype, null, "");
    }

    public boolean isBag() {
      return filler != null && filler.lengths() == Lengths.OF_BAG;
    }

    /** Whether it is the padded input of sequences, or labels for its steps. */
    public boolean hasSteps() {
      return filler != null && !isBag();
    }

    public Field withDType(DType other) {
      return new Field(input, column, other, filler, advice);
    }

    /** The int before the values of a dense cell. */
    public int header(long[] shape) {
      return filler == null ? DENSE : NO_STEPS - (int) shape[0];
    }

    /**
     * The shape of the earlier rows together with some more, or null if they do not go together.
     */
    public long @Nullable [] join(long[] earlier, long[] found) {
      if (Arrays.equals(earlier, found)) {
        return earlier;
      }
      if (filler == null || !advice.isEmpty()) {
        return null;
      }
      // An empty array does not tell its inner sizes.
      long[] joined = (earlier[0] == 0 ? found : earlier).clone();
      joined[0] = VARIES;
      return found[0] == 0 || Arrays.equals(joined, 1, joined.length, found, 1, found.length)
          ? joined
          : null;
    }

    public String mismatch(long[] earlier, long[] found) {
      return RowFormat.mismatch(column, found, earlier) + advice;
    }
  }

  public static RowFormat of(List<Field> fields, long[][] shapes) {
    return new RowFormat(
        fields, Arrays.stream(shapes).map(shape -> Arrays.stream(shape).boxed().toList()).toList());
  }

  /** A row of this size, which the writer fills. */
  public static byte[] encode(long bytes, Consumer<ByteBuffer> writer) {
    if (bytes > CpuStorage.MAX_COUNT) {
      throw new DataException("it takes " + bytes + " bytes, and a row may take at most 2 GiB");
    }
    byte[] row = new byte[(int) bytes];
    writer.accept(ByteBuffer.wrap(row).order(ByteOrder.LITTLE_ENDIAN));
    return row;
  }

  public static String mismatch(String column, long[] found, long[] expected) {
    return "column \""
        + column
        + "\" has "
        + text(found)
        + " values, but earlier rows have "
        + text(expected);
  }

  private static String text(long[] shape) {
    return shape.length == 1
        ? Long.toString(shape[0])
        : Arrays.toString(shape).replace("[" + VARIES, "[steps");
  }

  private long[] shape(int field, long rows) {
    List<Long> sizes = shapes.get(field);
    long[] shape = new long[1 + sizes.size()];
    Arrays.setAll(shape, axis -> axis == 0 ? rows : sizes.get(axis - 1));
    return shape;
  }

  /** Whether a batch's shape or its inputs are other than the stored fields tell. */
  public boolean pads() {
    return IntStream.range(0, fields.size()).anyMatch(this::pads);
  }

  private boolean pads(int field) {
    Filler filler = fields.get(field).filler();
    return filler != null
        && (filler.lengths() == Lengths.ALWAYS
            || shapes.get(field).get(0) == VARIES
            || (fields.get(field).isBag() && shapes.get(field).get(0) == 0));
  }

  /** Not for rows that differ in length. */
  public long decodedBytes() {
    return IntStream.range(0, fields.size())
        .mapToLong(i -> Layout.of(shape(i, 1)).count() * fields.get(i).dtype().bytes())
        .sum();
  }

  /** Adds a tensor {@code [rows, ...]} with unspecified contents for each input. */
  public void allocate(Device device, long rows, Map<String, Tensor> tensors) {
    for (int i = 0; i < fields.size(); i++) {
      Field field = fields.get(i);
      tensors.put(field.input(), TensorMemory.allocate(device, field.dtype(), shape(i, rows)));
    }
  }

  /** Adds a tensor {@code [rows, ...]} to the batch for each input that is wanted. */
  public void decode(byte[][] rows, Predicate<String> wanted, Map<String, Tensor> batch) {
    int[] done = new int[rows.length];
    long steps = VARIES;
    for (int i = 0; i < fields.size(); i++) {
      Field field = fields.get(i);
      long[] shape = shape(i, rows.length);
      Filler filler = field.filler();
      if (filler != null) {
        int[] lengths = new int[rows.length];
        // A head's missing label has a count of zero, and so no steps.
        Arrays.setAll(lengths, row -> Math.max(0, NO_STEPS - (int) INTS.get(rows[row], done[row])));
        long longest = Math.max(pads(i) ? 1 : 0, Arrays.stream(lengths).max().orElseThrow());
        if (steps == VARIES && field.hasSteps()) {
          steps = longest;
        }
        shape[1] = field.hasSteps() ? steps : longest;
        int stepBytes =
            (int) Layout.of(Arrays.copyOfRange(shape, 2, shape.length)).count()
                * field.dtype().bytes();
        if (wanted.test(field.input())) {
          batch.put(
              field.input(),
              padded(rows, done, lengths, stepBytes, field.dtype(), shape, filler.value()));
        }
        if (pads(i)
            && field.hasSteps()
            && filler.lengths() != Lengths.NEVER
            && wanted.test(NamedTensors.LENGTHS)) {
          batch.put(NamedTensors.LENGTHS, Tensor.of(lengths));
        }
        Arrays.setAll(done, row -> done[row] + Integer.BYTES + lengths[row] * stepBytes);
        continue;
      }
      int width = (int) (Layout.of(shape).count() / rows.length);
      if (wanted.test(field.input())) {
        Tensor tensor = RawBytes.allocate(field.dtype(), shape);
        read(rows, done, TensorAccess.TENSORS.data(tensor), width);
        batch.put(field.input(), tensor);
      }
      for (int row = 0; row < rows.length; row++) {
        int stored = (int) INTS.get(rows[row], done[row]);
        int bytes = field.dtype().bytes();
        done[row] +=
            Integer.BYTES + (stored == DENSE ? width * bytes : stored * (Integer.BYTES + bytes));
      }
    }
  }

  private static Tensor padded(
      byte[][] rows,
      int[] starts,
      int[] lengths,
      int stepBytes,
      DType dtype,
      long[] shape,
      long filler) {
    Tensor tensor = Tensor.on(Device.CPU, dtype).full(shape, filler);
    Strided data = TensorAccess.TENSORS.data(tensor);
    long width = tensor.numel() / rows.length;
    for (int row = 0; row < rows.length; row++) {
      ByteBuffer values = ByteBuffer.wrap(rows[row]).position(starts[row] + Integer.BYTES);
      ElementBytes.get(
          values.order(ByteOrder.LITTLE_ENDIAN),
          data,
          row * width,
          lengths[row] * stepBytes / dtype.bytes());
    }
    return tensor;
  }

  /**
   * Reads the field that starts at {@code starts} in each row. Short rows are joined first, since
   * each read makes two buffer objects.
   */
  private static void read(byte[][] rows, int[] starts, Strided tensor, int width) {
    byte[] stage = STAGE.get();
    long bytes = (long) width * tensor.dtype().bytes();
    for (int row = 0, count; row < rows.length; row += Math.max(1, count)) {
      for (count = 0;
          row + count < rows.length
              && (count + 1) * bytes <= stage.length
              && (int) INTS.get(rows[row + count], starts[row + count]) == DENSE;
          count++) {
        System.arraycopy(
            rows[row + count],
            starts[row + count] + Integer.BYTES,
            stage,
            count * (int) bytes,
            (int) bytes);
      }
      if (count > 0) {
        ElementBytes.get(ByteBuffer.wrap(stage), tensor, (long) row * width, count * width);
      } else {
        readAlone(
            ByteBuffer.wrap(rows[row]).order(ByteOrder.LITTLE_ENDIAN).position(starts[row]),
            tensor,
            row * width,
            width);
      }
    }
  }

  private static void readAlone(ByteBuffer buffer, Strided tensor, int start, int width) {
    int stored = buffer.getInt();
    if (stored == DENSE) {
      ElementBytes.get(buffer, tensor, start, width);
    } else if (!tensor.dtype().isFloatingPoint()) {
      ElementBytes.get(ByteBuffer.allocate(width * tensor.dtype().bytes()), tensor, start, width);
    } else {
      scatter(buffer, stored, tensor, start, width);
    }
  }

  private static void scatter(ByteBuffer buffer, int stored, Strided tensor, int start, int width) {
    int indices = buffer.position();
    buffer.position(indices + stored * Integer.BYTES);
    if (CpuStorage.array(tensor) instanceof float[] out) {
      Arrays.fill(out, start, start + width, 0);
      for (int i = 0; i < stored; i++)
        out[start + buffer.getInt(indices + i * Integer.BYTES)] = buffer.getFloat();
    } else {
      double[] out = (double[]) CpuStorage.array(tensor);
      Arrays.fill(out, start, start + width, 0);
      for (int i = 0; i < stored; i++)
        out[start + buffer.getInt(indices + i * Integer.BYTES)] = buffer.getDouble();
    }
  }
}
