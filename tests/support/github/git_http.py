"""Fetches and pushes, through git's own HTTP back end."""

import gzip
import os
import subprocess

from tests.support.github import hooks
from tests.support.github.schema import Refusal


def route(hub, project, request):
    is_push = "git-receive-pack" in request.path + request.query_string
    if project.is_public and not is_push:
        return _backend(hub, request)
    pulls = [
        p for each in list(hub.projects.values()) for p in list(each.pulls.values()) if p.source is project
    ]
    try:
        grant = hub.tokens.grant_for(request)
    except Refusal:
        return 401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'}
    # A fork lets in whoever may write to the repository that it asks to be merged into.
    hosts = [pull.project for pull in pulls if pull.maintainer_can_modify]
    grant.require(hosts[0] if hosts else project, "contents", "write" if is_push else "read")
    if is_push and project.refuses_pushes:
        raise Refusal(403, "Write access to repository not granted.")
    answer = _backend(hub, request)
    if is_push and request.method == "POST":
        for pull in pulls:
            if (
                f" refs/heads/{pull.branch}\0".encode() in request.body
                and (before := pull.follow_branch()) != pull.head
            ):
                pull.pushed.append(pull.head)
                hub.emit(hooks.pull_event(pull, "synchronize", before=before, after=pull.head))
    return answer


def _backend(hub, request):
    body = gzip.decompress(request.body) if request.headers.get("Content-Encoding") else request.body
    variables = {
        "GIT_PROJECT_ROOT": str(hub.root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": "token",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
    }
    done = subprocess.run(
        ["git", "http-backend"], input=body, capture_output=True, env=os.environ | variables
    )
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200").split()[0]), content, headers
