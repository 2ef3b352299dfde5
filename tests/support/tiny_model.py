"""A real model that trains in seconds: the first layers of the smallest SmolLM2."""

import json
import shutil
from pathlib import Path

from review.llm.local.catalog import download

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
_ROOT = Path(__file__).parents[2]
_TEXTS = ("training/data/exercises.toml", "review/prompts/unit/templates/*", "tests/support/tuning.py")
_EMBEDDINGS = "model.embed_tokens.weight"
_COMMONEST_TOKENS = 2048


def cut_model(folder, layers=2):
    """It keeps the commonest tokens and the prompts' own, as scoring them all would be most of its work."""
    from safetensors import safe_open
    from safetensors.torch import save_file

    whole = download(SMALLEST)
    left_out = shutil.ignore_patterns("*.safetensors", "onnx", "vocab.json", "merges.txt")
    shutil.copytree(whole, folder, ignore=left_out)
    tokens = _cut_tokenizer(folder / "tokenizer.json")
    with safe_open(whole / "model.safetensors", "pt") as file:
        names = [
            name for name in file.offset_keys() if ".layers." not in name or int(name.split(".")[2]) < layers
        ]
        kept = {name: file.get_tensor(name) for name in names}
    kept[_EMBEDDINGS] = kept[_EMBEDDINGS][tokens]
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((whole / "config.json").read_bytes())
    config |= {"num_hidden_layers": layers, "vocab_size": len(tokens)}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def _cut_tokenizer(path):
    """Returns the old numbers of the tokens kept. Bytes are among the commonest, so any text can be spelt."""
    from tokenizers import Tokenizer

    tokenizer = json.loads(path.read_bytes())
    bpe = tokenizer["model"]
    text = "\n".join(file.read_text() for pattern in _TEXTS for file in _ROOT.glob(pattern))
    words = {*Tokenizer.from_file(str(path)).encode(text).tokens}
    words |= {word for word, number in bpe["vocab"].items() if number < _COMMONEST_TOKENS}
    for pair in reversed(bpe["merges"]):  # each merge follows its parts
        if pair.replace(" ", "") in words:
            words.update(pair.split(" "))
    ordered = sorted(words, key=bpe["vocab"].get)
    numbers = [bpe["vocab"][word] for word in ordered]
    bpe["vocab"] = {word: number for number, word in enumerate(ordered)}
    bpe["merges"] = [pair for pair in bpe["merges"] if pair.replace(" ", "") in words]
    path.write_text(json.dumps(tokenizer))
    return numbers
