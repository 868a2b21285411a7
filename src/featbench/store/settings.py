"""`[tool.featbench]` in pyproject.toml, as it is written. docs/reference.md describes each key."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from ..core.errors import BadInput, require_known
from ..core.metrics import metrics_of
from . import files


class ModelEntry(msgspec.Struct, forbid_unknown_fields=True):
    """One entry under `models`."""

    make: str = ""
    saved: str = ""
    load: str = ""
    fit: str = ""
    tables: list[str] = []
    metric: str | dict[str, object] | list[str | dict[str, object]] = ""
    tolerance: float | None = None

    def __post_init__(self) -> None:
        if bool(self.make) == bool(self.saved) or (self.load and not self.saved):
            raise ValueError('a model needs make = "module:function" or saved = "FILE", not both')
        if self.saved and self.fit:
            raise ValueError("a saved model is never fitted, so it takes no fit")
        if self.saved and not self.tables:
            raise ValueError("a saved model needs the tables to score it on: tables = [...]")
        metrics_of(self.metric)  # so that a mistake is reported with its place in the file


class TableEntry(msgspec.Struct, forbid_unknown_fields=True):
    """One entry under `tables`."""

    file: str = ""
    make: str = ""
    target: str = ""
    time: str = ""
    group: str = ""
    test: str = ""
    since: object = ""  # a date, with or without quotes, or a number
    held_out: bool = False
    key: str | list[str] = []
    split: Literal["shuffle"] | None = None
    drop: list[str] = []
    text: list[str] = []
    weight: str = ""
    slices: dict[str, str] = {}

    def __post_init__(self) -> None:
        if bool(self.file) == bool(self.make):
            raise ValueError('a table needs file = "FILE" or make = "module:function", not both')
        if self.file and not self.target:
            raise ValueError('a table from a file needs target = "COLUMN"')
        if self.make and (self.test or self.text):
            raise ValueError("test and text are for a table from a file")
        if sum(map(bool, (self.time, self.group, self.test, self.split))) > 1:
            raise ValueError("a table takes only one of time, group, test and split")
        if self.since != "" and not self.time:
            raise ValueError('since needs the column that it refers to: time = "COLUMN"')
        if self.held_out and (self.test or self.since != ""):
            raise ValueError("a table takes only one of test, since and held_out")


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """The whole section. A model or table given as text is short for its `make`."""

    models: dict[str, str | ModelEntry] = {}
    tables: dict[str, str | TableEntry] = {}
    features: dict[str, str] = {}
    only: dict[str, list[str]] = {}  # a model's name -> the features and tables it is meant for
    tolerance: float | None = None


def root_of(folder: Path) -> Path:
    """Return the nearest folder with a pyproject.toml, at or above this one."""
    return next((p for p in (folder, *folder.parents) if (p / "pyproject.toml").exists()), folder)


def files_named(folder: Path) -> list[Path]:
    """Return the settings file, and each table and saved model that it names."""
    root, names = root_of(folder.resolve()), ["pyproject.toml"]
    with suppress(BadInput):  # whatever needs the settings will report that
        stated = read(root / names[0])
        entries = *stated.models.values(), *stated.tables.values()
        names += [getattr(entry, key, "") for entry in entries for key in ("saved", "file", "test")]
    return [root / Path(name).expanduser() for name in names if name]


def read(path: Path) -> Settings:
    """Read and check the section. Without the file or the section, there are no settings."""
    document = files.read_toml(path) if path.exists() else {}
    tools = document["tool"] if isinstance(document.get("tool"), dict) else {}
    for name in tools:
        if name != "featbench" and name.lower().replace("-", "").replace("_", "") == "featbench":
            raise BadInput(f"{path}: [tool.{name}] should be spelt [tool.featbench]")
    section, place = tools.get("featbench", {}), ""
    try:
        for kind, shape in (("models", ModelEntry), ("tables", TableEntry)):
            entries = section.get(kind) if isinstance(section, dict) else None
            for name, entry in entries.items() if isinstance(entries, dict) else ():
                if isinstance(entry, dict):  # one by one, so that an error can name its entry
                    place = f"{kind}.{name}: "
                    require_known("key", entry, shape.__struct_fields__)
                    msgspec.convert(entry, shape)
        place = ""
        settings = msgspec.convert(section, Settings)
        require_known("model", settings.only, settings.models)
    except (msgspec.ValidationError, BadInput) as error:
        raise BadInput(f"{path}: [tool.featbench]: {place}{error}") from None
    return settings
