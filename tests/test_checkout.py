"""The old side's files: submodules, links, and that the working tree is only read."""

import shutil
import subprocess

import pytest

from featbench.core.errors import Unavailable
from featbench.gate.revisions import checkout

ONE_CASE = "--model=line", "-k", "logarithm and clean"


def git(folder, *arguments):
    settings = "user.name=test", "user.email=test@example.org", "protocol.file.allow=always"
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "A step")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def tree(tmp_path_factory):
    return tmp_path_factory.mktemp("old") / "tree"


@pytest.fixture
def nested(project, tmp_path_factory):
    """A project whose last commit moves a submodule's submodule to a harmful commit."""
    inner, outer = tmp_path_factory.mktemp("inner"), tmp_path_factory.mktemp("outer")
    commit(inner, knob="cut = 0")
    commit(outer, empty="")
    git(outer, "submodule", "add", inner, "inner")
    commit(outer)
    source = """
        import sys
        sys.path.append(os.path.join(os.path.dirname(__file__), "lib/inner"))
        import knob
        class Shrunk(Line):
            def predict(self, X): return super().predict(X) * (1 - knob.cut)
    """
    project.add_models(source, line="Shrunk")
    commit(project.path)
    git(project.path, "submodule", "add", outer, "lib")
    git(project.path, "submodule", "update", "--init", "--recursive")
    git(project.path, "config", "core.splitIndex", "true")
    commit(project.path)
    commit(project.path / "lib/inner", knob="cut = 0.5")
    commit(project.path / "lib")
    commit(project.path)
    return project


def test_a_moved_submodule_is_judged_and_nothing_is_written(nested):
    before = contents(nested.path)
    output = nested.featbench("check", "--against=HEAD~", *ONE_CASE, exits=1)
    assert "1 worse" in output
    assert "knob.py" in output
    assert contents(nested.path) == before


def test_a_submodule_that_was_removed_is_restored(nested, tree):
    git(nested.path, "rm", "-qf", "lib")
    checkout.export(nested.path, "HEAD~", tree)
    assert (tree / "lib/inner/knob.py").read_text() == "cut = 0"


def test_a_submodules_untracked_data_is_borrowed(nested, tree):
    data = nested.write("lib/inner/table.csv", "a")
    assert checkout.export(nested.path, "HEAD~", tree) == [data]
    assert (tree / "lib/inner/table.csv").read_text() == "a"


def test_a_submodule_without_its_old_commit_is_refused(nested, tree):
    git(nested.path, "rm", "-qf", "lib")
    shutil.rmtree(nested.path / ".git/modules")
    with pytest.raises(Unavailable, match=r"submodule lib was at commit \w+, which git does not"):
        checkout.export(nested.path, "HEAD~", tree)


def test_a_submodule_that_has_not_followed_its_move_is_refused(nested, tree):
    git(nested.path / "lib", "checkout", "-q", "HEAD~")
    with pytest.raises(Unavailable, match="git submodule update"):
        checkout.export(nested.path, "HEAD~", tree)


def test_links_lead_to_the_revisions_own_files(project, tree, tmp_path_factory):
    top, outside = project.path, tmp_path_factory.mktemp("outside")
    (outside / "far.csv").write_text("far")
    project.write(".gitignore", ".cache\nuntracked")
    project.write("code/rule.py", "old")
    project.write(".cache/blob", "cached")
    links = {
        "absolute": top / "code",
        "untracked": "code",
        "cached.csv": ".cache/blob",
        "far.csv": f"../{outside.name}/far.csv",
    }
    for name, target in links.items():
        (top / name).symlink_to(target)
    commit(top)
    project.write("code/rule.py", "new")
    checkout.export(top, "HEAD", tree)
    names = "absolute/rule.py", "untracked/rule.py", "cached.csv", "far.csv"
    assert [(tree / name).read_text() for name in names] == ["old", "old", "cached", "far"]
    assert (tree / "cached.csv").resolve().is_relative_to(tree)


def test_the_old_side_cannot_write_through_the_link_to_a_large_file(project):
    project.add_models("open('large.bin', 'ab').write(b'old')", line="Line")
    commit(project.path)
    project.add_models("", line="Line")
    with (large := project.path / "large.bin").open("wb") as file:
        file.truncate(checkout.LARGEST_COPY + 1)
    assert "1 identical" in project.featbench("check", "--against=HEAD", *ONE_CASE)
    assert large.stat().st_size == checkout.LARGEST_COPY + 1


def test_a_write_that_python_cannot_see_is_reported(project, tree, monkeypatch):
    commit(project.path)
    project.write("large.bin", "12")
    monkeypatch.setattr(checkout, "LARGEST_COPY", 1)
    borrowed = checkout.export(project.path, "HEAD", tree)
    with (
        pytest.raises(Unavailable, match=r"large\.bin changed while the old side ran"),
        checkout.watching_links(project.path, tree, borrowed),
    ):
        subprocess.run(["touch", "-t", "200001010000", tree / "large.bin"], check=True)


def test_an_editable_install_never_gives_the_old_side_todays_code(project):
    project.add_models("import knob", line="Line")
    project.write("packages/knob.py", "cut = 0")
    commit(project.path)
    project.write("packages/knob.py", "cut = 1")
    path = str(project.path / "packages")
    arguments = "check", "--against=HEAD", *ONE_CASE
    assert "1 identical" in project.featbench(*arguments, PYTHONPATH=path)
    finder = f"""
        import sys
        from importlib.machinery import PathFinder
        class Finder:
            def find_spec(name, path, target=None):
                return PathFinder.find_spec(name, [{path!r}])
        sys.meta_path.insert(0, Finder)
    """
    site = project.write(".env/site-packages/sitecustomize.py", finder).parent
    output = project.featbench(*arguments, exits=125, PYTHONPATH=f"{site}:{path}")
    assert "imported today's knob.py" in output
