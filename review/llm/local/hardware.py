"""The device, and the number format that is fast on it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psutil
import torch

from review.common.deadline import Deadline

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
    if any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16")):
        return Hardware("cpu", torch.bfloat16, memory_gib)
    can_pack = bool(features.get("avx2")) and "fbgemm" in torch.backends.quantized.supported_engines
    return Hardware("cpu", torch.float32, memory_gib, packed=can_pack)


class PackedLinear(torch.nn.Module):
    """FBGEMM's half-precision kernel: it reads half the bytes of float32 and is built for small batches."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        bias = None if linear.bias is None else linear.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


def pack_linear_layers(network: torch.nn.Module, deadline: Deadline) -> None:
    """Convert layer by layer, so that the whole model is never in memory as float32."""

    def pack(name: str) -> None:
        deadline.check()
        linear = network.get_submodule(name)
        assert isinstance(linear, torch.nn.Linear)
        network.set_submodule(name, PackedLinear(linear))

    names = [name for name, module in network.named_modules() if type(module) is torch.nn.Linear]
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        list(pool.map(pack, names))
    network.float()
