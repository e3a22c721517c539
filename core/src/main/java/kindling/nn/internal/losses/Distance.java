package kindling.nn.internal.losses;

import kindling.nn.Loss;
import kindling.tensor.Tensor;

/** The mean squared and the mean absolute difference. */
public enum Distance implements Loss {
  SQUARED("mse"),
  ABSOLUTE("l1");

  private final String word;

  Distance(String word) {
    this.word = word;
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    return Targets.compare(
        word,
        output,
        target,
        (x, y) -> Targets.meanOfEachRow(this == SQUARED ? x.sub(y).square() : x.sub(y).abs()));
  }

  @Override
  public String toString() {
    return word + "()";
  }
}
