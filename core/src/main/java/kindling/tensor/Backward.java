package kindling.tensor;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import kindling.KindlingException;
import org.jspecify.annotations.Nullable;

/** One backward pass. It uses no recursion, so a graph may be as deep as memory allows. */
final class Backward {
  private final IdentityHashMap<Node, Visit> visits = new IdentityHashMap<>();

  /** Each node comes after all of its inputs. */
  private final List<Visit> order = new ArrayList<>();

  private static final class Visit {
    final Node node;
    int nextEdge;
    boolean wanted;

    /** The edges that lead here and have not been passed. */
    int uses;

    /** Its place among the inputs whose gradients are handed over early, or -1. */
    int place = -1;

    /** Whether it is wanted, or leads to a node that is. */
    boolean needed;

    @Nullable Tensor gradient;

    Visit(Node node) {
      this.node = node;
    }
  }

  private ObjIntConsumer<@Nullable Tensor> sink = (gradient, place) -> {};
  private List<Tensor> leaves = List.of();

  private Backward() {}

  /** Adds to the stored gradient of each leaf, once all of them have been computed. */
  static void toLeaves(Tensor output, @Nullable Tensor upstream, GradOptions options) {
    Backward pass = new Backward();
    pass.run(
        "backward",
        output,
        upstream,
        node -> node.retains || (node.isLeaf() && node.active),
        options);
    Tape.recording(
        options.createGraph(),
        () -> {
          for (Visit visit : pass.order) {
            if (visit.gradient != null) {
              visit.node.accumulate(visit.gradient);
            }
          }
          return pass;
        });
  }

  /** Stores nothing. The gradient is null for an input that the output does not depend on. */
  static List<@Nullable Tensor> toInputs(
      Tensor output, @Nullable Tensor upstream, List<Tensor> inputs, GradOptions options) {
    Set<Node> wanted = new HashSet<>();
    for (Tensor input : inputs) {
      wanted.add(nodeOf("grad", "input", input));
    }
    Backward pass = new Backward();
    pass.run("grad", output, upstream, wanted::contains, options);
    List<@Nullable Tensor> gradients = new ArrayList<>();
    for (Tensor input : inputs) {
      Visit visit = pass.visits.get(input.node);
      gradients.add(visit == null ? null : visit.gradient);
    }
    return gradients;
  }

  /**
   * Hands over each leaf's gradient, with its place, once the last use of the leaf has been passed.
   */
  static void toSink(Tensor output, List<Tensor> leaves, ObjIntConsumer<@Nullable Tensor> sink) {
    Set<Node> wanted = new HashSet<>();
    leaves.forEach(leaf -> wanted.add(nodeOf("grad", "input", leaf)));
    Backward pass = new Backward();
    pass.sink = sink;
    pass.leaves = leaves;
    pass.run("grad", output, null, wanted::contains, GradOptions.defaults());
  }

  static Node nodeOf(String operation, String role, Tensor x) {
    if (x.node == null || !x.node.active) {
      throw new KindlingException(
          operation
              + ": the "
              + role
              + " "
              + Shapes.text(x)
              + " has no gradient history; call requireGrad() on the inputs first, and compute outside noGrad");
    }
    return x.node;
  }

  private static Tensor seed(String operation, Tensor output, @Nullable Tensor upstream) {
    if (upstream == null) {
      if (output.numel() != 1) {
        throw Shapes.error(
            operation, output, "has more than one element; sum it, or give an upstream gradient");
      }
      return Tensor.onesLike(output);
    }
    if (!upstream.layout().hasShape(output.shape())) {
      throw Shapes.error(
          operation, output, upstream, "the upstream gradient must have the output's shape");
    }
    Kernels.backend(operation, output, upstream);
    // A tensor of its own tells this pass from an earlier one with the same upstream gradient.
    return upstream.to(output.dtype()).reshape(output.shape());
  }

  private void run(
      String operation,
      Tensor output,
      @Nullable Tensor upstream,
      Predicate<Node> wanted,
      GradOptions options) {
    Visit root = discover(nodeOf(operation, "output", output), wanted);
    // Latest first: a use of a weight is then finished with before an earlier use is begun.
    order.sort(Comparator.comparingLong(visit -> visit.node.number));
    boolean before = Tape.setRecording(options.createGraph());
    try {
      root.gradient = seed(operation, output, upstream);
      placeLeaves();
      propagateAll(options.retainGraph());
    } finally {
      Tape.setRecording(before);
    }
  }

  private void placeLeaves() {
    for (int place = 0; place < leaves.size(); place++) {
      Visit leaf = visits.get(leaves.get(place).node);
      if (leaf == null) {
        sink.accept(null, place);
      } else {
        leaf.place = place;
        handOverIfDone(leaf);
      }
    }
  }

  private void propagateAll(boolean retainGraph) {
    for (int i = order.size() - 1; i >= 0; i--) {
      Visit visit = order.get(i);
      propagate(visit, retainGraph);
      for (Edge edge : visit.node.edges) {
        Visit input = inputOf(edge);
        input.uses--;
        handOverIfDone(input);
      }
    }
  }

  private void handOverIfDone(Visit visit) {
    if (visit.uses == 0 && visit.place >= 0) {
      Tensor gradient = visit.gradient;
      visit.gradient = null;
      sink.accept(gradient == null ? null : visit.node.hooked(gradient), visit.place);
    }
  }

  private Visit discover(Node output, Predicate<Node> wanted) {
    Visit root = new Visit(output);
    visits.put(output, root);
    Deque<Visit> path = new ArrayDeque<>();
    path.push(root);
    while (!path.isEmpty()) {
      Visit visit = path.peek();
      List<Edge> edges = visit.node.edges;
      if (visit.nextEdge < edges.size()) {
        Node input = edges.get(visit.nextEdge++).input;
        if (!visits.containsKey(input)) {
          path.push(visits.computeIfAbsent(input, Visit::new));
        }
      } else {
        visit.wanted = wanted.test(visit.node);
        visit.needed = visit.wanted;
        for (Edge edge : edges) {
          Visit input = inputOf(edge);
          input.uses++;
          visit.needed |= input.needed;
        }
        order.add(path.pop());
      }
    }
    return root;
  }

  private Visit inputOf(Edge edge) {
    return Objects.requireNonNull(visits.get(edge.input));
  }

  private void propagate(Visit visit, boolean retainGraph) {
    if (visit.gradient == null) {
      return;
    }
    Tensor gradient = visit.node.hooked(visit.gradient);
    for (Edge edge : visit.node.edges) {
      Visit input = inputOf(edge);
      if (input.needed) {
        Tensor part = edge.follow(visit.node.operation, gradient);
        input.gradient = input.gradient == null ? part : input.gradient.add(part);
        if (!retainGraph) {
          edge.free();
        }
      }
    }
    visit.gradient = visit.wanted ? gradient : null;
  }
}
