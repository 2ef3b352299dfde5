"""Imports that a deleted or renamed file leaves broken. The tests miss those in code that they never run."""

from dataclasses import replace

from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.toolchains.project import Tree
from review.verify.guards.importers import files_of, has_traceable_imports, imported_names, importers_of
from review.verify.guards.names import names_in


def broken_import(fix: Fix, tree: Tree) -> str | None:
    files, edits = fix.files, {edit.path: edit for edit in fix.edits}
    gone = {path for path, content in files.items() if content is None}
    if not (modules := sorted(filter(has_traceable_imports, gone))):
        return None
    created, fixed = files.keys() - tree.files, replace(tree, files=tree.files.union(files) - gone)
    # A moved file's own relative imports can break too.
    for user in sorted({*modules, *(each.path for path in modules for each in importers_of(path, tree))}):
        edit = edits.get(user) or FileEdit(user, tree.read(user), tree.read(user))
        old, new = (imported_names(names_in(Source(user, each or b""))) for each in (edit.before, edit.after))
        for name in sorted(old & new):
            found = files_of(name, user, tree)
            if found and files_of(name, edit.target, fixed).isdisjoint(found | created):
                return f"with the fix, an import in {edit.target} no longer finds {min(found)}"
    return None
