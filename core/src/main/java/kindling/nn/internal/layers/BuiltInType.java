package kindling.nn.internal.layers;

import java.util.Map;
import java.util.function.BiFunction;
import kindling.io.internal.Fields;
import kindling.nn.Layer;

/** A built-in kind of layer: its class, and how to build one from saved settings and children. */
public record BuiltInType(
    Class<? extends Layer> implementation, BiFunction<Fields, Map<String, Layer>, Layer> build) {}
