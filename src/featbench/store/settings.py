"""Users' own models, features and tables, from `[tool.featbench]` and the command line."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..errors import BadInput, require_known
from . import files


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """Each table maps a name to a `module:attribute` path."""

    models: dict[str, str] = {}
    features: dict[str, str] = {}
    tables: dict[str, str] = {}
    only: dict[str, list[str]] = {}  # a model's name -> the features and tables it is meant for


def nearest(folder: Path) -> tuple[Path, Settings]:
    """From the nearest pyproject.toml at or above the folder."""
    places = (place for place in (folder, *folder.parents) if (place / "pyproject.toml").exists())
    root = next(places, folder)
    return root, read(root / "pyproject.toml")


def read(path: Path) -> Settings:
    tools = files.read_toml(path).get("tool") if path.exists() else None
    section = tools.get("featbench", {}) if isinstance(tools, dict) else {}
    try:
        settings = msgspec.convert(section, Settings)
        for entries in (settings.models, settings.features, settings.tables):
            for name, target in entries.items():
                _check_entry(name, target)
        require_known("model", settings.only, settings.models)
    except (msgspec.ValidationError, BadInput) as error:
        raise BadInput(f"{path}: [tool.featbench]: {error}") from None
    return settings


def parse_entries(arguments: Iterable[str]) -> dict[str, str]:
    entries: dict[str, str] = {}
    for argument in arguments:
        name, equals, target = (part.strip() for part in argument.partition("="))
        if not equals:
            raise BadInput(
                f"{argument!r} should be NAME=module:attribute; to select by name, use "
                "--featbench-model or --featbench-feature"
            )
        _check_entry(name, target)
        if entries.setdefault(name, target) != target:
            raise BadInput(f"the name {name!r} is given twice")
    return entries


def _check_entry(name: str, target: str) -> None:
    if not name or not name.isprintable() or "," in name:
        raise BadInput(f"the name {name!r} should be printable text without commas")
    module, _, attribute = target.partition(":")
    if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
        raise BadInput(f"{name} is {target!r}, should be like 'acme.models:make_regressor'")
