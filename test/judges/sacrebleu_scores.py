"""Prints what sacreBLEU makes of each case in a JSON file."""

import json
import sys
from unittest import mock

import numpy
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest


def compare(case, metrics, references):
    """The paired bootstrap: with the case's own resamples if it has them."""
    generator = numpy.random.default_rng
    if "resamples" in case:
        generator = mock.Mock()
        generator.return_value.choice.return_value = numpy.array(case["resamples"])
    systems = [(str(i), lines) for i, lines in enumerate(case["systems"])]
    with mock.patch("numpy.random.default_rng", generator):
        signatures, results = PairedTest(systems, metrics, references, test_type="bs")()
    return {
        name: {
            "signature": str(signatures[name]),
            "systems": [
                {key: float(value) for key, value in vars(result).items() if value is not None}
                for result in results[name]
            ],
        }
        for name in signatures
    }


def judge(case):
    metrics = {"BLEU": BLEU(tokenize=case["tokenize"], force=True), "chrF2": CHRF()}
    references = list(zip(*case["references"], strict=True))
    if len(case["systems"]) > 1:
        return compare(case, metrics, references)
    return {
        name: {
            "score": metric.corpus_score(case["systems"][0], references).score,
            "signature": str(metric.get_signature()),
        }
        for name, metric in metrics.items()
    }


with open(sys.argv[1], encoding="utf-8") as file:
    print(json.dumps([judge(case) for case in json.load(file)]))
