package kindling.nn;

import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.Device;
import kindling.backend.Draw;
import kindling.nn.internal.graph.ForwardContext;
import kindling.nn.internal.graph.LayerNode;
import kindling.tensor.Tensor;

/**
 * What a layer may use during one call: its parameters, the mode, the inputs and random numbers.
 */
public final class Pass {
  final ForwardContext context;
  final LayerNode node;

  Pass(ForwardContext context, LayerNode node) {
    this.context = context;
    this.node = node;
  }

  /** False when scoring. */
  public boolean isTraining() {
    return context.mode().training();
  }

  /**
   * Whether this layer declares parameters or statistics and all are {@link Network#freeze frozen}.
   * A layer with running statistics should then use them, as it does when scoring.
   */
  public boolean isFrozen() {
    return !node.ownSlots().isEmpty() && node.ownSlots().stream().allMatch(context::isFrozen);
  }

  /** Whether one parameter or statistic that this layer declares is frozen. */
  public boolean isFrozen(String name) {
    return context.isFrozen(node.slot(name));
  }

  /** Where this pass computes, and where a tensor that the layer makes must be. */
  public Device device() {
    return context.device();
  }

  /** The current value of a parameter or statistic that this layer declares. */
  public Tensor parameter(String name) {
    return context.value(node.slot(name));
  }

  /** The dtype of the network's weights. */
  public DType dtype() {
    return context.dtype();
  }

  /** How many rows this pass has. */
  public long rows() {
    return context.inputs().rows();
  }

  /**
   * Runs a block of this layer. Where the trainer recomputes activations, only {@code x} is kept,
   * and the block runs again in the backward pass. So it may read parameters and children, but no
   * other tensor that needs a gradient.
   */
  public Tensor recomputed(Tensor x, UnaryOperator<Tensor> block) {
    return context.recomputed(x, block);
  }

  public boolean hasInput(String name) {
    return context.inputs().has(name);
  }

  /** One of the network's named inputs, for the rows of this pass. */
  public Tensor input(String name) {
    return context.inputs().get(name);
  }

  /** Runs one of this layer's {@link Layer#children children}. */
  public Tensor forward(String child, Tensor x) {
    return node.visible(node.child(child).forward(context, x));
  }

  /** Runs a child that is a {@link MultiLayer} on its inputs, and gives all its outputs. */
  public NamedTensors forward(String child, NamedTensors inputs) {
    return node.visible(node.child(child).forward(context, inputs));
  }

  /**
   * Uniform values from zero up to one, in the network's dtype. The first size is the number of
   * rows, or a multiple of it. A row's values depend on the seed, the step, its lane and this
   * layer's name, so they are the same however a batch is divided among workers, and however much
   * padding rows with lengths have.
   */
  public Tensor rand(long... shape) {
    return context.random(node, Draw.Distribution.UNIFORM, shape);
  }

  /** Standard normal values, keyed like those of {@link #rand}. */
  public Tensor randn(long... shape) {
    return context.random(node, Draw.Distribution.NORMAL, shape);
  }

  /**
   * Proposes the next value of a running statistic. If this layer runs again in the same pass,
   * {@link #parameter} gives it that value. When the step commits, the statistic becomes the mean
   * of the shards' last proposals, weighted by their rows. Outside training, or if the statistic is
   * frozen, nothing changes.
   */
  public void updateStatistic(String name, Tensor value) {
    context.propose(node.slot(name), value);
  }

  /**
   * Whether each layer's output is being watched, as for a summary, so that layers must not be
   * reordered.
   */
  boolean isObserved() {
    return context.isObserved();
  }

  boolean hasTextLengths() {
    return context.hasTextLengths(node);
  }
}
