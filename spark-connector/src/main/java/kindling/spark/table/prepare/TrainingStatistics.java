package kindling.spark.table.prepare;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.CellText;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.Moments;
import kindling.spark.table.prepare.LabelledTable.Example;
import kindling.spark.table.read.DecimalMark;

/** Moments, value counts and gaps of the columns and the labels, from the training rows only. */
@DefaultSerializer(JavaSerializer.class)
public final class TrainingStatistics implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * The buckets of a hashed category: enough to keep most common values apart, and no more, because
   * every step updates the whole embedding.
   */
  private static final int BUCKETS = 1 << 14;

  private final Moments[] numbers;
  private final ValueCounts[] texts;
  private final long[] missing;
  private final Moments amounts = new Moments();
  private final long[] classRows;
  private long rows;

  private TrainingStatistics(List<ColumnRole> roles, int classes) {
    numbers = new Moments[roles.size()];
    Arrays.setAll(numbers, column -> new Moments());
    texts = new ValueCounts[roles.size()];
    Arrays.setAll(texts, column -> new ValueCounts());
    missing = new long[roles.size()];
    classRows = new long[classes];
  }

  static TrainingStatistics of(LabelledTable examples, List<ColumnRole> roles) {
    LabelEncoder labels = examples.labels();
    int label = examples.label();
    DecimalMark mark = examples.raw().decimalMark();
    return examples
        .rows()
        .filter(row -> !row.heldOut())
        .mapPartitions(rows -> List.of(of(rows, roles, labels, label, mark)).iterator())
        .treeReduce(TrainingStatistics::merge);
  }

  private static TrainingStatistics of(
      Iterator<Example> rows,
      List<ColumnRole> roles,
      LabelEncoder labels,
      int label,
      DecimalMark mark) {
    TrainingStatistics sums = new TrainingStatistics(roles, labels.classes().size());
    while (rows.hasNext()) {
      Example row = rows.next();
      sums.add(row.cells(), roles, mark);
      double value = labels.encode(row.cells()[label], mark, row.location());
      if (labels.isRegression()) {
        sums.amounts.add(value);
      } else {
        sums.classRows[(int) value]++;
      }
    }
    return sums;
  }

  private void add(Object[] cells, List<ColumnRole> roles, DecimalMark mark) {
    rows++;
    for (int column = 0; column < roles.size(); column++) {
      if (roles.get(column) == ColumnRole.NUMBER) {
        double value = CellText.number(mark.normalized(cells[column]));
        if (Double.isFinite(value)) {
          numbers[column].add(value);
        } else {
          missing[column]++;
        }
      } else if (roles.get(column).isCategory()) {
        String text = CellText.of(cells[column]);
        if (text.isEmpty()) {
          missing[column]++;
        } else {
          texts[column].add(text);
        }
      }
    }
  }

  private TrainingStatistics merge(TrainingStatistics other) {
    for (int column = 0; column < numbers.length; column++) {
      numbers[column].add(other.numbers[column]);
      texts[column].add(other.texts[column]);
      missing[column] += other.missing[column];
    }
    amounts.add(other.amounts);
    Arrays.setAll(classRows, label -> classRows[label] + other.classRows[label]);
    rows += other.rows;
    return this;
  }

  /** The indices of the classes that occur, in ascending order. */
  int[] classes() {
    return IntStream.range(0, classRows.length).filter(label -> classRows[label] > 0).toArray();
  }

  /** The best answer that ignores the features: the mean, or the first of the commonest classes. */
  public double baseline() {
    return classRows.length == 0
        ? amounts.mean()
        : Arrays.stream(classes())
            .reduce((best, label) -> classRows[label] > classRows[best] ? label : best)
            .orElseThrow();
  }

  boolean labelsVary() {
    return classRows.length == 0 ? !amounts.isConstant() : classes().length > 1;
  }

  boolean hasGaps(int column) {
    return missing[column] > 0;
  }

  boolean isEmpty(int column) {
    return missing[column] == rows;
  }

  boolean identifiesRows(int column) {
    return texts[column].identifiesRows();
  }

  Preparation.Numeric numeric(int column, String name) {
    return new Preparation.Numeric(
        name, numbers[column].mean(), numbers[column].featureScale(), hasGaps(column));
  }

  Categorical categorical(int column, String name) {
    return texts[column].isComplete()
        ? Categorical.listed(name, texts[column].values())
        : Categorical.hashed(name, BUCKETS);
  }

  Preparation.Target target(LabelEncoder labels) {
    boolean scaled = labels.isRegression();
    return new Preparation.Target(
        labels.column(),
        labels.classes(),
        scaled ? List.of(amounts.mean()) : List.of(),
        scaled ? List.of(amounts.labelScale()) : List.of());
  }
}
