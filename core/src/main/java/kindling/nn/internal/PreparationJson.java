package kindling.nn.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.FormatException;
import kindling.io.internal.Fields;

/** The {@code preparation} of {@code network.json}. What is absent or empty is left out. */
public final class PreparationJson {
  private PreparationJson() {}

  public static JsonObject write(Preparation preparation, String file) {
    JsonArray columns = new JsonArray();
    preparation.columns().forEach(column -> columns.add(write(column, file)));
    Preparation.Target target = preparation.target();
    JsonObject json = new JsonObject();
    json.add("columns", columns);
    if (!preparation.scalings().isEmpty()) {
      JsonArray inputs = new JsonArray();
      preparation.scalings().forEach(scaling -> inputs.add(write(scaling)));
      json.add("inputs", inputs);
    }
    json.addProperty("label", target.label());
    if (!target.classes().isEmpty()) {
      json.add("classes", texts(target.classes()));
    }
    if (preparation.scalesOutput()) {
      JsonArray outputs = new JsonArray();
      for (int i = 0; i < target.means().size(); i++) {
        outputs.add(
            moments(
                new JsonObject(),
                target.label(),
                target.means().get(i),
                target.scales().get(i),
                file));
      }
      json.add("outputs", outputs);
    }
    return json;
  }

  private static JsonObject write(Preparation.Column column, String file) {
    JsonObject json = new JsonObject();
    json.addProperty("name", column.name());
    if (column instanceof Preparation.Numeric numeric) {
      moments(json, column.name(), numeric.mean(), numeric.scale(), file);
      if (numeric.flagsMissing()) {
        json.addProperty("flagsMissing", true);
      }
    } else if (column instanceof Categorical hashed && hashed.buckets() > 0) {
      json.addProperty("buckets", hashed.buckets());
    } else if (column instanceof Categorical listed) {
      json.add("values", texts(listed.values()));
    }
    return json;
  }

  private static JsonObject write(InputScaling scaling) {
    JsonObject json = new JsonObject();
    json.addProperty("name", scaling.input());
    json.add("shape", numbers(Arrays.stream(scaling.shape()).boxed()));
    json.add("means", numbers(Arrays.stream(scaling.means()).boxed()));
    json.add("scales", numbers(Arrays.stream(scaling.scales()).boxed()));
    return json;
  }

  private static JsonArray numbers(Stream<? extends Number> numbers) {
    JsonArray array = new JsonArray();
    numbers.forEachOrdered(array::add);
    return array;
  }

  @CanIgnoreReturnValue
  private static JsonObject moments(
      JsonObject json, String name, double mean, double scale, String file) {
    check(name, mean, scale, file);
    json.addProperty("mean", mean);
    json.addProperty("scale", scale);
    return json;
  }

  private static JsonArray texts(List<String> texts) {
    JsonArray array = new JsonArray();
    texts.forEach(array::add);
    return array;
  }

  public static Preparation read(Fields json) {
    json.allowOnly("columns", "inputs", "label", "classes", "outputs");
    List<Preparation.Column> columns =
        json.objects("columns").stream().map(saved -> column(saved, json.where())).toList();
    List<Double> means = new ArrayList<>();
    List<Double> scales = new ArrayList<>();
    for (Fields saved : json.has("outputs") ? json.objects("outputs") : List.<Fields>of()) {
      saved.allowOnly("mean", "scale");
      check(json.string("label"), saved.number("mean"), saved.number("scale"), json.where());
      means.add(saved.number("mean"));
      scales.add(saved.number("scale"));
    }
    List<String> classes = json.has("classes") ? json.strings("classes") : List.of();
    List<InputScaling> scalings =
        json.has("inputs")
            ? json.objects("inputs").stream().map(PreparationJson::scaling).toList()
            : List.of();
    if (!columns.isEmpty() && !scalings.isEmpty()) {
      throw json.error(
          "has both \"columns\" and \"inputs\"; a network standardizes by one of them");
    }
    return new Preparation(
        columns, scalings, new Preparation.Target(json.string("label"), classes, means, scales));
  }

  private static InputScaling scaling(Fields saved) {
    saved.allowOnly("name", "shape", "means", "scales");
    String name = saved.string("name");
    long[] shape = saved.integers("shape");
    double[] means = saved.numbers("means");
    double[] scales = saved.numbers("scales");
    double places = Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * Math.max(0, b));
    if (places == 0 || means.length != places || scales.length != places) {
      throw saved.error("needs one mean and one scale for each place of its shape");
    }
    for (int i = 0; i < means.length; i++) {
      check(name, means[i], scales[i], saved.where());
    }
    return new InputScaling(name, shape, means, scales);
  }

  private static Preparation.Column column(Fields saved, String where) {
    String name = saved.string("name");
    if (saved.has("values")) {
      saved.allowOnly("name", "values");
      return Categorical.listed(name, saved.strings("values"));
    }
    if (saved.has("buckets")) {
      saved.allowOnly("name", "buckets");
      return Categorical.hashed(
          name, (int) Math.max(0, Math.min(Integer.MAX_VALUE, saved.integer("buckets"))));
    }
    saved.allowOnly("name", "mean", "scale", "flagsMissing");
    check(name, saved.number("mean"), saved.number("scale"), where);
    return new Preparation.Numeric(
        name,
        saved.number("mean"),
        saved.number("scale"),
        saved.has("flagsMissing") && saved.flag("flagsMissing"));
  }

  private static void check(String name, double mean, double scale, String where) {
    if (!Double.isFinite(mean) || !Double.isFinite(scale) || scale == 0) {
      throw new FormatException(
          where
              + ": column \""
              + Fields.brief(name)
              + "\" has mean "
              + mean
              + " and scale "
              + scale
              + "; both must be finite, and the scale not zero");
    }
  }
}
