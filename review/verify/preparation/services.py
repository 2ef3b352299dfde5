"""Services that the tests need. Each job starts its own, on the state that set-up left."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from review.policy import ServiceName, ServicePolicy, SuitePolicy
from review.toolchains.programs import find_program, use_program, use_programs_in
from review.toolchains.project import Project, SetupError
from review.toolchains.recipe import Step, SuiteRecipe

READY_TRIES = 600  # a tenth of a second apart


@dataclass
class Services:
    start: list[str] = field(default_factory=list)
    stop: list[str] = field(default_factory=list)  # needed only where the state is kept
    urls: dict[str, str] = field(default_factory=dict)  # by the variable that usually holds each


@dataclass(frozen=True)
class Server:
    title: str
    program: str
    debian_path: str  # a pattern, for a program that is not on every user's PATH
    debian_package: str
    port: int
    # As its Docker image or its client names them:
    port_variable: str
    database_variables: tuple[str, ...] = ()
    user_variables: tuple[str, ...] = ()

    def find(self, project: Project) -> Path | None:
        packaged = sorted(Path("/").glob(self.debian_path), key=lambda path: (len(str(path)), path))
        return find_program(project, self.program) or next(reversed(packaged), None)

    @property
    def absence(self) -> str:
        return f"{self.title} is not installed on this host: run `sudo apt-get install {self.debian_package}`"


SERVERS: dict[ServiceName, Server] = {
    "postgresql": Server(
        *("PostgreSQL", "initdb", "usr/lib/postgresql/*/bin/initdb", "postgresql"),
        *(5432, "PGPORT", ("POSTGRES_DB",), ("POSTGRES_USER",)),
    ),
    "mysql": Server(
        *("MySQL (MariaDB)", "mariadbd", "usr/sbin/mariadbd", "mariadb-server"),
        *(3306, "MYSQL_TCP_PORT", ("MYSQL_DATABASE", "MARIADB_DATABASE")),
    ),
    "redis": Server("Redis", "redis-server", "usr/bin/redis-server", "redis-server", 6379, "REDIS_PORT"),
}


@dataclass(frozen=True)
class _Wanted:
    port: int
    databases: list[str]
    users: list[str]


def plan_services(recipe: SuiteRecipe, project: Project) -> Services:
    services = Services()
    for service in project.settings.services:
        if isinstance(service, ServicePolicy):
            use_programs_in(recipe, project, f"{service.start}; {service.ready}")
            services.start.append(_start_command(service))
            recipe.service_stops[service.start] = None
            continue
        server = SERVERS[service]
        if (program := server.find(project)) is None:
            raise SetupError(server.absence)
        use_program(recipe, program)
        _PLANS[service](recipe, services, _wanted_of(server, project.settings))
        recipe.service_stops[service] = services.stop[-1]
    return services


def _wanted_of(server: Server, settings: SuitePolicy) -> _Wanted:
    def named(variables: tuple[str, ...]) -> list[str]:
        names = filter(re.compile(r"[\w.-]+").fullmatch, (settings.env.get(each, "") for each in variables))
        setup = "\n".join(settings.setup)  # what it creates must not be there yet
        return [name for name in names if not re.search(rf"(?i)\bcreate.*\b{re.escape(name)}\b", setup)]

    port = settings.env.get(server.port_variable, "")
    number = int(port) if re.fullmatch(r"[0-9]{4,5}", port) else server.port
    return _Wanted(number, named(server.database_variables), named(server.user_variables))


def _start_command(service: ServicePolicy) -> str:
    failure = shlex.quote(f"the service `{service.start}` did not become ready")
    return (
        f'(\n{service.start}\n) >"$TMPDIR/service.log" 2>&1 &\n'
        f"tries=0; until (\n{service.ready}\n) >/dev/null 2>&1; do sleep 0.1; tries=$((tries + 1))\n"
        f'[ $tries -lt {READY_TRIES} ] || {{ cat "$TMPDIR/service.log"; echo {failure}; exit 127; }}; done'
    )


def _until_gone(pid_file: str) -> str:
    return f'kill "$(cat {pid_file})" && while [ -e {pid_file} ]; do sleep 0.05; done'


def _plan_postgresql(recipe: SuiteRecipe, services: Services, wanted: _Wanted) -> None:
    data, database = '"$CUPPER_TOOLS/postgresql"', next(iter(wanted.databases), "postgres")
    recipe.variables |= {"PGHOST": "127.0.0.1", "PGPORT": str(wanted.port), "PGUSER": "postgres"}
    services.urls["DATABASE_URL"] = f"postgresql://postgres@127.0.0.1:{wanted.port}/{database}"
    # As in its Docker image, a user comes with a database of the same name.
    databases = dict.fromkeys([*wanted.databases, *wanted.users])
    statements = [f'create role "{name}" superuser login' for name in wanted.users if name != "postgres"]
    statements += [f'create database "{name}"' for name in databases if name != "postgres"]
    create = f"initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 {data}"
    if statements:
        create += f" && printf '%s\\n' {shlex.join(statements)} | postgres --single -F -D {data} postgres"
    recipe.steps.append(Step("create the PostgreSQL cluster", create))
    options = '-c fsync=off -c listen_addresses=127.0.0.1 -c unix_socket_directories=\\"$TMPDIR\\"'
    services.start.append(
        f'pg_ctl start --silent --wait --pgdata {data} --log "$TMPDIR/postgresql.log" --options "{options}" '
        '|| { cat "$TMPDIR/postgresql.log"; exit 127; }'
    )
    services.stop.append(f"pg_ctl stop --silent --wait --pgdata {data}")


def _plan_mysql(recipe: SuiteRecipe, services: Services, wanted: _Wanted) -> None:
    pid_file, databases = '"$TMPDIR/mysql.pid"', wanted.databases or ["test"]
    recipe.variables |= {"MYSQL_HOST": "127.0.0.1", "MYSQL_TCP_PORT": str(wanted.port)}
    services.urls.setdefault("DATABASE_URL", f"mysql://root@127.0.0.1:{wanted.port}/{databases[0]}")
    # Each job copies the files that the server opens, so they are kept small.
    options = (
        '--no-defaults --datadir="$CUPPER_TOOLS/mysql" --innodb-log-file-size=8M --innodb-use-native-aio=0'
        " --innodb-flush-log-at-trx-commit=0 --character-set-server=utf8mb4"
    )
    statements = [f"create database if not exists `{name}`;" for name in databases]
    create = (
        f"mariadb-install-db {options} --skip-test-db --skip-name-resolve"
        f" && printf '%s\\n' {shlex.join(statements)} | mariadbd {options} --bootstrap"
    )
    recipe.steps.append(Step("create the MySQL databases", create))
    start = f"mariadbd {options} --skip-grant-tables --bind-address=127.0.0.1 --pid-file={pid_file}"
    services.start.append('export MYSQL_UNIX_PORT="$TMPDIR/mysql.sock"')  # what clients mean by localhost
    services.start.append(
        _start_command(ServicePolicy(start=start, ready="mariadb-admin --no-defaults ping"))
    )
    services.stop.append(_until_gone(pid_file))


def _plan_redis(recipe: SuiteRecipe, services: Services, wanted: _Wanted) -> None:
    data, pid_file = '"$CUPPER_TOOLS/redis"', '"$TMPDIR/redis.pid"'
    services.urls["REDIS_URL"] = f"redis://127.0.0.1:{wanted.port}/0"
    start = f"mkdir -p {data} && redis-server --bind 127.0.0.1 --port {wanted.port} --dir {data}"
    ready = f"redis-cli -p {wanted.port} ping | grep PONG"
    services.start.append(_start_command(ServicePolicy(start=f"{start} --pidfile {pid_file}", ready=ready)))
    services.stop.append(_until_gone(pid_file))


_PLANS = {"postgresql": _plan_postgresql, "mysql": _plan_mysql, "redis": _plan_redis}
