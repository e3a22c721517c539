package kindling.train;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import kindling.io.internal.Fields;
import kindling.train.internal.LossTerms;
import kindling.train.internal.LossTotals;
import kindling.train.internal.StepSums;
import org.jspecify.annotations.Nullable;

/** What a fit has done so far. It grows with epochs and validations, and not with steps. */
final class FitRecord {
  long steps;
  long examples;
  final List<Double> epochLosses = new ArrayList<>();
  final Map<String, List<Double>> headLosses = new LinkedHashMap<>();
  final List<Validation> validations = new ArrayList<>();
  private final List<Double> validationLosses = new ArrayList<>();

  /** Over the epoch so far, and since the last validation. */
  final Mean epoch = new Mean();

  final Mean recent = new Mean();

  private long nanos;
  private OptionalLong started = OptionalLong.empty();
  private EarlyStopping.@Nullable Verdict verdict;

  /** The summed losses and weights of some steps. */
  static final class Mean {
    long steps;
    LossTotals totals = LossTotals.NONE;

    private void add(StepSums sums) {
      steps++;
      totals = totals.plus(sums.totals());
    }

    private LossTotals take() {
      LossTotals taken = totals;
      steps = 0;
      totals = LossTotals.NONE;
      return taken;
    }

    private JsonObject toJson() {
      JsonObject json = new JsonObject();
      json.addProperty("steps", steps);
      json.addProperty("loss", bits(totals.loss(0)));
      json.addProperty("weight", bits(totals.weight(0)));
      if (totals.values().size() > LossTotals.size(1)) {
        json.add("heads", bits(totals.values()));
      }
      return json;
    }

    private void read(Fields json) {
      steps = json.integer("steps");
      totals =
          json.has("heads")
              ? new LossTotals(reals(json, "heads"))
              : LossTotals.of(real(json, "loss"), real(json, "weight"));
    }
  }

  void startClock() {
    started = OptionalLong.of(System.nanoTime());
  }

  void stopClock() {
    nanos = elapsed().toNanos();
    started = OptionalLong.empty();
  }

  Duration elapsed() {
    return Duration.ofNanos(
        nanos + (started.isEmpty() ? 0 : System.nanoTime() - started.getAsLong()));
  }

  void addStep(StepSums sums, boolean endsEpoch) {
    steps++;
    examples += sums.rows();
    epoch.add(sums);
    recent.add(sums);
    if (endsEpoch) {
      LossTotals totals = epoch.take();
      epochLosses.add(sums.terms().mean(totals));
      sums.terms()
          .headMeans(totals)
          .forEach(
              (head, mean) ->
                  headLosses.computeIfAbsent(head, unused -> new ArrayList<>()).add(mean));
    }
  }

  Validation addValidation(int epochNumber, LossTerms terms, Evaluation evaluation) {
    Validation validation =
        new Validation(steps, epochNumber, terms.mean(recent.take()), evaluation);
    add(validation);
    return validation;
  }

  private void add(Validation validation) {
    validations.add(validation);
    validationLosses.add(validation.loss());
  }

  /**
   * The losses that a schedule sees: of the validations if there are any, and otherwise of the
   * epochs.
   */
  List<Double> losses(boolean validated) {
    return validated ? validationLosses : epochLosses;
  }

  EarlyStopping.Verdict verdict(EarlyStopping rule, List<Metric> metrics) {
    if (verdict == null || verdict.seen() != validations.size()) {
      verdict = rule.judge(validations, metrics);
    }
    return verdict;
  }

  JsonObject toJson() {
    JsonObject json = new JsonObject();
    json.addProperty("steps", steps);
    json.addProperty("examples", examples);
    json.addProperty("nanos", elapsed().toNanos());
    json.add("epoch", epoch.toJson());
    json.add("sinceValidation", recent.toJson());
    json.add("epochLosses", bits(epochLosses));
    if (!headLosses.isEmpty()) {
      JsonObject heads = new JsonObject();
      headLosses.forEach((head, losses) -> heads.add(head, bits(losses)));
      json.add("headLosses", heads);
    }
    JsonArray checks = new JsonArray();
    validations.forEach(validation -> checks.add(toJson(validation)));
    json.add("validations", checks);
    return json;
  }

  private static JsonObject toJson(Validation validation) {
    JsonObject json = new JsonObject();
    json.addProperty("step", validation.step());
    json.addProperty("epoch", validation.epoch());
    json.addProperty("trainingLoss", bits(validation.trainingLoss()));
    json.addProperty("examples", validation.evaluation().examples());
    json.addProperty("loss", bits(validation.loss()));
    JsonObject metrics = new JsonObject();
    validation
        .evaluation()
        .metrics()
        .forEach((name, value) -> metrics.addProperty(name, bits(value)));
    json.add("metrics", metrics);
    return json;
  }

  static FitRecord read(Fields json) {
    FitRecord fitRecord = new FitRecord();
    fitRecord.steps = json.integer("steps");
    if (fitRecord.steps < 0) {
      throw json.error("\"steps\" is negative");
    }
    fitRecord.examples = json.integer("examples");
    fitRecord.nanos = json.integer("nanos");
    fitRecord.epoch.read(json.object("epoch"));
    fitRecord.recent.read(json.object("sinceValidation"));
    fitRecord.epochLosses.addAll(reals(json, "epochLosses"));
    if (json.has("headLosses")) {
      Fields heads = json.object("headLosses");
      heads
          .keys()
          .forEach(head -> fitRecord.headLosses.put(head, new ArrayList<>(reals(heads, head))));
    }
    for (Fields each : json.objects("validations")) {
      Fields saved = each.object("metrics");
      Map<String, Double> metrics = new LinkedHashMap<>();
      saved.keys().forEach(name -> metrics.put(name, real(saved, name)));
      Evaluation evaluation = new Evaluation(each.integer("examples"), real(each, "loss"), metrics);
      fitRecord.add(
          new Validation(
              each.integer("step"),
              (int) each.integer("epoch"),
              real(each, "trainingLoss"),
              evaluation));
    }
    return fitRecord;
  }

  /** JSON has no NaN, so a double is stored as the integer of its bits. */
  private static long bits(double value) {
    return Double.doubleToLongBits(value);
  }

  private static JsonArray bits(List<Double> values) {
    JsonArray array = new JsonArray();
    values.forEach(value -> array.add(bits(value)));
    return array;
  }

  private static List<Double> reals(Fields json, String key) {
    return Arrays.stream(json.integers(key)).mapToObj(Double::longBitsToDouble).toList();
  }

  private static double real(Fields json, String key) {
    return Double.longBitsToDouble(json.integer(key));
  }
}
