"""Other stacks: `check --against` another revision, and `scan` over other releases."""

import subprocess
import zipfile

import pytest

SHRINK = {"1.0": 0, "1.1": 0, "2.0": 0.5, "2.1": 0.5, "2.2": "1 / 0", "3.0": 0}
ONE_CASE = "--model=line", "-k", "logarithm and clean"
SOURCE = """
    import acmelib, bystander
    class Shrunk(Line):
        def predict(self, X): return super().predict(X) * (1 - acmelib.cut)
"""


@pytest.fixture
def index(project, monkeypatch):
    """Wheels in a folder, and a way to install them where the project imports from."""
    releases = [("acmelib", *pair) for pair in SHRINK.items()] + [("bystander", v, 0) for v in "12"]
    (wheels := project.path / ".wheels").mkdir()
    for name, release, cut in releases:
        info = f"{name}-{release}.dist-info"
        with zipfile.ZipFile(wheels / f"{name}-{release}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"cut = {cut}")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", f"{name}.py,sha256={release},\n")
    for name, value in {"UV_FIND_LINKS": wheels, "UV_OFFLINE": 1, "UV_NO_CACHE": 1}.items():
        monkeypatch.setenv(name, str(value))
    project.add_models(SOURCE, line="Shrunk")

    def install(**versions):
        folder = project.path / f".env{''.join(versions.values())}" / "site-packages"
        for name, release in versions.items():
            with zipfile.ZipFile(wheels / f"{name}-{release}-py3-none-any.whl") as wheel:
                wheel.extractall(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder))
        return folder

    return install


def test_scan_finds_the_package_and_its_first_bad_release(project, index):
    index(acmelib="1.0", bystander="1")
    project.featbench("record", "base.json", *ONE_CASE)
    assert "no cause to find" in project.featbench("scan", "base.json")
    index(acmelib="2.1", bystander="2")
    assert "featbench scan base.json" in project.featbench("check", "base.json", exits=1)
    output = project.featbench("scan", "base.json", exits=1)
    assert "- acmelib 2.0 is the first bad release for logarithm-line-clean; 1.1 is" in output


def test_scan_names_every_package_that_cures_and_writes_nothing(project, index):
    source = """
        import acmelib, bystander
        class Shrunk(Line):
            def predict(self, X):
                is_new = "bystander-2" in str(os.listdir(os.path.dirname(bystander.__file__)))
                return super().predict(X) * (1 - acmelib.cut * is_new)
    """
    project.add_models(source, line="Shrunk")
    index(acmelib="1.1", bystander="1")
    project.featbench("record", "base.json", *ONE_CASE, PYTHONDONTWRITEBYTECODE="1")
    index(acmelib="2.0", bystander="2")
    project.write("requirements.txt", "mine")
    settings = """
        cache-dir = "cache"
        pip = { output-file = "requirements.txt", target = "target", prefix = "prefix" }
    """
    project.write("uv.toml", settings)
    before = {path: path.is_file() and path.read_bytes() for path in project.path.rglob("*")}
    output = project.featbench("scan", "base.json", exits=1, UV_NO_CACHE="0")
    assert "- acmelib 2.0 is the first bad release" in output
    assert "- bystander 2 is the first bad release" in output
    assert {
        path: path.is_file() and path.read_bytes() for path in project.path.rglob("*")
    } == before


def test_scan_fits_nothing_unless_a_package_has_moved(project, index):
    index(acmelib="1.0", bystander="1")
    project.featbench("record", "base.json", *ONE_CASE)
    project.add_models("open('fitted', 'w')\n1 / 0", line="Line")
    assert "No package has moved" in project.featbench("scan", "base.json")
    assert not (project.path / "fitted").exists()
    index(acmelib="1.1", bystander="1")
    project.add_models(SOURCE, line="Shrunk")
    assert "No case fails" in project.featbench("scan", "base.json")


