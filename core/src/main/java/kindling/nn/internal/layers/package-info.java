/**
 * Internal: the built-in layers that users know only as a {@code Layer}, and the operations and
 * checks that all built-in layers share.
 */
package kindling.nn.internal.layers;
