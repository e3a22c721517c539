/** Internal: the npy and Zarr formats, read and written a block at a time. */
package kindling.spark.tensor.internal.files;
