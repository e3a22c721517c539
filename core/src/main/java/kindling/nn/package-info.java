/** Layers, losses and networks. A layer describes a computation; a network holds its weights. */
package kindling.nn;
