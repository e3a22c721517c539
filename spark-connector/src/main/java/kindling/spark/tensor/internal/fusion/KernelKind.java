package kindling.spark.tensor.internal.fusion;

/** What may be assumed of a kernel that makes one block. */
public enum KernelKind {
  /** Each element follows from the same element of each input, so it may run on part of a block. */
  ELEMENTWISE,

  /** It gives a view or a constant. */
  VIEW,

  /** Computing its result again costs more than storing it. */
  COSTLY,

  /** Costly, and it may keep the tensors that it sees, as a user's function may. */
  UNPOOLED;

  public boolean isCostly() {
    return this == COSTLY || this == UNPOOLED;
  }
}
