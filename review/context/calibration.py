"""How sure a model's selector must be before an opinion of its is posted, as measured for that model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from review.common.errors import InputError
from review.common.files import make_private_folder, write_text
from review.llm.protocol import Role
from review.policy import ReviewPolicy

FILE = "calibrations.json"
MIN_PRECISION = 0.5


class Calibration(BaseModel, frozen=True):
    threshold: float | None = Field(ge=0, le=1)  # None where no threshold gives the precision in `bar`
    precision: float  # at the threshold, or else the best that any gave
    bar: float
    opinions: int
    cases: int
    prompt_version: str
    passes_control: bool | None = None  # None where it was not asked

    @property
    def is_strong(self) -> bool | None:
        """None where it is yet to be seen. One whose opinions are mostly wrong is not worth long prompts."""
        return (
            False if self.passes_control is None and self.precision < MIN_PRECISION else self.passes_control
        )


_Table = TypeAdapter(dict[str, Calibration])


@dataclass(frozen=True)
class Trust:
    threshold: float | None  # None where the model's words are not to be posted
    note: str | None = None


def trust_in(calibration: Calibration | None, policy: ReviewPolicy) -> Trust:
    if policy.own_threshold is not None:
        return Trust(policy.min_confidence)
    if calibration is None:
        return Trust(
            policy.min_confidence,
            "This model's opinions have not been measured; `cupper bench escaped --calibrate` does that",
        )
    if calibration.threshold is not None:
        return Trust(calibration.threshold)
    return Trust(
        None,
        f"Only what was shown by running is reported: when measured, this model's opinions were at best "
        f"{calibration.precision:.0%} precise, and {calibration.bar:.0%} is required",
    )


def name_of(model: str, adapters: Mapping[Role, str]) -> str:
    return " + ".join([model, *(f"{role} {adapters[role]}" for role in sorted(adapters) if role != "editor")])


def find_calibration(folder: Path, model: str, adapters: Mapping[Role, str]) -> Calibration | None:
    """The operator's own measurement, or else the one that Cupper comes with."""
    shipped = _Table.validate_json(files(__package__).joinpath(FILE).read_bytes())
    name = name_of(model, adapters)
    return if_current(_read(folder).get(name)) or if_current(shipped.get(name))


def if_current(calibration: Calibration | None) -> Calibration | None:
    """A measurement made on other prompts says nothing about these."""
    # Slow to import, and the settings import this module.
    from review.prompts.unit.versions import outdated_roles

    is_outdated = calibration and outdated_roles(calibration.prompt_version, ("critic", "selector"))
    return None if is_outdated else calibration


def save_calibration(folder: Path, name: str, calibration: Calibration) -> Path:
    table = _Table.dump_python(_read(folder) | {name: calibration})
    make_private_folder(folder)
    write_text(folder / FILE, json.dumps(table, indent=2) + "\n")
    return folder / FILE


def _read(folder: Path) -> dict[str, Calibration]:
    path = folder / FILE
    try:
        return _Table.validate_python(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValidationError, ValueError) as error:
        raise InputError(f"{path} does not hold calibrations; fix or delete it") from error
