"""From a tree and a policy to a suite that is ready to run: check out, install, set up."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from review.common.deadline import Deadline
from review.common.progress import Progress
from review.policy import ChecksPolicy, SuitePolicy
from review.runners.junit import JUnitRunner
from review.runners.pytest import PytestRunner
from review.sandbox.mounts import SYSTEM_PATH
from review.sandbox.protocol import Sandbox
from review.toolchains.cutoff import find_cutoff
from review.toolchains.detection import Toolchains
from review.toolchains.npm_registries import token_placeholders
from review.toolchains.programs import use_programs_in
from review.toolchains.project import Project, SetupError, Tree
from review.toolchains.recipe import Step, SuiteRecipe, Tool, in_directory
from review.verify.blocked import Gaps, is_dependency_of, outdated_manifest
from review.verify.preparation.builds import Builder
from review.verify.preparation.services import Services, plan_services
from review.verify.preparation.set_up import SetUp
from review.verify.preparation.workspaces import CheckoutWorkspace
from review.verify.sandbox_config import SandboxConfig
from review.verify.suite import Suite


@dataclass(frozen=True)
class Preparer:
    tree: Tree
    policy: ChecksPolicy
    sandbox_config: SandboxConfig
    sandbox: Sandbox
    deadline: Deadline
    progress: Progress

    def prepare(self, settings: SuitePolicy, toolchains: Toolchains) -> Suite | None:
        """None where there are no tests to run."""
        tree = self.tree
        folder = Path(tempfile.mkdtemp(dir=tree.repository.scratch)).resolve() / "workspace"
        first = self.sandbox.open(folder, tree.local.root if tree.local else None)
        is_placed = settings.command is not None or settings.directory != ""
        directory = settings.directory if is_placed else toolchains[0][1]
        config = self.sandbox_config
        # Head's date serves the base too, so that the two differ only by the change.
        cutoff = find_cutoff(tree) if config.may_be_old else None
        head = Project(tree, directory, first.places, settings, config.mirrors, config.egress.private, cutoff)

        def plan(planned: Tree) -> tuple[SuiteRecipe, Services] | None:
            project = replace(head, tree=planned)
            recipe = _plan(project, toolchains)
            if (settings.command or recipe.command) is None:
                return None
            if self.sandbox.name != "none":  # with no sandbox, the user's own variables hold the tokens
                recipe.variables = token_placeholders(project) | recipe.variables
            services = plan_services(recipe, project)
            _apply_settings(recipe, project, services)
            return recipe, services

        if (found := plan(tree)) is None:
            return None
        recipe, services = found
        set_up = SetUp(
            self.policy,
            self.sandbox_config,
            self.sandbox,
            self.deadline,
            self.progress,
            tree.repository.scratch,
        )
        builder = Builder(tree, folder, recipe, lambda other: (plan(other) or found)[0], set_up)
        workspace = CheckoutWorkspace(builder, builder.build_head(first))
        command = settings.command or recipe.command or ""
        runner = JUnitRunner(settings.junit) if settings.junit else recipe.runner or PytestRunner()
        gaps = Gaps(recipe.missing, cache(partial(is_dependency_of, head)))
        if recipe.borrowed or recipe.copied:
            gaps = replace(gaps, outdated_by=cache(partial(outdated_manifest, head)))
        timeout = self.policy.timeout
        return Suite(
            command, directory, runner, recipe, workspace, timeout, self.deadline, services.start, gaps
        )


def _plan(project: Project, toolchains: Toolchains) -> SuiteRecipe:
    recipe = SuiteRecipe()
    # The first toolchain is the one that runs the tests, so it has the last word.
    for toolchain, directory in reversed(toolchains):
        try:
            toolchain.plan(recipe, project.at(project.settings.directory or directory))
        except (AttributeError, TypeError, KeyError) as error:
            raise SetupError(f"a manifest in ./{directory} is not in its usual form: {error!r}") from error
    return recipe


def _apply_settings(recipe: SuiteRecipe, project: Project, services: Services) -> None:
    settings = project.settings
    if settings.format is not None:
        recipe.formatters = [Tool("the formatter", settings.format)] if settings.format else []
    if settings.lint is not None:
        recipe.linters = [Tool(f"`{command}`", command) for command in settings.lint]
    for command in filter(None, [settings.command, settings.format, *settings.setup, *(settings.lint or [])]):
        use_programs_in(recipe, project, command)
    if not shutil.which("git", path=SYSTEM_PATH):
        use_programs_in(recipe, project, "git")
    if not settings.install:
        recipe.installs.clear()
    recipe.variables |= services.urls
    recipe.settings_variables = dict(settings.env)
    for command in settings.setup:
        script = "\n".join([*services.start, f"(\n{command}\n)", "status=$?", *services.stop, "exit $status"])
        recipe.steps.append(Step(f"run `{command}`", in_directory(project.directory, script), is_online=True))
