"""Makes a base-size model from a Transformer-Tiny, so that it translates much as Tiny does.

    widen_model.py TINY.npz BASE.npz

Each unit is repeated, and a matrix that reads the copies takes their mean. The added layers have
the last layer's weights in another order, and add almost nothing to their input. The match is not
exact, because the sinusoids of the positions depend on the width.
"""

import re
import sys

import numpy as np
import yaml

BASE = {
    "dim-emb": 512,
    "transformer-dim-ffn": 2048,
    "transformer-heads": 8,
    "enc-depth": 6,
    "dec-depth": 6,
}
CONFIG = "special:model.yml"
# What an added sublayer's output is multiplied by. Zeros would not be real work.
FAINT = 1e-3


def repeated(old, new):
    """For each of `new` units, which of `old` units it copies."""
    return np.arange(new) * old // new


def widen(weights, config):
    width, heads = config["dim-emb"], config["transformer-heads"]
    new_width, new_heads = BASE["dim-emb"], BASE["transformer-heads"]
    head, new_head = width // heads, new_width // new_heads
    stream = repeated(width, new_width)
    inner = repeated(config["transformer-dim-ffn"], BASE["transformer-dim-ffn"])
    attention = (repeated(heads, new_heads)[:, None] * head + repeated(head, new_head)).ravel()
    # The units that a matrix reads and writes, by the last letter of its name.
    units = {"o": (attention, stream), "1": (stream, inner), "2": (inner, stream)}
    units |= dict.fromkeys("qkv", (stream, attention))

    wide = {}
    for name, values in weights.items():
        if name == "Wemb":
            # Embeddings are multiplied by the root of the width.
            wide[name] = values[:, stream] * (width / new_width) ** 0.5
        elif name == "decoder_ff_logit_out_b":
            wide[name] = values
        elif "_ln_" in name:
            wide[name] = values[:, stream]
        else:
            rows, columns = units[name[-1]]
            if name[-2] == "W":
                values = values[rows] * (len(values) / len(rows))
            wide[name] = values[:, columns] * ((head / new_head) ** 0.5 if name[-1] == "q" else 1)
    # The output layer sums over the copies.
    for part in ("scale", "bias"):
        wide[f"decoder_l{config['dec-depth']}_ffn_ffn_ln_{part}"] *= (width / new_width) ** 0.5
    return wide


def deepen(weights, side, depth, new_depth):
    """Normalising twice is normalising once, so the last scale and bias move to the new last layer."""
    prefix = f"{side}_l{depth}_"
    last = {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}
    for name, values in last.items():
        if "_ln_" in name:
            added = np.full_like(values, name.endswith("scale"))
        else:
            added = values * (FAINT if re.search("_[Wb][o2]$", name) else 1)
        for layer in range(depth + 1, new_depth + 1):
            # CTranslate2 keeps equal matrices once, which would spare it memory traffic.
            weights[f"{side}_l{layer}_{name}"] = np.roll(added, layer, axis=-1)
        if name.startswith("ffn_ffn_ln_"):
            weights[prefix + name] = added
            weights[f"{side}_l{new_depth}_{name}"] = values


def main(tiny, base):
    weights = dict(np.load(tiny))
    config = yaml.safe_load(weights.pop(CONFIG)[:-1].tobytes())
    weights = widen(weights, config)
    for side, option in (("encoder", "enc-depth"), ("decoder", "dec-depth")):
        deepen(weights, side, config[option], BASE[option])
    weights = {name: np.ascontiguousarray(values) for name, values in weights.items()}
    weights[CONFIG] = np.frombuffer(yaml.safe_dump(config | BASE).encode() + b"\0", np.int8)
    np.savez(base, **weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
