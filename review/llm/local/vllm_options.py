"""How to start vLLM on this hardware."""

import os
from dataclasses import replace

from review.llm.local.hardware import Hardware

CONTEXT_TOKENS = 16_384  # the largest unit, its prompt and a reply; more only costs memory
_ADAPTERS_AT_ONCE = 4  # the three roles, and one that is being promoted
_ADAPTER_RANK = 64
# Qwen3.5 and 3.8 keep a state for each, and vLLM does not start if its default of up to 1,024 do not fit.
_SEQUENCES_AT_ONCE = 64


def usable_part(hardware: Hardware) -> Hardware:
    """Attention heads are divided among the GPUs, so their number is a power of two."""
    devices = 1 << hardware.devices.bit_length() - 1
    return replace(hardware, devices=devices, memory_gib=hardware.memory_gib * devices / hardware.devices)


def vllm_arguments(model: str, model_context: int | None, hardware: Hardware, with_lora: bool) -> list[str]:
    arguments = ["--model", model, "--dtype", str(hardware.dtype).removeprefix("torch.")]
    arguments += ["--max-model-len", str(min(CONTEXT_TOKENS, model_context or CONTEXT_TOKENS))]
    arguments += ["--enable-prefix-caching", "--enable-prompt-tokens-details"]
    # A model's own sampling defaults, such as a repetition penalty, would distort code and probabilities.
    arguments += ["--generation-config", "vllm"]
    # The default engine compiles each pattern before its first token, which took 15 s on two cores.
    arguments += ["--structured-outputs-config", '{"backend": "guidance"}']
    if with_lora:
        arguments += [
            "--enable-lora",
            "--max-loras",
            str(_ADAPTERS_AT_ONCE),
            "--max-lora-rank",
            str(_ADAPTER_RANK),
        ]
    if hardware.device == "cuda":
        arguments += ["--max-num-seqs", str(_SEQUENCES_AT_ONCE)]
        return [*arguments, "--tensor-parallel-size", str(usable_part(hardware).devices)]
    # Only whole blocks are cached, and a CPU's default of 128 tokens is a third of a unit's prompt.
    return [*arguments, "--block-size", "32", "--enforce-eager"]


def vllm_variables(hardware: Hardware, api_key: str | None, swaps: bool = False) -> dict[str, str]:
    defaults = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "VLLM_HOST_IP": "127.0.0.1"}
    if swaps:
        defaults["VLLM_ALLOW_RUNTIME_LORA_UPDATING"] = "True"
    if hardware.device == "cpu":
        defaults |= {"VLLM_CPU_KVCACHE_SPACE": "4", "GLOO_SOCKET_IFNAME": "lo"}
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("CUPPER_", "GITHUB_", "GH_"))
    }
    return defaults | own | ({"VLLM_API_KEY": api_key} if api_key else {})
