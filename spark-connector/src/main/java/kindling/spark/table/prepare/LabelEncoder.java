package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import kindling.DataException;
import kindling.nn.internal.CellText;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.DecimalMark;
import org.jspecify.annotations.Nullable;

/**
 * Turns the column to predict into class indices, or into numbers for a regression. The classes
 * keep the user's spelling.
 */
public final class LabelEncoder implements Serializable {
  private static final long serialVersionUID = 1;

  /** Whole numbers of up to this many values are classes. */
  private static final int SURELY_CLASSES = 20;

  private static final int SURELY_AMOUNTS = 1000;

  private final String column;
  private final List<String> classes;
  private final Map<String, Integer> byText = new HashMap<>();

  /** The classes by numeric value if all are numbers, so that 1.0 matches the class 1. */
  private final Map<Double, Integer> byValue = new HashMap<>();

  LabelEncoder(String column, List<String> classes, DecimalMark mark) {
    this.column = column;
    this.classes = classes;
    for (int i = 0; i < classes.size(); i++) {
      byText.put(classes.get(i), i);
      byValue.put(CellText.number(mark.normalized(classes.get(i))) + 0.0, i);
    }
    if (byValue.containsKey(Double.NaN)) {
      byValue.clear();
    }
  }

  /** Infers the task, unless it is given, and finds the classes. */
  static LabelEncoder of(
      String column,
      ColumnProfile profile,
      TableProfile tableProfile,
      DecimalMark mark,
      @Nullable ProblemType task) {
    if (profile.isEmpty()) {
      throw new DataException("column " + quoted(column) + " holds no labels; check --label");
    }
    if (task == ProblemType.REGRESSION) {
      profile.requireNumeric(column, "a regression needs numbers, so correct it or empty it");
    } else if (task == null && profile.isMostlyNumeric()) {
      profile.requireNumeric(
          column, "correct it, or give --task classification to take each value for a class");
    }
    ValueCounts seen = tableProfile.labels();
    List<String> values = profile.isNumeric() ? byValue(seen.values(), mark) : seen.values();
    long[] starts = tableProfile.starts(profile.isNumeric());
    ProblemType settled =
        task != null ? task : infer(column, profile, values.size(), starts[starts.length - 1]);
    if (settled == ProblemType.REGRESSION) {
      return new LabelEncoder(column, List.of(), mark);
    }
    if (!seen.isComplete()) {
      throw new DataException(
          "column "
              + quoted(column)
              + " cannot be classes, which are at most "
              + counted(ValueCounts.MOST_VALUES, "value")
              + " of up to "
              + counted(ValueCounts.LONGEST_VALUE, "character")
              + "; check --label and --task");
    }
    return new LabelEncoder(column, values, mark);
  }

  /** The distinct numbers in ascending order, each in its shortest spelling. */
  private static List<String> byValue(List<String> texts, DecimalMark mark) {
    Map<Double, String> spellings = new TreeMap<>();
    texts.stream()
        .filter(text -> !CellText.isMissing(text))
        .sorted(Comparator.comparingInt(String::length))
        .forEach(text -> spellings.putIfAbsent(CellText.number(mark.normalized(text)) + 0.0, text));
    return List.copyOf(spellings.values());
  }

  private static ProblemType infer(String column, ColumnProfile profile, int values, long rows) {
    boolean repeated = values <= 2 || values <= rows / 2;
    if (profile.isNumeric()) {
      if (profile.hasFractions()
          || values > SURELY_AMOUNTS
          || (values > SURELY_CLASSES && !repeated)) {
        return ProblemType.REGRESSION;
      }
      if (values > SURELY_CLASSES || !repeated) {
        throw new DataException(
            "column "
                + quoted(column)
                + " holds "
                + counted(values, "different whole number")
                + ", which may be classes or amounts; give --task classification or --task"
                + " regression");
      }
    } else if (!repeated) {
      throw new DataException(
          "column "
              + quoted(column)
              + " holds text that seldom repeats, so it does not look like classes; check --label,"
              + " or give --task classification");
    }
    return ProblemType.CLASSIFICATION;
  }

  /** Adds a note about classes that may be typing errors or missing values. */
  void review(Consumer<String> notes) {
    classes.stream()
        .collect(Collectors.groupingBy(name -> name.toLowerCase(Locale.ROOT)))
        .values()
        .stream()
        .filter(alike -> alike.size() > 1)
        .findFirst()
        .ifPresent(
            alike ->
                notes.accept(
                    "the labels "
                        + MessageText.listed(alike)
                        + " differ only in case, and are separate classes"));
    classes.stream()
        .filter(CellText::isMissing)
        .forEach(
            name ->
                notes.accept(
                    "the label " + quoted(name) + " is a class; an empty label leaves a row out"));
  }

  public String column() {
    return column;
  }

  public List<String> classes() {
    return classes;
  }

  public boolean isRegression() {
    return classes.isEmpty();
  }

  boolean isNumeric() {
    return isRegression() || !byValue.isEmpty();
  }

  boolean isGiven(@Nullable Object cell) {
    return isNumeric() ? !CellText.isMissing(cell) : !CellText.of(cell).isEmpty();
  }

  /** The class's index, or a regression's number. */
  double encode(@Nullable Object cell, DecimalMark mark, Object location) {
    Integer index = byText.get(CellText.of(cell));
    if (index != null) {
      return index;
    }
    double value = CellText.number(mark.normalized(cell));
    if (isRegression() && Double.isFinite(value)) {
      return value;
    }
    index = byValue.get(value + 0.0);
    if (index == null) {
      throw new DataException(
          MessageText.holds(location, column, cell)
              + (isRegression()
                  ? ", and a regression needs a finite number; correct it or empty it"
                  : ", which is not one of the model's classes: " + MessageText.listed(classes)));
    }
    return index;
  }
}
