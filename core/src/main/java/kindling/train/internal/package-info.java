/** Internal: may change in any release. What the local trainer and the Spark trainer share. */
package kindling.train.internal;
