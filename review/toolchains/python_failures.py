"""Getting past an installation that fails on this host: with another interpreter, or without a package."""

import re
from dataclasses import replace

from review.sandbox.protocol import JobResult
from review.toolchains.ci.job import Installs
from review.toolchains.interpreters import Interpreter
from review.toolchains.project import Project, SetupError
from review.toolchains.python_choice import declared_interpreter
from review.toolchains.python_install import uv_command
from review.toolchains.recipe import SuiteRecipe

MAX_UNBUILDABLE = 4
_ANY = ">=3"
_BOUND = r"[<>=!~]=? ?\d+(?:\.\d+)*(?:\.\*)?"
_RANGE = rf"({_BOUND}(?: ?, ?{_BOUND})*)"
_UNSATISFIED = re.compile(rf"(?:does not satisfy|==\S+ requires) Python ?{_RANGE}")
_CAPPED = re.compile(rf"METADATA:Requires-Python: ?{_RANGE}?")
_WHEEL = re.compile(r"It has a wheel for Python 3\.(\d+)")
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
# uv does not say for which versions a package that did not build has wheels, so it is asked about each.
_DIAGNOSIS = """\
{{ (
{script}
) 2>&1; echo $? >"$TMPDIR/status"; }} | tee "$TMPDIR/output"
status=$(cat "$TMPDIR/status") python="--python=$CUPPER_TOOLS/python"
unbuilt=$(sed -n 's/.*Failed to build `\\([[:alnum:]][^`]*==[^`]*\\)`.*/\\1/p' "$TMPDIR/output" | head -1)
[ -z "$unbuilt" ] || for minor in $(seq 8 16); do
    {uv} pip install --dry-run --no-deps --no-build "$python" --python-version "3.$minor" "$unbuilt" \\
        >/dev/null 2>&1 && echo "It has a wheel for Python 3.$minor"
done
[ "$status" = 0 ] || exit "$status"
"""
# It installs a package whatever upper bound that sets on Python.
_CHECK = (
    """! grep -EH '^Requires-Python:.*({caps})' "$CUPPER_TOOLS"/python/lib/*/site-packages/*/METADATA\n"""
)


def plan_diagnosis(recipe: SuiteRecipe, project: Project, interpreter: Interpreter) -> None:
    """Makes the last install print what `adjusted_for` needs, and applies what that found."""
    install, in_ci = recipe.installs[-1], project.ci and project.ci.versions.get("python")
    is_settled = project.python_range or project.settings.python or in_ci or project.has(".python-version")
    script = _DIAGNOSIS.format(script=install.script, uv=uv_command(recipe))
    minor = interpreter.version[1]
    older = "|".join(map(str, range(minor)))
    caps = rf"< *3\.({older}|{minor})(\.0)?([^0-9.]|$)|(<=|==) *3\.({older})([^0-9]|$)"
    script += "" if is_settled else _CHECK.format(caps=caps)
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
                return replace(project, python_range=project.python_range or _ANY)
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
        return (found[1] or _ANY).replace(" ", "")
    minors = list(map(int, _WHEEL.findall(output)))
    return f">=3.{min(minors)},<3.{max(minors) + 1}" if minors else None


def _lack_of(package: str, lacking: re.Match[str]) -> str:
    lack = next(filter(None, lacking.groups()))
    known = (name for sign, name in _DEBIAN_PACKAGES.items() if re.search(sign, f"{lack} {package}"))
    remedy = next((f"run `sudo apt-get install {name}`" for name in known), "install what provides it")
    return f"whose build failed for want of {lack}{' compiler' if lacking[4] else ''}; to have it, {remedy}"


def _names_in(installs: Installs) -> list[str]:
    return [re.split(r"[^\w.-]", each)[0].lower() for each in installs.requirements]
