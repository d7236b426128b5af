"""Compiles the stand-in, once for each version of its sources.

A source file holds several classes. A `package` line holds for the classes after it, and an `import` line for
the whole file. The stand-in's own classes need no import. The files in core/ are Jenkins itself, and each
file in plugins/ is the plugin of that name.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from tests.support.repos import ROOT

_HERE = Path(__file__).parent
_CACHE = ROOT / ".pytest_cache" / "jenkins"
_PACKAGES = "default-jdk-headless groovy libcommons-text-java libxstream-java libyaml-snake-java"
# Debian's Groovy is 2.4, the version inside Jenkins.
JARS = [
    *(f"/usr/share/groovy/lib/{name}.jar" for name in ("groovy-json", "antlr")),
    *(
        f"/usr/share/java/{name}.jar"
        for name in ("groovy", "asm-all", "xstream", "snakeyaml", "commons-text", "commons-lang3")
    ),
]
_ALWAYS = "".join(
    f"import {name};"
    for name in (
        *(
            f"java.{each}.*"
            for each in ("io", "nio.file", "util", "util.concurrent", "util.function", "util.stream")
        ),
        "static java.nio.charset.StandardCharsets.UTF_8",
    )
)
_PART = re.compile(
    r"^package (?P<package>[\w.]+);$"
    r"|^public (?:\w+ )*?(?:class|interface|enum|record) (?P<name>\w+)(?:[^\n]*\}$|.*?^\}$)",
    re.MULTILINE | re.DOTALL,
)


@cache
def compiled():
    """A folder with the classes of core and of each plugin."""
    _require_java()
    files = sorted([*_HERE.glob("*/*.java"), _HERE / "plugins/dependencies.txt", Path(__file__)])
    digest = hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in files))
    target = _CACHE / digest.hexdigest()[:16]
    with _locked():
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=_CACHE) as work:
                _compile([file for file in files if file.suffix == ".java"], Path(work)).rename(target)
    return target


def sharing_option(folder):
    """A JVM starts a second sooner from an archive of the libraries' classes. Until there is one, it lists them."""
    archive = compiled() / "classes.jsa"
    if archive.exists():
        return f"-XX:SharedArchiveFile={archive}"
    return f"-XX:DumpLoadedClassList={folder / 'classes'}"


def archive_classes(folder):
    """Those that the first stand-in to end has listed."""
    archive, draft = compiled() / "classes.jsa", compiled() / "draft.jsa"
    with _locked():
        if (folder / "classes").exists() and not archive.exists():
            options = [f"-XX:SharedClassListFile={folder / 'classes'}", f"-XX:SharedArchiveFile={draft}"]
            command = ["java", "-Xshare:dump", *options, "-cp", os.pathsep.join(JARS)]
            subprocess.run(command, check=True, capture_output=True)
            draft.rename(archive)


@contextmanager
def _locked():
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _require_java():
    missing = [jar for jar in JARS if not Path(jar).exists()] + ["javac"] * (not shutil.which("javac"))
    if missing:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"the stand-in for Jenkins lacks {missing[0]}; run: apt-get install {_PACKAGES}")


def _classes(file):
    """Each with blank lines before it, so that errors and stack traces give its line in the file."""
    text = file.read_text()
    imports = "".join(re.findall(r"^import .*;$", text, re.MULTILINE))
    for part in _PART.finditer(text):
        if part["package"]:
            package = part["package"]
        else:
            yield package, part["name"], imports, "\n" * text.count("\n", 0, part.start()) + part[0]


def _compile(files, work):
    owners = {file: "core" if file.parent.name == "core" else file.stem for file in files}
    classes = [(owners[file], *each) for file in files for each in _classes(file)]
    everywhere = {name: package for _, package, name, _, _ in classes}
    owner_of, sources = {}, []
    for owner, package, name, imports, body in classes:
        # Several plugins have a class of one name, and each means its own.
        packages = everywhere | {each[2]: each[1] for each in classes if each[0] == owner}
        used = {word for word in re.findall(r"\w+", body) if word in packages and f".{word};" not in imports}
        imports += "".join(f"import {packages[word]}.{word};" for word in sorted(used - {name}))
        sources.append(work / "src" / package / f"{name}.java")
        sources[-1].parent.mkdir(parents=True, exist_ok=True)
        sources[-1].write_text(f"package {package};{_ALWAYS}{imports}{body}")
        owner_of[f"{package}.{name}"] = owner

    core = work / "built" / "core"
    options = ["-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-cp", os.pathsep.join(JARS), "-d", core]
    result = subprocess.run(["javac", *options, *sources], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for file in list(core.rglob("*.class")):
        name = ".".join(file.relative_to(core).with_suffix("").parts)
        if (owner := owner_of[name.partition("$")[0]]) != "core":
            (core.parent / owner).mkdir(exist_ok=True)
            file.rename(core.parent / owner / name)
    shutil.copy(_HERE / "plugins/dependencies.txt", core.parent)
    return core.parent
