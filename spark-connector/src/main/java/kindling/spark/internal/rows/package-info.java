/** Internal: finds a frame's columns, encodes their cells as bytes, and sums them exactly. */
package kindling.spark.internal.rows;
