"""PR-Agent's `review` and `improve`, from an environment of its own, on the same endpoint."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from review.common.errors import InputError

_CONTEXT_TOKENS = 8192


@dataclass(frozen=True)
class PrAgent:
    python: Path
    endpoint: str
    api_key: str | None
    patience: float  # seconds for each command

    def __post_init__(self) -> None:
        if self._tokenizers() is None:
            raise InputError(
                f"--pr-agent takes a Python that has pr-agent installed, which {self.python} is not"
            )

    def run(self, folder: Path, model: str) -> tuple[float, str]:
        """Seconds, and what came of each command."""
        started = time.monotonic()
        outcomes = [f"{command}: {self.ask(folder, model, command)[0]}" for command in ("review", "improve")]
        return time.monotonic() - started, "; ".join(outcomes)

    def ask(self, folder: Path, model: str, command: str) -> tuple[str, str]:
        """What came of it, and the Markdown that it would post."""
        variables = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(folder / ".git"),
            "CONFIG__GIT_PROVIDER": "local",
            "CONFIG__MODEL": f"openai/{model}",
            "CONFIG__FALLBACK_MODELS": "[]",
            "CONFIG__CUSTOM_MODEL_MAX_TOKENS": str(_CONTEXT_TOKENS),
            "CONFIG__AI_TIMEOUT": str(int(self.patience) + 60),
            "OPENAI__API_BASE": self.endpoint,
            "OPENAI__KEY": self.api_key or "none",
            # Otherwise it downloads a price list and a tokenizer.
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            **dict.fromkeys(["TIKTOKEN_CACHE_DIR", "CUSTOM_TIKTOKEN_CACHE_DIR"], str(self._tokenizers())),
        }
        arguments = [str(self.python), "-I", "-m", "pr_agent.cli", "--pr_url", "main", command]
        try:
            done = subprocess.run(
                arguments, cwd=folder, env=variables, capture_output=True, timeout=self.patience
            )
        except subprocess.TimeoutExpired:
            return f"stopped after {self.patience:g} s", ""
        log, result = (done.stdout + done.stderr).decode(errors="replace"), folder / f"{command}.md"
        text = result.read_text(errors="replace") if result.exists() else None
        result.unlink(missing_ok=True)  # it refuses a working tree that is not clean
        if text is not None and "Failed to" not in log:
            return "answered", text
        is_unparsed = "pars" in log.lower()
        return "its reply did not parse" if is_unparsed else f"failed with exit code {done.returncode}", ""

    def _tokenizers(self) -> Path | None:
        found = self.python.parent.parent.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
        return next(found, None)
