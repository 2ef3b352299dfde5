"""What a Python project needs for its tests, read from its manifests without running any of them."""

import configparser
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from review.toolchains.ci.job import Installs
from review.toolchains.pipfile import pipfile_entries
from review.toolchains.project import Project, dig
from review.toolchains.uv_workspace import uv_lock_root

_TEST_NAMES = ("test", "tests", "testing", "unit", "pytest")
_DEVELOPMENT_NAMES = ("dev", "develop", "development")
_RUNTIME_FILES = (
    "requirements.txt",
    "requirements/base.txt",
    "requirements/main.txt",
    "requirements/common.txt",
)
_LAST_RESORT_FILES = ("requirements/local.txt", "requirements/production.txt", "requirements/prod.txt")
_FILE_PATTERNS = ("requirements[-_./]{}.txt", "{}[-_/]requirements.txt")


@dataclass
class Needs:
    requirements: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # requirements files, which the installer reads itself
    constraints: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    local_paths: list[str] = field(default_factory=list)
    is_dynamic: bool = False  # only a build can tell the rest


def read_needs(project: Project) -> Needs:
    manifest, needs = project.table("pyproject.toml"), Needs()
    settings = _ini(project, "setup.cfg")
    extras = dig(manifest, "project", "optional-dependencies") or {
        name: value.splitlines() for name, value in settings.get("options.extras_require", {}).items()
    }
    groups = dict(manifest.get("dependency-groups", {}))
    if legacy := dig(manifest, "tool", "uv", "dev-dependencies") or dig(
        manifest, "tool", "pdm", "dev-dependencies", "test"
    ):
        groups["dev"] = [*groups.get("dev", []), *legacy]
    # With a lock file the development group is what the project's own CI installs, whatever else there is.
    is_locked = uv_lock_root(project) is not None
    needs.extras = _for_tests(extras, groups)
    needs.groups = _for_tests(groups, extras) + (["dev"] if is_locked and "dev" in groups else [])
    in_ci = project.ci.installs if project.ci else Installs()
    needs.extras += [name for name in extras if {name, "*"} & {*in_ci.extras} and name not in needs.extras]
    needs.groups += [name for name in groups if {name, "*"} & {*in_ci.groups} and name not in needs.groups]

    listed = [*(dig(manifest, "project", "dependencies") or [])]
    listed += settings.get("options", {}).get("install_requires", "").splitlines()
    listed += [line for name in needs.extras for line in extras[name]]
    wanted = dict.fromkeys([*needs.groups, *_default_groups(manifest, groups)])
    listed += [line for name in wanted for line in _group(groups, name, set())]
    listed += _poetry(manifest, needs, project.has("poetry.lock"))
    needs.files = _requirements_files(project)
    from_ci = (posixpath.relpath(f"/{file}", f"/{project.directory}") for file in in_ci.files)
    needs.files += [file for file in dict.fromkeys(from_ci) if project.has(file) and file not in needs.files]
    if not (
        needs.files or project.has("poetry.lock")
    ):  # those are often exported from a Pipfile, or replace it
        listed += _pipfile(project, needs)
    if not (needs.extras or needs.groups or set(needs.files) - set(_RUNTIME_FILES)):
        listed += _test_environment(project, manifest)
    listed += in_ci.requirements
    own_name = dig(manifest, "project", "name") or settings.get("metadata", {}).get("name", "")
    needs.requirements = list(_resolved(listed, canonicalize_name(own_name), extras, manifest, needs))
    needs.constraints = _poetry_pins(project.table("poetry.lock"))
    needs.is_dynamic = bool(
        re.search("install_requires|extras_require", project.text("setup.py"))
        or {"dependencies", "optional-dependencies"} & set(dig(manifest, "project", "dynamic") or [])
    )
    if needs.is_dynamic and not extras:
        needs.extras = [name for name in dict.fromkeys(in_ci.extras) if name != "*"]
    return needs


