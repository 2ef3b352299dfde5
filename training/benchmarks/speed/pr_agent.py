"""PR-Agent's `review` and `improve`, from an environment of its own, on the same endpoint."""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from review.common.errors import InputError

_FOCUS = re.compile(r"^\[?\*\*.+?(?=^\[?\*\*|^###|\Z)", re.MULTILINE | re.DOTALL)
_SUGGESTION = re.compile(
    r"^### ([^\n]+?)(?: \[(\d+)(?:-(\d+))?\])?\n.*?(?=^### |\Z)", re.MULTILINE | re.DOTALL
)


@dataclass(frozen=True)
class PeerComment:
    text: str
    path: str = ""  # `review` names no place that can be read back
    first: int = 0
    last: int = 0


def comments_in(review: str, improve: str) -> list[PeerComment]:
    focus = [
        PeerComment(each.strip()) for each in _FOCUS.findall(review.partition("focus areas for review")[2])
    ]
    return focus + [
        PeerComment(each[0].strip(), each[1], int(each[2] or 0), int(each[3] or each[2] or 0))
        for each in _SUGGESTION.finditer(improve)
    ]


@dataclass(frozen=True)
class PrAgent:
    python: Path
    endpoint: str
    api_key: str | None
    patience: float  # seconds for each command
    context_tokens: int = 8192
    COMMANDS = ("review", "improve")

    def __post_init__(self) -> None:
        if self._tokenizers() is None:
            raise InputError(
                f"--pr-agent takes a Python that has pr-agent installed, which {self.python} is not"
            )

    def run(self, folder: Path, model: str) -> tuple[float, str]:
        """Seconds, and what came of each command."""
        started = time.monotonic()
        outcomes = [f"{command}: {self.ask(folder, model, command)[0]}" for command in self.COMMANDS]
        return time.monotonic() - started, "; ".join(outcomes)

    def comments(self, folder: Path, model: str) -> tuple[list[PeerComment], list[str]]:
        """Of both commands, and why either gave none."""
        answers = {command: self.ask(folder, model, command) for command in self.COMMANDS}
        failures = [f"{command}: {each}" for command, (each, _) in answers.items() if each != "answered"]
        return comments_in(answers["review"][1], answers["improve"][1]), failures

    def ask(self, folder: Path, model: str, command: str) -> tuple[str, str]:
        """What came of it, and the Markdown that it would post."""
        variables = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(folder / ".git"),
            "CONFIG__GIT_PROVIDER": "local",
            "CONFIG__MODEL": f"openai/{model}",
            "CONFIG__FALLBACK_MODELS": "[]",
            "CONFIG__CUSTOM_MODEL_MAX_TOKENS": str(self.context_tokens),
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
