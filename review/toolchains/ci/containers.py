"""The services that a job starts, whether as containers or on its machine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import StringIO
from posixpath import join, normpath

from dotenv import dotenv_values

from review.common.texts import as_text
from review.policy import ServiceName
from review.toolchains.ci.documents import items, load, table, text, texts
from review.toolchains.project import Tree

# The words for each, its usual port, and the variable that gives Cupper's stand-in another.
_KINDS: dict[ServiceName, tuple[str, str, str]] = {
    "postgresql": ("postg|pgvector|timescale|psql|pgsql", "5432", "PGPORT"),
    "mysql": ("mysql|mariadb", "3306", "MYSQL_TCP_PORT"),
    "redis": ("redis|valkey", "6379", "REDIS_PORT"),
}
_NAMING_VARIABLES = ("POSTGRES_DB", "POSTGRES_USER", "MYSQL_DATABASE", "MARIADB_DATABASE")
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


@dataclass(frozen=True)
class Container:
    image: str
    host: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    ports: Sequence[str] = ()

    @property
    def kind(self) -> ServiceName | None:
        return next(iter(kinds_in(self.image)), None)

    @property
    def variables(self) -> dict[str, str]:
        """Those that make the stand-in like it."""
        named = {name: value for name in _NAMING_VARIABLES if (value := self.environment.get(name))}
        if self.kind:
            _, usual, variable = _KINDS[self.kind]
            if (mapped := re.search(rf"(\d+):{usual}\b", " ".join(self.ports))) and mapped[1] != usual:
                named[variable] = mapped[1]
        return named


def kinds_in(words: str) -> list[ServiceName]:
    return [kind for kind, (pattern, _, _) in _KINDS.items() if re.search(pattern, words, re.IGNORECASE)]


def started_by(words: Sequence[str], tree: Tree, directory: str) -> Iterator[Container]:
    line = " ".join(words)
    if re.match(r"(sudo )?(systemctl (re)?start|service \S+ (re)?start|/etc/init\.d/\S+ start)", line):
        yield from map(Container, kinds_in(line))
    elif re.match(r"docker run\b", line):
        environment = dict(re.findall(r"(\w+)=(\S+)", line))
        yield from (Container(kind, "", environment, words) for kind in kinds_in(line)[:1])
    elif found := re.match(r"docker[ -]compose\b(.*?) up\b(.*)", line):
        files = re.findall(r"(?:-f|--file)[ =](\S+)", found[1]) or _COMPOSE_FILES
        paths = [normpath(join(directory, file)) for file in files]
        yield from _composed(tree, paths, found[2].split())


def _composed(tree: Tree, paths: Sequence[str], arguments: Sequence[str]) -> Iterator[Container]:
    # Without interpolation, which would read Cupper's own environment.
    saved = as_text(tree.read(normpath(join(paths[0], "../.env"))) or b"")
    values = dotenv_values(stream=StringIO(saved), interpolate=False)

    def filled(value: object) -> str:
        variable = r"\$\{(\w+)(?::?-([^}]*)|[^}]*)\}"
        return re.sub(variable, lambda found: values.get(found[1]) or found[2] or "", text(value))

    for path in paths:
        services = table(table(load(tree, path)).get("services"))
        for name in [name for name in arguments if name in services] or services:
            service = table(services[name])
            listed = (text(each).partition("=")[::2] for each in items(service.get("environment")))
            environment = dict(listed) | texts(service.get("environment"))
            if image := filled(service.get("image")):
                ports = list(map(filled, items(service.get("ports"))))
                yield Container(image, name, {key: filled(each) for key, each in environment.items()}, ports)
