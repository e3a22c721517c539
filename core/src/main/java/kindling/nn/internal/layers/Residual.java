package kindling.nn.internal.layers;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * {@code after(body(x) + shortcut(x))}. The body's layers are this layer's own children, as they
 * are the attributes of a block in PyTorch.
 */
public record Residual(Sequential body, @Nullable Named shortcut, @Nullable Named after)
    implements Container {
  static final String TYPE = "residual";

  private static final String SHORTCUT = "shortcut";
  private static final String AFTER = "after";

  public Residual {
    children(body, shortcut, after);
  }

  static Residual of(Layer body, @Nullable Layer shortcut, @Nullable Layer after) {
    return new Residual(
        body instanceof Sequential layers ? layers : new Sequential(List.of(body)),
        shortcut == null ? null : Named.orElse(shortcut, SHORTCUT),
        after == null ? null : Named.orElse(after, AFTER));
  }

  static Residual read(Fields settings, Map<String, Layer> children) {
    settings.allowOnly(NamedLayers.ORDER, SHORTCUT, AFTER);
    Named shortcut = saved(settings, SHORTCUT, children);
    Named after = saved(settings, AFTER, children);
    Map<String, Layer> body = new LinkedHashMap<>(children);
    Stream.of(shortcut, after).filter(Objects::nonNull).map(Named::name).forEach(body::remove);
    return new Residual(new Sequential(NamedLayers.read(settings, body)), shortcut, after);
  }

  private static @Nullable Named saved(Fields settings, String role, Map<String, Layer> children) {
    return settings.has(role) ? NamedLayers.saved(settings.string(role), children) : null;
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    Tensor y = body.forward(pass, x);
    Tensor skipped = shortcut == null ? x : shortcut.forward(pass, x);
    // Broadcasting would hide a body of the wrong width.
    if (!y.layout().hasShape(skipped.shape())) {
      throw new ShapeException(
          "residual: the body gives "
              + Arrays.toString(y.shape())
              + (shortcut == null ? " for the input " : " and the shortcut ")
              + Arrays.toString(skipped.shape())
              + "; add a shortcut that gives the body's shape");
    }
    Tensor sum = y.add(skipped);
    return after == null ? sum : after.forward(pass, sum);
  }

  @Override
  public Map<String, Layer> children() {
    return children(body, shortcut, after);
  }

  private static Map<String, Layer> children(
      Sequential body, @Nullable Named shortcut, @Nullable Named after) {
    List<Named> all = new ArrayList<>(body.members().list());
    Stream.of(shortcut, after).filter(Objects::nonNull).forEach(all::add);
    return NamedLayers.byName(all);
  }

  @Override
  public boolean feeds(String child) {
    return body.feeds(child) || (shortcut != null && shortcut.name().equals(child));
  }

  @Override
  public boolean passesInputOn() {
    return shortcut == null || body.passesInputOn();
  }

  @Override
  public Residual with(String child, Layer replacement) {
    return new Residual(
        body.with(child, replacement),
        shortcut == null ? null : shortcut.with(child, replacement),
        after == null ? null : after.with(child, replacement));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    JsonObject json = body.members().describe();
    if (shortcut != null) {
      json.addProperty(SHORTCUT, shortcut.name());
    }
    if (after != null) {
      json.addProperty(AFTER, after.name());
    }
    return json.toString();
  }
}
