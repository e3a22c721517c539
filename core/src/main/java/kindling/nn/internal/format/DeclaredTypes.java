package kindling.nn.internal.format;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.TreeMap;
import kindling.io.internal.Fields;
import kindling.nn.LayerProvider;

/** The layer types that jars declare through a {@link LayerProvider}. */
final class DeclaredTypes {
  /** Ends the search, because a class loader that cannot list its files would fail for ever. */
  private static final int MOST_FAILURES = 20;

  /** By type name, and then by class name: two class loaders may find one provider. */
  private final Map<String, Map<String, LayerProvider>> providers = new TreeMap<>();

  private final List<String> failures = new ArrayList<>();

  /**
   * Searches two class loaders. Spark puts {@code --jars} into the context loader, but in a
   * notebook that loader may not see Kindling's own jar.
   */
  DeclaredTypes() {
    addAll(ServiceLoader.load(LayerProvider.class));
    addAll(ServiceLoader.load(LayerProvider.class, LayerProvider.class.getClassLoader()));
  }

  /** One broken provider must not hide the others. */
  private void addAll(ServiceLoader<LayerProvider> loader) {
    var found = loader.iterator();
    for (int failed = 0; failed < MOST_FAILURES; ) {
      try {
        if (!found.hasNext()) {
          return;
        }
        LayerProvider provider = found.next();
        providers
            .computeIfAbsent(provider.typeName(), type -> new LinkedHashMap<>())
            .putIfAbsent(provider.getClass().getName(), provider);
      } catch (ServiceConfigurationError | LinkageError | RuntimeException e) {
        failures.add(e.getCause() == null ? e.toString() : e + " (" + e.getCause() + ")");
        failed++;
      }
    }
  }

  /** The one provider of a type. Errors name the {@code saved} layer. */
  LayerProvider require(String type, Fields saved) {
    Map<String, LayerProvider> found = providers.getOrDefault(type, Map.of());
    if (found.size() == 1) {
      return found.values().iterator().next();
    }
    String subject = "the custom type \"" + Fields.brief(type) + "\"";
    if (!found.isEmpty()) {
      throw saved.error(
          subject + " is declared by each of " + found.keySet() + "; remove all but one");
    }
    throw saved.error(
        subject
            + " is not declared by any jar"
            + (providers.isEmpty() ? "" : " (the declared types are " + providers.keySet() + ")")
            + "; name its LayerProvider in the jar's META-INF/services/kindling.nn.LayerProvider,"
            + " and put the jar on the class path or give it to Spark with --jars"
            + (failures.isEmpty() ? "" : "; a provider failed to load: " + failures.get(0)));
  }
}
