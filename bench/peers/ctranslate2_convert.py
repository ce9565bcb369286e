"""Converts a model with CTranslate2's own Marian converter, which must be on PYTHONPATH.

ctranslate2_convert.py MODEL.npz VOCAB.spm float32|int8 FOLDER
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ctranslate2.converters import MarianConverter
from sentencepiece import SentencePieceProcessor

POSITIONS = 1024


def marian_positions(width):
    """Without these, the converter takes Hugging Face's sinusoids, whose frequencies differ."""
    frequencies = 1e-4 ** np.linspace(0, 1, width // 2)
    angles = np.outer(np.arange(POSITIONS), frequencies)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def main(model, spm, precision, output, folder):
    with_positions, vocabulary = folder / "model.npz", folder / "vocab.yml"
    weights = dict(np.load(model))
    np.savez(with_positions, Wpos=marian_positions(weights["Wemb"].shape[1]), **weights)

    pieces = SentencePieceProcessor(model_file=spm)
    quoted = (json.dumps(pieces.id_to_piece(i), ensure_ascii=False) for i in range(len(pieces)))
    vocabulary.write_text("".join(f"{piece}: {i}\n" for i, piece in enumerate(quoted)), "utf-8")

    converter = MarianConverter(str(with_positions), [str(vocabulary)])
    converter.convert(output, quantization=precision)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(*sys.argv[1:], Path(scratch))
