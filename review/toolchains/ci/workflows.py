"""The jobs of GitHub's workflows and of GitLab's CI, once for each row of a matrix."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from posixpath import normpath
from typing import Any

from review.toolchains.ci.containers import Container, kinds_in
from review.toolchains.ci.documents import items, load, table, text, texts
from review.toolchains.ci.expressions import UNKNOWN, Partial, fill, may_hold
from review.toolchains.ci.job import WORKSPACE, CiJob
from review.toolchains.ci.scripts import JobReader, Shell
from review.toolchains.project import Tree

MAX_ROWS = 256  # GitHub's own limit
_GITLAB = ".gitlab-ci.yml"
_WORKFLOW = re.compile(r"\.(github|forgejo|gitea)/workflows/[^/]+\.ya?ml")
_ON_EACH_CHANGE = {"push", "pull_request", "merge_group", "workflow_call"}
_SECRET = re.compile(r"\$\{\{[^}]*\b(secrets|vars)\.")
_CONTEXTS = {
    "secrets": {},
    "vars": {},
    "runner": Partial(os="Linux", temp="/tmp"),
    "github": Partial(event_name="pull_request", workspace=WORKSPACE, sha="0" * 40),
}


def ci_files(tree: Tree) -> list[str]:
    return sorted(file for file in tree.files if file == _GITLAB or _WORKFLOW.fullmatch(file))


def jobs_in(tree: Tree, path: str) -> Iterator[list[CiJob]]:
    """The rows of each job that runs tests."""
    document = load(tree, path) or {}
    for name, job in (document if path == _GITLAB else table(document.get("jobs"))).items():
        if path == _GITLAB:
            readers = [] if name.startswith(".") else _gitlab_rows(tree, document, table(job))
        else:
            readers = _github_rows(tree, path, document, table(job))
        if rows := [_with_services(reader) for reader in readers if reader.job.tests]:
            yield rows


def _github_rows(tree: Tree, path: str, document: dict[str, Any], job: dict[str, Any]) -> list[JobReader]:
    triggers = document.get("on")
    events = {*table(triggers), *map(text, items(triggers))}
    is_for_tags = events == {"push"} and table(table(triggers).get("push")).keys() == {"tags"}
    inputs = _defaults(table(table(triggers).get("workflow_call")))
    # A port that the runner picks is the usual one here.
    services = {name: table(service) for name, service in table(job.get("services")).items()}
    ports = {name: {"ports": _ports_of(service)} for name, service in services.items()}
    readers = []
    for row in _rows(table(job.get("strategy")).get("matrix")):
        contexts = _CONTEXTS | {"matrix": row, "inputs": inputs, "job": Partial(services=ports), "env": {}}
        if re.search("(?i)windows|macos", fill(text(job.get("runs-on")), contexts)):
            continue
        may_fail = may_hold(text(job.get("continue-on-error")) or "false", contexts)
        is_gate = bool(events & _ON_EACH_CHANGE) and not (is_for_tags or may_fail)
        reader, directory = JobReader(tree, CiJob(path, is_gate)), ""
        for scope in (document, job):
            contexts["env"] = _variables(scope, contexts, reader.job)
            directory = (
                text(table(table(scope.get("defaults")).get("run")).get("working-directory")) or directory
            )
        for host, service in services.items():
            environment = {name: fill(value, contexts) for name, value in texts(service.get("env")).items()}
            if image := fill(text(service.get("image")), contexts):
                mapped = list(map(text, items(service.get("ports"))))
                reader.containers.append(Container(image, host, environment, mapped))
        container = job.get("container")
        _note_image(fill(text(container) or text(table(container).get("image")), contexts), reader.job)
        _read_steps(job.get("steps"), contexts, directory, reader, may_nest=True)
        readers.append(reader)
    return readers


def _read_steps(
    steps: object, outer: Mapping[str, Any], directory: str, reader: JobReader, may_nest: bool
) -> None:
    for step in map(table, items(steps)):
        contexts = {**outer, "env": outer["env"] | reader.exported}
        if not may_hold(text(step.get("if")) or "true", contexts):
            continue
        contexts["env"] = _variables(step, contexts, reader.job)
        action = text(step.get("uses"))
        given = {name: fill(value, contexts) for name, value in texts(step.get("with")).items()}
        for language in ("python", "node"):
            if version := given.get(f"{language}-version"):
                reader.job.versions[language] = tuple(version.split())
        if action.startswith("./") and may_nest:
            own = [load(reader.tree, normpath(f"{action}/action.{end}")) for end in ("yml", "yaml")]
            definition = next(filter(None, own), {})
            contexts["inputs"] = _defaults(definition) | given
            _read_steps(table(definition.get("runs")).get("steps"), contexts, "", reader, may_nest=False)
        elif action:
            reader.containers += map(Container, kinds_in(action))
        elif "python" not in text(step.get("shell")):
            shell = Shell("", dict(contexts["env"]))
            shell.directory = shell.path(fill(text(step.get("working-directory")) or directory, contexts))
            reader.read(fill(text(step.get("run")), contexts), shell)


def _defaults(definition: Mapping[str, Any]) -> dict[str, str]:
    return {name: text(table(each).get("default")) for name, each in table(definition.get("inputs")).items()}


def _ports_of(service: Mapping[str, Any]) -> dict[str, str]:
    pairs = (re.findall(r"\d+", text(port)) for port in items(service.get("ports")))
    return {pair[-1]: pair[0] for pair in pairs if pair}


def _variables(scope: Mapping[str, Any], contexts: Mapping[str, Any], job: CiJob) -> dict[str, str]:
    variables = dict(contexts["env"])
    for name, value in texts(scope.get("env")).items():
        variables[name] = fill(value, contexts)
        if _SECRET.search(value) and not variables[name]:
            variables[name] = UNKNOWN
            job.secrets += [] if job.tests else [name]
    return variables


def _rows(matrix: object) -> list[dict[str, Any]]:
    """By GitHub's rules. A matrix that another job computes is one row of unknown values."""
    axes = table(matrix)
    include, exclude = ([*map(table, items(axes.pop(key, None)))] for key in ("include", "exclude"))
    if isinstance(matrix, str):
        return [Partial()]
    values = (each if isinstance(each, list) else [UNKNOWN] for each in axes.values())
    rows = [dict(zip(axes, row, strict=True)) for row in islice(product(*values), MAX_ROWS) if row]
    rows = [row for row in rows if not any(_has(row, each) for each in exclude)]
    added = []
    for extra in include:
        matching = [row for row in rows if _has(row, {key: extra[key] for key in extra if key in axes})]
        added += [] if matching else [extra]
        for row in matching:
            row.update(extra)
    return [*rows, *added][:MAX_ROWS] or [{}]


