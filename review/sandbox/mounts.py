"""What a sandboxed job sees of the host: an allowlist, so that no secret has to be guessed and hidden."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from review.sandbox.protocol import View

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "timezone", "mime.types", "os-release", "protocols"),
    *(
        "services",
        "fonts",
        "ssl/certs",
        "ssl/openssl.cnf",
        "pki/tls/certs",
        "pki/ca-trust",
        "crypto-policies",
    ),
    *("ca-certificates", "java*", "maven/m2.conf", "maven/logging"),
)


@dataclass(frozen=True)
class Mount:
    source: Path
    place: Path


def identity_files(user: int, group: int) -> dict[str, bytes]:
    return {
        "etc/hosts": b"127.0.0.1 localhost cupper\n::1 localhost\n",
        "etc/nsswitch.conf": b"hosts: files\npasswd: files\ngroup: files\n",
        "etc/passwd": f"cupper:x:{user}:{group}::/cupper/home:/bin/sh\n".encode(),
        "etc/group": f"cupper:x:{group}:\n".encode(),
    }


def outer_mounts(view: View, identity: Path, tree: Path) -> Iterator[str]:
    """Each host path gets a numbered place, as an unprivileged user may not be able to reach its own."""
    yield from _system_folders()
    yield from ("--dir", "/etc")
    in_etc = [path for path in view.readable if _is_in(path, "/etc") and path.exists()]
    shown = _system_settings()
    for path in [*shown, *(path for path in in_etc if not any(map(path.is_relative_to, shown)))]:
        yield from ("--perms", "0755", "--dir", str(path.parent), "--ro-bind", str(path), str(path))
    for path in identity.iterdir():
        yield from ("--ro-bind", str(path), f"/etc/{path.name}")
    yield from ("--dir", "/stage/host")
    for number, mount in enumerate(_mounts(view, tree)):
        yield from ("--ro-bind", str(mount.source), f"/stage/host/{number}")


def inner_mounts(view: View, tree: Path, tree_arguments: Sequence[str]) -> Iterator[str]:
    yield from _system_folders()
    yield from ("--ro-bind", "/etc", "/etc")
    inside_tree: list[str] = []
    for number, mount in enumerate(_mounts(view, tree)):
        arguments = ["--ro-bind", f"/stage/host/{number}", str(mount.place)]
        arguments += _hide(view.hidden, mount, f"/stage/host/{number}")
        if mount.place.is_relative_to(tree):
            inside_tree += arguments
        else:
            yield from arguments
    yield from tree_arguments
    yield from inside_tree


def _mounts(view: View, tree: Path) -> list[Mount]:
    wanted = {*view.readable, *(path.parent for path in view.hidden if _is_system(path))}
    paths = {path for path in wanted if path.exists() and path != tree and not _is_in(path, "/etc")}
    mounts = [
        Mount(path, path)
        for path in sorted(paths)
        if paths.isdisjoint(path.parents)
        and (not _is_system(path) or path.is_relative_to(tree) or any(h.parent == path for h in view.hidden))
    ]
    return mounts + [Mount(folder, tree / path) for path, folder in view.borrowed.items()]


def _hide(hidden: Sequence[Path], mount: Mount, staged: str) -> Iterator[str]:
    """Rebuild a folder without some entries. Merely emptied, a package would still import."""
    for folder in {path.parent for path in hidden if path.parent.is_relative_to(mount.source)}:
        real, original = f"/cupper/unlisted{folder}", f"{staged}/{folder.relative_to(mount.source)}"
        yield from ("--ro-bind", original, real, "--tmpfs", str(folder))
        for path in folder.iterdir():
            if path in hidden:
                yield from ("--tmpfs", f"{real}/{path.name}", "--remount-ro", f"{real}/{path.name}")
            else:
                yield from ("--symlink", f"{real}/{path.name}", str(path))
        yield from ("--remount-ro", str(folder))


def _is_system(path: Path) -> bool:
    return any(_is_in(path, folder) for folder in _SYSTEM_FOLDERS)


def _is_in(path: Path, folder: str) -> bool:
    """Every job asks this hundreds of times, and `is_relative_to` is far slower."""
    return f"{path}/".startswith(f"{folder}/")


def _system_folders() -> Iterator[str]:
    for folder in _SYSTEM_FOLDERS:
        if Path(folder).is_symlink():
            yield from ("--symlink", os.fspath(Path(folder).readlink()), folder)
        elif Path(folder).exists():
            yield from (
                "--perms",
                "0755",
                "--dir",
                os.fspath(Path(folder).parent),
                "--ro-bind",
                folder,
                folder,
            )


@cache
def _system_settings() -> list[Path]:
    return [path for pattern in _SYSTEM_SETTINGS for path in Path("/etc").glob(pattern) if path.exists()]
