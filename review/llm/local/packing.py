"""Linear layers whose weights are laid out once for a CPU's kernels, and not again at every token."""

from concurrent.futures import ThreadPoolExecutor

import torch

from review.common.deadline import Deadline

_USUAL_BATCH = 16


class Float16Linear(torch.nn.Module):
    """FBGEMM's half-precision kernel: it reads half the bytes of float32 and is built for small batches."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        bias = None if linear.bias is None else linear.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


class Bfloat16Linear(torch.nn.Module):
    """oneDNN's kernel, on its own blocked layout."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self._bias = None if linear.bias is None else linear.bias.detach()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_BATCH)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise
        outputs: torch.Tensor = multiply(inputs, self._packed, self._bias, "none", [], "")
        return outputs


def pack_linear_layers(network: torch.nn.Module, dtype: torch.dtype, deadline: Deadline) -> None:
    """For arithmetic in `dtype`. Layer by layer, so that the whole model is never in memory twice."""
    layer = Bfloat16Linear if dtype == torch.bfloat16 else Float16Linear

    def pack(name: str) -> None:
        deadline.check()
        linear = network.get_submodule(name)
        assert isinstance(linear, torch.nn.Linear)
        network.set_submodule(name, layer(linear))

    names = [name for name, module in network.named_modules() if type(module) is torch.nn.Linear]
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        list(pool.map(pack, names))
    if dtype == torch.float32:
        network.float()
