"""One process of DistributedDataParallel for bin/links: python links_peer.py RANK SIZE ADDRESS"""

import json
import statistics
import sys
import time

import torch
from torch import distributed, nn

ROWS, WARM_UP, STEPS = 16, 15, 25


def timed_step(model: nn.Module, optimizer: torch.optim.Optimizer) -> float:
    images, labels = torch.rand(ROWS, 784), torch.randint(0, 10, [ROWS])
    began = time.monotonic()
    nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
    optimizer.zero_grad()
    return time.monotonic() - began


def main(rank: int, size: int, address: str) -> None:
    torch.set_num_threads(1)
    distributed.init_process_group(
        "gloo", f"tcp://{address}", rank=rank, world_size=size
    )
    mlp = nn.Sequential()
    for inputs, outputs in [(784, 512), (512, 256)]:
        mlp.extend(nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU()))
    model = nn.parallel.DistributedDataParallel(mlp.append(nn.Linear(256, 10)))
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
    seconds = [timed_step(model, optimizer) for _ in range(WARM_UP + STEPS)]
    distributed.destroy_process_group()
    if rank == 0:
        result = {
            "workload": "links",
            "peer": f"torch {torch.__version__}",
            "executors": size,
            "step_seconds": round(statistics.median(seconds[WARM_UP:]), 3),
        }
        print(json.dumps(result))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
