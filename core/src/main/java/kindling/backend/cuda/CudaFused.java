package kindling.backend.cuda;

import java.util.List;
import kindling.DType;
import kindling.backend.AdamStep;
import kindling.backend.Cell;
import kindling.backend.Fused;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Launches the fused kernels. Those of rows.cu and cells.cu leave F64 to be composed. */
final class CudaFused implements Fused {
  private final Gpu gpu;
  private final CudaRows rows;
  private final CudaColumns columns;

  CudaFused(Gpu gpu) {
    this.gpu = gpu;
    rows = new CudaRows(gpu);
    columns = new CudaColumns(gpu);
  }

  @Override
  public boolean crossEntropy(
      Strided logits, Strided labels, Strided losses, @Nullable Strided slopes) {
    return rows.run(
        "cross_entropy",
        logits,
        (call, dense) ->
            call.reads(dense.read(logits))
                .in(labels)
                .writes(dense.written(losses))
                .writes(dense.written(slopes)));
  }

  @Override
  public boolean softmax(boolean log, Strided x, Strided out) {
    return rows.run(
        "softmax",
        x,
        (call, dense) -> call.add(log).reads(dense.read(x)).absent().writes(dense.written(out)));
  }

  @Override
  public boolean softmaxGradient(boolean log, Strided upstream, Strided result, Strided out) {
    return rows.run(
        "softmax_gradient",
        result,
        (call, dense) ->
            call.add(log)
                .reads(dense.read(result))
                .reads(dense.read(upstream))
                .writes(dense.written(out)));
  }

  @Override
  public boolean attentionSoftmax(
      double scale, boolean causal, @Nullable Strided mask, Strided scores) {
    return scores.dtype() == DType.F32
        && rows.run(
            "attention_softmax",
            scores,
            (call, dense) ->
                call.add(scale).add(causal).add(scores.size(-2)).in(mask).changes(scores));
  }

  @Override
  public boolean cell(Cell cell, Strided input, Cell.Step step) {
    if (input.dtype() != DType.F32) {
      return false;
    }
    cellLaunch("cell", cell, step)
        .changes(step.gates())
        .reads(step.state())
        .reads(step.memory())
        .writes(step.nextState())
        .writes(step.nextMemory())
        .reads(input)
        .over(step.state().count());
    return true;
  }

  @Override
  public boolean cellGradient(Cell cell, Cell.Step step, Cell.Slopes slopes) {
    if (step.gates().dtype() != DType.F32) {
      return false;
    }
    cellLaunch("cell_gradient", cell, step)
        .reads(step.gates())
        .reads(step.state())
        .reads(step.memory())
        .reads(step.nextState())
        .reads(step.nextMemory())
        .reads(slopes.upstream())
        .changes(slopes.carry())
        .writes(slopes.byInput())
        .writes(slopes.byGates())
        .over(step.state().count());
    return true;
  }

  private Launch cellLaunch(String kernel, Cell cell, Cell.Step step) {
    return gpu.launch("cells", kernel)
        .add(cell)
        .add(step.state().count())
        .add(step.state().size(1))
        .add((long) cell.gates())
        .in(step.live());
  }

  @Override
  public boolean layerNorm(
      Strided x, @Nullable Strided weight, @Nullable Strided bias, double epsilon, Strided out) {
    return rows.run(
        "layer_norm",
        x,
        (call, dense) ->
            call.add(epsilon)
                .reads(dense.read(x))
                .reads(dense.readIfAny(weight))
                .reads(dense.readIfAny(bias))
                .absent()
                .writes(dense.written(out))
                .absent());
  }

  @Override
  public boolean layerNormGradients(
      Strided upstream,
      Strided x,
      Strided weight,
      double epsilon,
      Strided byInput,
      Strided byWeight,
      Strided byBias) {
    try (DenseOperands shared = new DenseOperands(x.backend())) {
      Strided given = shared.read(upstream);
      Strided values = shared.read(x);
      Strided moments = shared.scratch(DType.F32, x.count(0, x.rank() - 1), 2);
      boolean taken =
          rows.run(
              "layer_norm_gradient",
              x,
              (call, dense) ->
                  call.add(epsilon)
                      .reads(values)
                      .reads(dense.read(weight))
                      .absent()
                      .reads(given)
                      .writes(byInput)
                      .writes(moments));
      if (taken) {
        columns.sumNormalized(given, values, moments, byBias, byWeight);
      }
      return taken;
    }
  }

  @Override
  public boolean layerNormGradient(
      Strided upstream, Strided x, @Nullable Strided weight, double epsilon, Strided out) {
    return rows.run(
        "layer_norm_gradient",
        x,
        (call, dense) ->
            call.add(epsilon)
                .reads(dense.read(x))
                .reads(dense.readIfAny(weight))
                .absent()
                .reads(dense.read(upstream))
                .writes(dense.written(out))
                .absent());
  }

  @Override
  public boolean sgd(SgdStep step, Strided gradient, Strided weight, @Nullable Strided velocity) {
    List<Double> numbers =
        List.of(
            step.gradientScale(),
            step.weightDecay(),
            step.momentum(),
            step.gain(),
            step.nesterov() ? 1.0 : 0.0,
            step.rate());
    update("sgd", numbers, weight, gradient, weight, velocity, null, null);
    return true;
  }

  @Override
  public boolean adam(
      AdamStep step, Strided gradient, Strided weight, Strided mean, Strided square) {
    List<Double> numbers =
        List.of(
            step.gradientScale(),
            step.weightDecay(),
            step.shrink(),
            step.beta1(),
            step.beta2(),
            step.rootScale(),
            step.epsilon(),
            step.stepSize());
    update("adam", numbers, weight, gradient, weight, mean, square, null);
    return true;
  }

  @Override
  public boolean rmsProp(
      RmsPropStep step,
      Strided gradient,
      Strided weight,
      Strided square,
      @Nullable Strided mean,
      @Nullable Strided velocity) {
    List<Double> numbers =
        List.of(
            step.gradientScale(),
            step.weightDecay(),
            step.alpha(),
            step.epsilon(),
            step.momentum(),
            step.rate());
    update("rms_prop", numbers, weight, gradient, weight, square, mean, velocity);
    return true;
  }

  /** The first of the five operands is only read. */
  private void update(
      String rule, List<Double> numbers, Strided weight, @Nullable Strided... operands) {
    Gathering gathering = gpu.gathering();
    if (gathering != null && TensorList.suits(operands)) {
      gathering.add(new Gathering.ListKernel("optimizers", rule + "_each", numbers), 1, operands);
      return;
    }
    Launch launch = gpu.launch("optimizers", rule, weight.dtype());
    numbers.forEach(launch::add);
    launch.add(weight.count()).in(operands[0]);
    for (int i = 1; i < operands.length; i++) {
      launch.update(operands[i]);
    }
    launch.over(weight.count());
  }
}
