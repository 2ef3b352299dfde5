"""From the operator's settings to a model. Nothing here imports torch until a local model is wanted."""

from importlib.util import find_spec

from review.common.deadline import Deadline
from review.common.errors import InputError
from review.common.progress import Progress
from review.llm.protocol import Model

_LOCAL_PACKAGES = ("torch", "transformers", "accelerate", "llguidance")


def require_local_extra() -> None:
    if missing := [package for package in _LOCAL_PACKAGES if find_spec(package) is None]:
        raise InputError(
            f"a local model needs {missing[0]}: run scripts/setup in Cupper's checkout "
            "(or install the `local` extra), or pass --endpoint"
        )


def require_train_extra() -> None:
    if missing := [package for package in ("torch", "trl", "peft") if find_spec(package) is None]:
        raise InputError(
            f"training needs {missing[0]}: run `scripts/setup train`, or install the `train` extra"
        )


def open_model(
    name: str | None,
    endpoint: str | None,
    api_key: str | None,
    deadline: Deadline,
    progress: Progress,
    concurrency: int | None = None,
) -> Model:
    if endpoint:
        from review.llm.endpoint import EndpointModel

        model = EndpointModel(endpoint, name, api_key, deadline, concurrency)
        if name is None:
            progress(f"Model: {model.name}, the first that the endpoint lists")
        return model
    require_local_extra()
    from review.llm.local.model import LocalModel

    return LocalModel(name, progress)