def parsed(lines: Iterable[str]) -> Iterator[Requirement]:
    for line in lines:
        with suppress(InvalidRequirement):
            yield Requirement(re.split(r"\s#|\s--hash|\s\\$", line.strip())[0].strip())


def poetry_range(version: str) -> str:
    """Poetry's ^ and ~ as standard specifiers. Alternatives have no standard form, and become "any"."""
    version = version.strip()
    if version == "*" or "|" in version:
        return ""
    if found := re.fullmatch(r"([\^~])\s*(\d+(?:\.\d+)*)(\S*)", version):
        parts = [int(part) for part in found[2].split(".")]
        first_nonzero = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
        bumped = first_nonzero if found[1] == "^" else min(1, len(parts) - 1)
        return f">={found[2]}{found[3]},<{'.'.join(map(str, [*parts[:bumped], parts[bumped] + 1]))}"
    return f"=={version}" if version[:1].isdigit() else re.sub(r"(?<=[\d*])\s+(?=[<>!=])", ",", version)


def _for_tests(available: Iterable[str], others: Iterable[str] = ()) -> list[str]:
    """Those meant for tests or, where the project has none anywhere, those for development."""
    names = _TEST_NAMES if {*available, *others} & set(_TEST_NAMES) else _DEVELOPMENT_NAMES
    return [name for name in available if name in names]


def _default_groups(manifest: Mapping[str, Any], groups: Iterable[str]) -> list[str]:
    """What `uv run` installs unasked. `uv export` adds them to a lock's by itself."""
    named = dig(manifest, "tool", "uv", "default-groups") or []
    return [
        name for name in groups if named == "all" or canonicalize_name(name) in map(canonicalize_name, named)
    ]


def _group(groups: Mapping[str, Any], name: str, seen: set[str]) -> Iterator[str]:
    seen.add(name)
    for entry in groups.get(name, []):
        if isinstance(entry, str):
            yield entry
        elif entry.get("include-group") not in seen:
            yield from _group(groups, entry.get("include-group"), seen)


def _resolved(
    lines: list[str], own_name: str, extras: Mapping[str, Any], manifest: Mapping[str, Any], needs: Needs
) -> Iterator[str]:
    """With the project's references to its own extras spelt out, and uv's sources applied."""
    sources = {canonicalize_name(k): v for k, v in (dig(manifest, "tool", "uv", "sources") or {}).items()}
    pending, expanded = list(parsed(lines)), set[str]()
    for requirement in pending:
        name = canonicalize_name(requirement.name)
        source = sources.get(name)
        if name == own_name:
            pending += parsed(
                line for extra in requirement.extras - expanded for line in extras.get(extra, [])
            )
            expanded |= requirement.extras
        elif isinstance(source, dict) and "git" in source:
            yield f"{requirement.name} @ {_git_url(source)}"
        elif isinstance(source, dict) and "path" in source:
            needs.local_paths.append(source["path"])
        else:
            yield str(requirement)


def _git_url(source: Mapping[str, Any]) -> str:
    revision = next(filter(None, map(source.get, ("resolved_reference", "rev", "tag", "branch"))), None)
    folder = f"#subdirectory={source['subdirectory']}" if source.get("subdirectory") else ""
    url = re.sub(
        r"^([\w.-]+@[\w.-]+):/?", r"ssh://\1/", source.get("git") or source["url"]
    )  # as scp writes it
    return f"git+{url}{f'@{revision}' if revision else ''}{folder}"


def _poetry(manifest: Mapping[str, Any], needs: Needs, is_locked: bool) -> Iterator[str]:
    poetry = dig(manifest, "tool", "poetry") or {}
    groups = {name: group.get("dependencies", {}) for name, group in poetry.get("group", {}).items()}
    groups["dev"] = groups.get("dev", {}) | poetry.get("dev-dependencies", {})
    wanted = [name for name in groups if name in _for_tests(groups) or "pytest" in groups[name]]
    for table in [poetry.get("dependencies", {}), *(groups[name] for name in wanted)]:
        for name, options in table.items():
            for option in options if isinstance(options, list) else [options]:
                entry = option if isinstance(option, dict) else {"version": option}
                if "path" in entry:
                    needs.local_paths.append(entry["path"])
                elif name != "python" and not entry.get("optional"):
                    yield _poetry_requirement(name, entry, is_locked)


