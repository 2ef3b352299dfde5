"""Maven and Gradle builds."""

import math
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from xml.sax.saxutils import escape

from review.runners.junit import JUnitRunner
from review.sandbox.protocol import PROXY_PORT
from review.sandbox.scripts import script
from review.toolchains.programs import find_program, in_tool_cache, programs_in, use_program
from review.toolchains.project import Project, SetupError
from review.toolchains.recipe import Install, Step, SuiteRecipe, in_directory

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_DECLARED_VERSION = (
    r"(?:<(?:maven\.compiler\.)?(?:release|source)>|<java\.version>|LanguageVersion\.of\(|VERSION_)"
    r"(?:1[._])?(\d+)"
)
_IGNORE_FAILURES = "-Dmaven.test.failure.ignore=true"
# The first Gradle that runs on each Java, from Gradle's compatibility matrix.
_FIRST_GRADLE = {
    11: (5, 0),
    17: (7, 3),
    21: (8, 5),
    22: (8, 8),
    23: (8, 10),
    24: (8, 14),
    25: (9, 1),
    26: (9, 4),
}
_JDK_FOLDERS = ("/usr/lib/jvm", "~/.sdkman/candidates/java")
# Only the sandbox sets HTTPS_PROXY to its relay, and the JVM does not read that variable.
_THROUGH_PROXY = f"""case $HTTPS_PROXY in *:{PROXY_PORT}) export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS \
-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={PROXY_PORT} -Dhttps.proxyHost=127.0.0.1 \
-Dhttps.proxyPort={PROXY_PORT} -Dhttp.nonProxyHosts= -Daether.connector.http.useSystemProperties=true"; esac
"""
_RESOLVE_ALL = b"""allprojects { task cupperResolve { doLast { configurations.matching {
  it.canBeResolved && it.name ==~ /(?i)(test)?(compile|runtime)Classpath/ }.each { it.resolve() } } } }
"""
# These win over the project's. A cached configuration is out of a running task's reach, and no job keeps one.
_GRADLE_PROPERTIES = b"""org.gradle.configuration-cache=false
org.gradle.unsafe.configuration-cache=false
org.gradle.unsafe.isolated-projects=false
org.gradle.isolated-projects=false
"""


def plan(recipe: SuiteRecipe, project: Project) -> None:
    if not (project.has("pom.xml", *GRADLE_FILES) or project.settings.command):
        return
    home = _jdk(project)
    recipe.readable.append(home)
    recipe.programs.append(home / "bin")
    recipe.variables["JAVA_HOME"] = str(home)
    named = {Path(word).name for word in programs_in(project.settings.command or "")}
    if project.has("pom.xml") and not named & {"gradle", "gradlew"}:
        _plan_maven(recipe, project, home)
    elif project.has(*GRADLE_FILES):
        _plan_gradle(recipe, project, home)


def _jdk(project: Project) -> Path:
    """The default one if it can compile for the declared version, or else the oldest that can.

    Where the project's Gradle cannot run on that one, the newest on which it can.
    """
    compiler = find_program(project, "javac")
    homes = [
        Path(os.environ.get("JAVA_HOME") or "/none"),
        *([compiler.resolve().parents[1]] if compiler else []),
    ]
    others = [home for folder in _JDK_FOLDERS for home in Path(folder).expanduser().glob("*")]
    others += in_tool_cache("Java_*")
    homes = [
        home.resolve() for home in homes + sorted(others, key=_version) if (home / "bin" / "javac").exists()
    ]
    if not homes:
        raise SetupError("no JDK is installed on this host")
    found = re.search(_DECLARED_VERSION, "\n".join(map(project.text, ("pom.xml", *GRADLE_FILES))))
    declared = int(found[1]) if found else 0
    able = [home for home in homes if _version(home) >= declared]
    if not able:
        raise SetupError(f"the project declares Java {declared}, and no such JDK is installed on this host")
    wrapper = re.search(r"gradle-(\d+)\.(\d+)", project.text("gradle/wrapper/gradle-wrapper.properties"))
    gradle = tuple(map(int, wrapper.groups())) if wrapper else max(_FIRST_GRADLE.values())
    too_new = min((java for java, first in _FIRST_GRADLE.items() if gradle < first), default=math.inf)
    if _version(able[0]) < too_new:
        return able[0]
    return max((home for home in able if _version(home) < too_new), key=_version, default=able[0])


