package kindling.spark.table.prepare;

import java.io.Serializable;
import java.time.ZoneId;
import java.util.Arrays;
import kindling.DataException;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.CellText;
import kindling.nn.internal.DateColumn;
import kindling.nn.internal.DateText;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.Quantity;
import kindling.nn.internal.TextColumn;
import kindling.nn.internal.VectorColumn;
import kindling.nn.internal.VectorText;
import kindling.spark.internal.MessageText;
import kindling.spark.internal.rows.Moments;
import kindling.spark.table.read.DecimalMark;
import org.jspecify.annotations.Nullable;

/** What one input column holds in the training rows, from which its preparation is made. */
final class ColumnStatistics implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * The buckets of a hashed category with a dense table, all of which every step updates. A
   * category with more gets a sparse table, so a stored preparation tells which network it had.
   */
  static final int DENSE_BUCKETS = 1 << 14;

  /** The fewest buckets of a sparse table for each value, if there is room. */
  private static final int BUCKETS_A_VALUE = 4;

  /** The buckets that a table's sparse columns share, so that a small driver can train them. */
  private static final int SPARSE_BUCKETS = 1 << 21;

  private static final int FEWEST_TEXT_BUCKETS = 1 << 12;
  private static final int MOST_TEXT_BUCKETS = 1 << 16;
  private static final int MOST_WORDS = 256;

  /** Every row takes the room of the vector with the most non-zeros. */
  private static final int MOST_NONZEROS = 4096;

  /** Days get ids only if there are this many rows for each, and no more days than in 50 years. */
  private static final int ROWS_A_DAY = 3;

  private static final int MOST_DAYS = 18_300;

  /** How to read a column's cells. {@code wordy} is for text that may be free text. */
  record Reading(
      ColumnRole role,
      DecimalMark mark,
      Quantity.@Nullable Format format,
      DateText.Order order,
      ZoneId zone,
      boolean wordy)
      implements Serializable {}

  private final Reading reading;
  private final Moments numbers = new Moments();
  private final ValueCounts values = new ValueCounts();

  /** How many cells have each number of words. */
  private final long[] lengths;

  private int vectorSize;
  private int nonzeros;
  private long missing;
  private long present;
  private boolean hasTime;
  private boolean hasInstants;

  ColumnStatistics(Reading reading) {
    this.reading = reading;
    lengths = new long[reading.wordy() ? MOST_WORDS + 1 : 0];
  }

  void add(@Nullable Object cell) {
    ColumnRole role = reading.role();
    boolean given = true;
    if (role.isNumber()) {
      given = add(FeatureEncoder.number(cell, reading.mark(), reading.format()));
      if (given && role == ColumnRole.POSSIBLE_COUNTER) {
        values.add(CellText.of(cell));
      }
    } else if (role == ColumnRole.DATE) {
      double seconds = DateText.seconds(cell, reading.order(), reading.zone());
      given = add(seconds);
      hasInstants = hasInstants || (given && DateText.isInstant(CellText.of(cell)));
      hasTime |= given && seconds % DateText.SECONDS_A_DAY != 0;
    } else if (role == ColumnRole.VECTOR) {
      VectorText vector = VectorText.parse(CellText.of(cell));
      given = vector != null;
      if (vector != null) {
        vectorSize = Math.max(vectorSize, vector.leastSize());
        nonzeros = Math.max(nonzeros, vector.indices().length);
      }
    } else if (role.isCategory()) {
      String text = CellText.composed(cell);
      given = !text.isEmpty();
      if (given) {
        values.add(text);
      }
      if (given && reading.wordy()) {
        lengths[TextColumn.countWords(text, MOST_WORDS)]++;
      }
    }
    present += given ? 1 : 0;
    missing += given ? 0 : 1;
  }

  private boolean add(double value) {
    if (Double.isFinite(value)) {
      numbers.add(value);
    }
    return Double.isFinite(value);
  }

  void add(ColumnStatistics other) {
    numbers.add(other.numbers);
    values.add(other.values);
    Arrays.setAll(lengths, words -> lengths[words] + other.lengths[words]);
    vectorSize = Math.max(vectorSize, other.vectorSize);
    nonzeros = Math.max(nonzeros, other.nonzeros);
    missing += other.missing;
    present += other.present;
    hasTime |= other.hasTime;
    hasInstants |= other.hasInstants;
  }

  boolean hasGaps() {
    return missing > 0;
  }

  boolean isEmpty() {
    return present == 0;
  }

  boolean varies() {
    return hasGaps() || nonzeros > 0 || !numbers.isConstant() || values.values().size() > 1;
  }

  boolean identifiesRows() {
    return values.identifiesRows();
  }

  /** Whether it holds phrases that repeat too seldom to be learned one by one. */
  boolean isFreeText() {
    return reading.wordy() && values.seldomRepeats();
  }

  boolean hasManyValues() {
    return values.hasTooMany();
  }

  /** {@code sparseColumns} is how many of the table's columns get sparse tables. */
  Preparation.Column input(String name, ColumnRole role, long sparseColumns) {
    return switch (role) {
      case DATE -> date(name);
      case FREE_TEXT -> text(name);
      case VECTOR -> vectors(name);
      case TEXT, CATEGORY ->
          (values.isComplete()
                  ? Categorical.listed(name, values.values())
                  : Categorical.hashed(name, buckets(sparseColumns)))
              .composing();
      default ->
          new Preparation.Numeric(
              name, numbers.mean(), numbers.featureScale(), hasGaps(), reading.format());
    };
  }

  private int buckets(long sparseColumns) {
    if (sparseColumns == 0 || !hasManyValues()) {
      return DENSE_BUCKETS;
    }
    double wanted = 2 * BUCKETS_A_VALUE * values.estimatedValues();
    long most = SPARSE_BUCKETS / sparseColumns;
    return (int) Math.max(2 * DENSE_BUCKETS, Long.highestOneBit(Math.min(most, (long) wanted)));
  }

  private VectorColumn vectors(String name) {
    if (nonzeros > MOST_NONZEROS) {
      throw new DataException(
          "column "
              + MessageText.quoted(name)
              + " holds a vector with "
              + MessageText.counted(nonzeros, "non-zero")
              + ", and a table's column takes "
              + MessageText.counted(MOST_NONZEROS, "non-zero")
              + "; a stage takes a longer vector as its featuresCol");
    }
    return new VectorColumn(name, vectorSize, Math.max(1, nonzeros));
  }

  private DateColumn date(String name) {
    int firstDay = (int) Math.floor(numbers.least() / DateText.SECONDS_A_DAY);
    int days = (int) Math.floor(numbers.greatest() / DateText.SECONDS_A_DAY) - firstDay + 1;
    return new DateColumn(
        name,
        reading.order(),
        hasInstants ? reading.zone() : null,
        numbers.mean(),
        numbers.featureScale(),
        hasTime,
        hasGaps(),
        firstDay,
        days > 1 && days <= MOST_DAYS && present >= (long) ROWS_A_DAY * days ? days : 0);
  }

  /** Every row takes the room of the longest, so the longest hundredth of the texts is cut. */
  private TextColumn text(String name) {
    int words = MOST_WORDS;
    long longer = 0;
    while (words > 1 && 100 * (longer + lengths[words]) <= present) {
      longer += lengths[words--];
    }
    long buckets = Long.highestOneBit(present * words);
    return new TextColumn(
        name, (int) Math.max(FEWEST_TEXT_BUCKETS, Math.min(MOST_TEXT_BUCKETS, buckets)), words);
  }
}
