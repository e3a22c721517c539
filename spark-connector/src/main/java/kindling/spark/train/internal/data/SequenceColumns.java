package kindling.spark.train.internal.data;

import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import kindling.DType;
import kindling.nn.NamedTensors;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.Plan;
import kindling.nn.internal.Sequences;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.RowFormat;
import kindling.train.internal.LossTerm;
import kindling.train.internal.LossTerms;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a fit's columns may have rows of unequal length: the network's bags, its input
 * of sequences, and labels for each of its steps.
 */
final class SequenceColumns {
  private final Plan plan;
  private final LossTerms terms;
  private final Sequences sequences;
  private final Map<String, BagInput> bags;

  /** Why the input's rows must have one length; empty if they need not. */
  private final String advice;

  /** {@code ranks} has the number of axes in a row of each input. */
  SequenceColumns(Plan plan, LossTerms terms, Map<String, Integer> ranks) {
    this.plan = plan;
    this.terms = terms;
    sequences = plan.sequences(ranks);
    bags = plan.bags(ranks);
    String cannot = "; they cannot be padded, because ";
    if (sequences.obstacle() != null) {
      advice = sequences.advice();
    } else if (sequences.mask() != null) {
      advice = cannot + "the layers read a paddingMask; give them lengths(\"lengths\") instead";
    } else if (terms.list().stream().anyMatch(this::countsPadding)) {
      advice =
          cannot
              + "the loss would count the padding; crossEntropy, nll and nextToken can ignore steps";
    } else {
      advice = "";
    }
  }

  private boolean countsPadding(LossTerm term) {
    return sequences.output(term.output(plan)) == Sequences.Output.STEP
        && term.ignoredLabel().isEmpty();
  }

  String advice() {
    return advice;
  }

  /** The input from which the layers read the lengths. */
  @Nullable String lengths() {
    return sequences.lengths();
  }

  /** The encoders, in order, with padding or advice for those that concern the sequences. */
  List<CellEncoder> adapt(List<CellEncoder> encoders) {
    boolean padded =
        advice.isEmpty() && (plan.takesText() || encoders.stream().anyMatch(this::holdsSequences));
    boolean hasLengths =
        encoders.stream().anyMatch(each -> each.field().input().equals(NamedTensors.LENGTHS));
    RowFormat.Lengths supplied =
        hasLengths
            ? RowFormat.Lengths.NEVER
            : NamedTensors.LENGTHS.equals(sequences.lengths())
                ? RowFormat.Lengths.ALWAYS
                : RowFormat.Lengths.IF_ROWS_DIFFER;
    return encoders.stream()
        .map(
            encoder -> {
              if (bags.containsKey(encoder.field().input())) {
                return encoder.asBags(bags.get(encoder.field().input()));
              }
              if (holdsSequences(encoder)) {
                return padded
                    ? encoder.padding(new RowFormat.Filler(0, supplied))
                    : encoder.advising(advice);
              }
              return padded ? asStepLabels(encoder) : encoder;
            })
        .toList();
  }

  private boolean holdsSequences(CellEncoder encoder) {
    return encoder.isArray() && encoder.field().input().equals(sequences.input());
  }

  private CellEncoder asStepLabels(CellEncoder encoder) {
    for (LossTerm term : terms.list()) {
      if (term.label().equals(encoder.field().input())
          && encoder.isArray()
          && sequences.output(term.output(plan)) != Sequences.Output.ROW) {
        OptionalLong ignored = term.ignoredLabel();
        return ignored.isPresent() && encoder.field().dtype() != DType.BOOL
            ? encoder.padding(new RowFormat.Filler(ignored.getAsLong(), RowFormat.Lengths.NEVER))
            : encoder.advising("; only class numbers can be padded");
      }
    }
    return encoder;
  }
}
