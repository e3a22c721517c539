"""Runs Kindling and its peers in turn, and prints the tables of docs/performance.md.

Each run is a process of its own. README.md in this folder says what to install.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import workloads

HERE = Path(__file__).resolve().parent
WORKLOADS = [*workloads.FITS, "embed", "score-images", "kernels"]


def output(*command: object) -> list[dict[str, float]]:
    """The lines of JSON that a command prints."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=3600, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{done.stderr[-4000:]}\n{' '.join(words)} failed")
    return [json.loads(line) for line in done.stdout.splitlines() if line[:1] == "{"]


@dataclass
class Side:
    name: str
    program: str
    arguments: list[object]
    rates: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def run(self) -> None:
        start = time.perf_counter()
        lines = output(sys.executable, HERE / self.program, *self.arguments)
        self.seconds.append(time.perf_counter() - start)
        self.rates.append(lines[-1]["rate"])
        print(self.arguments[0], self.name, f"{self.rates[-1]:.1f}", file=sys.stderr)

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)


def peers(workload: str, folder: str) -> list[Side]:
    """Each has run once. Of PyTorch's two ways to train, the slower is left out."""
    runtime = Side("ONNX Runtime", "with_onnxruntime.py", [workload, folder])
    single = Side("PyTorch", "with_pytorch.py", [workload])
    several = Side("PyTorch, DDP", "with_pytorch.py", [workload, workloads.CORES])
    sides = {"embed": [single, runtime], "score-images": [runtime]}.get(
        workload, [single, several]
    )
    for side in sides:
        side.run()
    return [max(sides, key=lambda side: side.rate)] if several in sides else sides


def rounded(value: float) -> str:
    """To three digits."""
    digits = 2 - math.floor(math.log10(value))
    return f"{round(value, digits):,.{max(0, digits)}f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def compare(workload: str, turns: int, openblas: str, folder: str) -> None:
    ours = Side("Kindling", "with_kindling.py", [workload])
    ours.run()
    others = peers(workload, folder)
    for _ in range(turns - 1):
        for side in (ours, *others):
            side.run()
    speeds = [output(openblas, HERE / "with_openblas.py")[0] for _ in range(turns)]
    limit = statistics.median(one["rate"] for one in speeds) / workloads.flop(workload)
    for peer in others:
        print_row(
            f"`{workload}`",
            rounded(ours.rate),
            f"{peer.name}: {rounded(peer.rate)}",
            f"**{ours.rate / peer.rate:.2f}**",
            f"{ours.rate / limit:.2f}",
            "; ".join(
                f"{statistics.median(side.seconds):.0f}" for side in (ours, peer)
            ),
        )


def compare_kernels(turns: int) -> None:
    times: dict[str, list[tuple[float, float, float]]] = {}
    for _ in range(turns):
        ours = output(HERE.parents[1] / "bin/kindling", "bench", "kernels")
        theirs = output(sys.executable, HERE / "with_pytorch.py", "kernels")[0]
        for line in ours:
            if (name := str(line["kernel"])) in theirs:
                turn = (
                    theirs[name],
                    line["microseconds"],
                    line["microseconds_in_a_scope"],
                )
                times.setdefault(name, []).append(turn)
    print()
    print_header("operation", "PyTorch", "plain call", "ratio", "in a scope", "ratio")
    ratios = []
    for name, each in times.items():
        peer, plain, scoped = map(statistics.median, zip(*each, strict=True))
        ratios.append((peer / plain, peer / scoped))
        print_row(
            name,
            rounded(peer),
            rounded(plain),
            f"{peer / plain:.2f}",
            rounded(scoped),
            f"{peer / scoped:.2f}",
        )
    plain, scoped = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print_row("**geometric mean**", "", "", f"**{plain:.2f}**", "", f"**{scoped:.2f}**")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; by default all"
    )
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument(
        "--openblas", default=sys.executable, help="a Python whose NumPy uses OpenBLAS"
    )
    options = parser.parse_args()
    chosen = options.workloads or WORKLOADS
    if unknown := set(chosen) - set(WORKLOADS):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    output(options.openblas, HERE / "with_openblas.py")
    print_header(
        "workload",
        "examples/s",
        "peer",
        "ratio",
        "share of the limit",
        "seconds from launch; the peer's",
    )
    with tempfile.TemporaryDirectory() as folder:
        for workload in chosen:
            if workload != "kernels":
                compare(workload, options.turns, options.openblas, folder)
    if "kernels" in chosen:
        compare_kernels(options.turns)


main()
