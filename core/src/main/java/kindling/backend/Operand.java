package kindling.backend;

/** What an element-wise kernel reads: a tensor's elements, or one number at every position. */
public sealed interface Operand permits Strided, Scalar {}