def _poetry_requirement(name: str, entry: Mapping[str, Any], is_locked: bool) -> str:
    bounds = re.findall(r"([<>=!~]+)\s*([\d.*]+)", poetry_range(entry.get("python", "*")))
    markers = [f"python_full_version {operator} '{version}'" for operator, version in bounds]
    markers += [f"({entry['markers']})"] if "markers" in entry else []
    markers += [f"sys_platform == '{entry['platform']}'"] if "platform" in entry else []
    # The lock file's constraint names a git dependency's exact commit.
    where = (
        f" @ {_git_url(entry)} "
        if "git" in entry and not is_locked
        else poetry_range(entry.get("version", "*"))
    )
    return (
        f"{name}[{','.join(entry.get('extras', []))}]{where}{'; ' if markers else ''}{' and '.join(markers)}"
    )


def _poetry_pins(lock: Mapping[str, Any]) -> list[str]:
    packages = lock.get("package", [])
    times_listed = Counter(package["name"] for package in packages)
    pins = []
    for package in packages:
        name, source, marker = package["name"], package.get("source", {}), package.get("markers")
        if source.get("type") == "git":
            pins.append(f"{name} @ {_git_url(source)}")
        elif times_listed[name] == 1 and source.get("type") != "directory":
            pins.append(f"{name}=={package['version']}")
        elif isinstance(marker, str):
            pins.append(f"{name}=={package['version']}; {marker}")
    return pins


def _pipfile(project: Project, needs: Needs) -> Iterator[str]:
    for name, entry in pipfile_entries(project).items():
        where = entry.get("path") or entry.get("file")
        if where and "://" not in where:
            needs.local_paths.append(where)
            continue
        if "git" in entry:
            where = _git_url({**entry, "git": entry["git"].removeprefix("git+"), "rev": entry.get("ref")})
        version = f" @ {where} " if where else poetry_range(entry.get("version", "*"))
        markers = f"; {entry['markers']}" if "markers" in entry else ""
        yield f"{name}[{','.join(entry.get('extras', []))}]{version}{markers}"


def _requirements_files(project: Project) -> list[str]:
    candidates = [file for file in project.files if "requirements" in file and file.count("/") < 2]
    by_purpose = {
        name: found
        for name in (*_TEST_NAMES, *_DEVELOPMENT_NAMES)
        if (found := [f for f in candidates if any(fnmatch(f, p.format(name)) for p in _FILE_PATTERNS)])
    }
    runtime = [file for file in _RUNTIME_FILES if project.has(file)]
    for_tests = [file for name in _for_tests(by_purpose) for file in by_purpose[name]]
    return runtime + (for_tests or [file for file in _LAST_RESORT_FILES if project.has(file)][:1])


def _test_environment(project: Project, manifest: Mapping[str, Any]) -> list[str]:
    """What tox or Hatch installs, for a project that lists its test tools nowhere else."""
    environments = dig(manifest, "tool", "hatch", "envs") or {}
    hatch = [environments.get(name, {}) for name in ("hatch-test", "test", "default")]
    return [
        *_ini(project, "tox.ini").get("testenv", {}).get("deps", "").splitlines(),
        *(dig(manifest, "tool", "tox", "env_run_base", "deps") or []),
        *(
            line
            for each in hatch
            for key in ("dependencies", "extra-dependencies")
            for line in each.get(key, [])
        ),
    ]


def _ini(project: Project, name: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(project.text(name))
    return {section: dict(parser[section]) for section in parser.sections()}
