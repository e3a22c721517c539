/** Internal: may change in any release. What trainers and the command line need of a network. */
package kindling.nn.internal;
