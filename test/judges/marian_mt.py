"""Makes MarianMT models with transformers, and translates and scores with them.

Importing transformers takes seconds, so one process answers many requests. Each line of standard
input is a JSON list of a function's name and its arguments, and gets one line of JSON in reply.
"""

import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import sentencepiece
import torch
import transformers
from transformers import AutoTokenizer, MarianConfig, MarianMTModel, MarianTokenizer

SPECIAL_IDS = {"<pad>": 3, "<unk>": 7, "</s>": 11}
BATCH = 50


def train_segmenter(path, lines, size):
    """Returns its pieces."""
    with open(path, "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=file, vocab_size=size, num_threads=1, minloglevel=2
        )
    model = sentencepiece.SentencePieceProcessor(str(path))
    return [model.id_to_piece(i) for i in range(size) if not model.is_control(i) and not model.is_unknown(i)]


def write_vocabulary(path, pieces):
    """No id is SentencePiece's, and the special tokens are neither first nor last."""
    tokens = sorted(set(pieces))
    random.shuffle(tokens)
    for token, index in SPECIAL_IDS.items():
        tokens.insert(index, token)
    path.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    return len(tokens)


def make_tokenizer(folder, sources, targets, pieces, separate):
    """Returns it, and the sizes of its vocabularies."""
    tags = [line.split()[0] for line in sources if line.startswith(">>")]
    plain = [line.split("<< ")[-1] for line in sources]
    source = train_segmenter(folder / "s.spm", plain, pieces[0]) + tags
    target = train_segmenter(folder / "t.spm", targets, pieces[1])
    sizes = [
        write_vocabulary(folder / "s.json", source if separate else source + target),
        write_vocabulary(folder / "t.json", target if separate else source + target),
    ]
    paths = [str(folder / name) for name in ["s.spm", "t.spm", "s.json", "t.json"]]
    return MarianTokenizer(*paths[: 4 if separate else 3], separate_vocabs=separate), sizes


def encode_pairs(tokenizer, sources, targets):
    batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    return batch


def make(folder, sources, targets, pieces, separate, updates, config):
    """Trains a tokenizer and a model, and saves them."""
    random.seed(1)
    torch.manual_seed(1)
    with tempfile.TemporaryDirectory() as scratch:
        tokenizer, sizes = make_tokenizer(Path(scratch), sources, targets, pieces, separate)
        tokenizer.save_pretrained(folder)
    pad, end = SPECIAL_IDS["<pad>"], SPECIAL_IDS["</s>"]
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": end, "forced_eos_token_id": end}
    model = MarianMTModel(MarianConfig(vocab_size=sizes[0], decoder_vocab_size=sizes[1], **ids, **config))
    model.final_logits_bias.normal_(std=0.5)
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98))
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = 0.01 * min((update + 1) / 20, 1 - update / updates)
        chosen = random.sample(range(len(sources)), 24)
        batch = encode_pairs(tokenizer, [sources[i] for i in chosen], [targets[i] for i in chosen])
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.generation_config.update(bad_words_ids=[[pad], [SPECIAL_IDS["<unk>"]]], max_length=100, num_beams=4)
    model.save_pretrained(folder)


def resave(source, folder, form):
    """Saves a model again: in a type such as float16, in shards, pickled, or with its positions."""
    model = MarianMTModel.from_pretrained(source)
    AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    if form == "positions":
        model._keys_to_ignore_on_save = None
    model.to(getattr(torch, form) if "float" in form else torch.float32)
    model.save_pretrained(folder, max_shard_size="40KB" if form == "shards" else "5GB")
    if form == "pickle":
        Path(folder, "model.safetensors").unlink()
        torch.save(model.state_dict(), Path(folder, "pytorch_model.bin"))


def load(folder):
    model, report = MarianMTModel.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not any(report.values()), report
    return model, AutoTokenizer.from_pretrained(folder)


def translate(folder, lines, options):
    model, tokenizer = load(folder)
    translations = []
    for first in range(0, len(lines), BATCH):
        batch = tokenizer(lines[first : first + BATCH], padding=True, return_tensors="pt")
        translations += tokenizer.batch_decode(model.generate(**batch, **options), skip_special_tokens=True)
    return translations


@torch.no_grad()
def score(folder, sources, targets):
    """The log-probability of each target."""
    model, tokenizer = load(folder)
    batch = encode_pairs(tokenizer, sources, targets)
    logits = model(**batch).logits.transpose(1, 2)
    return (-torch.nn.functional.cross_entropy(logits, batch["labels"], reduction="none").sum(1)).tolist()


def main():
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    functions = {function.__name__: function for function in [make, resave, translate, score]}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            reply = {"result": functions[name](*arguments)}
        except Exception as error:  # noqa: BLE001
            reply = {"error": repr(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
