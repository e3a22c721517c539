package kindling.nn;

import java.util.Optional;
import kindling.tensor.Tensor;

/** The layers that have neither parameters nor settings. */
enum Stateless implements Layer {
  FLATTEN("flatten"),
  RELU("relu"),
  TANH("tanh");

  private final String type;

  Stateless(String type) {
    this.type = type;
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return switch (this) {
      case FLATTEN -> x.dim() == 1 ? x.unsqueeze(1) : x.flatten(1);
      case RELU -> x.relu();
      case TANH -> x.tanh();
    };
  }

  @Override
  public Optional<String> type() {
    return Optional.of(type);
  }
}