def test_scan_over_releases_shows_a_change_that_was_undone_and_one_that_broke_all(project, index):
    index(acmelib="1.0", bystander="1")
    output = project.featbench(
        "scan", "acmelib", "1.0", "1.5", "2.0", "3.0", "2.2", *ONE_CASE, exits=1
    )
    assert "acmelib 1.5 will not install" in output
    story = next(line for line in output.splitlines() if line.startswith("logarithm-line-clean "))
    assert [word for word in story.split() if word.isalpha()] == ["worse", "better", "broken"]


def test_scan_never_installs_a_strangers_package(project, index):
    folder = index(acmelib="1.0", bystander="1")
    assert "not an installed distribution" in project.featbench("scan", "acme", "1", "2", exits=2)
    (folder / "acmelib-1.0.dist-info/RECORD").write_text("acmelib.py,sha256=private,\n")
    assert "does not have the acmelib 1.0" in project.featbench(
        "scan", "acmelib", "1.0", "2.0", exits=125
    )


LOADER = """
    def homes():
        X = np.random.default_rng(0).normal(size=(400, 2))
        return X{}, X.sum(axis=1) + np.sin(9 * X[:, 0])
"""


def git(project, *arguments):
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    return subprocess.check_output(["git", *author, *arguments], cwd=project.path)


def test_against_judges_the_settings_and_data_and_never_passes_on_a_broken_past(project):
    def state(drop="", factor=1, weight=""):
        rows = (f"{n % 7 * factor},{n % 11},{n % 7 + n % 11 + n % 3}" for n in range(300))
        project.write("homes.csv", "\n".join(["a,b,y", *rows]))
        project.settings(f"""
            tables.homes = {{ file = "homes.csv", target = "y", drop = [{drop}]{weight} }}
            models.line = {{ make = "mine:Ridge", tables = ["homes"] }}
        """)

    state()
    project.write("mine.py", "import _version\nfrom sklearn.linear_model import Ridge")
    project.write("_version.py", "")
    project.write(".gitignore", "_version.py")
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "First")
    for change, cause in (
        ({"drop": '"a"'}, "column a is gone"),
        ({"factor": 0}, "column a is constant"),
        ({"weight": ', weight = "a"'}, "column a is gone"),
    ):
        state(**change)
        assert cause in " ".join(project.featbench("check", "--against=HEAD", exits=1).split())
    project.write("mine.py", "from sklearn.linear_model import Ridge")
    project.write("_version.py", "1 / 0")
    assert "at HEAD: ZeroDivisionError" in project.featbench("check", "--against=HEAD", exits=125)


def test_against_judges_the_loader_and_the_pins_and_leaves_the_tree_alone(project, index):
    def state(loader, release):
        project.add_models(SOURCE + LOADER.format(loader))
        project.settings(
            'tables.homes = "acme:homes"\n'
            'models.line = { make = "acme:Shrunk", tables = ["homes"] }'
        )
        project.write("requirements.txt", f"acmelib=={release}")
        index(acmelib=release, bystander="1")

    state("", "1.0")
    git(project, "init", "-q")
    git(project, "add", "acme.py", "pyproject.toml", "requirements.txt")
    git(project, "commit", "-qm", "First")
    assert "1 identical" in project.featbench("check", "--against", "HEAD")
    for loader, release, cause in (
        ("[:, :1]", "1.0", "column x2 is gone"),
        ("", "2.0", "acmelib 1.0 → 2.0"),
    ):
        state(loader, release)
        before = git(project, "status", "--porcelain", "-uall")
        assert cause in " ".join(project.featbench("check", "--against", "HEAD", exits=1).split())
        assert git(project, "status", "--porcelain", "-uall") == before
    state("", "1.0")
    project.write(
        "pyproject.toml", project.text("pyproject.toml").replace("models.line", "models.renamed")
    )
    assert "line on homes: not measured" in project.featbench(
        "check", "--against", "HEAD", exits=125
    )
    assert "no revision 'nowhere'" in project.featbench("check", "--against", "nowhere", exits=125)
