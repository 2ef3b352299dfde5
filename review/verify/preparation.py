"""From a tree and a policy to a suite that is ready to run: check out, install, set up."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from review.deadline import Deadline
from review.policy import ChecksPolicy, SuitePolicy
from review.progress import Progress
from review.verify.install_cache import InstallCache
from review.verify.lab import Lab
from review.verify.runners.junit import JUnitRunner
from review.verify.runners.pytest import PytestRunner
from review.verify.sandbox.files import copy_missing, write_files
from review.verify.sandbox.protocol import Sandbox, Workspace
from review.verify.services import Services, plan_services
from review.verify.suite import Suite, job_for
from review.verify.toolchains.detection import Toolchain
from review.verify.toolchains.programs import use_programs_in
from review.verify.toolchains.project import Project, SetupError, Tree
from review.verify.toolchains.recipe import Install, Step, SuiteRecipe, Tool, in_directory

Toolchains = tuple[tuple[Toolchain, str], ...]


@dataclass(frozen=True)
class Preparer:
    tree: Tree
    policy: ChecksPolicy
    lab: Lab
    sandbox: Sandbox
    deadline: Deadline
    progress: Progress

    def prepare(self, settings: SuitePolicy, toolchains: Toolchains) -> Suite | None:
        """None where there are no tests to run."""
        tree = self.tree
        folder = Path(tempfile.mkdtemp(dir=tree.repository.scratch)).resolve() / "workspace"
        workspace = self.sandbox.open(folder, tree.local.root if tree.local else None)
        is_placed = settings.command is not None or settings.directory != ""
        directory = settings.directory if is_placed else toolchains[0][1]
        project = Project(tree, directory, workspace.places, settings, self.lab.mirrors)
        recipe = _plan(project, toolchains)
        command = settings.command or recipe.command
        if command is None:
            return None
        services = plan_services(recipe, project)
        _apply_settings(recipe, project, services)

        self._lay_out(recipe, folder)
        for install in recipe.installs if settings.install else ():
            self._install(recipe, install, workspace, folder)
        for step in recipe.steps:
            self._run_step(recipe, step, workspace)
        runner = JUnitRunner(settings.junit) if settings.junit else recipe.runner or PytestRunner()
        return Suite(
            command, directory, runner, recipe, workspace, self.policy.timeout, self.deadline, services.start
        )

    def _lay_out(self, recipe: SuiteRecipe, folder: Path) -> None:
        self.tree.repository.check_out(self.tree.id, folder / "tree")
        (folder / "tools" / "lent").mkdir(parents=True)
        write_files(folder / "tree", recipe.generated)
        write_files(folder / "tools", recipe.tools)
        for name, target in recipe.tool_links.items():
            (folder / "tools" / name).symlink_to(target)
        for path, source in recipe.copied.items():
            copy_missing(source, folder / "tree" / path)

    def _install(self, recipe: SuiteRecipe, install: Install, workspace: Workspace, folder: Path) -> None:
        cache = InstallCache(self.lab.cache or self.tree.repository.scratch / "installed")
        mirrors, earlier = self.lab.mirrors, recipe.installs[: recipe.installs.index(install)]
        # Nothing of the reviewed tree but its manifests: no source, and none of the policy's variables.
        tools = [each for each in earlier if each.purpose in install.needs]
        neutral = recipe.moved(workspace.places, replace(workspace.places, tools=Path("/tools")))
        entry = cache.entry(
            self.sandbox.name, install, tools, mirrors, recipe.tools, neutral.programs, neutral.variables
        )

        def run_apart(apart: Path) -> None:
            for name, files in (("tree", install.manifests), ("tools", recipe.tools)):
                (apart / name).mkdir(parents=True)
                write_files(apart / name, files)
            other = self.sandbox.open(apart, None)
            script = "".join(f"({tool.script}) || exit\n" for tool in tools) + install.script
            self._run_set_up(
                recipe.moved(workspace.places, other.places), install.purpose, script, other, True
            )

        try:
            if not entry.exists():
                self.progress(f"Preparing the tests: {install.purpose}")
                cache.fill(entry, run_apart)
            cache.restore(entry, folder)
        except SetupError:
            if install.manifests and not install.is_optional:
                # A path dependency needs the sources. What is built from them is not cached.
                self._run_set_up(recipe, install.purpose, install.script, workspace, is_online=True)
            elif not install.is_optional:
                raise

    def _run_step(self, recipe: SuiteRecipe, step: Step, workspace: Workspace) -> None:
        if step.purpose:
            self.progress(f"Preparing the tests: {step.purpose}")
        try:
            self._run_set_up(recipe, step.purpose, step.script, workspace, step.is_online)
        except SetupError as error:
            if not step.is_optional:
                raise
            if step.purpose:
                self.progress(f"  {error}")
                recipe.caveats.append(f"could not {step.purpose}")

    def _run_set_up(
        self, recipe: SuiteRecipe, purpose: str, script: str, workspace: Workspace, is_online: bool
    ) -> None:
        # A step that only warms caches must not outlast the tests that it is meant to speed up.
        timeout = self.policy.setup_timeout if purpose or is_online else self.policy.timeout
        job = replace(job_for(recipe, workspace.places, script, timeout), keeps_changes=True)
        if is_online:
            mirrors = self.lab.mirrors
            view = replace(job.view, readable=(*job.view.readable, *mirrors.folders))
            egress = replace(self.lab.egress, trusted=self.lab.egress.trusted | mirrors.hosts)
            job = replace(job, variables={**mirrors.variables, **job.variables}, view=view, egress=egress)
        result = workspace.run(job, self.deadline)
        if result.exit_code or result.stopped:
            raise SetupError(f"could not {purpose}: {result.last_words}")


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
    recipe.settings_variables = dict(settings.env)
    for command in settings.setup:
        script = "\n".join([*services.start, f"(\n{command}\n)", "status=$?", *services.stop, "exit $status"])
        recipe.steps.append(Step(f"run `{command}`", in_directory(project.directory, script), is_online=True))
