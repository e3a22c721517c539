package kindling.benchmarks;

import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/** Random sequences, in which each token's label is the next one. */
record Tokens(Tensor sequences) implements LabelledRows {
  static Tokens random(long rows, long context, long vocabulary) {
    return new Tokens(Tensor.randint(Rng.of(0), 0, vocabulary, rows, context + 1));
  }

  @Override
  public Tensor features() {
    return sequences.slice(1, 0, -1);
  }

  @Override
  public Tensor labels() {
    return sequences.slice(1, 1, sequences.size(1));
  }
}
