"""A project with enough files of tests to be taken in parts."""

from tests.support.repositories import QUICK

PRICE = "def price(count):\n    return count * 3\n"
FAULTY_PRICE = "def price(count):\n    each = 3\n    return count + each\n"
FILES = {
    "prices.py": PRICE,
    "test_prices.py": "import prices\n\n\ndef test_price():\n    assert prices.price(2) == 6\n",
    # It reaches `price` in a way that neither its imports nor its words show.
    "test_bulk.py": (
        "def test_bulk():\n"
        "    scope = {}\n"
        "    exec(compile(open('pri' + 'ces.py').read(), 'x', 'exec'), scope)\n"
        "    assert scope['pri' + 'ce'](10) == 30\n"
    ),
    **{f"test_other_{number}.py": "def test_other():\n    assert 1 + 1 == 2\n" for number in range(4)},
}


def shop(repo, head, policy=QUICK, **more):
    return repo.branch(FILES | {".cupper.toml": policy} | more, head)
