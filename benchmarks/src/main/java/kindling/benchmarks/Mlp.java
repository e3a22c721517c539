package kindling.benchmarks;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;

import java.nio.file.Path;
import kindling.nn.Network;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "mlp", description = "Three epochs of 784-512-256-10 on Fashion-MNIST, on Spark.")
final class Mlp implements Runnable {
  private static final int EPOCHS = 3;
  private static final int BATCH = 256;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "The folder of Fashion-MNIST's gzipped IDX files. Default: ${DEFAULT-VALUE}.")
  Path data = Path.of("/usr/share/datasets/fashion-mnist");

  @Mixin final Cluster cluster = new Cluster();

  @Override
  public void run() {
    Images train = Images.read(data, "train");
    Images test = Images.read(data, "t10k");
    Network network =
        Network.of(0, linear(784, 512), relu(), linear(512, 256), relu(), linear(256, 10));
    Result result = new Result("mlp");
    cluster.run(result, spark -> TimedFit.run(network, train.frame(spark), EPOCHS, BATCH, result));
    result
        .add("test_accuracy", test.accuracy(network), 4)
        .add("job_seconds", Cluster.secondsSinceLaunch(), 1)
        .print();
  }
}
