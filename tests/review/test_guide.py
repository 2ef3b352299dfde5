from review.context.guides import Guides
from review.policy import parse_policy


def test_rules_reach_the_critic_in_any_language_or_are_named_as_left_out(repo):
    history = "".join(f"Part {n} of the shop has a long and winding history.\n\n" for n in range(60))
    files = {
        "ja/CONTRIBUTING.md": "金額は整数で保存すること。\n",
        "long/AGENTS.md": f"{history}- Commit each transaction.\n",
        "shared.md": "Time is in UTC.\n",
        "closed/notes.md": "The heron flies at dawn.\n",
    }
    repo.write(files)
    links = {"linked": "../shared.md", "leak": "../step", "broken": "nowhere"}
    (repo.root / "step").symlink_to("closed/notes.md")
    for folder, target in links.items():
        (repo.root / folder).mkdir()
        (repo.root / folder / "AGENTS.md").symlink_to(target)
    repo.commit()
    with repo.planned() as plan:
        guides = Guides(plan.change, parse_policy(b"[review]\nexclude = ['closed/']\n"))
        rules = {folder: guides.for_path(f"{folder}/a.py").rules for folder in ("ja", "long", *links)}
    long = rules.pop("long")
    assert rules == {
        "ja": "金額は整数で保存すること。",
        "linked": "Time is in UTC.",
        "leak": "",
        "broken": "",
    }
    assert long.endswith("- Commit each transaction.") and "Part 27 " in long and "Part 28 " not in long
    assert guides.notes == [
        "Rules in broken/AGENTS.md were left out: it is a link to no file of the repository",
        "Rules in leak/AGENTS.md were left out: excluded by .cupper.toml",
        "Rules in long/AGENTS.md were left out, as a prompt holds 1,500 characters of them: lines 57-119",
    ]
