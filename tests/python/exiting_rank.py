"""A rank that ends with its runtime open. test_ranks.py starts two, each as its own program."""

import sys
import time
from pathlib import Path

import numpy as np
import torch.distributed as dist

import perch

rank, folder, ending = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
dist.init_process_group("gloo", (folder / "meeting").as_uri(), rank=rank, world_size=2)
feature = perch.Feature(
    np.full(1 << 20, rank), "file", group=perch.Group(), cluster={"route": "ucx"}
)
dist.barrier()
if rank == 1:
    raise SystemExit(int(ending))
time.sleep(0.5)  # so that the other's interpreter is most likely gone
try:
    print(feature[[len(feature) - 1]].item())
    feature.close()
except perch.PeerError as error:
    print(error)
