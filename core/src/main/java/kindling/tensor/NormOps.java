package kindling.tensor;

/** Softmax, norms and normalization. */
public sealed interface NormOps permits Tensor {}
