"""Which releases the old side of `check --against` gets, and where they come from."""

import hashlib
import shutil
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from featbench.core.errors import Unavailable
from featbench.gate.revisions.old_packages import old_packages
from featbench.gate.revisions.uv import SOURCE_VARIABLES

PROJECT = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.11"\n'
PYLOCK = """
    lock-version = "1.0"
    created-by = "test"
    [[packages]]
    name = "acmelib"
    version = "<version>"
    marker = "'ml' in extras"
    wheels = [{ url = "<private>/<wheel>", hashes = { sha256 = "<hash>" } }]
"""
POETRY = """
    [[package]]
    name = "acmelib"
    version = "<version>"
    groups = ["main", "dev"]
    markers = { main = 'extra == "ml"', dev = 'python_version >= "3"' }
    files = [{ file = "<wheel>", hash = "sha256:<hash>" }]
    source = { type = "legacy", url = "<index>", reference = "private" }
    [[package]]
    name = "acmelib"
    version = "0.<version>"
    groups = ["main", "dev"]
    markers = { main = 'python_version < "3"', dev = 'python_version < "3"' }
"""
PDM = """
    [[package]]
    name = "acmelib"
    version = "<version>"
    marker = '"default" in dependency_groups'
    files = [{ file = "<wheel>", hash = "sha256:<hash>" }]
"""
PDM_SOURCE = '[[tool.pdm.source]]\nname = "private"\nurl = "<index>"'
PIN = "acmelib==<version>"
FROM_THE_USERS_INDEX = {
    "-r": {"requirements.txt": "-r deps/ml.in", "deps/ml.in": f"-r ../requirements.txt\n{PIN}"},
    "-c": {"requirements.txt": "acmelib\n-cpins.in # why", "pins.in": PIN},
    "===": {"dev-requirements.txt": "-e .\nAcmeLib[x]===<version> ; os_name != 'none'"},
    "wildcard": {"requirements.txt": "acmelib==<version>.*"},
    "one of two": {"requirements.txt": PIN, "requirements-dev.txt": "acmelib==1.0"},
    "extra": {"pyproject.toml": f'{PROJECT}optional-dependencies.ml = ["{PIN}"]'},
    "group": {"pyproject.toml": f'dependency-groups.ml = ["{PIN}", {{ include-group = "x" }}]'},
    "poetry": {"pyproject.toml": 'tool.poetry.dependencies.acmelib = { version = "<version>" }'},
    "caret": {"pyproject.toml": 'tool.poetry.group.ml.dependencies.acmelib = "^<version>"'},
}
FROM_A_PRIVATE_INDEX = {
    "index": {"requirements.txt": f"--index-url <index>\n{PIN}"},
    "hashes": {"requirements.txt": f"-i <index>\n{PIN} \\\n  --hash=sha256:<hash>\n  # via x"},
    "url": {"requirements.txt": "acmelib @ <private>/<wheel>"},
    "path": {"requirements.txt": "../../private/acmelib/<wheel>"},
    "pylock": {"pylock.prod.toml": PYLOCK},
    "poetry": {"poetry.lock": POETRY},
    "pdm": {"pdm.lock": PDM, "pyproject.toml": PDM_SOURCE},
    "uv sources": {
        "pyproject.toml": f"""{PROJECT}dependencies = ["{PIN}"]
[tool.uv]
sources.acmelib = {{ index = "private" }}
index = [{{ name = "private", url = "<index>", explicit = true }}]"""
    },
}


