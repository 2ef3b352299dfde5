"""Supervised fine-tuning of a LoRA adapter, with the loss on the reply alone."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import transformers
from datasets import Dataset, disable_progress_bars
from peft import LoraConfig
from transformers.trainer_utils import get_last_checkpoint
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from review.errors import InputError
from review.models.local.catalog import download
from review.models.local.hardware import detect_hardware
from review.progress import Progress
from review.stack.prompts import prompt_version
from training.data.mutated import Example
from training.recipes import Recipe

_CHECKPOINTS = 4


class _Reporter(transformers.TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_log(self, args: Any, state: Any, control: Any, **details: Any) -> None:
        if "loss" in (logs := details["logs"]):
            self._progress(f"step {state.global_step}/{state.max_steps}: loss {logs['loss']:.3f}")


def train_sft(recipe: Recipe, examples: Sequence[Example], output: Path, progress: Progress) -> list[float]:
    """Each step's loss. A run that was killed goes on from its last checkpoint."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    disable_progress_bars()
    transformers.set_seed(recipe.seed)
    folder, hardware, checkpoints = download(recipe.model), detect_hardware(), output / "checkpoints"
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    rows = [
        {
            "prompt": list(map(asdict, each.prompt)),
            "completion": [{"role": "assistant", "content": each.reply}],
        }
        for each in examples
    ]
    lengths = [
        len(tokenizer.apply_chat_template(r["prompt"] + r["completion"], return_dict=False)) for r in rows
    ]
    fitting = [row for row, length in zip(rows, lengths, strict=True) if length <= recipe.max_tokens]
    if not fitting:
        raise InputError(f"all {len(rows)} examples are longer than the recipe's {recipe.max_tokens} tokens")
    has_bf16 = hardware.dtype == torch.bfloat16
    settings = SFTConfig(
        str(checkpoints),
        max_steps=recipe.steps,
        per_device_train_batch_size=recipe.batch,
        learning_rate=recipe.learning_rate,
        max_length=recipe.max_tokens,
        seed=recipe.seed,
        use_cpu=hardware.device == "cpu",
        bf16=has_bf16,
        activation_checkpointing=hardware.device == "cuda",
        model_init_kwargs={"dtype": torch.bfloat16 if has_bf16 else torch.float32},
        logging_steps=1,
        save_steps=max(1, recipe.steps // _CHECKPOINTS),
        save_total_limit=2,
        disable_tqdm=True,
        report_to="none",
    )
    adapter = LoraConfig(
        r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    trainer = SFTTrainer(
        str(folder),
        settings,
        train_dataset=Dataset.from_list(fitting),
        processing_class=tokenizer,
        peft_config=adapter,
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.add_callback(_Reporter(progress))
    trainer.train(resume_from_checkpoint=_whole_checkpoint(checkpoints))
    network: Any = trainer.model
    network.peft_config["default"].base_model_name_or_path = recipe.model
    network.save_pretrained(output)
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    _write_card(output, recipe, len(fitting), len(rows) - len(fitting), losses)
    shutil.rmtree(checkpoints)
    return losses


def _whole_checkpoint(folder: Path) -> str | None:
    """The trainer's state is written last, so a checkpoint without it was cut short."""
    while (last := get_last_checkpoint(folder)) and not Path(last, "trainer_state.json").exists():
        shutil.rmtree(last)
    return last or None


def _write_card(output: Path, recipe: Recipe, used: int, too_long: int, losses: Sequence[float]) -> None:
    (output / "README.md").write_text(
        f"---\nbase_model: {json.dumps(recipe.model)}\nlibrary_name: peft\n---\n\n"
        f"# An adapter for Cupper's editor\n\n"
        f"Trained on {used} mutants that fail their tests; {too_long} more were too long. "
        f"Prompt version {prompt_version()}.\n\n"
        f"Settings: `{recipe.model_dump_json()}`\n\n"
        f"Loss at each step: {', '.join(f'{loss:.3f}' for loss in losses)}\n"
    )
