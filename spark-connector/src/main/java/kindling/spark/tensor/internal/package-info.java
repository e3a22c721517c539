/** Internal: may change in any release. What Spark's serializers must be able to reach. */
package kindling.spark.tensor.internal;
