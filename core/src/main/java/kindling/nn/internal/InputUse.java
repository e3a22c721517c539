package kindling.nn.internal;

/**
 * What a network's layers do with one of its inputs.
 *
 * @param axis the axis of a row that counts the features or the channels, or else {@link
 *     #EVERY_PLACE} or {@link #NO_AXIS}
 * @param asked whether a layer asks for the input by name
 * @param first whether the input is what the first layer gets
 * @param hashed whether hashed embeddings read it, and no other built-in layer, so that it may hold
 *     strings
 */
public record InputUse(Kind kind, int axis, boolean asked, boolean first, boolean hashed) {
  /** Each value of a row is a feature of its own. */
  public static final int EVERY_PLACE = -1;

  /** All values of a row are of one kind, as the pixels of a flattened image are. */
  public static final int NO_AXIS = -2;

  /** Where an input is used in several ways, the last of these counts. */
  public enum Kind {
    UNUSED,
    /** A user's own layer may read it. */
    UNKNOWN,
    AMOUNTS,
    /** Ids, lengths, a mask or an imported model's input, whose exact values matter. */
    IDS
  }
}
