package kindling.nn;

import static kindling.nn.Layers.conv2d;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.maxPool2d;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.sequential;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.optim.Optimizer;
import kindling.tensor.Pool;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;

/** The quick ways to pool give the plain way's values and gradients, ties and NaN included. */
class PoolingOrderTest {
  private static final List<Pool> POOLS = List.of(Pool.of(2), Pool.of(3).stride(2).padding(1));

  private static Tensor fewValues(double special) {
    Tensor x = Tensor.randn(Rng.of(3), 2, 3, 13, 11).round();
    return x.where(x.ne(2), special);
  }

  private static double[] valuesAndGradient(Tensor input, UnaryOperator<Tensor> function) {
    Tensor x = input.copy().requireGrad();
    Tensor y = function.apply(x);
    y.mul(Tensor.arange(y.numel()).to(y.dtype()).reshape(y.shape())).sum().backward();
    // Adding zero turns a negative zero into the other.
    return Tensor.cat(List.of(y.detach().flatten(), x.grad().flatten())).add(0).toDoubleArray();
  }

  @Test
  void floatsPoolAsDoublesDo() {
    for (Pool pool : POOLS) {
      Tensor x = fewValues(Double.NaN);

      assertArrayEquals(
          valuesAndGradient(x.to(DType.F64), images -> images.maxPool2d(pool)),
          valuesAndGradient(x, images -> images.maxPool2d(pool)));
    }
  }

  @Test
  void aNetworkThatPoolsBeforeItsReluLearnsTheSame() {
    for (Pool pool : POOLS) {
      // A ReLU in a container of its own stays where it is.
      assertArrayEquals(trained(sequential(relu()), pool), trained(relu(), pool));
    }
  }

  private static float[] trained(Layer relu, Pool pool) {
    Network network = Network.of(0, conv2d(3, 2, 1), relu, maxPool2d(pool), flatten());
    Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.1))
        .maxSteps(3)
        .progress(false)
        .fit(network, fewValues(2), Tensor.arange(2));
    return Tensor.cat(network.parameters().values().stream().map(Tensor::flatten).toList())
        .toFloatArray();
  }

  @Test
  void aSummaryShowsTheLayersInTheirOwnOrder() {
    String summary = Network.of(0, relu(), maxPool2d(Pool.of(2))).summary(fewValues(2)).toString();

    assertTrue(summary.lines().anyMatch(line -> line.matches("(?i).*relu.*13, 11.*")), summary);
  }
}
