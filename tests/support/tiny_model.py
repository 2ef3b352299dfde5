"""A real model that trains in seconds: the first layers of the smallest SmolLM2."""

import json
import shutil

from review.models.local.catalog import download

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
ALL_TOKENS = 49152
_EMBEDDINGS = "model.embed_tokens.weight"


def cut_model(folder, layers=2, tokens=8192):
    """Only the commonest tokens are kept, as scoring them all is most of the work of so few layers."""
    from safetensors.torch import load_file, save_file

    whole = download(SMALLEST)
    left_out = shutil.ignore_patterns("*.safetensors", "onnx", "vocab.json", "merges.txt")
    shutil.copytree(whole, folder, ignore=left_out)
    tensors = load_file(whole / "model.safetensors")
    kept = {k: v for k, v in tensors.items() if ".layers." not in k or int(k.split(".")[2]) < layers}
    save_file(
        kept | {_EMBEDDINGS: kept[_EMBEDDINGS][:tokens]}, folder / "model.safetensors", {"format": "pt"}
    )
    config = json.loads((whole / "config.json").read_bytes())
    config |= {"num_hidden_layers": layers, "vocab_size": tokens}
    (folder / "config.json").write_text(json.dumps(config))
    _cut_tokenizer(folder / "tokenizer.json", tokens)
    return str(folder)


def _cut_tokenizer(path, tokens):
    """Bytes come first and each merge follows its parts, so what is left still spells any text."""
    tokenizer = json.loads(path.read_bytes())
    bpe = tokenizer["model"]
    bpe["vocab"] = {word: number for word, number in bpe["vocab"].items() if number < tokens}
    bpe["merges"] = [pair for pair in bpe["merges"] if pair.replace(" ", "") in bpe["vocab"]]
    path.write_text(json.dumps(tokenizer))
