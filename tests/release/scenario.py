"""What a release's fixtures are made of. `make.py` shares it, so it imports nothing of Cupper's."""

import re

TRAINING_FORMATS = ("kto",)
_SMALL_RUN = ("min_examples=6", "min_held_out=6", "held_out_share=0.5")
RETRAIN = ("retrain", "--dry-run", "--model", "any-360M", *(f"--set={each}" for each in _SMALL_RUN))
# The functions of two pull requests, and the one that a later push adds to the second.
FIRST = ("tax", "fee", "tip", "toll", "fine", "fare")
SECOND = ("rent", "duty", "wage", "bonus", "debt", "loan")
ADDED = "levy"
# The release took the first two for one repository, and the next two for another.
CLONES = {
    "pay": "https://gitlab.example.test/acme/payments/backend/api.git",
    "find": "https://gitlab.example.test/acme/search/backend/api.git",
    "site": "git@github.com:acme/site.git",
    "wiki": "git@forge.example.test:acme/site.git",
    "shop": "ssh://git@forge.example.test:2222/acme/shop.git",
}
POLICY = """\
[review]
exclude = ["vendor/"]
max_findings = 7
min_confidence = 0.5
hold_above = 1

[preferences]
style = 1

[pull_requests]
skip_labels = ["wip"]

[sampling]
critics = 1
edits = 1
mutations = 0

[probes]
inputs = 0
mutants = 0
own_tests = false

[tests]
reruns = 1
env = { TZ = "UTC" }

[[rules]]
paths = ["api/"]
text = "Handlers return errors, never raise."
preferences.style = 2
"""


def rates(*names):
    return "\n\n".join(
        f"def {n}(amount):\n    {n}_due = amount * 0.07\n    return round({n}_due)\n" for n in names
    )


def opinion(name):
    return f"Name the rate that {name} uses."


def script(model, severity="low"):
    """The critic has one opinion on each function of `rates`, and the editor fixes a faulty total."""

    def critic(prompt):
        found = re.search(r"^ *1\| def (\w+)\(amount\)", prompt, re.MULTILINE)
        return f"Lines 2-2 | {severity} | readability | {opinion(found[1])}" if found else "No problem."

    result = "Lines 4-4\n```python\nresult += value\n```"
    model.owner, model.critic = "vllm", critic
    model.editor = lambda prompt: result if "result -= value" in prompt else "I cannot."