def build(folder, name, version, origin):
    """Make a wheel whose module says where it came from, and list it as an index does."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    path, info = folder / name / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", f"# {origin} {name} {version}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", f"{name}.py,sha256={origin}{version},\n")
    with (folder / name / "index.html").open("a") as page:
        page.write(f'<a href="{path.name}">{path.name}</a>')


class Sides:
    """A working tree and an old copy of it, beside the user's index and a private one."""

    def __init__(self, path, monkeypatch):
        self.path, self.monkeypatch = path, monkeypatch
        self.today, self.old = path / "work/today", path / "scratch/tree"
        for folder in (self.today, self.old):
            folder.mkdir(parents=True)
        for origin in ("public", "private"):
            for version in ("1.0", "2.0"):
                build(path / origin, "acmelib", version, origin)
        monkeypatch.setenv("UV_DEFAULT_INDEX", (path / "public").as_uri())
        monkeypatch.setenv("UV_OFFLINE", "1")
        monkeypatch.setenv("UV_CACHE_DIR", str(path / "cache"))

    def write(self, folder, files, version=""):
        wheel = self.path / f"private/acmelib/acmelib-{version or '1.0'}-py3-none-any.whl"
        words = {
            "version": version,
            "wheel": wheel.name,
            "hash": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "private": wheel.parent.as_uri(),
            "index": wheel.parents[1].as_uri(),
        }
        for name, text in files.items():
            for word, value in words.items():
                text = text.replace(f"<{word}>", value)
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)

    def move(self, files):
        self.write(self.old, files, "1.0")
        self.write(self.today, files, "2.0")

    def install(self, origin, version):
        with zipfile.ZipFile(next(self.path.glob(f"{origin}/*/acmelib-{version}-*"))) as wheel:
            wheel.extractall(self.path / "site-packages")
        self.monkeypatch.syspath_prepend(self.path / "site-packages")

    def restored(self, borrowed=()):
        before = sorted(self.today.rglob("*"))
        folders = old_packages(self.today, self.today, self.old, borrowed, "main")
        assert sorted(self.today.rglob("*")) == before
        return [file.read_text()[2:] for folder in folders for file in folder.glob("*.py")]

    def lock(self, folder, settings, version=""):
        index = '\n[[tool.uv.index]]\nurl = "<index>"'
        self.write(folder, {"pyproject.toml": PROJECT + settings + index}, version)
        command = [find_uv_bin(), "lock", "--quiet", f"--python={sys.executable}"]
        subprocess.run(command, cwd=folder, check=True)


@pytest.fixture
def sides(tmp_path, monkeypatch):
    return Sides(tmp_path, monkeypatch)


@pytest.mark.parametrize("kind", FROM_THE_USERS_INDEX)
def test_a_moved_pin_is_restored(sides, kind):
    sides.move(FROM_THE_USERS_INDEX[kind])
    sides.install("public", "2.0")
    assert sides.restored() == ["public acmelib 1.0"]


@pytest.mark.parametrize("is_installed", [True, False])
@pytest.mark.parametrize("kind", FROM_A_PRIVATE_INDEX)
def test_a_pin_comes_from_its_own_source(sides, kind, is_installed):
    sides.write(sides.old, FROM_A_PRIVATE_INDEX[kind], "1.0")
    if is_installed:
        sides.write(sides.today, FROM_A_PRIVATE_INDEX[kind], "2.0")
        sides.install("private", "2.0")
    assert sides.restored() == ["private acmelib 1.0"]


@pytest.mark.parametrize("kind", FROM_A_PRIVATE_INDEX)
def test_a_source_that_is_gone_is_not_replaced_by_another(sides, kind):
    sides.write(sides.old, FROM_A_PRIVATE_INDEX[kind], "1.0")
    shutil.rmtree(sides.path / "private")
    sides.monkeypatch.setenv("UV_FIND_LINKS", str(sides.path / "public/acmelib"))
    with pytest.raises(Unavailable, match=r"at main, \S+ pins acmelib.*cannot be restored"):
        sides.restored()


@pytest.mark.parametrize("kind", ["hashes", "pylock", "poetry", "pdm"])
def test_a_file_with_another_hash_is_refused(sides, kind):
    sides.write(sides.old, FROM_A_PRIVATE_INDEX[kind], "1.0")
    build(sides.path / "private", "acmelib", "1.0", "tampered")
    with pytest.raises(Unavailable, match="Hash mismatch"):
        sides.restored()


def test_a_private_package_with_no_stated_source_is_refused(sides):
    sides.move({"requirements.txt": PIN})
    sides.install("private", "2.0")
    with pytest.raises(Unavailable, match=r"does not have the acmelib 2\.0"):
        sides.restored()