def _version(home: Path) -> int:
    release = home / "release"
    found = re.search(r'JAVA_VERSION="(?:1\.)?(\d+)', release.read_text() if release.is_file() else "")
    return int(found[1]) if found else 0


def _program(recipe: SuiteRecipe, project: Project, name: str, wrapper: str, prefers_wrapper: bool) -> str:
    program = find_program(project, name)
    if project.has(wrapper) and (prefers_wrapper or program is None):
        return f"sh ./{wrapper}"
    if program is None:
        raise SetupError(f"{name} is not installed on this host, and the project has no {wrapper}")
    use_program(recipe, program)
    return name


def _plan_maven(recipe: SuiteRecipe, project: Project, home: Path) -> None:
    maven, tools = _program(recipe, project, "mvn", "mvnw", prefers_wrapper=False), project.places.tools
    mirrors = "".join(
        f"<mirror><id>mirror{number}</id><mirrorOf>{escape(of)}</mirrorOf><url>{escape(url)}</url></mirror>"
        for number, (of, url) in enumerate(project.mirrors.maven)
    )
    repository = "<localRepository>${env.CUPPER_TOOLS}/maven/repository</localRepository>"
    recipe.tools["maven/.m2/settings.xml"] = (
        f"<settings>{repository}<mirrors>{mirrors}</mirrors></settings>".encode()
    )
    # Surefire fetches its provider only when it is about to fork, so it is given a JVM that runs nothing.
    recipe.tools["maven/idle/bin/java"] = b"#!/bin/sh\n"
    manifests = project.contents("pom.xml", ".mvn/", "mvnw")
    # Maven leaves out each module that depends on one with a failing test, even with --fail-at-end. But where
    # Surefire is told to skip the tests after a failure, only the exit code shows that it did.
    settings = b"".join([*manifests.values(), (project.settings.command or "").encode()])
    if not re.search(rb"skipAfterFailureCount[>=]\s*[^0\s]", settings):
        recipe.variables["CUPPER_MAVEN_TEST_OPTS"] = _IGNORE_FAILURES
    recipe.variables |= {
        "MAVEN_OPTS": f"-Duser.home={tools}/maven -XX:TieredStopAtLevel=1",
        "MAVEN_USER_HOME": str(tools / "maven"),
    }
    # The idle JVM may fail the first module with tests, and the later ones need their artifacts too.
    fetch = f'{maven} -B -q {_IGNORE_FAILURES} -Djvm="$CUPPER_TOOLS/maven/idle/bin/java" test'
    fetch += f" || {maven} -B -q -DskipTests test"
    resolve = in_directory(project.directory, f"{_THROUGH_PROXY}{fetch}")
    recipe.installs.append(
        Install("fetch the Maven artifacts", resolve, manifests, f"{home} {mirrors}", True)
    )
    recipe.steps.append(Step("", resolve, is_online=True, is_optional=True))
    recipe.command = f"{maven} -B -q --offline --fail-at-end test"

    def select(classes: Collection[str]) -> str:
        simple = {name.rpartition(".")[2] for name in classes}
        names = ",".join(sorted(simple | {name.partition("$")[0] for name in simple}))
        return shlex.join(
            [f"-Dtest={names}", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
        )

    reports = ["**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml"]
    recipe.runner = JUnitRunner(reports, None if project.settings.command else select)


def _plan_gradle(recipe: SuiteRecipe, project: Project, home: Path) -> None:
    gradle = _program(recipe, project, "gradle", "gradlew", prefers_wrapper=True) + " --no-daemon -q"
    recipe.variables["GRADLE_USER_HOME"] = str(project.places.tools / "gradle")
    recipe.tools["gradle/resolve.gradle"] = _RESOLVE_ALL
    recipe.tools["gradle/init.d/cupper.gradle"] = script("every_test.gradle")
    recipe.tools["gradle/gradle.properties"] = _GRADLE_PROPERTIES
    resolve = f'{_THROUGH_PROXY}{gradle} -I "$CUPPER_TOOLS/gradle/resolve.gradle" cupperResolve'
    manifests = project.contents(*GRADLE_FILES, "gradle.properties", "gradlew", "/gradle/", "gradle.lockfile")
    recipe.installs.append(
        Install(
            "fetch the Gradle dependencies", in_directory(project.directory, resolve), manifests, str(home)
        )
    )
    recipe.command = f"{gradle} --offline --continue --no-build-cache test"
    recipe.runner = JUnitRunner(["**/build/test-results/*.xml"])
