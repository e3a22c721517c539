/** The training loop, its settings and what it reports. */
package kindling.train;
