"""Finding the `uv.lock` that covers a project, which for a workspace's member is at the workspace's root."""

import posixpath

from review.toolchains.project import Project


def uv_lock_root(project: Project) -> Project | None:
    root = project.nearest_with("uv.lock")
    if root is None or root.directory == project.directory:
        return root
    # A project may also merely lie in another's folder.
    return root if "." in locked_folders(root, project, ("editable", "virtual")) else None


def locked_folders(root: Project, project: Project, kinds: tuple[str, ...]) -> list[str]:
    """Of the lock's local packages with these kinds of source, as seen from `project`."""
    sources = [package.get("source", {}) for package in root.table("uv.lock").get("package", [])]
    paths = [source[kind] for source in sources for kind in kinds if kind in source]
    way_up = posixpath.relpath(f"/{root.directory}", f"/{project.directory}")
    own = posixpath.relpath(f"/{project.directory}", f"/{root.directory}")
    return ["." if path == own else posixpath.normpath(posixpath.join(way_up, path)) for path in paths]
