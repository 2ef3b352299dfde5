"""The device, and the number format that is fast on it."""

from dataclasses import dataclass

import psutil
import torch

_GIB = 1 << 30
_MIN_FAST_CPU_CORES = 8


@dataclass(frozen=True)
class Hardware:
    device: str
    dtype: torch.dtype
    memory_gib: float
    packed: bool = False  # float16 weights, multiplied in float32
    devices: int = 1

    @property
    def is_fast(self) -> bool:
        return self.device != "cpu" or torch.get_num_threads() >= _MIN_FAST_CPU_CORES

    @property
    def packs_weights(self) -> bool:
        """Whether linear layers are laid out once for a CPU's kernels, which doubles the rate of decoding."""
        is_native = self.device == "cpu" and self.dtype == torch.bfloat16 and _has_x86_bfloat16()
        return self.packed or is_native

    def __str__(self) -> str:
        numbers = (
            "float16 weights, float32 arithmetic" if self.packed else str(self.dtype).removeprefix("torch.")
        )
        return f"{self.device}, {self.memory_gib:.0f} GiB, {numbers}"


def detect_hardware() -> Hardware:
    if torch.cuda.is_available():
        devices = torch.cuda.device_count()
        memory = sum(torch.cuda.get_device_properties(number).total_memory for number in range(devices))
        native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(
            "cuda", torch.bfloat16 if native_bf16 else torch.float16, memory / _GIB, devices=devices
        )
    if torch.backends.mps.is_available():
        return Hardware("mps", torch.float16, torch.mps.recommended_max_memory() / _GIB)
    memory_gib = psutil.virtual_memory().total / _GIB
    features = torch.cpu.get_capabilities()
    # Without these instructions bfloat16 is emulated, several times slower than float32.
    if _has_x86_bfloat16() or features.get("bf16"):
        return Hardware("cpu", torch.bfloat16, memory_gib)
    can_pack = bool(features.get("avx2")) and "fbgemm" in torch.backends.quantized.supported_engines
    return Hardware("cpu", torch.float32, memory_gib, packed=can_pack)


def _has_x86_bfloat16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))
