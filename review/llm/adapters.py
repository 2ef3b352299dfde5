"""An adapter is named by its folder, as an absolute path, or by the name that a server knows it by."""

import math
import re
from pathlib import Path

from pydantic import BaseModel, ValidationError

from review.common.errors import InputError
from review.common.texts import as_text

CARD = "cupper.json"
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
REGISTERED = "cupper-"  # begins the name of a registry's adapter, which is a digest of its files


class Scaling(BaseModel, frozen=True, allow_inf_nan=False):
    """Platt's: a line through the selector's log odds, fitted on problems that it did not train on."""

    slope: float = 1.0
    shift: float = 0.0

    def applied_to(self, probability: float) -> float:
        if not 0 < probability < 1:
            return probability
        return self.of_odds(math.log(probability) - math.log1p(-probability))

    def of_odds(self, log_odds: float) -> float:
        return (1 + math.tanh((self.slope * log_odds + self.shift) / 2)) / 2


class _Card(BaseModel):
    scaling: Scaling | None = None


def scaling_of(adapter: str | None) -> Scaling | None:
    path = Path(adapter or "", CARD)
    if not (path.is_absolute() and path.is_file()):
        return None
    try:
        return _Card.model_validate_json(as_text(path.read_bytes())).scaling
    except ValidationError as error:
        raise InputError(f"{path} is not an adapter's card: {error.errors()[0]['msg']}") from error


def is_registered(adapter: str) -> bool:
    return bool(re.fullmatch(rf"{REGISTERED}[0-9a-f]{{20}}", Path(adapter).name))


def identity_of(adapter: str | None) -> str | None:
    """It changes when a folder is trained anew, so that no cached reply outlives the weights."""
    if adapter and is_registered(adapter):
        return Path(adapter).name
    path = Path(adapter or "", WEIGHTS)
    return f"{adapter} {path.stat().st_mtime_ns}" if path.is_absolute() and path.is_file() else adapter
