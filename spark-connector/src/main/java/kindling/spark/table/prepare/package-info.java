/**
 * Internal: turns a table's columns into a preparation and a default network. For raw columns,
 * start reading at {@link kindling.spark.table.prepare.PreparedTable}; for columns that hold
 * numbers already, at {@link kindling.spark.table.prepare.Standardizer}.
 */
package kindling.spark.table.prepare;
