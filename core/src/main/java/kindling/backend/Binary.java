package kindling.backend;

/** The element-wise functions of two operands. Comparisons give one or zero. */
public enum Binary {
  ADD,
  SUB,
  MUL,
  DIV,
  /** NaN if either is. */
  MAXIMUM,
  /** NaN if either is. */
  MINIMUM,
  EQ,
  NE,
  LT,
  LE,
  /** The first operand, or zero where the second is at most zero: the gradient of ReLU. */
  GATE
}
