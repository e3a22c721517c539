package kindling.nn.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.FormatException;
import kindling.io.internal.Fields;

/** The {@code preparation} of {@code network.json}. What is absent or empty is left out. */
public final class PreparationJson {
  private static final int MOST_IDS = Integer.MAX_VALUE - 1;
  private static final int MOST_WORDS = 1 << 14;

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
      addIfTrue(json, "flagsMissing", numeric.flagsMissing());
      if (numeric.format() != null) {
        json.addProperty("unit", numeric.format().unit());
        addIfTrue(json, "decimalComma", numeric.format().decimalComma());
      }
    } else if (column instanceof Categorical category) {
      if (category.buckets() > 0) {
        json.addProperty("buckets", category.buckets());
      } else {
        json.add("values", texts(category.values()));
      }
      addIfTrue(json, "composes", category.composes());
    } else if (column instanceof DateColumn date) {
      json.addProperty("dateOrder", date.order().name());
      if (date.zone() != null) {
        json.addProperty("zone", date.zone().getId());
      }
      moments(json, column.name(), date.mean(), date.scale(), file);
      addIfTrue(json, "hasTime", date.hasTime());
      addIfTrue(json, "flagsMissing", date.flagsMissing());
      json.addProperty("firstDay", date.firstDay());
      json.addProperty("days", date.days());
    } else if (column instanceof TextColumn text) {
      json.addProperty("buckets", text.buckets());
      json.addProperty("words", text.words());
    } else if (column instanceof VectorColumn vectors) {
      json.addProperty("size", vectors.size());
      json.addProperty("nonzeros", vectors.nonzeros());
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
    if (saved.has("nonzeros")) {
      saved.allowOnly("name", "size", "nonzeros");
      return new VectorColumn(
          name,
          within(saved, "size", 1, Integer.MAX_VALUE),
          within(saved, "nonzeros", 1, MOST_WORDS));
    }
    if (saved.has("words")) {
      saved.allowOnly("name", "buckets", "words");
      return new TextColumn(
          name, within(saved, "buckets", 1, MOST_IDS), within(saved, "words", 1, MOST_WORDS));
    }
    if (saved.has("values") || saved.has("buckets")) {
      saved.allowOnly("name", saved.has("values") ? "values" : "buckets", "composes");
      Categorical category =
          saved.has("values")
              ? Categorical.listed(name, saved.strings("values"))
              : Categorical.hashed(
                  name, (int) Math.max(0, Math.min(Integer.MAX_VALUE, saved.integer("buckets"))));
      return isTrue(saved, "composes") ? category.composing() : category;
    }
    if (saved.has("dateOrder")) {
      return date(saved, name, where);
    }
    saved.allowOnly("name", "mean", "scale", "flagsMissing", "unit", "decimalComma");
    check(name, saved.number("mean"), saved.number("scale"), where);
    return new Preparation.Numeric(
        name,
        saved.number("mean"),
        saved.number("scale"),
        isTrue(saved, "flagsMissing"),
        saved.has("unit")
            ? new Quantity.Format(saved.string("unit"), isTrue(saved, "decimalComma"))
            : null);
  }

  private static DateColumn date(Fields saved, String name, String where) {
    saved.allowOnly(
        "name",
        "dateOrder",
        "zone",
        "mean",
        "scale",
        "hasTime",
        "flagsMissing",
        "firstDay",
        "days");
    check(name, saved.number("mean"), saved.number("scale"), where);
    List<DateText.Order> orders = List.of(DateText.Order.values());
    return new DateColumn(
        name,
        orders.stream()
            .filter(order -> order.name().equals(saved.string("dateOrder")))
            .findFirst()
            .orElseThrow(() -> saved.error("\"dateOrder\" must be one of " + orders)),
        saved.has("zone") ? zone(saved) : null,
        saved.number("mean"),
        saved.number("scale"),
        isTrue(saved, "hasTime"),
        isTrue(saved, "flagsMissing"),
        within(saved, "firstDay", -MOST_IDS, MOST_IDS),
        within(saved, "days", 0, MOST_IDS));
  }

  private static ZoneId zone(Fields saved) {
    try {
      return ZoneId.of(saved.string("zone"));
    } catch (DateTimeException e) {
      throw new FormatException(saved.where() + ": " + e.getMessage(), e);
    }
  }

  private static int within(Fields saved, String key, int least, int most) {
    long value = saved.integer(key);
    if (value < least || value > most) {
      throw saved.error("\"" + key + "\" must be from " + least + " to " + most + ", not " + value);
    }
    return (int) value;
  }

  private static void addIfTrue(JsonObject json, String key, boolean value) {
    if (value) {
      json.addProperty(key, true);
    }
  }

  private static boolean isTrue(Fields saved, String key) {
    return saved.has(key) && saved.flag(key);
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
