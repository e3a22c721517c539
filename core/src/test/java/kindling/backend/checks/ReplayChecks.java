package kindling.backend.checks;

import static kindling.nn.Layers.avgPool2d;
import static kindling.nn.Layers.batchNorm;
import static kindling.nn.Layers.conv2d;
import static kindling.nn.Layers.dropout;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.positions;
import static kindling.nn.Layers.tanh;
import static kindling.nn.Layers.transformerBlock;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DataException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.standin.Graphs;
import kindling.tensor.Conv;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;
import kindling.train.Trainer;

/**
 * Fits that replay their steps as a graph, against the same fits launch by launch and on the CPU.
 */
final class ReplayChecks {

  private final Agreement agreement;
  private final Samples samples = new Samples();
  private final long batch;

  ReplayChecks(Agreement agreement) {
    this.agreement = agreement;
    batch = agreement.scale().pick(6, 192);
  }

  void run() {
    // An epoch has four whole batches and a short one.
    long rows = 4 * batch + 3;
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.05).momentum(0.5))
            .batchSize(batch)
            .maxSteps(7)
            .clipNorm(1);
    Tensor classes = samples.index(3, rows);
    Tensor points = samples.normal(DType.F32, rows, 8);
    Network dense = Network.of(1, linear(8, 12), tanh(), dropout(0.2), linear(12, 3));
    check("dense layers with dropout", trainer.shards(3), dense, points, classes, 1e-4);
    if (agreement.scale() == Scale.QUICK) {
      return;
    }
    check(
        "two batches to a step",
        trainer.accumulate(2).movingAverage(0.9),
        dense,
        points,
        classes,
        1e-4);
    check("mixed precision", trainer.precision(DType.BF16), dense, points, classes, 5e-3);
    check(
        "convolutions with batch norm in two shards",
        trainer.shards(2),
        Network.of(
            1,
            conv2d(2, 4, 3, Conv.defaults().padding(1)),
            batchNorm(4),
            tanh(),
            avgPool2d(Pool.of(3).padding(1).countIncludePad(false)),
            flatten(),
            linear(16, 3)),
        samples.normal(DType.F32, rows, 2, 4, 4),
        classes,
        1e-4);
    Tensor ids = samples.index(9, rows, 5);
    check(
        "a transformer that recomputes, with labels that are ignored",
        trainer.recomputeActivations(true),
        Network.of(
            1,
            embedding(9, 8),
            positions(5, 8),
            transformerBlock(8, 2, 8, true).dropout(0.1),
            linear(8, 9)),
        ids,
        ids.flip(1).where(ids.ne(4), -100),
        1e-4);
    aBadIdFailsTheStepThatHasIt(trainer);
  }

  private void check(
      String what,
      Trainer trainer,
      Network network,
      Tensor features,
      Tensor labels,
      double tolerance) {
    Tensor cpu = trained(trainer, network, features, labels);
    Trainer there = trainer.device(agreement.device());
    Tensor launched = Graphs.allowed(false, () -> trained(there, network, features, labels));
    Tensor replayed = Graphs.allowed(true, () -> trained(there, network, features, labels));
    double gap = launched.sub(cpu).abs().amax().item();
    agreement.require(what + " learn what the CPU does", gap <= tolerance, gap);
    agreement.require(
        what + " have the same bits when replayed",
        Arrays.equals(launched.toFloatArray(), replayed.toFloatArray()),
        replayed.sub(launched).abs().amax().item());
  }

  private static Tensor trained(Trainer trainer, Network first, Tensor features, Tensor labels) {
    Network network = first.copy();
    trainer.fit(network, features, labels);
    return Tensor.cat(
        Stream.of(network.parameters(), network.statistics())
            .flatMap(each -> each.values().stream())
            .map(Tensor::flatten)
            .toList());
  }

  private void aBadIdFailsTheStepThatHasIt(Trainer trainer) {
    Tensor ids = samples.index(9, 6 * batch);
    ids.select(0, 5 * batch).fillInPlace(11);
    List<Long> steps = new ArrayList<>();
    Trainer there =
        trainer.shuffle(false).device(agreement.device()).onStep(step -> steps.add(step.number()));
    String outcome;
    try {
      outcome =
          Graphs.allowed(
                  true, () -> there.fit(Network.of(1, embedding(9, 3)), ids, ids.remainder(3)))
              .toString();
    } catch (DataException e) {
      outcome = e.getMessage();
    }
    agreement.require(
        "a replayed step refuses a bad id",
        steps.size() == 5 && outcome.contains("id 11 is outside 0..8"),
        steps + ", " + outcome);
  }
}
