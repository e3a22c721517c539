package kindling.spark.tensor.internal.gradients;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;
import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kindling.optim.internal.LocalSearchSpace;
import kindling.optim.internal.SearchSpace;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Derivation;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;

/** The points of an L-BFGS search over distributed and local parameters. Each lies in snapshots. */
public final class DistributedSearchSpace implements SearchSpace<DistributedSearchSpace.Parts> {
  record Parts(List<DistributedTensor> distributed, List<Tensor> local) {}

  private final List<DistributedTensor> parameters;
  private final List<Tensor> locals;
  private final Supplier<DistributedTensor> loss;

  public DistributedSearchSpace(
      List<DistributedTensor> parameters, List<Tensor> locals, Supplier<DistributedTensor> loss) {
    this.parameters = parameters.stream().filter(parameter -> parameter.numel() > 0).toList();
    this.locals = List.copyOf(locals);
    this.loss = loss;
  }

  @Override
  public Parts position() {
    return new Parts(
        parameters.stream().map(DistributedTensor::detach).toList(),
        LocalSearchSpace.copies(locals));
  }

  @Override
  public void moveTo(Parts point) {
    for (int i = 0; i < parameters.size(); i++) {
      DISTRIBUTED.assign(parameters.get(i), lineageOf(point.distributed().get(i)));
    }
    LocalSearchSpace.assign(locals, point.local());
  }

  @Override
  public Slope<Parts> evaluate() {
    DistributedTensor value = TensorAccess.TENSORS.recording(loss);
    GradientTape.nodeOf("minimize", "loss", value);
    BackwardPass.Result result =
        BackwardPass.toInputs("minimize", value, parameters, true).compute(List.of(value));
    return new Slope<>(
        result.values().get(0).item(),
        new Parts(
            parameters.stream().map(result::gradient).toList(), result.localGradients(locals)));
  }

  @Override
  public Parts combine(double[] weights, List<Parts> vectors) {
    List<DistributedTensor> sums = new ArrayList<>();
    double[] factors = weights.clone();
    for (int i = 0; i < parameters.size(); i++) {
      DistributedTensor like = parameters.get(i);
      // The first input gives the sum the parameter's partitions, which a gradient may not have.
      List<DistributedTensor> inputs = new ArrayList<>(List.of(like.detach()));
      inputs.addAll(part(vectors, i));
      sums.add(
          Derivation.snapshot(
              BlockTasks.zip(
                  KernelKind.COSTLY,
                  inputs,
                  gridOf(like),
                  like.dtype(),
                  () ->
                      (number, blocks) ->
                          LocalSearchSpace.weightedSum(
                              factors, List.of(blocks).subList(1, blocks.length)))));
    }
    Transfers.computeTogether("minimize", List.of(), sums, Expression.count());
    return new Parts(
        sums, LocalSearchSpace.combined(weights, vectors.stream().map(Parts::local).toList()));
  }

  @Override
  public Tensor dots(List<Parts> left, List<Parts> right) {
    Tensor sum =
        LocalSearchSpace.dotsOfAll(
            left.stream().map(Parts::local).toList(), right.stream().map(Parts::local).toList());
    int split = left.size();
    long bytes = sum.nbytes();
    BlockKernel<Tensor[]> kernel =
        (number, blocks) ->
            new Tensor[] {
              LocalSearchSpace.dotsOf(
                  List.of(blocks).subList(0, split), List.of(blocks).subList(split, blocks.length))
            };
    for (int i = 0; i < parameters.size(); i++) {
      List<Lineage> both =
          Stream.concat(part(left, i).stream(), part(right, i).stream())
              .map(x -> lineageOf(x))
              .toList();
      sum =
          sum.add(Replay.run("minimize", both, built -> Transfers.total(built, bytes, kernel))[0]);
    }
    return sum;
  }

  private static List<DistributedTensor> part(List<Parts> vectors, int parameter) {
    return vectors.stream().map(vector -> vector.distributed().get(parameter)).toList();
  }
}
