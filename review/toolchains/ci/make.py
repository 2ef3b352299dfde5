"""A plain Makefile's targets as a shell script. What takes make itself to work out stays a `$(…)`."""

import re
from collections.abc import Iterator, Sequence

_RULE = re.compile(r"^([\w./ -]+):(?!=)([^#\n]*).*\n((?:\t.*\n|#.*\n|\n)*)", re.MULTILINE)
_DEFINITION = re.compile(r"^(export )?(\w+) *[:?]?= *([^#\n]*)", re.MULTILINE)


def recipe_of(arguments: Sequence[str], makefile: str) -> str | None:
    makefile = re.sub(r"\\\n\s*", " ", makefile.replace("\r\n", "\n")) + "\n"
    rules = {name: rule for rule in _RULE.finditer(makefile) for name in rule[1].split()}
    definitions = _DEFINITION.findall(makefile)
    values = {"MAKE": "make", "PYTHON": "python", "PIP": "pip"} | {
        name: value.strip() for _, name, value in definitions
    }
    values |= dict(each.split("=", 1) for each in arguments if "=" in each)
    targets = [each for each in arguments if "=" not in each and not each.startswith("-")]
    if not targets or not all(target in rules for target in targets):
        return None

    def lines_of(target: str) -> Iterator[str]:
        if rule := rules.pop(target, None):  # each is made once
            for prerequisite in rule[2].split():
                yield from lines_of(prerequisite)
            lines = (line.lstrip("\t @+-") for line in rule[3].splitlines())
            yield from (f"({line}\n)" for line in lines if line[:1] not in ("", "#"))

    exports = [f'export {name}="$({name})"' for is_exported, name, _ in definitions if is_exported]
    script = "\n".join([*exports, *(line for target in targets for line in lines_of(target))])
    for _ in range(3):  # a value may name others
        script = re.sub(r"(?<!\$)\$[({](\w+)[)}]", lambda found: values.get(found[1], "")[:500], script)
        script = script[:100_000]
    return script.replace("$$", "$")
