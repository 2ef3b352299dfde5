"""Cargo packages and workspaces."""

import re
from pathlib import Path

from review.runners.cargo import CargoRunner
from review.toolchains.programs import ask_program, find_program, use_program
from review.toolchains.project import Project, SetupError, dig
from review.toolchains.recipe import Install, Step, SuiteRecipe, Tool, in_directory


def plan(recipe: SuiteRecipe, project: Project) -> None:
    if not (project.has("Cargo.toml") or project.settings.command):
        return
    compiler = _compiler(recipe, project)
    use_program(recipe, compiler)
    recipe.variables |= {"CARGO_HOME": str(project.places.tools / "cargo"), "CARGO_NET_OFFLINE": "true"}
    recipe.variables |= {"CARGO_TERM_COLOR": "never", "CARGO_PROFILE_DEV_DEBUG": "0"}
    recipe.runner = CargoRunner()
    if not project.has("Cargo.toml"):
        return
    recipe.command = "cargo test --workspace"
    recipe.tools["cargo/config.toml"] = project.mirrors.cargo.encode()

    manifests = project.contents("Cargo.toml", "Cargo.lock", ".cargo/")
    if any(re.search(rb"dependencies[\].]\s*[^\s\[]", content) for content in manifests.values()):
        # Cargo refuses a manifest whose targets do not exist, though it does not read them to fetch.
        manifests |= dict.fromkeys(
            project.contents("lib.rs", "main.rs", "**/benches/*.rs", "**/examples/*.rs"), b""
        )
        fetch = in_directory(project.directory, "CARGO_NET_OFFLINE=false cargo fetch")
        recipe.installs.append(Install("fetch the crates", fetch, manifests, project.mirrors.cargo))
    recipe.steps.append(
        Step("", in_directory(project.directory, f"{recipe.command} --no-run"), is_optional=True)
    )

    if re.search(r"cargo (\+\S+ )?fmt|rustfmt", project.automation) or project.has(
        "rustfmt.toml", ".rustfmt.toml"
    ):
        recipe.formatters.append(Tool("rustfmt", "cargo fmt --all", (".rs",)))
    if "clippy" in project.automation:
        strictness = " -- -D warnings" if re.search(r"-D ?warnings", project.automation) else ""
        recipe.linters.append(
            Tool("clippy", f"cargo clippy -q --workspace --message-format short{strictness}", (".rs",))
        )


def _compiler(recipe: SuiteRecipe, project: Project) -> Path:
    """The compiler itself: rustup's shims sit beside Cargo's credentials."""
    channel = (
        dig(project.table("rust-toolchain.toml"), "toolchain", "channel")
        or project.text("rust-toolchain").strip()
    )
    if channel:
        rustup = find_program(project, "rustup")
        installed = (rustup and ask_program(rustup, "toolchain", "list", "--verbose")) or ""
        if found := re.search(rf"^{re.escape(channel)}[.\d]*-[a-z].*?\s(/.+)$", installed, re.MULTILINE):
            return Path(found[1], "bin", "rustc")
    program = find_program(project, "rustc")
    root = program and ask_program(program, "--print", "sysroot")
    if not root:
        raise SetupError("Rust is not installed on this host")
    compiler = Path(root, "bin", "rustc")
    version = ask_program(compiler, "--version") or ""
    if channel and channel != "stable" and f" {channel}" not in version:
        recipe.caveats.append(f"on {version.partition(' (')[0]}, as the declared {channel} is not installed")
    return compiler
