"""From a tree and a policy to a suite that is ready to run."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from review.deadline import Deadline
from review.policy import ChecksPolicy
from review.progress import Progress
from review.verify.runners.pytest import PytestRunner
from review.verify.sandbox.files import write_files
from review.verify.sandbox.protocol import Sandbox
from review.verify.suite import Suite
from review.verify.toolchains import python
from review.verify.toolchains.programs import find_program, programs_in, use_program
from review.verify.toolchains.project import Project, Tree


@dataclass(frozen=True)
class Preparer:
    tree: Tree
    policy: ChecksPolicy
    sandbox: Sandbox
    deadline: Deadline
    progress: Progress

    def prepare(self) -> Suite | None:
        """None where the repository has no tests."""
        tree = self.tree
        folder = Path(tempfile.mkdtemp(dir=tree.repository.scratch)).resolve() / "workspace"
        workspace = self.sandbox.open(folder, tree.local.root if tree.local else None)
        project = Project(tree, "", workspace.places, self.policy.command)
        recipe = python.plan(project)
        command = self.policy.command or recipe.command
        if command is None:
            return None
        for name in programs_in(command):
            if not name.startswith(("python", "pytest", ".")) and (program := find_program(project, name)):
                use_program(recipe, program.absolute())
        tree.repository.check_out(tree.id, folder / "tree")
        (folder / "tools" / "lent").mkdir(parents=True)
        write_files(folder / "tree", recipe.generated)
        write_files(folder / "tools", recipe.tools)
        for name, target in recipe.tool_links.items():
            (folder / "tools" / name).symlink_to(target)
        return Suite(command, "", PytestRunner(), recipe, workspace, self.policy.timeout, self.deadline)
