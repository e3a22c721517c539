package kindling.backend;

/** The reductions, each with the function that joins two partial results. */
public enum Reduce {
  SUM(Binary.ADD),
  PRODUCT(Binary.MUL),
  MAX(Binary.MAXIMUM),
  MIN(Binary.MINIMUM);

  private final Binary join;

  Reduce(Binary join) {
    this.join = join;
  }

  public Binary join() {
    return join;
  }
}
