"""Counts what PyTorch launches in a step of torch_transformer.py on a GPU, without one.

    python torch_step_model.py BATCHES.json --vocabulary 32000 [--size tiny|base]

BATCHES.json is a list of batches, each with the lengths of its "source" and "target" sentences. The model runs on fake
tensors, which have shapes and types but no memory, under bfloat16 autocast with fused attention and fused Adam.
The last line printed is JSON with the launches of all the steps. docs/gpu-estimate.md has the rules.
"""

import argparse
import json
import math
from pathlib import Path
from unittest.mock import patch

import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch_transformer import SIZES, Transformer, to_batch

aten = torch.ops.aten

PRODUCTS = {aten.mm, aten.addmm, aten.bmm}
# These give a tensor a place or another shape, and launch nothing.
FREE = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided, aten._unsafe_view}
# The argument that an op uses only for its shape, or only overwrites.
UNREAD = {op: "self" for op in (aten.copy_, aten.fill_, aten.zero_, aten.zeros_like, aten.ones_like, aten.new_zeros)}
UNREAD[aten.nll_loss_backward] = "self"
# The argument of which an op reads only as many elements as it picks.
PICKED_FROM = {aten.embedding: "weight", aten.index: "self", aten.nll_loss_forward: "self"}


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def bytes_of(tensor):
    """Along a dimension that is broadcast, the same elements are used again."""
    if tensor.numel() == 0:
        return 0
    return tensor.element_size() * math.prod(size for size, stride in zip(tensor.shape, tensor.stride()) if stride)


def bytes_moved(op, arguments, result):
    """Each input is read once and each output is written once. An array that is updated is both."""
    packet = op.overloadpacket
    read = {name: tensors_in(value) for name, value in arguments.items() if name != UNREAD.get(packet)}
    updated = [each.name for each in op._schema.arguments if each.alias_info and each.alias_info.is_write]
    if packet is aten._fused_adam_:
        # It writes the gradients only to undo a loss scale.
        updated.remove("grads")
    written = tensors_in([arguments.get(name) for name in updated] if updated else result)
    picked = 0
    if packet in PICKED_FROM:
        (table,) = read.pop(PICKED_FROM[packet])
        picked = table.element_size() * arguments.get("target", written[0]).numel()
    distinct = {id(tensor): tensor for tensor in tensors_in(read)}
    return picked + sum(map(bytes_of, [*distinct.values(), *written]))


class Counter(TorchDispatchMode):
    """Notes one launch for each op that reaches the GPU."""

    def __init__(self):
        super().__init__()
        self.launches = []
        self.waits = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        packet = op.overloadpacket
        is_view = op.is_view or torch.Tag.inplace_view in op.tags
        if op.namespace != "aten" or is_view or packet in FREE or not tensors_in([args, result]):
            return result
        self.waits += packet is aten._local_scalar_dense
        arguments = dict(zip((each.name for each in op._schema.arguments), args)) | (kwargs or {})
        is_product = packet in PRODUCTS
        self.launches.append(
            {
                "name": packet.__name__,
                "kind": "product" if is_product else "kernel",
                "bytes": bytes_moved(op, arguments, result),
                "flop": 2 * result.numel() * args[-1].size(-2) if is_product else 0,
            }
        )
        return result


# A build for the CPU cannot run a backward pass on fake CUDA tensors. So the tensors are the CPU's, and the three
# functions of this model for which a GPU takes other ops are replaced by those ops.


def cuda_attention(q, k, v, attn_mask=None, dropout_p=0.0, is_causal=False):
    bias = None
    if attn_mask is not None:
        bias = torch.zeros_like(attn_mask, dtype=q.dtype).masked_fill_(attn_mask.logical_not(), -math.inf)
        bias = bias.expand(*q.shape[:3], k.size(2))
    return aten._scaled_dot_product_efficient_attention(q, k, v, bias, True, dropout_p, is_causal)[0]


def cuda_dropout(x, p, training, inplace):
    return aten.native_dropout(x, p, training)[0] if p > 0 else x


def cuda_cross_entropy(logits, labels, label_smoothing, reduction):
    """The CPU's autocast converts the logits to float32. CUDA's converts only the log-probabilities."""
    log_probabilities = logits.log_softmax(-1)
    right = F.nll_loss(log_probabilities.float(), labels, reduction=reduction)
    spread = (-log_probabilities.sum(-1, dtype=torch.float32)).masked_fill_(labels == -100, 0).sum()
    return (1 - label_smoothing) * right + spread * (label_smoothing / logits.size(-1))


AS_ON_CUDA = {
    "scaled_dot_product_attention": cuda_attention,
    "dropout": cuda_dropout,
    "cross_entropy": cuda_cross_entropy,
}


def batch_of(lengths):
    """The words themselves change no count."""
    return to_batch([([2] * source, [2] * target) for source, target in zip(lengths["source"], lengths["target"])])


def step(model, optimizer, batch):
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(*batch)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches")
    parser.add_argument("--vocabulary", type=int, required=True)
    parser.add_argument("--size", choices=SIZES, default="base")
    parser.add_argument("--dropout", type=float, default=0.1)
    args = parser.parse_args()
    batches = [batch_of(lengths) for lengths in json.loads(Path(args.batches).read_text())]
    padded = sum(source.numel() + target.numel() for source, _, target, _ in batches)

    with FakeTensorMode() as fake, patch.multiple(F, **AS_ON_CUDA):
        model = Transformer(args.vocabulary, args.size, args.dropout)
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        batches = [[fake.from_tensor(tensor) for tensor in batch] for batch in batches]
        # The first step also makes Adam's moments.
        step(model, optimizer, batches[0])
        with Counter() as counter:
            for batch in batches:
                step(model, optimizer, batch)
    counts = {"launches": counter.launches, "waits": counter.waits, "paddedWords": padded}
    print(json.dumps({"version": torch.__version__, **counts}))


if __name__ == "__main__":
    main()
