"""A small sentence encoder in ONNX, which needs no torch."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from review.common.errors import ModelError

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 128
_REMEMBERED = 4096

Matrix = NDArray[np.floating[Any]]


class Encoder:
    def __init__(self, name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        try:
            onnxruntime.disable_telemetry_events()
            self._tokenizer = Tokenizer.from_file(_find(name, ["tokenizer.json"]))
            self._network = onnxruntime.InferenceSession(
                _find(name, _NETWORKS), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # none of the three libraries has a base class of its own
            raise ModelError(f"cannot load the encoder {name}: {str(error).partition(chr(10))[0]}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._vector = lru_cache(_REMEMBERED)(self._encode)

    def __call__(self, texts: Sequence[str]) -> Matrix:
        """A row of length 1 for each text."""
        return np.array([self._vector(text) for text in texts])

    def _encode(self, text: str) -> Matrix:
        """One at a time: a quantised network's output depends on what else is in its batch."""
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._network.run(None, {each.name: given[each.name] for each in self._network.get_inputs()})
        vector: Matrix = states[0][0].mean(axis=0, dtype=np.float64)
        return vector / np.linalg.norm(vector)


@cache
def open_encoder(name: str | None) -> Encoder:
    return Encoder(name or DEFAULT_ENCODER)


def _find(name: str, files: Sequence[str]) -> str:
    """Once a file is cached, no host is asked."""
    if Path(name).is_dir():
        return str(
            next((path for each in files if (path := Path(name, each)).exists()), Path(name, files[0]))
        )
    for each in files:
        if isinstance(cached := try_to_load_from_cache(name, each), str):
            return cached
    try:
        return hf_hub_download(name, files[0])
    except OSError:
        if len(files) == 1:
            raise
        return _find(name, files[1:])
