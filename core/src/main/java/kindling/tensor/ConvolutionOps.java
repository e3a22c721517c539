package kindling.tensor;

/** Convolutions. */
public sealed interface ConvolutionOps permits Tensor {}
