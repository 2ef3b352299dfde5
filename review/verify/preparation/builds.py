"""Copies of the project that are ready to test: checked out, installed and built."""

import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from review.change.syntax import is_prose_file, language_of
from review.common.progress import silent
from review.sandbox.files import copy_missing, entries, write_files
from review.sandbox.protocol import FolderWorkspace
from review.toolchains.project import SetupError, Tree, folders_of
from review.toolchains.python_prebuilt import source_name
from review.toolchains.recipe import Step, SuiteRecipe
from review.verify.preparation.build_inputs import BuildInputs
from review.verify.preparation.checkout import BaseFiles, Checkout, Revision
from review.verify.preparation.products import Products
from review.verify.preparation.set_up import SetUp
from review.verify.suite import Files


@dataclass(frozen=True)
class Copy:
    workspace: FolderWorkspace
    recipe: SuiteRecipe
    index: Path
    # Products that were left out as stale and that no step made again, with what to say of each.
    unbuilt: dict[str, str] = field(default_factory=dict)


class Builder:
    """Builds in `folder`, head first. `plan` gives the recipe for another tree."""

    def __init__(
        self,
        tree: Tree,
        folder: Path,
        recipe: SuiteRecipe,
        plan: Callable[[Tree], SuiteRecipe],
        set_up: SetUp,
    ) -> None:
        self.checkout, self.folder = Checkout(tree), folder
        self.max_jobs = set_up.sandbox.max_jobs
        self._tree, self._recipe, self._plan, self._set_up = tree, recipe, plan, set_up
        self._inputs = BuildInputs(tree)
        self._failed_on_head: set[Step] = set()
        self._base_recipe: SuiteRecipe | None = None
        self._products = Products(tree)

    def build_head(self, workspace: FolderWorkspace) -> Copy:
        recipe = self._recipe
        recipe.missing |= self.checkout.missing
        recipe.to_blob = self.checkout.to_blob
        copy = Copy(workspace, recipe, self._lay_out(recipe, self.checkout.head))
        self._build(copy, {}, self._set_up, is_head=True)
        return copy

    def is_affected_by(self, files: Files) -> bool:
        """Whether head's installation or build would be wrong for these edits."""
        return self._inputs.differ_in(files) or self._recipe_for(files) is not self._recipe

    def build(self, files: Files) -> Copy:
        """From nothing, so that no stale product of head's build is left over. Raises SetupError."""
        recipe, local = self._recipe_for(files), self._tree.local
        workspace = self._set_up.sandbox.open(self.folder, local.root if local else None)
        copy = Copy(workspace, recipe, self._lay_out(recipe, self.checkout.revision(files)))
        if isinstance(files, BaseFiles):
            self._set_up.progress("Preparing the tests on the base")
        self._build(copy, files, replace(self._set_up, progress=silent), is_head=False)
        return copy

    def _recipe_for(self, files: Files) -> SuiteRecipe:
        """A base with other dependencies gets its own. No fix may edit a manifest."""
        if not isinstance(files, BaseFiles):
            return self._recipe
        if self._base_recipe is None:
            self._base_recipe = self._recipe
            if any(map(self._may_be_manifest, files)):
                with suppress(SetupError):  # the change may well fix that manifest
                    recipe = self._plan(self.checkout.tree_of(self.checkout.revision(files)))
                    if _dependencies(recipe) != _dependencies(self._recipe):
                        self._base_recipe = recipe
        return self._base_recipe

    def _may_be_manifest(self, path: str) -> bool:
        if path in self._tree.files:
            return path in self._tree.manifests
        return not (language_of(path) or is_prose_file(path))

    def _lay_out(self, recipe: SuiteRecipe, revision: Revision) -> Path:
        tree, tools = self.folder / "tree", self.folder / "tools"
        index = self.checkout.write(revision, tree)
        (tools / "lent").mkdir(parents=True)
        write_files(tools, recipe.tools, 0o755)
        for name, target in recipe.tool_links.items():
            (tools / name).symlink_to(target)
        for path, source in recipe.copied.items():
            if (tree / path).parent.is_dir() and (tree / path).resolve() == tree / path:
                copy_missing(source, tree / path)
        # The user's own git may ignore these by rules that are not in the tree.
        added = [*recipe.borrowed, *recipe.copied, *(path for each in recipe.prebuilt for path in each.files)]
        (tree / ".git/info/exclude").write_bytes(os.fsencode("".join(f"/{path}\n" for path in added)))
        return index

    def _build(self, copy: Copy, files: Files, set_up: SetUp, is_head: bool) -> None:
        recipe, tree = copy.recipe, self.folder / "tree"

        def watching(is_editable_install: bool = False) -> AbstractContextManager[None]:
            return self._inputs.watching(tree, is_editable_install) if is_head else nullcontext()

        def run(step: Step) -> None:
            caveats: list[str] = recipe.caveats if is_head else []
            known = len(caveats)
            # What head could do, the base or a fix must do too, or the two cannot be compared.
            may_fail = step.is_optional and (is_head or not step.purpose or step in self._failed_on_head)
            with watching(step.is_editable_install) if step.purpose else nullcontext():
                set_up.run_step(
                    replace(recipe, caveats=caveats), replace(step, is_optional=may_fail), copy.workspace
                )
            if is_head and f"could not {step.purpose}" in caveats[known:]:
                self._failed_on_head.add(step)

        outdated = []
        for prebuilt in recipe.prebuilt:
            self._inputs.add(prebuilt.inputs)
            if changed := prebuilt.changed_input or min(prebuilt.inputs.intersection(files), default=None):
                outdated.append((prebuilt, changed))
            else:
                write_files(tree, prebuilt.files, 0o755)
        for install in recipe.installs:
            set_up.install(recipe, install, copy.workspace, watching)
        is_like_head = recipe is self._recipe and not is_head
        reusable = self._products.reusable(recipe.steps, files) if is_like_head else set()
        is_recorded = is_head and any(step.needs is not None for step in recipe.steps)
        for step in recipe.steps:
            if step in reusable:
                self._products.restore(step, tree)
                continue
            with self._products.recording(step, tree) if is_recorded else nullcontext():
                run(step)
        for prebuilt, changed in outdated:
            cause = f"{prebuilt.name} in your clone was not built from this version of {changed}"
            if not prebuilt.files:
                raise SetupError(f"{cause}, and Cupper does not change your environment")
            if prebuilt.rebuild and _absent(prebuilt.files, tree):
                run(prebuilt.rebuild)
            if prebuilt.is_declared:
                continue
            # A tree that lacks a product's source should lack the product.
            gone = {source_name(path) for path in prebuilt.inputs if not self._has(path, files)}
            advice = "name the command that builds it under `setup` in .cupper.toml"
            for path in _absent(prebuilt.files, tree):
                if source_name(path) not in gone:
                    copy.unbuilt[path] = f"{cause}; {advice}"

    def _has(self, path: str, files: Files) -> bool:
        return files[path] is not None if path in files else path in self._tree.files


def name_patterns(path: str) -> tuple[str, str]:
    """What a product's path starts and ends with. An extension module may come back with another tag."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.partition(".")[0], Path(name).suffix


def _absent(paths: Collection[str], tree: Path) -> list[str]:
    start = len(str(tree)) + 1
    folders = folders_of(paths)
    present = {
        name_patterns(each.path[start:]) for each in entries(tree, lambda path: path[start:] in folders)
    }
    return [path for path in paths if name_patterns(path) not in present]


def _dependencies(recipe: SuiteRecipe) -> list[tuple[str, str, dict[str, bytes]]]:
    """What a pyproject.toml asks for is in the script, and most edits to one concern other things."""
    return [
        (
            each.script,
            each.versions,
            {p: text for p, text in each.manifests.items() if not p.endswith("pyproject.toml")},
        )
        for each in recipe.installs
    ]
