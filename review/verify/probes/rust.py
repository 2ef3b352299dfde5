"""Probes in Rust: an integration test of the changed crate, which uses its library or runs its programs."""

import posixpath
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from review.sandbox.scripts import script
from review.toolchains.project import dig
from review.verify.probes.compiled import (
    FAILURE_FILE,
    INSPECTS,
    WORK,
    CompiledLanguage,
    Failure,
    ProbeFile,
    Run,
    folder_with,
    found_in,
    text_at,
)
from review.verify.probes.protocol import Subject, Wording
from review.verify.probes.sides import Sides

_PROGRAM = re.compile(r'Command::new\(\s*env!\(\s*"CARGO_BIN_EXE_([\w-]+)"\s*\),?\s*\)')
_ONE_TEST = re.compile(r"#\[(\w+::)*test(\([^\]]*\))?\](pub )?(async )?fn probe\(\)\{")
_REFUSED = r"""
    \b(unsafe|include_str|include_bytes|option_env|set_hook|take_hook|resume_unwind|current_exe|set_permissions
      |Backtrace|track_caller|should_panic|no_mangle)\b
    |\b(include|env)(!|\ as\b)|\bpath=(?=r?\#*""\#*[\])])|\bmod\ \w+;|\bas\ (std|core)\b
"""
# Only the crate's own programs may be started, and the probe's process ends when the probe does.
_MISUSES_PROCESS = r"(?<!\.)\b(exit|abort)\b|\bCommand\b(?![,;}])|[<(=]Command\b|\bmacro_rules\b"


@dataclass(frozen=True)
class _Crate:
    folder: str
    library: str | None
    programs: list[str]
    target_kind: str  # Cargo finds a new example where it is told to look for no tests


class Rust(CompiledLanguage):
    suffix = ".rs"
    scripts = ("rust_probes.sh",)
    test_name = "probe"
    address = r"\b0x[57][0-9a-f]{11}\b|(?<=' )\(\d+\)(?= panicked| has overflowed)"  # or a thread's id
    repeating = (
        *("function_item", "closure_expression", "macro_definition", "range_expression"),
        *("for_expression", "while_expression", "loop_expression"),
    )
    failing = r"""(panic|unreachable|todo|unimplemented)!|assert\w*!\((true|false|[\d\W])*\);?$"""

    def wording_for(self, subject: Subject) -> Wording | None:
        crate = _crate_of(subject)
        if not (crate.library or crate.programs) or posixpath.basename(subject.path) == "build.rs":
            return None
        advice = (
            "It is an integration test of that file's crate, with the default features and no unsafe code."
        )
        start, body = f"use {crate.library}::...;", 'println!("{:?}", ...);'
        if crate.programs:
            run = f'Command::new(env!("CARGO_BIN_EXE_{crate.programs[0]}"))'
            advice += f" It may start the crate's programs, and no others, as `{run}`."
            advice += " A panic in one of those is only output, and does not count as a crash."
            if not crate.library:
                start = "use std::process::Command;"
                body = f"let output = {run}.args([...]).output().unwrap();\n    {body}"
        return Wording("Rust", "rust", f"{start}\n\n#[test]\nfn probe() {{\n    {body}\n}}", advice)

    def refusal_of(self, probe: ProbeFile, sides: Sides) -> str | None:
        code = replace(probe, text=_PROGRAM.sub("program()", probe.text)).code
        if len(re.findall(r"#\[(\w+::)*test\b", code)) != 1 or not _ONE_TEST.search(code):
            return "it must have one test, as `#[test] fn probe() {`"
        uses_process = re.search(r"(?<!\.)\bprocess\b(?!\()", code)
        return found_in(code, f"{_REFUSED}|{_MISUSES_PROCESS}" if uses_process else _REFUSED, INSPECTS)

    def group_of(self, probe: ProbeFile) -> tuple[str, bool]:
        """Those that share a build are modules, in which these would mean something else."""
        return _crate_of(probe.target).folder, not re.search(r"\b(crate|super)\b|#!\[", probe.code)

    def inputs_for(self, probe: ProbeFile, number: int) -> Mapping[str, str]:
        start = script("rust_probe_start.rs").decode()
        text = _PROGRAM.sub(
            lambda found: f'Command::new("{WORK}/program-{found[1]}")' + "\n" * found[0].count("\n"),
            probe.text,
        )
        return {"source": text + start.replace("NUMBER", str(number)).replace("FAILURE_FILE", FAILURE_FILE)}

    def read_run(self, run: Run) -> tuple[str, Failure | None]:
        printed, failure = run.output.removeprefix("\nrunning 1 test\n"), run.reported
        printed = re.sub(r"\bcupper_probe_\d+::", "cupper_probe::", printed)
        if failure is None:
            return printed, None
        is_own = any("cupper_probe_" in path for path, _ in failure.frames)
        kind = "AssertionError" if is_own else "panic"  # as Rust's tests also assert with `unwrap`
        return printed, replace(failure, error=f"{kind}: {failure.error}")

    def path_of(self, probe: ProbeFile) -> str:
        crate = _crate_of(probe.target)
        return str(PurePosixPath(crate.folder, f"{crate.target_kind}s", "cupper_probe.rs"))

    def command_for(self, probe: ProbeFile, folder: str) -> list[str]:
        where = [] if folder == "." else ["--manifest-path", f"{folder}/Cargo.toml"]
        target = [f"--{_crate_of(probe.target).target_kind}", "cupper_probe"]
        return ["cargo", "test", "--workspace", *where, *target, "--", "--nocapture"]


def _crate_of(subject: Subject) -> _Crate:
    folder = folder_with("Cargo.toml", subject) or "."
    try:
        manifest = tomllib.loads(text_at(subject, folder, "Cargo.toml"))
    except tomllib.TOMLDecodeError:
        manifest = {}
    name, source = dig(manifest, "package", "name"), PurePosixPath(folder, "src")
    if not isinstance(name, str):
        return _Crate(folder, None, [], "test")
    has_library = "lib" in manifest or str(source / "lib.rs") in subject.tree.files
    library = str(dig(manifest, "lib", "name") or name).replace("-", "_") if has_library else None
    if dig(manifest, "package", "autotests") is False:
        return _Crate(folder, library, [], "example")  # Cargo builds no programs for an example
    declared = manifest.get("bin")
    programs = [str(dig(each, "name")) for each in declared] if isinstance(declared, list) else []
    programs += [name] * (str(source / "main.rs") in subject.tree.files)
    found = (
        re.fullmatch(rf"{re.escape(str(source))}/bin/([\w-]+)(/main)?\.rs", each)
        for each in subject.tree.files
    )
    return _Crate(folder, library, programs + sorted(each[1] for each in found if each), "test")
