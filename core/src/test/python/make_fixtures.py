"""Asks PyTorch for the result of every row of the operation table, and stores the answers.

Usage: python make_fixtures.py [FAMILY...]

Needs PyTorch (conda-forge's pytorch-cpu), a JDK and Maven. The tests themselves need no Python.
"""

import gzip
import json
import os
import subprocess
import sys
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

CORE = Path(__file__).resolve().parents[3]
FIXTURES = CORE / "src/test/resources/kindling/tensor/table"
DTYPES = {
    "BOOL": torch.bool,
    "U8": torch.uint8,
    "I32": torch.int32,
    "U32": torch.uint32,
    "I64": torch.int64,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
JAVA_SPELLING = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def questions(families: list[str]) -> list[dict[str, Any]]:
    listing = CORE / "target/test.classpath"
    build = ["mvn", "-B", "-q", "-f", str(CORE / "pom.xml"), "test-compile"]
    build += ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
    subprocess.run(build, check=True)
    classes = [str(CORE / "target/classes"), str(CORE / "target/test-classes")]
    java = ["java", "-cp", os.pathsep.join([*classes, listing.read_text()])]
    java += [f"-Dfamily={','.join(families)}", "kindling.tensor.table.Fixtures"]
    lines = subprocess.check_output(java, text=True).splitlines()
    return [json.loads(line) for line in lines]


def tensor(described: dict[str, Any]) -> torch.Tensor:
    values = [float.fromhex(text) for text in described["values"].split()]
    x = torch.tensor(values, dtype=torch.float64).reshape(described["shape"])
    return x.to(DTYPES[described["dtype"]]).requires_grad_(described["grad"])


def describe(x: torch.Tensor) -> dict[str, Any]:
    values = x.detach().flatten().tolist()
    digits = 13 if x.dtype == torch.float64 else 8
    texts = [
        f"{value:.{digits}g}" if x.is_floating_point() else str(int(value))
        for value in values
    ]
    return {
        "dtype": NAMES[x.dtype],
        "shape": list(x.shape),
        "values": [JAVA_SPELLING.get(text, text) for text in texts],
    }


def upstream(output: torch.Tensor) -> torch.Tensor:
    weights = (torch.arange(output.numel()) * 7 % 11 - 4.5) / 4
    return weights.reshape(output.shape).to(output.dtype)


def results(expression: str, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    names: dict[str, Any] = {"torch": torch, "F": torch.nn.functional}
    names.update(zip("abcdef", inputs, strict=False))
    value = eval(expression, names)
    outputs = [value] if isinstance(value, torch.Tensor) else list(value)
    terms = [(y * upstream(y)).sum() for y in outputs if y.requires_grad]
    if terms:
        wanted = [x for x in inputs if x.requires_grad]
        outputs += torch.autograd.grad(terms, wanted, materialize_grads=True)
    return outputs


def answer(question: dict[str, Any]) -> dict[str, Any]:
    inputs = [tensor(described) for described in question["inputs"]]
    try:
        return {"results": [describe(x) for x in results(question["torch"], inputs)]}
    except (RuntimeError, IndexError, ValueError, TypeError, AssertionError) as error:
        message = str(error).partition("\n")[0][:160]
        # A kernel that PyTorch merely lacks for a dtype says nothing about the right result.
        return {"missing" if "not implemented for" in message else "error": message}


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    lines = defaultdict(list)
    for question in questions(sys.argv[1:]):
        row = {"key": question["key"], **answer(question)}
        lines[question["family"]].append(json.dumps(row, separators=(",", ":")) + "\n")
    for family, rows in lines.items():
        packed = gzip.compress("".join(rows).encode(), mtime=0)
        (FIXTURES / f"{family}.jsonl.gz").write_bytes(packed)
        print(f"{family}: {len(rows)} answers from PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
