"""From the registry to one review's adapters. A review takes them once, so it keeps them to its end."""

from collections.abc import Callable

from bot.feedback.repositories.naming import locate
from bot.feedback.repositories.places import Place
from bot.registry.registry import Registry
from bot.settings import Settings, own_tuning
from bot.store.models import TunedModel
from review.common.deadline import Deadline
from review.common.errors import CupperError, InputError
from review.context.calibration import if_current
from review.context.tuning import Tuning
from review.llm.adapter_effect import require_effect
from review.llm.protocol import Model, ModelCall, Role
from review.prompts.unit.versions import why_outdated


def tuning_for(
    settings: Settings, registry: Callable[[], Registry], place: Place, model: Model, deadline: Deadline
) -> Tuning:
    """Adapters that the operator names win. Whatever goes wrong here, the untuned model still reviews."""
    own = own_tuning(settings, model.name)
    if settings.adapters:
        return own
    try:
        live = registry().serving(locate(registry().log, place).repository, place.is_private)
        if live is None:
            return own
        note = f"Part of the team's tuned model was not used: {_advice(live)}" if live.outdated else None
        adapters = load(registry(), live, model, deadline)
        return Tuning(adapters, own.calibration, note, if_current(live.report.calibration))
    except (CupperError, OSError) as error:
        return Tuning({}, own.calibration, f"The team's tuned model was not used: {error}")


def load(registry: Registry, tuned: TunedModel, model: Model, deadline: Deadline) -> dict[Role, str]:
    require_fit(tuned, model.name)
    folders = registry.current_folders(tuned)
    for folder in folders.values():
        model.load(folder, deadline)
    return folders


def require_servable(registry: Registry, tuned: TunedModel, model: Model) -> None:
    """Before a promotion. The gate judges an adapter in process, which says nothing about a server."""
    folders = load(registry, tuned, model, Deadline())
    if registry.log.settings.endpoint:
        for role, folder in folders.items():
            require_effect(model, ModelCall(role, Deadline(), folder))


def require_fit(tuned: TunedModel, model: str) -> None:
    if tuned.base != model:
        raise InputError(f"{tuned.id} was trained on {tuned.base}, and does not fit {model}")
    if tuned.adapters and len(tuned.outdated) == len(tuned.adapters):
        raise InputError(_advice(tuned))


def _advice(tuned: TunedModel) -> str:
    reason = why_outdated(tuned.prompt_version, tuned.adapters)
    return f"in {tuned.id}, {reason}; `cupper retrain` makes one that fits"
