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
import org.jspecify.annotations.Nullable;

/** What a fit has done so far. It grows with epochs and validations, and not with steps. */
final class FitRecord {
  long steps;
  long examples;
  final List<Double> epochLosses = new ArrayList<>();
  final List<Validation> validations = new ArrayList<>();
  private final List<Double> validationLosses = new ArrayList<>();

  /** Over the epoch so far, and since the last validation. */
  final Mean epoch = new Mean();

  final Mean recent = new Mean();

  private long nanos;
  private OptionalLong started = OptionalLong.empty();
  private EarlyStopping.@Nullable Verdict verdict;

  /** The summed loss and weight of some steps. */
  static final class Mean {
    long steps;
    double loss;
    double weight;

    private void add(StepSums sums) {
      steps++;
      loss += sums.loss();
      weight += sums.weight();
    }

    double value() {
      return StepSums.mean(loss, weight);
    }

    private double take() {
      double mean = value();
      steps = 0;
      loss = 0;
      weight = 0;
      return mean;
    }

    private JsonObject toJson() {
      JsonObject json = new JsonObject();
      json.addProperty("steps", steps);
      json.addProperty("loss", bits(loss));
      json.addProperty("weight", bits(weight));
      return json;
    }

    private void read(Fields json) {
      steps = json.integer("steps");
      loss = real(json, "loss");
      weight = real(json, "weight");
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
      epochLosses.add(epoch.take());
    }
  }

  Validation addValidation(int epochNumber, Evaluation evaluation) {
    Validation validation = new Validation(steps, epochNumber, recent.take(), evaluation);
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
    JsonArray losses = new JsonArray();
    epochLosses.forEach(loss -> losses.add(bits(loss)));
    json.add("epochLosses", losses);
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
    Arrays.stream(json.integers("epochLosses"))
        .mapToDouble(Double::longBitsToDouble)
        .forEach(fitRecord.epochLosses::add);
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

  private static double real(Fields json, String key) {
    return Double.longBitsToDouble(json.integer(key));
  }
}
