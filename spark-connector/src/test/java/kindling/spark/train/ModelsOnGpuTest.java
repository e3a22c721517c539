package kindling.spark.train;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.io.Safetensors;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.pretrained.Pretrained;
import kindling.pretrained.internal.architectures.Architectures;
import kindling.pretrained.internal.architectures.ModelConfig;
import kindling.standin.Calls;
import kindling.standin.Graphs;
import kindling.standin.OnStandIn;
import kindling.standin.StepCalls;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The models module's networks in local fits. They are here because this module has the stand-in.
 */
@OnStandIn
@Tag("jvms")
class ModelsOnGpuTest {
  private static final Path MODELS = Path.of("../models/src/test/resources");
  private static final Device GPU = Device.cuda(0);

  private static Tensor weights(Network network) {
    return Tensor.cat(
        Stream.of(network.parameters(), network.statistics())
            .flatMap(each -> each.values().stream())
            .map(Tensor::flatten)
            .toList());
  }

  /** Gives the number of steps that were replayed. */
  private static long assertLearnsAsTheCpuDoes(Loss loss, Network network, NamedTensors rows) {
    Trainer trainer = Trainer.of(loss, Optimizer.sgd(0.01)).batchSize(rows.rows()).maxSteps(4);
    Network onCpu = network.copy();
    Network onGpu = network.copy();
    Calls before = Calls.here(0);

    trainer.fit(onCpu, rows);
    Graphs.allowed(true, () -> trainer.device(GPU).fit(onGpu, rows));

    Tensor change = weights(onCpu).sub(weights(network));
    assertArrayEquals(
        change.toFloatArray(),
        weights(onGpu).sub(weights(network)).toFloatArray(),
        1e-3f * (float) change.abs().amax().item());
    return Calls.here(0).since(before).replays();
  }

  /** Rows of unequal length, with dropout. Their lengths are read, so no step is replayed. */
  @ParameterizedTest
  @ValueSource(strings = {"bert", "gpt2", "llama"})
  void modelsOfTextLearnAsOnTheCpu(String name) {
    Pretrained model = Pretrained.load(MODELS.resolve("pretrained/" + name));
    Map<String, Tensor> rows =
        new HashMap<>(Safetensors.read(MODELS.resolve("pretrained/" + name + ".safetensors")));
    rows.keySet().retainAll(Set.of("features", "lengths"));
    boolean classifies = name.equals("bert");
    if (classifies) {
      rows.put("label", rows.get("lengths").remainder(2));
    }

    assertEquals(
        0,
        assertLearnsAsTheCpuDoes(
            classifies ? Loss.crossEntropy() : Loss.nextToken(),
            classifies ? model.classifier() : model.languageModel(),
            NamedTensors.of(rows)));
  }

  @Test
  void anImportedNetworkIsReplayed() {
    NamedTensors rows =
        NamedTensors.of(
            "features",
            Tensor.randn(Rng.of(1), 6, 1, 4, 4),
            "label",
            Tensor.arange(6).remainder(3));
    assertEquals(
        1,
        assertLearnsAsTheCpuDoes(
            Loss.crossEntropy(), Network.load(MODELS.resolve("imported-network-1")), rows));
  }

  @Test
  @OnStandIn(dry = true, multiprocessors = 132, megabytes = 4096)
  void aStepOfResNet18TakesUnderFourHundredLaunchesAndOneWait() {
    String json =
        "{'model_type': 'resnet', 'layer_type': 'basic', 'depths': [2, 2, 2, 2], 'embedding_size': 64, 'hidden_sizes': [64, 128, 256, 512]}";
    ModelConfig config =
        new ModelConfig(Map.of("config.json", json.replace('\'', '"')), "ResNet-18");
    Network network =
        Network.of(0, Architectures.of(config).classifier(config, 1000).toArray(Layer[]::new));
    Trainer trainer = Trainer.of(Loss.crossEntropy(), Optimizer.adam(1e-3)).batchSize(8);

    for (DType precision : List.of(DType.F32, DType.BF16)) {
      Calls step =
          StepCalls.of(
              false,
              trainer.precision(precision),
              network,
              Tensor.zeros(8, 3, 224, 224),
              Tensor.arange(8));
      assertTrue(step.launches() < 400, step.toString());
      assertEquals(1, step.waits());
    }
  }
}
