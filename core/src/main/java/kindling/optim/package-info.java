/** Rules that turn gradients into changes of weights. */
package kindling.optim;
