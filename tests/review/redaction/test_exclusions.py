"""What is excluded, holds credentials or is stored encrypted reaches no model, by any path."""

import json
from dataclasses import replace

import pytest

from review.change.source import Source
from review.change.units import unit_around
from review.common.errors import PromptRefused
from review.common.redaction import redact
from review.context.guides import Guides
from review.llm.protocol import Reply
from review.policy import parse_policy
from review.prompts.unit.editor import edit_in
from review.prompts.unit.replies import Unusable
from review.prompts.unit.subject import Subject, render
from tests.support.dummy_secrets import key_lines, pem, token
from tests.support.model_server import edit
from tests.support.repositories import DOUBLE, QUICK
from tests.support.reviewing import run

POLICY = "[review]\nexclude = ['closed/', 'AGENTS.md']\n"
RATES = "def rate(amount):\n    heron = 7\n    k = 3\n    return amount * heron + k\n"
VALUE = token(24, 21)


def test_credential_files_are_known_by_name_or_content(repo):
    credentials = {
        "deploy/Prod.ENV": "A=1\n",
        ".aws/config": "[default]\n",
        "server": "Bag Attributes\n" + pem(key_lines(1)) + "\n",
        "robot.json": json.dumps({"type": "service_account", "private_key": pem(key_lines(2))}),
        "docker/config.json": json.dumps({"auths": {"registry": {"auth": VALUE}}}),
        "cluster.yml": f"kind: Config\r\nusers:\r\n- user:\r\n    token: {VALUE}\r\n",
        "profile": f"[default]\naws_secret_access_key = {VALUE}\n",
        "npm.conf": f"//registry.example.test/:_authToken={VALUE}\n",
    }
    ordinary = {
        "credentials/store.py": DOUBLE,
        "credentials.py": f'KEY = """\n{pem(key_lines(3))}\n"""\n',
        "secret.yml": "kind: Secret\ndata:\n  token: {{ .Values.token }}\n",
    }
    plan = repo.branch({"README": "text\n"}, credentials | ordinary).plan()
    assert {path: file.reason for path, file in plan.items()} == (
        dict.fromkeys(credentials, "may hold secrets") | dict.fromkeys(ordinary)
    )


def test_a_working_trees_plaintext_is_skipped_and_its_values_are_masked_everywhere(repo):
    value = token(24, 22)  # it stays masked in this process, so no other test may use it
    repo.git("config", "filter.vault.clean", "base64")
    repo.branch(
        {".gitattributes": "*.yml filter=vault\n", "prod.yml": "host: inside\n"}, {"new.yml": "a: 1\n"}
    )
    repo.write({"prod.yml": "host: elsewhere\n", ".env": f"MAIL_PASSWORD={value}\nDB_PASSWORD=postgres\n"})
    assert redact(f"got {value}") == f"got {value}"
    plan = repo.plan()
    assert not plan["prod.yml"].units and "the filter vault" in plan["prod.yml"].reason
    assert "a: 1" not in str(plan["new.yml"].units)
    assert redact(f"got {value} from postgres") == "got [redacted] from postgres"


def test_no_prompt_shows_an_excluded_file(repo):
    moved = "".join(f"heron_{number} = {number}\n" for number in range(20))
    base = {"closed/rates.py": RATES, "closed/old.py": moved, "AGENTS.md": "Never name the heron.\n"}
    base["closed/login.py"] = f"log_in(plover, password='{VALUE}')\n"
    base[".env"] = f"REGION={VALUE}\n"
    (repo.root / "link.py").symlink_to("closed/rates.py")
    head = {
        "closed/old.py": None,
        "new.py": moved + "last = 1\n",
        "calc.py": DOUBLE,
        "closed/copy.py": DOUBLE,
    }
    policy = parse_policy(POLICY.encode())
    with repo.branch(base, head).planned(policy) as plan:
        [unit] = plan.units
        output = "    heron = 7\n>   k = 3\nE   'heron_12 = 12' != ''\n    return 2 * x\nE   TypeError: no"
        subject = Subject(unit, failure=output, guide=Guides(plan.change, policy).for_path(unit.path))
        details = {"comment": "", "failed_patch": "@@", "fence": "```"}
        prompt = render("editor", subject, failed_output=output, **details)[1].content
        assert "heron" not in prompt and "k = 3" not in prompt
        assert prompt.count("return 2 * x\nE   TypeError: no") == 2
        unread = 'File "/work/closed/built.py", line 3\n    plover = 1\nValueError: no'
        assert subject.guide.exclusions.hide_in(unread) == unread.replace("plover = 1", "[excluded]")
        assert subject.guide.exclusions.hide_in(f"sent {VALUE}") == "sent [excluded]"
        masked = "    log_in(plover, password='[redacted]')"
        assert subject.guide.exclusions.hide_in(masked) == "    [excluded]"
        for path in ("closed/rates.py", "new.py", "link.py"):
            hidden = unit_around(Source(path, RATES.encode()), 2, 2, 50)
            with pytest.raises(PromptRefused, match=r"excluded by \.cupper\.toml"):
                render("across", subject, others=[hidden], fence="```")
            with pytest.raises(PromptRefused):
                render("tester", subject, example=hidden.source)


def test_neither_side_of_a_rotated_key_is_shown_though_its_header_is_out_of_view(repo):
    old, new = (key_lines(seed, 48)[:8] * 3 for seed in (1, 2))
    files = ({"tls.py": f'KEY = """\n{pem(body)}\n"""\n'} for body in (old, [*old[:10], *new[:3], *old[13:]]))
    [unit] = repo.branch(*files).plan()["tls.py"].units
    prompt = render("critic", Subject(unit))[1].content
    assert unit.removed and "KEY" not in prompt and not any(line in prompt for line in (*old, *new))


def test_an_edit_may_not_restore_a_removed_secret_as_its_mask():
    unit = unit_around(Source("db.py", b"password = None\n"), 1, 1, 50)
    reply = Reply(edit(1, 'password = "[redacted]"'))
    assert edit_in(reply, unit).lines == ('password = "[redacted]"',)
    with pytest.raises(Unusable, match="mask"):
        edit_in(reply, replace(unit, removed=(f'password = "{VALUE}"',)))


@pytest.mark.slow
def test_a_traceback_through_an_excluded_file_is_still_reported(repo, model):
    shop = "from closed.rates import rate\n\n\ndef total(amount):\n    return rate(%s)\n"
    test = "import shop\n\n\ndef test_total():\n    assert shop.total(1) == 10\n"
    repo.branch(
        {"closed/rates.py": RATES, "shop.py": shop % "amount", "test_shop.py": test},
        {"shop.py": shop % "None"},
    )
    result = run(repo, model, policy=POLICY + QUICK)
    assert [finding.verdict.label for finding in result.findings] == ["reproduced"]
    assert "TypeError" in "".join(model.prompts("editor")) and "heron" not in str(model.received)
