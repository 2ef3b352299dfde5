"""What head's build steps made, kept for the copies in which a step would read the same files."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from review.sandbox.files import copy_missing
from review.toolchains.project import Tree
from review.toolchains.recipe import Step
from review.verify.preparation.build_inputs import BuildInputs
from review.verify.suite import Files

_NO_PRODUCT = re.compile(r"^\.git/|(^|/)node_modules$")  # the first step is when the packages are copied in


class Products:
    """An edit to one member of a workspace then costs only its own build, and its users' builds."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._inputs: dict[Step, BuildInputs] = {}
        self._kept: dict[Step, Path] = {}

    @contextmanager
    def recording(self, step: Step, folder: Path) -> Iterator[None]:
        """Around the step's run on head, in `folder`."""
        inputs = self._inputs[step] = BuildInputs(self._tree)
        before = inputs.statuses(folder)
        with inputs.watching(folder):
            yield
        after = inputs.statuses(folder)
        made = sorted(path for path in after.keys() - before.keys() if not _NO_PRODUCT.search(path))
        sources = self._tree.files & before.keys()
        # A step that rewrites a source, or leaves a link, must run again.
        is_tidy = all(
            path in after and after[path].st_mtime_ns == before[path].st_mtime_ns for path in sources
        )
        if (
            step.needs is not None
            and is_tidy
            and all((folder / path).resolve() == folder / path for path in made)
        ):
            kept = self._kept[step] = Path(tempfile.mkdtemp(dir=self._tree.repository.scratch))
            for path in made:
                (kept / path).parent.mkdir(parents=True, exist_ok=True)
                if (folder / path).is_dir():
                    copy_missing(folder / path, kept / path)
                elif (folder / path).is_file():
                    shutil.copy2(folder / path, kept / path)

    def reusable(self, steps: Sequence[Step], files: Files) -> set[Step]:
        """Those whose products these edits cannot change."""
        changed: set[str] = set()
        reusable = set()
        for step in (each for each in steps if each.purpose):
            if (
                step not in self._inputs
                or self._inputs[step].differ_in(files)
                or changed & {*(step.needs or ())}
            ):
                if step.needs is None:  # any later step may read what it makes
                    break
                changed.add(step.purpose)
            elif step.needs is None and changed:
                break
            elif step in self._kept:
                reusable.add(step)
        return reusable

    def restore(self, step: Step, folder: Path) -> None:
        copy_missing(self._kept[step], folder)