def test_a_dropped_package_is_refused_if_only_pip_knows_its_index(sides, monkeypatch):
    pytest.importorskip("pip")
    sides.write(sides.old, {"requirements.txt": PIN}, "1.0")
    monkeypatch.setenv("PIP_INDEX_URL", (sides.path / "private").as_uri())
    monkeypatch.setenv("UV_DEFAULT_INDEX", (sides.path / "private").as_uri())
    assert sides.restored() == ["private acmelib 1.0"]
    for name in SOURCE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    with pytest.raises(Unavailable, match="only pip is told of"):
        sides.restored()


def test_the_revisions_uv_settings_give_its_sources_but_cannot_swap_its_release(sides):
    sides.monkeypatch.delenv("UV_DEFAULT_INDEX")
    settings = 'no-index = true\nfind-links = ["<private>"]\npip.output-file = "requirements.txt"'
    sides.move({"requirements.txt": PIN})
    sides.write(sides.old, {"uv.toml": settings})
    sides.install("private", "2.0")
    assert sides.restored() == ["private acmelib 1.0"]
    sides.write(sides.old, {"uv.toml": f'override-dependencies = ["acmelib==2.0"]\n{settings}'})
    with pytest.raises(Unavailable, match="settings override it"):
        sides.restored()


def test_uv_lock_is_read_with_its_source_platforms_and_conflicts(sides):
    build(sides.path / "private", "elsewhere", "1.0", "private")
    settings = f"""optional-dependencies = {{ new = ["{PIN}"], old = ["acmelib==1.0"] }}
        [tool.uv]
        conflicts = [[{{ extra = "new" }}, {{ extra = "old" }}]]"""
    sides.lock(sides.old, f"dependencies = [\"elsewhere; os_name == 'none'\"]\n{settings}", "1.0")
    sides.lock(sides.today, settings, "2.0")
    sides.install("private", "2.0")
    assert sides.restored() == ["private acmelib 1.0"]


def test_a_package_dropped_from_uv_lock_comes_from_its_registry(sides):
    sides.lock(sides.old, 'dependencies = ["acmelib<2"]')
    sides.lock(sides.today, "")
    assert sides.restored() == ["private acmelib 1.0"]


def test_uv_is_not_called_unless_a_pin_has_moved(sides, monkeypatch):
    same = {"uv.lock": "version = 1", "requirements.txt": "-e .\nother\nacmelib==1.0"}
    sides.move(same | {"pyproject.toml": 'tool.featbench.note = "<version>"'})
    sides.install("public", "2.0")
    monkeypatch.delattr(subprocess, "run")
    assert sides.restored() == []


def test_a_pin_for_an_extra_that_is_not_installed_is_left_out(sides):
    sides.move(FROM_THE_USERS_INDEX["extra"])
    assert sides.restored() == []


def test_an_untracked_file_does_not_speak_for_the_old_side(sides):
    sides.write(sides.old, {"requirements.txt": PIN}, "1.0")
    for folder in (sides.old, sides.today):
        sides.write(folder, {"constraints.txt": PIN}, "2.0")
    sides.install("public", "2.0")
    assert sides.restored([sides.today / "constraints.txt"]) == ["public acmelib 1.0"]


@pytest.mark.parametrize(
    ("files", "installed", "reason"),
    [
        ({"requirements.txt": PIN}, "1.0", r"now pins acmelib==2\.0, but 1\.0 is installed"),
        ({"requirements.txt": "acmelib @ git+<private>@v<version>"}, "2.0", "have to be built"),
        ({"requirements.txt": "acmelib @ <private>/a-<version>.tar.gz"}, "2.0", "have to be built"),
        ({"requirements.txt": "<private>/<wheel>"}, "1.0", r"now pins acmelib==2\.0"),
        ({"Pipfile.lock": "<version>"}, "2.0", r"Pipfile\.lock has changed"),
        ({"poetry.lock": "package = <version>"}, "2.0", r"poetry\.lock cannot be read"),
    ],
)
def test_a_moved_pin_that_cannot_be_followed_is_refused(sides, files, installed, reason):
    sides.move(files)
    sides.install("public", installed)
    with pytest.raises(Unavailable, match=reason):
        sides.restored()


def test_old_pins_that_disagree_are_refused(sides):
    sides.write(sides.old, {"requirements.txt": PIN, "requirements/a.txt": "acmelib==0.5"}, "1.0")
    sides.install("public", "2.0")
    with pytest.raises(Unavailable, match="may have had"):
        sides.restored()
