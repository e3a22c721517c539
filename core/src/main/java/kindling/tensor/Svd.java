package kindling.tensor;

/**
 * A singular value decomposition, {@code u diag(s) vh}.
 *
 * @param u {@code [..., m, k]}, with orthonormal columns
 * @param s {@code [..., k]}, descending and not negative
 * @param vh {@code [..., k, n]}, with orthonormal rows whose largest elements are positive
 */
public record Svd(Tensor u, Tensor s, Tensor vh) {}
