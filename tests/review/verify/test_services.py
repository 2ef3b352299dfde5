import pytest

from tests.support.command import needs
from tests.support.verifying import verifying

POLICY = """[tests]
install = false
services = ["postgresql", "mysql", "redis"]
env = { POSTGRES_USER = "shop", POSTGRES_DB = "orders", MYSQL_DATABASE = "stock", REDIS_PORT = "6390" }
setup = ["mariadb stock -e 'create table runs (n int)'", "redis-cli -u $REDIS_URL set runs 5"]
command = "true"
"""
COUNT = """
psql -At postgresql://shop:any@localhost/orders -c 'select current_user'
mariadb -N -h 127.0.0.1 -u anyone -pany stock -e 'insert into runs values (1); select count(*) from runs'
redis-cli -p 6390 incr runs
"""


@pytest.mark.slow
@needs("/usr/lib/postgresql")
@needs("/usr/sbin/mariadbd")
@needs("redis-server")
def test_each_service_has_what_the_variables_name_and_starts_from_what_set_up_left(repo):
    repo.commit({".cupper.toml": POLICY, "calc.py": ""})
    with verifying(repo) as bench:
        suite = bench.verifier.baselines_for("calc.py")[0].suite
        outputs = [suite.shell("\n".join([*suite.preamble, COUNT]), {}).output for _ in range(2)]
    assert [output.split() for output in outputs] == [["shop", "1", "6"]] * 2
