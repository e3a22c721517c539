package kindling.tensor;

/** Pooling, and other reductions over sliding windows. */
public sealed interface PoolingOps permits Tensor {}
