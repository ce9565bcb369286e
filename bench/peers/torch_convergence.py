"""The PyTorch peer, trained with Adam on the schedule of configs/transformer-tiny.yml.

    python torch_convergence.py CORPUS_DIR SECONDS

After each epoch it prints a line of JSON with the seconds so far and the validation cost per word of a moving
average of the weights. It ends with the first epoch after SECONDS.
"""

import copy
import json
import random
import sys
import time

import torch
from torch_transformer import Transformer, epoch, load_corpus, to_batch

WORDS, RATE, WARMUP = 1024, 0.002, 400


def main():
    began = time.perf_counter()
    corpus, seconds = sys.argv[1], float(sys.argv[2])
    torch.manual_seed(1)
    torch.set_num_threads(2)
    torch.set_flush_denormal(True)
    pairs, vocab = load_corpus(corpus)
    rng = random.Random(1)
    valid = [to_batch(batch) for batch in epoch(load_corpus(corpus, "valid", vocab)[0], WORDS, rng)]
    model = Transformer(len(vocab), "tiny", 0.1)
    average = copy.deepcopy(model).eval().requires_grad_(False)
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98), eps=1e-9, fused=True)

    updates = 0
    while time.perf_counter() - began < seconds:
        for batch in map(to_batch, epoch(pairs, WORDS, rng)):
            updates += 1
            optimizer.param_groups[0]["lr"] = RATE * min(updates / WARMUP, (WARMUP / updates) ** 0.5)
            (model(*batch) / len(batch[3])).backward()
            optimizer.step()
            optimizer.zero_grad()
            for averaged, weights in zip(average.parameters(), model.parameters()):
                averaged.lerp_(weights.detach(), 9 / (updates + 9))
        cost = sum(average(*batch, smoothing=0).item() for batch in valid) / sum(len(batch[3]) for batch in valid)
        print(json.dumps({"seconds": time.perf_counter() - began, "cost": cost}), flush=True)


if __name__ == "__main__":
    main()
