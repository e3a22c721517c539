package kindling.backend;

/** The element-wise functions of one operand. */
public enum Unary {
  NEG,
  RELU,
  SQRT,
  EXP,
  LOG,
  TANH
}
