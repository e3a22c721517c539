package kindling.spark.tensor;

/** How the chunks of a Zarr array are compressed. */
public enum ZarrCompression {
  ZSTD,
  GZIP,
  NONE
}
