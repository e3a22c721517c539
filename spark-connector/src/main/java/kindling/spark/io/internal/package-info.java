/** Internal: may change in any release. Files at Hadoop URIs. */
package kindling.spark.io.internal;
