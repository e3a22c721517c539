package kindling.benchmarks;

import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.cuda.Cuda;
import kindling.nn.Layer;
import kindling.nn.Network;
import kindling.pretrained.internal.architectures.Architectures;
import kindling.pretrained.internal.architectures.ModelConfig;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** A pretrained architecture with random weights, trained on random rows in one shard. */
abstract sealed class LargeModel implements Runnable {
  private static final int WARM_UP = 10;
  private static final int TIMED = 20;

  /** The rows make this many batches. */
  private static final int BATCHES = 4;

  @Mixin final Fitting fitting = new Fitting();

  record RandomRows(Tensor features, Tensor labels) implements LabelledRows {}

  /** {@code rows} makes so many rows of features. */
  final void train(
      String workload, String config, int classes, int batch, LongFunction<Tensor> rows) {
    if (!fitting.isLocal()) {
      throw new KindlingException(workload + " runs without Spark; give --device, and no --master");
    }
    Result result = fitting.target.result(workload);
    ModelConfig model = new ModelConfig(Map.of("config.json", config), workload);
    Network network =
        Network.of(0, Architectures.of(model).classifier(model, classes).toArray(Layer[]::new));
    result.add("batch", batch);
    long count = (long) BATCHES * batch;
    TimedFit fit =
        fitting.target.quick
            ? new TimedFit(2, batch, 1)
            : new TimedFit(WARM_UP + TIMED, batch, WARM_UP);
    fitting.inOneShard = true;
    fitting.run(
        network,
        new RandomRows(rows.apply(count), Tensor.randint(Rng.of(1), 0, classes, count)),
        fit,
        result);
    Fitting.print(result);
  }

  @Command(
      name = "resnet",
      description =
          "Trains ResNet-18 on random images of 224 pixels, 256 to a batch, or 64 with under 30 GiB of GPU memory.")
  static final class ResNet18 extends LargeModel {
    @Override
    public void run() {
      boolean quick = fitting.target.quick;
      long side = quick ? 16 : 224;
      String config =
          "{'model_type': 'resnet', 'layer_type': 'basic', 'depths': [2, 2, 2, 2], 'embedding_size': %d, 'hidden_sizes': %s}"
              .formatted(quick ? 4 : 64, quick ? List.of(4, 4, 4, 8) : List.of(64, 128, 256, 512));
      Device device = fitting.target.device();
      // A step of 256 images takes about 17 GB.
      boolean roomy = device.isCuda() && Cuda.backend(device.index()).availableBytes() > 30L << 30;
      train(
          "resnet",
          config.replace('\'', '"'),
          quick ? 3 : 1000,
          quick ? 2 : roomy ? 256 : 64,
          count -> Tensor.on(device, DType.F32).randn(Rng.of(0), count, 3, side, side));
    }
  }

  @Command(
      name = "bert",
      description = "Trains BERT-base with dropout on 128 random tokens, 32 rows to a batch.")
  static final class BertBase extends LargeModel {
    @Override
    public void run() {
      boolean quick = fitting.target.quick;
      int vocabulary = quick ? 20 : 30_522;
      int width = quick ? 12 : 768;
      String config =
          ("{'model_type': 'bert', 'vocab_size': %d, 'hidden_size': %d, 'intermediate_size': %d, 'num_hidden_layers': %d,"
                  + " 'num_attention_heads': %4$d, 'max_position_embeddings': 512}")
              .formatted(vocabulary, width, 4 * width, quick ? 1 : 12);
      train(
          "bert",
          config.replace('\'', '"'),
          2,
          quick ? 2 : 32,
          count -> Tensor.randint(Rng.of(0), 1, vocabulary, count, quick ? 4 : 128));
    }
  }
}
