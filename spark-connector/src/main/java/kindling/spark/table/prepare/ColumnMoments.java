package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleBiFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DataException;
import kindling.Layout;
import kindling.nn.NamedTensors;
import kindling.nn.internal.InputScaling;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.FeatureRanges;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.internal.rows.Moments;
import kindling.spark.internal.rows.RowFormat;
import kindling.spark.train.internal.jobs.JobLabel;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * The shape of a column of numbers, and the moments of each of its features. Rows that cannot be
 * used are passed over: the fit that follows names the first of them.
 */
public final class ColumnMoments implements Serializable {
  private static final long serialVersionUID = 1;

  /** Of more features than this, such as pixels or counts of words, only the ranges are taken. */
  static final int WIDE = 20_000;

  /** A model's description has room for the means and the scales of this many. */
  public static final int MOST_FEATURES = 300_000;

  /** Vectors are sparse if at most this share of their values is not zero. */
  private static final double SPARSE = 0.05;

  /**
   * A column to measure.
   *
   * @param axis as in {@link InputUse}
   * @param mostFeatures if the column has more, all its values count as one feature
   */
  public record Request(StructField column, int axis, int mostFeatures) implements Serializable {}

  private int width;

  private double greatest = Double.NEGATIVE_INFINITY;
  private long[] rowShape = {};

  /** The shape of the features, which is broadcast over a row. */
  private long[] shape = {};

  /** How many neighbouring values of a row belong to one feature. */
  private int run = 1;

  private long rows;

  /** The moments of each feature's values other than zero. */
  private Moments[] nonzero = {};

  /** In place of the moments, where there are more than {@link #WIDE} features. */
  private @Nullable FeatureRanges ranges;

  private int features;

  /** For wide vectors, which are measured by their non-zeros: how many each feature has. */
  private long[] nonzeroCounts = {};

  /** Measures all requested columns in one job. The result does not depend on the partitions. */
  public static List<ColumnMoments> of(Dataset<Row> frame, List<Request> requests) {
    Request[] all = requests.toArray(Request[]::new);
    Dataset<Row> columns =
        frame.select(
            requests.stream()
                .map(request -> FrameColumns.named(request.column().name()))
                .toArray(Column[]::new));
    return JobLabel.run(
        frame.sparkSession().sparkContext(),
        "measuring the columns",
        () -> {
          JavaRDD<ColumnMoments[]> parts =
              columns
                  .queryExecution()
                  .toRdd()
                  .toJavaRDD()
                  .mapPartitions(rows -> Collections.singleton(of(rows, all)).iterator());
          return List.of(
              parts.getNumPartitions() == 0
                  ? of(Collections.emptyIterator(), all)
                  : parts.treeReduce(ColumnMoments::merge));
        });
  }

  private static ColumnMoments[] of(Iterator<InternalRow> rows, Request[] requests) {
    CellEncoder[] encoders =
        Arrays.stream(requests)
            .map(request -> new CellEncoder(request.column().name(), request.column(), DType.F64))
            .toArray(CellEncoder[]::new);
    ColumnMoments[] columns =
        Stream.generate(ColumnMoments::new).limit(encoders.length).toArray(ColumnMoments[]::new);
    rows.forEachRemaining(
        row -> {
          for (int i = 0; i < columns.length; i++) {
            try {
              columns[i].add(requests[i], encoders[i], row, i);
            } catch (DataException e) {
              // The fit reports it, with the row's number.
            }
          }
        });
    return columns;
  }

  private void add(Request request, CellEncoder encoder, InternalRow row, int ordinal) {
    if (width == 0) {
      layOut(request, encoder.shape(row, ordinal));
      nonzeroCounts = new long[encoder.isVector() && width > WIDE ? features : 0];
    }
    if (width == 0) {
      return;
    }
    if (nonzeroCounts.length > 0) {
      addNonzeros(encoder.nonzeros(row, ordinal, width));
      return;
    }
    byte[] cell =
        RowFormat.encode(
            encoder.bytes(row, ordinal, rowShape),
            out -> encoder.write(row, ordinal, rowShape, out));
    Map<String, Tensor> decoded = new HashMap<>();
    RowFormat.of(List.of(encoder.field()), new long[][] {rowShape})
        .decode(new byte[][] {cell}, input -> true, decoded);
    double[] values = decoded.values().iterator().next().toDoubleArray();
    for (int i = 0; i < values.length; i++) {
      if (ranges != null) {
        ranges.add(i / run % features, values[i]);
      } else if (values[i] != 0) {
        nonzero[i / run % features].add(values[i]);
      }
      greatest = Math.max(greatest, values[i]);
    }
    rows++;
  }

  private void addNonzeros(double[] pairs) {
    for (int i = 0; i < pairs.length; i += 2) {
      int feature = (int) pairs[i] % features;
      if (ranges != null) {
        ranges.add(feature, pairs[i + 1]);
      } else {
        nonzero[feature].add(pairs[i + 1]);
      }
      nonzeroCounts[feature]++;
      greatest = Math.max(greatest, pairs[i + 1]);
    }
    greatest = pairs.length / 2 < width ? Math.max(greatest, 0) : greatest;
    rows++;
  }

