"""Times PyTorch's matrix product on one thread.

Each line of input is JSON: m, n, k, whether a and b are stored transposed, and the repeats.
Each line of output is the seconds that the repeats took.
"""

import json
import sys
import time

import torch

torch.set_num_threads(1)
for line in sys.stdin:
    m, n, k, transpose_a, transpose_b, repeats = json.loads(line)
    a = torch.rand(k, m).t() if transpose_a else torch.rand(m, k)
    b = torch.rand(n, k).t() if transpose_b else torch.rand(k, n)
    c = torch.mm(a, b)
    start = time.perf_counter()
    for _ in range(repeats):
        torch.mm(a, b, out=c)
    print(time.perf_counter() - start, flush=True)
