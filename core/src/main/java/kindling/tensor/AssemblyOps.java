package kindling.tensor;

/** Splitting a tensor, and making new ones from its parts. */
public sealed interface AssemblyOps permits Tensor {}
