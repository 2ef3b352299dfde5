"""The engine with this machine's model, cache and tuned adapters, for commands that are run by hand."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from bot.cache import open_cache
from bot.cli.output import progress_since
from bot.cli.target import Target
from bot.settings import Settings, open_own_model, own_tuning
from review.change.plan import plan_review
from review.deadline import Deadline
from review.engine import review, review_without_units
from review.errors import ModelError, OutOfTime
from review.finding import Review
from review.ledger import failure
from review.means import Means
from review.models.protocol import Model
from review.progress import Progress, silent
from review.taste import Taste
from review.tuning import Tuning
from review.verify.verifier import Verifier


@dataclass
class Reviewer:
    """It opens the model once, at the first change that needs one."""

    settings: Settings
    _model: Model | None = None
    _progress: Progress = silent  # the latest review's, as weights load only once they are needed

    def review(
        self,
        target: Target,
        verifier: Verifier,
        deadline: Deadline,
        taste: Callable[[], Taste | None] | None = None,
    ) -> Review:
        plan, settings = plan_review(target.change, target.policy), self.settings
        progress = self._progress = progress_since(deadline)
        if not plan.units:
            return review_without_units(plan, target.policy, verifier, deadline)
        try:
            model = self._model = self._model or open_own_model(
                settings, deadline, lambda line: self._progress(line)
            )
        except (ModelError, OutOfTime) as error:
            return failure(plan, settings.model, str(error), isinstance(error, OutOfTime))
        means = Means(
            model, verifier, deadline, open_cache(settings), progress=progress, taste=taste or (lambda: None)
        )
        return review(plan, target.policy, means.tuned(self._tuning(target, model, deadline)))

    def _tuning(self, target: Target, model: Model, deadline: Deadline) -> Tuning:
        settings = self.settings
        if not (settings.keeps_log or settings.database_url or settings.adapter_folder.exists()):
            return own_tuning(settings, model.name)  # nothing was ever promoted here
        from bot.feedback.forgetting import open_log  # the database's libraries take a second to load
        from bot.feedback.places import local_place, place_of
        from bot.registry.registry import Registry
        from bot.registry.serving import tuning_for

        place = place_of(target.pull) if target.pull else local_place(target.change.repository)
        return tuning_for(settings, cache(lambda: Registry(open_log(settings))), place, model, deadline)
