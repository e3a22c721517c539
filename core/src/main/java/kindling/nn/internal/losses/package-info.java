/**
 * Internal: the losses that users know only as a {@code Loss}, and the handling of labels that all
 * built-in losses share.
 */
package kindling.nn.internal.losses;
