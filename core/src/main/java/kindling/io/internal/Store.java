package kindling.io.internal;

import java.util.Optional;

/** Serves URIs other than local ones. Implementations are found by {@code ServiceLoader}. */
public interface Store {
  /** Empty where this store does not know the scheme, which is given in lower case. */
  Optional<Location> locate(String scheme, String uri);
}
