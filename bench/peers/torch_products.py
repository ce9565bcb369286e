"""Times PyTorch's matrix product on one thread.

Each line of input is JSON: m, n, k, whether a and b are stored transposed, and the repeats.
Each line of output is the seconds that the repeats took.
"""

import json
import os
import sys
import time

# The same conditions as graphgroup's side has: large pages, and operands of 0.5.
os.environ["THP_MEM_ALLOC_ENABLE"] = "1"

import torch

torch.set_num_threads(1)
for line in sys.stdin:
    m, n, k, transpose_a, transpose_b, repeats = json.loads(line)
    a = torch.full((k, m), 0.5).t() if transpose_a else torch.full((m, k), 0.5)
    b = torch.full((n, k), 0.5).t() if transpose_b else torch.full((k, n), 0.5)
    c = torch.mm(a, b)
    start = time.perf_counter()
    for _ in range(repeats):
        torch.mm(a, b, out=c)
    print(time.perf_counter() - start, flush=True)
