/** Internal: may change in any release. The command line, which starts at {@link Main}. */
package kindling.spark.cli;
