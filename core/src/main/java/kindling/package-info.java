/** The values and errors that every other package shares. */
package kindling;
