"""Distributed tensors to and from the files of NumPy and zarr-python."""

import json

import kindling
import numpy as np
import pytest
from kindling import DistributedTensor

pytestmark = pytest.mark.classic

CUBE = np.arange(5 * 7 * 3).reshape(5, 7, 3) * 37 % 251 - 100
DTYPES = ["?", "u1", "i4", "u4", "i8", "f2", "f4", "f8"]
WIDENED = ["i1", "i2", "u2"]


@pytest.fixture
def zarr():
    # Not at the top: a client of Spark Connect collects this file without zarr.
    import zarr

    return zarr


def assert_same(found, expected):
    native = expected.dtype.newbyteorder("=")
    dtype = np.int32 if native.str[1:] in WIDENED else native
    np.testing.assert_array_equal(
        np.asarray(found), expected.astype(dtype), strict=True
    )


def test_numpys_files_load_in_every_dtype_and_order(spark, tmp_path):
    for i, dtype in enumerate(DTYPES + WIDENED):
        array = CUBE.astype("<>"[i % 2] + dtype, order="CF"[i // 2 % 2])
        np.save(tmp_path / "x.npy", array)
        blocks = [(2, 3, 2), (), (2, 7, 3)][i % 3]
        assert_same(
            DistributedTensor.load_npy(spark, tmp_path / "x.npy", blocks), array
        )


@pytest.mark.parametrize(
    ("array", "blocks"),
    [
        (CUBE.astype("f4"), (2, 3, 2)),
        (CUBE > 0, (2, 7, 3)),
        (np.array(2.5), ()),
        (np.zeros((0, 3), "i8"), ()),
    ],
)
def test_both_libraries_read_what_is_saved(spark, zarr, tmp_path, array, blocks):
    x = DistributedTensor.of(spark, array, blocks)
    x.save_npy(tmp_path / "x.npy")
    assert_same(np.load(tmp_path / "x.npy"), array)
    for compression in ["zstd", "gzip", None] if blocks else ["zstd"]:
        x.save_zarr(tmp_path / str(compression), compression)
        written = zarr.open_array(tmp_path / str(compression))
        assert_same(written[...], array)
        names = [codec.to_dict()["name"] for codec in written.compressors]
        assert names == ([compression] if compression else [])


def test_zarrs_arrays_load_with_every_dtype_codec_and_key(spark, zarr, tmp_path):
    compressors = [zarr.codecs.ZstdCodec(), zarr.codecs.GzipCodec(), None]
    for i, dtype in enumerate(DTYPES + WIDENED):
        array = zarr.create_array(
            tmp_path / str(i),
            shape=CUBE.shape,
            chunks=(2, 3, 4),
            dtype=dtype,
            fill_value={"f2": np.nan, "f4": -np.inf, "i1": -7}.get(dtype, 1),
            serializer=zarr.codecs.BytesCodec(endian=["little", "big"][i % 2]),
            compressors=compressors[i % 3],
            chunk_key_encoding={
                "name": ["default", "v2"][i % 2],
                "separator": "/."[i // 2 % 2],
            },
        )
        array[2:] = CUBE[2:].astype(dtype)
        assert_same(DistributedTensor.load_zarr(spark, tmp_path / str(i)), array[...])


def test_a_group_names_its_arrays_which_may_be_scalar_or_empty(spark, zarr, tmp_path):
    group = zarr.open_group(tmp_path, mode="w")
    arrays = {"empty": np.zeros((0, 3)), "scalar": np.array(7)}
    for name, array in arrays.items():
        group.create_array(name, data=array, attributes={"missing_value": np.nan})
        assert_same(DistributedTensor.load_zarr(spark, tmp_path / name), array)
    with pytest.raises(kindling.FormatException, match=r"group.*\[empty, scalar\]"):
        DistributedTensor.load_zarr(spark, tmp_path)


def test_a_fill_value_may_be_spelled_in_hexadecimal(spark, zarr, tmp_path):
    zarr.create_array(tmp_path, shape=(2,), dtype="f4")
    file = tmp_path / "zarr.json"
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"fill_value": "0xc0200000"})
    )
    assert_same(DistributedTensor.load_zarr(spark, tmp_path), np.full(2, -2.5, "f4"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zarr_format": 2}, "version 2.*zarr_format=3"),
        ({"dtype": "u8"}, '"uint64".*astype'),
        ({"dtype": "M8[s]"}, '"numpy.datetime64"'),
        ({"shards": (4,)}, '"sharding_indexed".*no shards'),
        ({"compressors": {"name": "blosc", "configuration": {}}}, '"blosc".*zstd'),
    ],
)
def test_what_is_not_read_is_refused_by_name(spark, zarr, tmp_path, settings, message):
    zarr.create_array(tmp_path, shape=(4,), chunks=(2,), **{"dtype": "f4", **settings})
    with pytest.raises(kindling.FormatException, match=message):
        DistributedTensor.load_zarr(spark, tmp_path)
