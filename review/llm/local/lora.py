"""PEFT's LoRA adapters, applied by hooks: PEFT itself cannot wrap the packed layers of a CPU."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from review.common.errors import InputError
from review.llm.adapters import CONFIG, WEIGHTS

_DOWN = re.compile(r"base_model\.model\.(.+)\.lora_A\.weight")
# Where a model is published with a vision tower, its files and vLLM use the first prefix for the layers
# that transformers loads under the second.
PUBLISHED_PREFIX, LOADED_PREFIX = "model.language_model.", "model."
_VARIANTS = ("use_dora", "rank_pattern", "alpha_pattern", "fan_in_fan_out", "alora_invocation_tokens")


class Lora:
    def __init__(self, folder: Path, network: Any) -> None:
        config, tensors = _read(folder)
        pairs = {
            found[1]: (down, tensors.get(key.replace(".lora_A.", ".lora_B.")))
            for key, down in tensors.items()
            if (found := _DOWN.fullmatch(key))
        }
        if not pairs or 2 * len(pairs) != len(tensors) or any(map(config.get, _VARIANTS)):
            raise InputError(f"the adapter {folder} is not a plain LoRA of linear layers")
        modules, self._layers = dict(network.named_modules()), []
        for saved, (down, up) in pairs.items():
            name = saved if saved in modules else saved.replace(PUBLISHED_PREFIX, LOADED_PREFIX, 1)
            shape = [getattr(modules.get(name), side, None) for side in ("in_features", "out_features")]
            if up is None or shape != [down.shape[1], up.shape[0]]:
                base = config.get("base_model_name_or_path") or "another"
                raise InputError(f"the adapter {folder} does not fit this model; it was made for {base}")
            rank = len(down)
            scale = config.get("lora_alpha", rank) / (math.sqrt(rank) if config.get("use_rslora") else rank)
            device = next(modules[name].parameters(), down).device
            down, up = (each.to(device, network.dtype) for each in (down, up * scale))
            self._layers.append((modules[name], partial(_add, down, up)))

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for module, hook in self._layers:
                hooks.enter_context(module.register_forward_hook(hook))
            yield


def _add(down: torch.Tensor, up: torch.Tensor, _: object, inputs: Any, output: torch.Tensor) -> torch.Tensor:
    linear = torch.nn.functional.linear
    return output + linear(linear(inputs[0].to(down.dtype), down), up)


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"the adapter {folder} is not a folder that holds {WEIGHTS}")
    try:
        return dict(json.loads((folder / CONFIG).read_bytes())), load_file(folder / WEIGHTS)
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise InputError(f"cannot read the adapter {folder}: {error}") from error
