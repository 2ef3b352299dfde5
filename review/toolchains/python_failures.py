"""Getting past an installation that fails on this host: with another interpreter, or without a package."""

import re
from dataclasses import replace

from review.sandbox.protocol import JobResult
from review.toolchains.ci.job import Installs
from review.toolchains.project import Project, SetupError
from review.toolchains.python_choice import declared_interpreter
from review.toolchains.python_install import uv_command
from review.toolchains.recipe import SuiteRecipe

MAX_UNBUILDABLE = 4
_RANGE = r"([<>=!~]=?[\d.*]*\d(?:\.\*)?(?:, ?[<>=!~]=?[\d.*]*\d(?:\.\*)?)*)"
_UNSATISFIED = re.compile(rf"does not satisfy Python ?{_RANGE}")
_CAPPED = re.compile(rf"The package `[\w.-]+` requires Python {_RANGE}, but")
_WHEELS = re.compile(r"following Python (?:ABI|implementation) tags?:((?: `\w+`,?)+)")
_UNBUILT = re.compile(r"Failed to build `([\w.-]+)==")
_LACKING = re.compile(
    r"([\w/.-]+\.h): No such file|(pg_config|mysql_config|mariadb_config|curl-config|pkg-config)"
    r"|command '(\S+)' failed: No such file|(?:need|find) an? (C|Rust) compiler"
)
_DEBIAN_PACKAGES = {
    "pg_config|libpq": "libpq-dev",
    "mysql|mariadb": "default-libmysqlclient-dev pkg-config",
    "curl": "libcurl4-openssl-dev",
    "ldap|lber": "libldap2-dev libsasl2-dev",
    r"Python\.h": "python3-dev",
}
# uv says for which versions a package has wheels only if it may not build it.
_DIAGNOSIS = """\
{{ (
{script}
) 2>&1; echo $? >"$TMPDIR/status"; }} | tee "$TMPDIR/output"
status=$(cat "$TMPDIR/status") python="--python=$CUPPER_TOOLS/python"
unbuilt=$(sed -n 's/.*Failed to build `\\([[:alnum:]][^`]*==[^`]*\\)`.*/\\1/p' "$TMPDIR/output" | head -1)
[ -z "$unbuilt" ] || {uv} pip install --dry-run --no-deps --no-build "$python" "$unbuilt" 2>&1 |
    tr -s '\\n ' ' ' | grep -o 'following Python.*'
[ "$status" = 0 ] || exit "$status"
"""
# It installs a package whatever upper bound that sets on Python.
_CHECK = """! {uv} pip check "$python" 2>&1 | grep 'requires Python'\n"""


def plan_diagnosis(recipe: SuiteRecipe, project: Project) -> None:
    """Makes the last install print what `adjusted_for` needs, and applies what that found."""
    install, is_settled = recipe.installs[-1], project.python_range or project.settings.python
    script = (_DIAGNOSIS + ("" if is_settled else _CHECK)).format(
        script=install.script, uv=uv_command(recipe)
    )
    recipe.installs[-1] = replace(install, script=script)
    if project.unbuildable:
        recipe.tools["unbuildable.txt"] = "\n".join(name for name, _ in project.unbuildable).encode()
        recipe.variables["UV_EXCLUDE"] = str(project.places.tools / "unbuildable.txt")
        recipe.caveats += [f"without {name}, {reason}" for name, reason in project.unbuildable]


def is_due_to_host(result: JobResult) -> bool:
    """Whether the same manifests would fail again, with or without the sources."""
    output = " ".join(result.output.split())
    lacks_library = _UNBUILT.search(output) and _LACKING.search(output)
    return not (result.stopped or result.network_problems) and bool(lacks_library or _python_range(output))


def adjusted_for(project: Project, result: JobResult) -> Project | None:
    """The project as it should be tried next. Raises SetupError where it needs a Python that is not here."""
    output = " ".join(result.output.split())
    unbuilt, lacking, versions = _UNBUILT.search(output), _LACKING.search(output), _python_range(output)
    if result.stopped:
        return None
    if versions and versions not in project.python_range and not (unbuilt and lacking):
        other = replace(project, python_range=f"{project.python_range},{versions}".strip(","))
        try:
            declared_interpreter(SuiteRecipe(), other)
            return other
        except SetupError:
            if _CAPPED.search(output):  # most such packages work all the same
                return replace(project, python_range=project.python_range or ">=3")
            if not unbuilt:
                raise
    is_new = unbuilt and unbuilt[1] not in dict(project.unbuildable)
    if unbuilt and is_new and (lacking or versions) and len(project.unbuildable) < MAX_UNBUILDABLE:
        reason = _lack_of(unbuilt[1], lacking) if lacking else f"which has wheels only for Python {versions}"
        return replace(project, unbuildable=(*project.unbuildable, (unbuilt[1], reason)))
    if project.ci and any(map(output.__contains__, _names_in(project.ci.installs))):
        return replace(project, ci=replace(project.ci, installs=Installs()))  # CI installs them one by one
    return None


def _python_range(output: str) -> str | None:
    if found := _UNSATISFIED.search(output) or _CAPPED.search(output):
        return found[1].replace(" ", "")
    tags = _WHEELS.search(output)
    minors = [int(minor) for minor in re.findall(r"cp3(\d+)", tags[1])] if tags else []
    return f">=3.{min(minors)},<3.{max(minors) + 1}" if minors else None


def _lack_of(package: str, lacking: re.Match[str]) -> str:
    lack = next(filter(None, lacking.groups()))
    known = (name for sign, name in _DEBIAN_PACKAGES.items() if re.search(sign, f"{lack} {package}"))
    remedy = next((f"run `sudo apt-get install {name}`" for name in known), "install what provides it")
    return f"whose build failed for want of {lack}{' compiler' if lacking[4] else ''}; to have it, {remedy}"


def _names_in(installs: Installs) -> list[str]:
    return [re.split(r"[^\w.-]", each)[0].lower() for each in installs.requirements]
