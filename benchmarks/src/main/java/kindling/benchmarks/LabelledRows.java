package kindling.benchmarks;

import kindling.tensor.Tensor;

/** What a workload trains on. */
sealed interface LabelledRows permits FashionImages, Tokens, LargeModel.RandomRows {
  Tensor features();

  Tensor labels();
}
