package kindling.tensor;

/**
 * A symmetric matrix as {@code vectors diag(values) vectorsᵀ}.
 *
 * @param values {@code [..., n]}, ascending
 * @param vectors {@code [..., n, n]}, with orthonormal columns whose largest elements are positive
 */
public record Eigh(Tensor values, Tensor vectors) {}
