"""Services that the tests need. Each job starts its own, on the state that set-up left."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from review.policy import ServicePolicy
from review.toolchains.programs import find_program, use_program, use_programs_in
from review.toolchains.project import Project, SetupError
from review.toolchains.recipe import Step, SuiteRecipe

READY_TRIES = 600  # a tenth of a second apart
_DATA = '"$CUPPER_TOOLS/postgresql"'


@dataclass
class Services:
    start: list[str] = field(default_factory=list)
    stop: list[str] = field(default_factory=list)  # needed only where the state is kept


def plan_services(recipe: SuiteRecipe, project: Project) -> Services:
    services = Services()
    for service in project.settings.services:
        if isinstance(service, ServicePolicy):
            use_programs_in(recipe, project, f"{service.start}; {service.ready}")
            services.start.append(_start_command(service))
        else:
            _plan_postgresql(recipe, project, services)
    return services


def _start_command(service: ServicePolicy) -> str:
    failure = shlex.quote(f"the service `{service.start}` did not become ready")
    return (
        f'(\n{service.start}\n) >"$TMPDIR/service.log" 2>&1 &\n'
        f"tries=0; until (\n{service.ready}\n) >/dev/null 2>&1; do sleep 0.1; tries=$((tries + 1))\n"
        f'[ $tries -lt {READY_TRIES} ] || {{ cat "$TMPDIR/service.log"; echo {failure}; exit 127; }}; done'
    )


def _plan_postgresql(recipe: SuiteRecipe, project: Project, services: Services) -> None:
    packaged = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    initdb = find_program(project, "initdb") or next(reversed(packaged), None)
    if initdb is None:
        raise SetupError("PostgreSQL is not installed on this host: run `sudo apt-get install postgresql`")
    use_program(recipe, initdb)
    recipe.variables |= {"PGHOST": "127.0.0.1", "PGPORT": "5432", "PGUSER": "postgres"}
    recipe.variables |= {"DATABASE_URL": "postgresql://postgres@127.0.0.1:5432/postgres"}
    create = f"initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 {_DATA}"
    recipe.steps.append(Step("create the PostgreSQL cluster", create))
    options = '-c fsync=off -c listen_addresses=127.0.0.1 -c unix_socket_directories=\\"$TMPDIR\\"'
    services.start.append(
        f'pg_ctl start --silent --wait --pgdata {_DATA} --log "$TMPDIR/postgresql.log" --options "{options}" '
        '|| { cat "$TMPDIR/postgresql.log"; exit 127; }'
    )
    services.stop.append(f"pg_ctl stop --silent --wait --pgdata {_DATA}")
