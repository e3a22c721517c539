package kindling.spark.train.internal.data;

import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DataException;
import kindling.internal.Numbers;
import kindling.nn.RawInput;
import kindling.nn.internal.Names;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.RawCells;
import kindling.spark.internal.rows.RowFormat;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** Turns one partition of a frame into the records of a {@link RowSource}. */
final class FrameRecords implements Iterator<Object> {

  /** A column of raw values. It is the first field, and its dtype is known once one is encoded. */
  record Raw(
      RawInput layer, RawCells cells, RowFormat.Field field, boolean training, boolean skipsBroken)
      implements Serializable {}

  /**
   * How the selected columns are read.
   *
   * @param encoders for the columns after the raw one
   * @param lengths the input with the user's own lengths, if there is one
   */
  record Readers(@Nullable Raw raw, List<CellEncoder> encoders, @Nullable String lengths)
      implements Serializable {

    List<RowFormat.Field> fields() {
      return Stream.concat(
              Stream.ofNullable(raw).map(Raw::field), encoders.stream().map(CellEncoder::field))
          .toList();
    }
  }

  private final Iterator<InternalRow> rows;
  private final @Nullable Raw raw;
  private final List<CellEncoder> encoders;
  private final List<RowFormat.Field> fields;

  /** The place of the first encoder's field. */
  private final int first;

  /** The places of the padded input and of the user's lengths; -1 for none. */
  private final int sequences;

  private final int lengths;

  /** Which fields may be null: the labels of heads. */
  private final BitSet optional = new BitSet();

  /** Each field's shape over the rows that have had a value in it. */
  private final long[][] shapes;

  /** Each field's shape in the row at hand. */
  private final long[][] own;

  private final Deque<Object> waiting = new ArrayDeque<>();
  private @Nullable DType rawType;
  private boolean learned;
  private boolean failed;

  FrameRecords(Iterator<InternalRow> rows, Readers readers) {
    this.rows = rows;
    raw = readers.raw();
    encoders = readers.encoders();
    fields = readers.fields();
    first = fields.size() - encoders.size();
    sequences = place(RowFormat.Field::hasSteps);
    lengths = place(field -> field.input().equals(readers.lengths()));
    shapes = new long[fields.size()][];
    own = new long[fields.size()][];
    for (int i = 0; i < shapes.length; i++) {
      optional.set(i, Names.isHeadLabel(fields.get(i).input()));
    }
  }

  private int place(Predicate<RowFormat.Field> wanted) {
    return IntStream.range(0, fields.size())
        .filter(i -> wanted.test(fields.get(i)))
        .findFirst()
        .orElse(-1);
  }

  @Override
  public boolean hasNext() {
    return !waiting.isEmpty() || (!failed && rows.hasNext());
  }

  @Override
  public Object next() {
    if (waiting.isEmpty()) {
      InternalRow row = rows.next();
      try {
        read(row);
      } catch (DataException e) {
        failed = true;
        waiting.add(String.valueOf(e.getMessage()));
      }
    }
    return waiting.remove();
  }

  @SuppressWarnings(
      "EnumOrdinal") // Kryo needs no registration for a number, which never outlives the fit.
  private void read(InternalRow row) {
    if (raw == null) {
      write(row, null);
      return;
    }
    if (raw.cells().isNull(row, 0)) {
      throw new DataException(
          "column \"" + raw.cells().column() + "\" holds null; drop such rows or fill them in");
    }
    RawInput.Encoded encoded;
    try {
      encoded = raw.cells().encode(raw.layer(), row, 0, raw.training());
    } catch (DataException e) {
      if (!raw.skipsBroken()) {
        throw new DataException(
            e.getMessage()
                + "; to leave such rows out, set a trainer's skipBroken, a stage's handleInvalid, or --skip-broken",
            e);
      }
      waiting.add(new String[] {String.valueOf(e.getMessage())});
      return;
    }
    if (encoded.cut()) {
      waiting.add(true);
    }
    if (rawType != encoded.row().dtype()) {
      rawType = encoded.row().dtype();
      waiting.add(rawType.ordinal());
    }
    write(row, encoded.row().contiguous());
  }

  private void write(InternalRow row, @Nullable Tensor encoded) {
    learned = false;
    long bytes = 0;
    if (encoded != null) {
      note(0, encoded.shape());
      bytes += Integer.BYTES + encoded.nbytes();
    }
    for (int i = first; i < shapes.length; i++) {
      CellEncoder encoder = encoders.get(i - first);
      if (isAbsent(row, i)) {
        bytes += Integer.BYTES;
        continue;
      }
      if (shapes[i] == null || fields.get(i).filler() != null) {
        note(i, encoder.shape(row, i));
      }
      bytes += encoder.bytes(row, i, own[i]);
    }
    CellEncoder.requireWeightForEachId(encoders, i -> own[first + i]);
    if (sequences >= 0 && lengths >= first) {
      requireLengthWithin(row);
    }
    byte[] written =
        RowFormat.encode(
            bytes,
            out -> {
              if (encoded != null) {
                RawBytes.put(
                    encoded, 0, (int) encoded.numel(), out.putInt(fields.get(0).header(own[0])));
              }
              for (int i = first; i < shapes.length; i++) {
                if (isAbsent(row, i)) {
                  out.putInt(0);
                } else {
                  encoders.get(i - first).write(row, i, own[i], out);
                }
              }
            });
    if (learned) {
      waiting.add(shapes.clone());
    }
    waiting.add(written);
  }

  private boolean isAbsent(InternalRow row, int field) {
    return optional.get(field) && row.isNullAt(field);
  }

  private void note(int place, long[] shape) {
    RowFormat.Field field = fields.get(place);
    own[place] = shape;
    if (field.hasSteps() && shape[0] != own[sequences][0]) {
      throw new DataException(
          "column \""
              + field.column()
              + "\" has "
              + shape[0]
              + " labels"
              + steps()
              + "; each step needs one");
    }
    long[] joined = shapes[place] == null ? shape : field.join(shapes[place], shape);
    if (joined == null) {
      throw new DataException(field.mismatch(shapes[place], shape));
    }
    learned |= !Arrays.equals(joined, shapes[place]);
    shapes[place] = joined;
  }

  /** A greater length would take the padding for real steps. */
  private void requireLengthWithin(InternalRow row) {
    double length = encoders.get(lengths - first).number(row, lengths);
    if (length > (double) own[sequences][0]) {
      throw new DataException(
          "column \""
              + fields.get(lengths).column()
              + "\" holds "
              + Numbers.text(length)
              + steps());
    }
  }

  private String steps() {
    return ", and column \""
        + fields.get(sequences).column()
        + "\" has "
        + own[sequences][0]
        + " steps";
  }
}
