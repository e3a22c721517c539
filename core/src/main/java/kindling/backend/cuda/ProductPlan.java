package kindling.backend.cuda;

import static kindling.backend.cuda.Launch.ceilDiv;

import java.util.List;
import java.util.Objects;
import kindling.DType;

/**
 * How a batch of matrix products is shared among blocks: by the tiles of a kernel, and by spans of
 * {@code span} terms along k. The plan fixes the order of every sum, so it depends on the sizes and
 * the card alone, and never on strides or timings.
 */
record ProductPlan(ProductKernel kernel, int spans, long span) {

  /** Spans are multiples of this, so that each starts aligned and holds whole panels. */
  private static final int GRAIN = 64;

  /** What it takes to start and finish a tile, as a number of terms. */
  private static final int TILE_OVERHEAD = 32;

  /** A second pass costs an allocation and a launch. */
  private static final double PASS_NANOS = 6000;

  /** Where a tile's last block adds the spans, it waits for each in turn. */
  private static final double SPAN_NANOS = 400;

  /** Each partial sum is written and read. */
  private static final double PART_NANOS = 0.004;

  /** Up to so many spans are tried, to even out the last round of blocks. */
  private static final int FEW_SPANS = 8;

  /** The plan with the least estimated time, for an output that is not empty. */
  static ProductPlan of(Card card, DType dtype, long products, long m, long n, long k) {
    return best(card, ProductKernel.multiplying(dtype, card), products, m, n, k, true);
  }

  static ProductPlan best(
      Card card,
      List<ProductKernel> kernels,
      long products,
      long m,
      long n,
      long k,
      boolean splits) {
    ProductPlan best = null;
    double least = Double.POSITIVE_INFINITY;
    for (ProductKernel kernel : kernels) {
      long tiles = products * kernel.tiles(m, n);
      long slots = (long) card.multiprocessors() * kernel.resident;
      for (int choice = 1; choice <= (splits && tiles < 2 * slots ? FEW_SPANS + 1 : 1); choice++) {
        ProductPlan plan =
            split(kernel, k, choice <= FEW_SPANS ? choice : Math.max(1, slots / tiles));
        double nanos = plan.nanos(card, tiles, products * m * n);
        if (nanos < least) {
          best = plan;
          least = nanos;
        }
      }
    }
    return Objects.requireNonNull(best);
  }

  /** Cuts k into at most so many spans. */
  static ProductPlan split(ProductKernel kernel, long k, long spans) {
    long terms = Math.max(1, k);
    long span = ceilDiv(ceilDiv(terms, spans), GRAIN) * GRAIN;
    return new ProductPlan(kernel, (int) ceilDiv(terms, span), Math.min(span, terms));
  }

  private double nanos(Card card, long tiles, long outputs) {
    // A multiprocessor with less than half its blocks waits for memory, and is no sooner done.
    double rounds =
        Math.max(kernel.resident / 2.0, (double) ceilDiv(tiles * spans, card.multiprocessors()));
    long terms = ceilDiv(span, kernel.depth) * kernel.depth + TILE_OVERHEAD;
    double block = (double) kernel.rows * kernel.columns * terms / kernel.speed;
    double adding =
        kernel.addsSpans(spans, tiles) ? PASS_NANOS / 4 + SPAN_NANOS * spans : PASS_NANOS;
    return rounds * block + (spans == 1 ? 0 : adding + PART_NANOS * spans * outputs);
  }
}
