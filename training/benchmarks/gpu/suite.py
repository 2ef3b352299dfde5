"""Every check and measurement of `cupper bench gpu`."""

import gc
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

from review.common.errors import InputError
from review.llm.local.catalog import fitting_models
from review.llm.local.hardware import Hardware, detect_hardware
from training.benchmarks.gpu.checks import GpuCheck
from training.benchmarks.gpu.inference import check_inference
from training.benchmarks.gpu.networks import SHAPES, SMALL_SHAPES, write_adapter, write_model
from training.benchmarks.gpu.speed import Speed, measure_speed
from training.benchmarks.gpu.training import CPU, METHODS, check_training

Result = tuple[str, GpuCheck | Speed]  # with the network and number format that it is about


def find_gpu() -> Hardware:
    hardware = detect_hardware()
    if hardware.device != "cuda":
        cause = "finds none" if torch.version.cuda else "was built without CUDA"
        raise InputError(f"this check needs an NVIDIA GPU, and torch {torch.__version__} {cause}")
    return hardware


def describe(hardware: Hardware) -> str:
    libraries = (f"{name} {version(name)}" for name in ("torch", "transformers", "peft", "trl"))
    return f"{torch.cuda.get_device_name()} ({hardware}); CUDA {torch.version.cuda}, {', '.join(libraries)}"


def require_room_for(model: str, hardware: Hardware) -> None:
    if model not in (fitting := [entry.name for entry in fitting_models(hardware)]):
        raise InputError(f"{model} is not a default model that fits this GPU; those are {', '.join(fitting)}")


def run_small(architecture: str, hardware: Hardware) -> Iterator[Result]:
    with _scratch() as scratch:
        model, adapter = Path(scratch, "model"), Path(scratch, "adapter")
        write_model(model, SMALL_SHAPES[architecture], CPU)  # the same weights on every machine
        write_adapter(adapter, model)
        # float32 shows small faults that the rounding of 16 bits would hide.
        for dtype in dict.fromkeys((torch.float32, hardware.dtype)):
            for check in check_inference(model, adapter, replace(hardware, dtype=dtype)):
                yield _title(f"small {architecture}", dtype), check
        title = _title(f"small {architecture}", hardware.dtype)
        for method in METHODS:
            yield from ((title, check) for check in check_training(model, adapter, hardware, method))
        yield from ((title, speed) for speed in measure_speed(model, hardware))


def run_full_size(model: str, hardware: Hardware) -> Iterator[Result]:
    with _scratch() as scratch:
        _free_memory()
        write_model(Path(scratch), SHAPES[model], hardware)
        _free_memory()
        title = _title(f"the shape of {model}", hardware.dtype)
        yield from ((title, speed) for speed in measure_speed(Path(scratch), hardware))


def _scratch() -> TemporaryDirectory[str]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return TemporaryDirectory(prefix="cupper-gpu-")


def _free_memory() -> None:
    """Or the loader would take the GPU for full, and put layers on the CPU."""
    gc.collect()
    torch.cuda.empty_cache()


def _title(network: str, dtype: torch.dtype) -> str:
    return f"{network}, {str(dtype).removeprefix('torch.')}"
