/** Internal: L-BFGS over any kind of vector, which local and distributed parameters share. */
package kindling.optim.internal;
