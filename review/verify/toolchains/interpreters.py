"""The Python interpreters on this host, inspected without running anything that is installed in them."""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import distributions
from pathlib import Path

from review.verify.toolchains.programs import ask_program, installation_of

# Run with -S: a .pth file, or a sitecustomize that one points to, could be the reviewed repository's code.
_DESCRIBE = """
import json, os, site, sys
prefix = os.path.dirname(os.path.dirname(sys.executable))
settings = os.path.join(prefix, "pyvenv.cfg")
sites = site.getsitepackages([sys.base_prefix]) + [site.getusersitepackages()]
if os.path.exists(settings):
    own = os.path.join(prefix, "lib", "python%d.%d" % sys.version_info[:2], "site-packages")
    sites = [own] + (sites if "system-site-packages = true" in open(settings).read() else [])
print(json.dumps([sys.executable, sys.base_prefix, sys.version_info[:3], sites]))
"""


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    base_prefix: Path
    version: tuple[int, ...]
    sites: tuple[Path, ...]

    @property
    def folders(self) -> list[Path]:
        base = self.base_prefix / "bin" / f"python{self.version[0]}.{self.version[1]}"
        return [*installation_of(self.executable), *installation_of(base), *self.sites]

    @cached_property
    def packages(self) -> dict[str, str]:
        """Installed versions, by canonical name."""
        found = distributions(path=[str(site) for site in reversed(self.sites)])
        return {canonical(each.metadata["Name"]): each.version for each in found if each.metadata["Name"]}


@cache
def inspect_interpreter(program: Path) -> Interpreter | None:
    try:
        executable, base_prefix, version, sites = json.loads(
            ask_program(program, "-IS", "-c", _DESCRIBE) or ""
        )
    except ValueError:
        return None
    existing = tuple(Path(site) for site in sites if Path(site).is_dir())
    return Interpreter(Path(executable), Path(base_prefix), tuple(version), existing)