  private void layOut(Request request, long[] firstRow) {
    int axis = request.axis();
    rowShape = firstRow;
    width = (int) Layout.of(firstRow).count();
    shape = axis == InputUse.EVERY_PLACE ? firstRow : new long[0];
    if (axis >= 0) {
      shape = new long[firstRow.length - axis];
      Arrays.setAll(shape, i -> i == 0 ? firstRow[axis] : 1);
      run = (int) Layout.of(Arrays.copyOfRange(firstRow, axis + 1, firstRow.length)).count();
    }
    if (Layout.of(shape).count() > request.mostFeatures()) {
      shape = new long[0];
    }
    features = (int) Layout.of(shape).count();
    if (features > WIDE) {
      ranges = new FeatureRanges(features);
    } else {
      nonzero = Stream.generate(Moments::new).limit(features).toArray(Moments[]::new);
    }
  }

  private static ColumnMoments[] merge(ColumnMoments[] left, ColumnMoments[] right) {
    for (int i = 0; i < left.length; i++) {
      ColumnMoments sum = left[i];
      if (sum.width == 0) {
        left[i] = right[i];
      } else if (Arrays.equals(sum.rowShape, right[i].rowShape)) {
        for (int feature = 0; feature < sum.nonzero.length; feature++) {
          sum.nonzero[feature].add(right[i].nonzero[feature]);
        }
        if (sum.ranges != null) {
          sum.ranges.add(Objects.requireNonNull(right[i].ranges));
        }
        for (int feature = 0; feature < sum.nonzeroCounts.length; feature++) {
          sum.nonzeroCounts[feature] += right[i].nonzeroCounts[feature];
        }
        sum.rows += right[i].rows;
        sum.greatest = Math.max(sum.greatest, right[i].greatest);
      }
    }
    return left;
  }

  /** How many values a row has; zero if no row can be used. */
  public int width() {
    return width;
  }

  public double greatest() {
    return greatest;
  }

  int rank() {
    return rowShape.length;
  }

  /** False for a column with no usable row. */
  public boolean isMeasured() {
    return rows > 0;
  }

  /** Whether a row is a short list with a feature in each place, as a table's is. */
  boolean isTabular() {
    return rank() <= 1 && width <= WIDE && features == width;
  }

  InputScaling asInput(String name) {
    return scaling(name, Moments::featureScale, FeatureRanges::featureScale);
  }

  /** Whether the column holds vectors that are too wide for a table, and nearly all zeros. */
  public boolean isWideAndSparse() {
    return nonzeroCounts.length > 0
        && (double) Arrays.stream(nonzeroCounts).sum() <= SPARSE * (double) rows * width;
  }

  /** A preparation of such vectors that shifts no feature, so that zeros stay zeros. */
  public Preparation keepingZeros(String label) {
    InputScaling shifting = asInput(NamedTensors.FEATURES);
    double[] scales = new double[features];
    Arrays.setAll(scales, i -> Math.abs(shifting.means()[i]) + shifting.scales()[i]);
    return new Preparation(
        List.of(),
        List.of(new InputScaling(NamedTensors.FEATURES, shape, new double[features], scales)),
        new Preparation(List.of(), label).target());
  }

  InputScaling asLabel(String name) {
    return scaling(name, Moments::labelScale, FeatureRanges::labelScale);
  }

  private InputScaling scaling(
      String name,
      ToDoubleFunction<Moments> scale,
      ToDoubleBiFunction<FeatureRanges, Integer> scaleOfRange) {
    double[] means = new double[features];
    double[] scales = new double[features];
    FeatureRanges wide = ranges;
    if (wide != null) {
      for (int i = 0; i < nonzeroCounts.length; i++) {
        if (nonzeroCounts[i] < rows) {
          wide.add(i, 0);
        }
      }
      Arrays.setAll(means, wide::shift);
      Arrays.setAll(scales, i -> scaleOfRange.applyAsDouble(wide, i));
    }
    long count = rows * (width / features);
    for (int i = 0; i < nonzero.length; i++) {
      long zeros = count - nonzero[i].count();
      if (zeros == count) {
        scales[i] = 1;
      } else if (width > WIDE && zeros > count / 2) {
        // Scale by the magnitude: divided by its tiny deviation, a rare word would outweigh
        // common ones.
        Moments all = nonzero[i].withZeros(zeros);
        scales[i] = all.isConstant() ? 1 : all.magnitude();
      } else {
        Moments all = nonzero[i].withZeros(zeros);
        means[i] = all.mean();
        scales[i] = scale.applyAsDouble(all);
      }
    }
    return new InputScaling(name, shape, means, scales);
  }

  /** How many rows can be used. */
  public long rows() {
    return rows;
  }
}
