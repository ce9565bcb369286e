"""Trains one of the models of `npm run bench -- layers` with PyTorch.

The input is JSON: the model's name, the settings, and the files of the training and held-out examples.
The output is JSON too: an `Outcome` of bench/layers-task.ts.
"""

import json
import sys
import time

import numpy as np
import torch
from torch import nn


def dense():
    return nn.Sequential(nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 10))


def convolutional():
    def block(inputs, outputs):
        return nn.Conv2d(inputs, outputs, 3), nn.ReLU(), nn.Conv2d(outputs, outputs, 3), nn.ReLU(), nn.MaxPool2d(2)

    head = nn.Flatten(), nn.Dropout(0.25), nn.Linear(1024, 512), nn.ReLU(), nn.Dropout(0.5), nn.Linear(512, 10)
    # PyTorch's convolutions on a CPU are fastest with the channels last, where tfjs has them too.
    return nn.Sequential(*block(1, 32), *block(32, 64), *head).to(memory_format=torch.channels_last)


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10_000, 128)
        self.lstm = nn.LSTM(128, 128, batch_first=True)
        self.output = nn.Linear(128, 1)

    def forward(self, words):
        _, (last, _) = self.lstm(self.embedding(words))
        return self.output(last[0])


@torch.no_grad()
def initialize_as_tfjs(model):
    for name, weight in model.named_parameters():
        if name == "embedding.weight":
            weight.uniform_(-0.05, 0.05)
        elif weight.dim() > 1:
            nn.init.xavier_uniform_(weight)
        else:
            weight.zero_()
        if name == "lstm.bias_ih_l0":
            forget_gate = weight.chunk(4)[1]
            forget_gate.fill_(1)


def read(file):
    return torch.from_numpy(np.fromfile(file["path"], file["dtype"]).reshape(file["shape"]))


def read_examples(inputs, targets):
    xs, ys = read(inputs), read(targets)
    return xs.permute(0, 3, 1, 2) if xs.dim() == 4 else xs, ys if ys.shape[1] == 1 else ys.argmax(1)


def accuracy(logits, ys):
    guesses = logits > 0 if logits.shape[1] == 1 else logits.argmax(1)
    return (guesses == ys).float().mean().item()


def main():
    settings = json.load(sys.stdin)
    torch.set_num_threads(settings["threads"])
    torch.manual_seed(1)
    xs, ys = read_examples(*settings["tensors"][:2])
    held_out_xs, held_out_ys = read_examples(*settings["tensors"][2:])
    model = {"dense": dense, "convolutional": convolutional, "lstm": Lstm}[settings["name"]]()
    initialize_as_tfjs(model)
    criterion = nn.BCEWithLogitsLoss() if ys.dim() == 2 else nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(model.parameters(), settings["rate"], settings["betas"], settings["epsilon"])

    began = time.perf_counter()
    epoch_ends, history = [], []
    for _ in range(settings["epochs"]):
        for inputs, targets in zip(xs.split(settings["batch"]), ys.split(settings["batch"]), strict=True):
            optimizer.zero_grad()
            logits = model(inputs)
            loss = criterion(logits, targets)
            loss.backward()
            optimizer.step()
            history.append((loss.item(), accuracy(logits, targets)))
        epoch_ends.append(time.perf_counter() - began)

    with torch.no_grad():
        held_out = accuracy(model.eval()(held_out_xs), held_out_ys)
    print(json.dumps({"epochEnds": epoch_ends, "seconds": epoch_ends[-1], "accuracy": held_out}))


if __name__ == "__main__":
    main()
