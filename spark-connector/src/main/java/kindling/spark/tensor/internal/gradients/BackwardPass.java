package kindling.spark.tensor.internal.gradients;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.TopologicalOrder;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Derivation;
import kindling.spark.tensor.internal.operations.GradientNode;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/**
 * One backward pass. It writes the gradients as expressions, and then computes them together, so
 * that what they have in common is computed once.
 */
public final class BackwardPass {
  private final String operation;
  private final long firstExpression = Expression.count();
  private final Map<GradientNode, DistributedTensor> gradients = new LinkedHashMap<>();

  /**
   * What a pass has computed.
   *
   * @param values those of the tensors that were asked for besides
   * @param stored the gradients by distributed tensors, in the executors' storage
   * @param localTerms a local scalar that has the output's gradient by every local tensor
   */
  public record Result(
      List<Tensor> values, Map<GradientNode, DistributedTensor> stored, Tensor localTerms) {
    public DistributedTensor gradient(DistributedTensor input) {
      DistributedTensor found = stored.get(DISTRIBUTED.node(input));
      return found == null ? BlockTasks.zerosLike(input) : found;
    }

    public List<Tensor> localGradients(List<Tensor> inputs) {
      return localTerms.requiresGrad()
          ? Autograd.grad(localTerms, inputs)
          : inputs.stream().map(Tensor::zerosLike).toList();
    }
  }

  /** An output with no history gives no gradients. */
  BackwardPass(
      String operation,
      DistributedTensor output,
      @Nullable DistributedTensor upstream,
      Predicate<GradientNode> wanted) {
    this.operation = operation;
    GradientNode root = DISTRIBUTED.node(output);
    try (Autograd.NoGrad ignored = Autograd.noGrad()) {
      DistributedTensor seed = seed(output, upstream);
      if (root != null) {
        propagate(root, root.fitted(seed), wanted);
      }
    }
  }

  /** For the gradients by some distributed tensors, and perhaps by all local ones. */
  public static BackwardPass toInputs(
      String operation, DistributedTensor output, List<DistributedTensor> inputs, boolean locals) {
    Set<GradientNode> wanted = new HashSet<>();
    inputs.forEach(input -> wanted.add(GradientTape.nodeOf(operation, "input", input)));
    return new BackwardPass(
        operation, output, null, node -> wanted.contains(node) || (locals && node.local != null));
  }

  /** Adds to the stored gradient of each leaf, once all of them have been computed. */
  public static void toLeaves(DistributedTensor output, @Nullable DistributedTensor upstream) {
    GradientTape.nodeOf("backward", "output", output);
    BackwardPass pass =
        new BackwardPass("backward", output, upstream, node -> node.isLeaf() && node.active);
    Result result = pass.compute(List.of());
    if (result.localTerms().requiresGrad()) {
      result.localTerms().backward();
    }
    result.stored().forEach(GradientNode::accumulate);
  }

  private DistributedTensor seed(DistributedTensor output, @Nullable DistributedTensor upstream) {
    String subject = operation + ": " + Arrays.toString(output.shape());
    if (upstream == null) {
      if (output.numel() != 1) {
        throw new ShapeException(
            subject + " has more than one element; sum it, or give an upstream gradient");
      }
      return DistributedTensor.of(
          output.sparkSession(), Tensor.on(Device.CPU, output.dtype()).ones(output.shape()));
    }
    if (!Arrays.equals(upstream.shape(), output.shape())) {
      throw new ShapeException(
          subject
              + " and "
              + Arrays.toString(upstream.shape())
              + ": the upstream gradient must have the output's shape");
    }
    return upstream.detach();
  }

  private void propagate(
      GradientNode root, DistributedTensor seed, Predicate<GradientNode> wanted) {
    List<GradientNode> order =
        TopologicalOrder.of(
            List.of(root), node -> node.edges.stream().map(GradientNode.Edge::input).toList());
    Set<GradientNode> needed = new HashSet<>();
    for (GradientNode node : order) {
      if (wanted.test(node)
          || node.edges.stream().anyMatch(edge -> needed.contains(edge.input()))) {
        needed.add(node);
      }
    }
    Map<GradientNode, DistributedTensor> sums = new HashMap<>(Map.of(root, seed));
    for (int i = order.size() - 1; i >= 0; i--) {
      GradientNode node = order.get(i);
      DistributedTensor gradient = sums.remove(node);
      if (gradient == null) {
        continue;
      }
      if (wanted.test(node)) {
        gradients.put(node, gradient);
      }
      for (GradientNode.Edge edge : node.edges) {
        if (needed.contains(edge.input())) {
          sums.merge(
              edge.input(),
              edge.input().fitted(edge.gradient().apply(gradient)),
              DistributedTensor::add);
        }
      }
    }
  }

  /** Runs the jobs, in which some other tensors are collected too. */
  public Result compute(List<DistributedTensor> besides) {
    Map<GradientNode, DistributedTensor> stored = new HashMap<>();
    List<Tensor> operands = new ArrayList<>();
    List<DistributedTensor> collected = new ArrayList<>(besides);
    List<DistributedTensor> kept = new ArrayList<>();
    gradients.forEach(
        (node, gradient) -> {
          if (node.local == null) {
            kept.add(
                stored.computeIfAbsent(
                    node, absent -> Derivation.snapshot(Placement.into(gradient, node.grid))));
          } else {
            operands.add(node.local);
            collected.add(gradient);
          }
        });
    List<Tensor> values = Transfers.computeTogether(operation, collected, kept, firstExpression);
    Tensor terms =
        TensorAccess.TENSORS.recording(
            () -> {
              Tensor sum = Tensor.scalar(0);
              for (int i = 0; i < operands.size(); i++) {
                sum =
                    sum.add(
                        operands.get(i).to(Device.CPU).mul(values.get(besides.size() + i)).sum());
              }
              return sum;
            });
    return new Result(values.subList(0, besides.size()), stored, terms);
  }
}