def _has(row: Mapping[str, Any], part: Mapping[str, Any]) -> bool:
    """Compared one level down, as YAML's aliases can make a value of any size."""
    return all(
        (text(row.get(key)), texts(row.get(key))) == (text(each), texts(each)) for key, each in part.items()
    )


def _gitlab_rows(tree: Tree, document: dict[str, Any], job: dict[str, Any]) -> list[JobReader]:
    scopes = [job]
    for scope in islice(scopes, 20):
        scopes += [table(document.get(text(name))) for name in reversed(items(scope.get("extends")))]
    scopes = [document, table(document.get("default")), *reversed(scopes)]
    job = {key: value for scope in scopes for key, value in scope.items()}
    variables = {name: value for scope in scopes for name, value in texts(scope.get("variables")).items()}
    parts = map(table, items(table(job.get("parallel")).get("matrix")))
    rows = (row for part in parts for row in _rows({key: items(value) for key, value in part.items()}))
    readers = []
    for row in list(islice(rows, MAX_ROWS)) or [{}]:
        is_gate = job.get("allow_failure") != "true" and job.get("when") != "manual"
        reader, shell = JobReader(tree, CiJob(_GITLAB, is_gate)), Shell("", variables | texts(row))
        shell.variables = {name: shell.expand(value) for name, value in shell.variables.items()}
        _note_image(shell.expand(_image(job.get("image"))), reader.job)
        for service in items(job.get("services")):
            image = shell.expand(_image(service))
            reader.containers.append(
                Container(image, text(table(service).get("alias")) or image.split(":")[0])
            )
        for lines in (*items(job.get("before_script")), *items(job.get("script"))):
            reader.read("\n".join(map(text, items(lines))), shell)
        readers.append(reader)
    return readers


def _image(value: object) -> str:
    return text(value) or text(table(value).get("name"))


def _note_image(image: str, job: CiJob) -> None:
    if found := re.search(r"\b(python|node):(\d+(\.\d+)?)", image):
        job.versions[found[1]] = (found[2],)


def _with_services(reader: JobReader) -> CiJob:
    """The stand-ins all listen on the loopback, whatever name the job knows each by."""
    job, known = reader.job, [each for each in reader.containers if each.kind]
    job.services = list(dict.fromkeys(each.kind for each in known if each.kind))
    job.other_services = [each.image for each in reader.containers if not each.kind]
    job.variables = {name: value for each in known for name, value in each.variables.items()}
    hosts = "|".join(re.escape(each.host) for each in known if each.host) or "(?!)"

    def local(variables: Mapping[str, str]) -> dict[str, str]:
        return {
            name: "127.0.0.1"
            if re.search("HOST|SERVER", name) and re.fullmatch(hosts, value)
            else re.sub(rf"(@|//)({hosts})(?=:\d+(/|$)|/|$)", r"\g<1>127.0.0.1", value)
            for name, value in variables.items()
        }

    job.tests = [replace(each, variables=local(each.variables)) for each in job.tests]
    job.steps = [
        replace(
            each,
            script=re.sub(rf"(-h ?|--host[= ])({hosts})\b", r"\g<1>127.0.0.1", each.script),
            variables=local(each.variables),
        )
        for each in job.steps
    ]
    return job
