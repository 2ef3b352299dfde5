"""Model folders with the default models' architectures and random weights. Nothing is downloaded."""

from pathlib import Path
from typing import Any

import peft
import tokenizers
import torch
import transformers

from review.llm.local.hardware import Hardware

_COLUMNS = (
    "model_type",
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "vocab_size",
    "tie_word_embeddings",
)
_ROWS = {
    "Qwen/Qwen3.8-27B": ("qwen3_5", 64, 5120, 17408, 24, 4, 248_320, False),
    "Qwen/Qwen3.5-4B": ("qwen3_5", 32, 2560, 9216, 16, 4, 248_320, True),
    "ibm-granite/granite-3.3-2b-instruct": ("granite", 40, 2048, 8192, 32, 8, 49_159, True),
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": ("llama", 24, 2048, 8192, 32, 32, 49_152, True),
}
SHAPES: dict[str, dict[str, Any]] = {
    name: dict(zip(_COLUMNS, row, strict=True)) for name, row in _ROWS.items()
}
SHAPES["Qwen/Qwen3.8-27B"]["linear_num_value_heads"] = 48

_SMALL = {
    "num_hidden_layers": 2,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 320,
    # With the usual 0.02 every token is about as likely as any other, and a wrong mask would not show.
    "initializer_range": 0.1,
}
_SMALL_HYBRID = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 1,
    "linear_num_value_heads": 2,
}
_GRANITE_SCALES = {"attention_multiplier": 0.1, "residual_multiplier": 0.5, "embedding_multiplier": 2.0}
SMALL_SHAPES: dict[str, dict[str, Any]] = {
    "qwen3_5": {"model_type": "qwen3_5", **_SMALL, **_SMALL_HYBRID},
    "granite": {"model_type": "granite", **_SMALL, **_GRANITE_SCALES},
    "llama": {"model_type": "llama", **_SMALL, "num_key_value_heads": 4, "tie_word_embeddings": True},
}

_START, _END = "<|im_start|>", "<|im_end|>"
_CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_model(folder: Path, shape: dict[str, Any], hardware: Hardware) -> None:
    tokenizer = _byte_tokenizer()
    tokenizer.save_pretrained(folder)
    settings: dict[str, Any] = shape | {
        "max_position_embeddings": 8192,
        "eos_token_id": tokenizer.eos_token_id,
    }
    kind = settings.pop("model_type")
    loader: Any = transformers.AutoModelForCausalLM
    if kind == "qwen3_5":
        # These are published with a vision tower, which changes the name of every other weight.
        loader = transformers.AutoModelForImageTextToText
        vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 1}
        settings = {
            "text_config": settings,
            "vision_config": vision | {"out_hidden_size": shape["hidden_size"]},
            "tie_word_embeddings": shape.get("tie_word_embeddings", False),
        }
    torch.manual_seed(0)
    with torch.device(hardware.device):
        config = transformers.AutoConfig.for_model(kind, **settings)
        network = loader.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(folder, max_shard_size="4GB")


def write_adapter(folder: Path, model: Path) -> None:
    """A new LoRA changes nothing until it is trained, so both halves of this one are random."""
    torch.manual_seed(1)
    settings = peft.LoraConfig(
        r=8, lora_alpha=16, target_modules="all-linear", init_lora_weights=False, task_type="CAUSAL_LM"
    )
    tuned = peft.get_peft_model(load_plainly(model), settings)
    tuned.save_pretrained(str(folder), save_embedding_layers=False)


def load_plainly(model: Path, adapter: Path | None = None) -> Any:
    """On the CPU in float32, by transformers and PEFT alone."""
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(
        model, dtype=torch.float32, attn_implementation="eager"
    )
    return peft.PeftModel.from_pretrained(network, adapter, torch_device="cpu") if adapter else network


def _byte_tokenizer() -> Any:
    """One token for each byte, so the text of an ASCII reply tells which tokens were chosen."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({each: n for n, each in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    core.add_special_tokens([_START, _END])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token=_END, pad_token=_END, chat_template=_CHAT_TEMPLATE
    )
