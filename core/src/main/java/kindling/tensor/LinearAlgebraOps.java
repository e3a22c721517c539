package kindling.tensor;

/** Triangular systems, Cholesky factors and Fourier transforms. */
public sealed interface LinearAlgebraOps permits Tensor {}
