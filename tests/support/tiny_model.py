"""A real model that trains in seconds: the first layers of the smallest SmolLM2."""

import json
import shutil

from review.models.local.catalog import download

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


def cut_model(folder, layers=2):
    from safetensors.torch import load_file, save_file

    whole = download(SMALLEST)
    shutil.copytree(whole, folder, ignore=shutil.ignore_patterns("*.safetensors", "onnx"))
    tensors = load_file(whole / "model.safetensors")
    kept = {k: v for k, v in tensors.items() if ".layers." not in k or int(k.split(".")[2]) < layers}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((whole / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": layers}))
    return str(folder)
