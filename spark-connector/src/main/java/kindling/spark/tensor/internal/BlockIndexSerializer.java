package kindling.spark.tensor.internal;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import kindling.spark.tensor.BlockIndex;

/** Writes a block index as its rank and coordinates, a byte each while they are small. */
public final class BlockIndexSerializer extends Serializer<BlockIndex> {
  @Override
  public void write(Kryo kryo, Output output, BlockIndex index) {
    output.writeVarInt(index.dim(), true);
    for (int axis = 0; axis < index.dim(); axis++) {
      output.writeVarLong(index.get(axis), true);
    }
  }

  @Override
  public BlockIndex read(Kryo kryo, Input input, Class<BlockIndex> type) {
    long[] coordinates = new long[input.readVarInt(true)];
    for (int axis = 0; axis < coordinates.length; axis++) {
      coordinates[axis] = input.readVarLong(true);
    }
    return BlockIndex.of(coordinates);
  }
}
