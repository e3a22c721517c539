/**
 * Internal: a network as a tree of layers with slots for its weights, and what runs, traces and
 * edits that tree.
 */
package kindling.nn.internal.graph;
