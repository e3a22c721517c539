package kindling.spark.tensor.internal;

import kindling.KindlingException;

/** A task needed stored blocks of a deep expression, which only the driver can compute again. */
public final class LostBlocksException extends KindlingException {
  private static final long serialVersionUID = 1;

  public LostBlocksException() {
    super(
        "an executor was lost with stored blocks of a tensor, whose own calls now compute them"
            + " again. In a job of yours, take the RDD, frame or matrix from the tensor again, or"
            + " call checkpoint() first");
  }

  /** Goes by the name, since Spark keeps only the text of an error that it cannot deserialize. */
  public static boolean explains(KindlingException failure) {
    return failure.toString().contains(LostBlocksException.class.getName());
  }
}
