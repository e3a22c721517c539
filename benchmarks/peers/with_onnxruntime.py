"""ONNX Runtime's side of a workload.

Usage: with_onnxruntime.py embed|score-images FOLDER. Prints a line of JSON. FOLDER keeps the
exported ResNet from one run to the next.
"""

import io
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import workloads
from workloads import CORES, RESNET_50


def open_model(path: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options)


def embed() -> float:
    from huggingface_hub import hf_hub_download

    model = open_model(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), CORES
    )
    return workloads.embedding_rate(lambda batch: model.run(None, batch)[0])


def export_resnet(path: Path) -> None:
    import torch
    from transformers import AutoModel

    torch.onnx.export(
        AutoModel.from_pretrained(RESNET_50),
        (torch.randn(2, 3, 224, 224),),
        path,
        input_names=["images"],
        output_names=["maps", "pooled"],
        dynamic_axes={"images": {0: "rows"}},
        dynamo=False,
    )


def score_images(path: Path) -> float:
    """Each task decodes and prepares the files as the model's processor says, on one thread."""
    from PIL import Image
    from pyspark.ml.functions import predict_batch_udf
    from pyspark.sql import SparkSession
    from pyspark.sql.types import ArrayType, FloatType

    def pixels(file: bytes) -> Any:
        image = Image.open(io.BytesIO(file)).resize(
            (256, 256), Image.Resampling.BICUBIC
        )
        values = np.asarray(image.crop((16, 16, 240, 240)), np.float32) / 255
        mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
        return ((values - mean) / std).transpose(2, 0, 1)

    def predictor() -> Any:
        model = open_model(str(path), 1)
        return lambda files: model.run(
            ["pooled"], {"images": np.stack([pixels(file) for file in files])}
        )[0].reshape(len(files), -1)

    builder = SparkSession.builder.master(f"local[{CORES}]")
    spark = builder.config("spark.ui.enabled", False).getOrCreate()
    frame = spark.createDataFrame(
        [(row,) for row in workloads.images()], "input binary"
    )
    predict = predict_batch_udf(
        predictor, return_type=ArrayType(FloatType()), batch_size=8
    )
    scored = frame.cache().withColumn("output", predict("input"))
    rate = workloads.rate_of_second_and_third_pass(
        lambda: len(scored.select("output").collect())
    )
    spark.stop()
    return rate


exported = Path(sys.argv[2], "resnet-50.onnx")
if sys.argv[1] == "score-images" and not exported.exists():
    export_resnet(exported)
workloads.report(rate=embed() if sys.argv[1] == "embed" else score_images(exported))
