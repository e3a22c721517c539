package kindling.spark.tensor;

import java.util.Arrays;
import kindling.DType;
import kindling.DataException;
import kindling.ShapeException;
import kindling.spark.tensor.internal.operations.Products;
import kindling.tensor.Eigh;
import kindling.tensor.Tensor;

/** The principal components of a matrix whose rows are observations. Its tensors are local. */
public final class Pca {
  private final Tensor mean;
  private final Tensor components;
  private final Tensor variances;
  private final Tensor ratios;

  /** In each component, the entry of the largest magnitude is made positive. */
  private Pca(Tensor mean, Tensor components, Tensor variances, double total, DType dtype) {
    Tensor signs = components.gather(1, components.abs().argmax(1, true)).sign();
    this.mean = mean.to(dtype);
    this.components = components.mul(signs).to(dtype);
    this.variances = variances.to(Products.accumulated(dtype));
    ratios = (total == 0 ? variances : variances.div(total)).to(dtype);
  }

  static Pca of(DistributedTensor x, int k) {
    long rows = x.size(0);
    if (rows < 2) {
      throw new ShapeException(
          "pca: " + Arrays.toString(x.shape()) + ": a variance needs at least two rows");
    }
    Tensor mean = x.to(DType.F64).mean(0).collect();
    if (mean.isFinite().all().item() == 0) {
      throw new DataException(
          "pca: column "
              + mean.isFinite().logicalNot().nonzero().toLongArray()[0]
              + " holds NaN or an infinity; drop such rows or fill them in");
    }
    DistributedTensor centered = x.to(DType.F64).sub(mean);
    if (x.size(1) > TruncatedSvd.EXACT_SIDE) {
      DistributedSvd svd = TruncatedSvd.leading(centered.to(Products.accumulated(x.dtype())), k);
      double total = centered.square().sum().item() / (rows - 1);
      return new Pca(mean, svd.vh().collect(), svd.s().square().div(rows - 1), total, x.dtype());
    }
    DistributedTensor inRows = centered.inWholeRows();
    Eigh eigh = inRows.t().matmul(inRows).collect().div(rows - 1).eigh();
    Tensor variances = eigh.values().flip(0).clampMin(0L);
    return new Pca(
        mean,
        eigh.vectors().flip(1).narrow(1, 0, k).t(),
        variances.narrow(0, 0, k),
        variances.sum().item(),
        x.dtype());
  }

  /** The mean of each column. */
  public Tensor mean() {
    return mean;
  }

  /** A row of length one for each component, by falling variance. */
  public Tensor components() {
    return components;
  }

  /** The variance along each component, as for a sample. It is F32 for half-precision rows. */
  public Tensor explainedVariance() {
    return variances;
  }

  /** Each component's share of the total variance. */
  public Tensor explainedVarianceRatio() {
    return ratios;
  }

  /** Each row's coordinates along the components. */
  public DistributedTensor transform(DistributedTensor rows) {
    return rows.to(mean.dtype()).sub(mean).matmul(components.t());
  }
}
