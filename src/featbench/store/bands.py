"""Reads and updates expectations.toml, which holds a band for each cell of the paper's grid.

A cell is a feature and a model. Its band is the range of NRMSD that it should score.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import msgspec

from ..core.errors import BadInput, require_known
from . import files

FORMAT = 1
PAPER_CAP = 1.5  # the paper's tables show no NRMSD above this
OWN_MEASUREMENT = "our own measurement"
NEW_FILE = f"""# Bands of NRMSD on the paper's formulas, from `featbench calibrate`.
format = {FORMAT}
"""

Cell: TypeAlias = tuple[str, str]  # feature, model


@dataclass(frozen=True)
class Band:
    """The lowest and highest acceptable score, with the paper's own if it gives one."""

    low: float
    high: float
    paper: float | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.low < self.high:
            raise BadInput(f"band is {self}, should be [low, high] with 0 <= low < high")
        if self.low == 0 and self.high == math.inf:
            raise BadInput(f"band is {self}, which no score can fail")
        if self.paper is not None and not 0 < self.paper < math.inf:
            raise BadInput(f"paper is {self.paper}, should be a positive number")

    def __contains__(self, score: float) -> bool:
        return self.low <= score <= self.high

    def __str__(self) -> str:
        return f"[{self.low:g}, {self.high:g}]"


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    """One cell as the file states it."""

    band: tuple[float, float]
    paper: float | None = None
    source: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Expectations:
    """The file's bands, and for each model the protocol that they were measured under."""

    path: Path
    protocols: dict[str, str]
    bands: dict[Cell, Band]

    def band(self, cell: Cell, protocol: str) -> Band:
        """Return a cell's band. It is an error if it is missing or is for another protocol."""
        feature, model = cell
        if cell not in self.bands:
            raise BadInput(
                f"{self.path}: {feature}.{model}: the band is missing; "
                "add it, or run featbench calibrate"
            )
        if self.protocols.get(model) != protocol:
            raise BadInput(
                f"{self.path}: protocol.{model}: the bands are for "
                f"{self.protocols.get(model)!r}, but this run is {protocol!r}"
            )
        return self.bands[cell]

    @property
    def models(self) -> set[str]:
        """The models that the file speaks of."""
        return {*self.protocols, *(model for _, model in self.bands)}


def read(path: Path, features: Iterable[str], models: Iterable[str]) -> Expectations:
    """Read the file. It may name only these features, and these models or those in `[protocol]`."""
    document = files.read_toml(path)
    key = "format"  # always the key that is being read, so that an error can name it
    try:
        if (found := document.pop(key, None)) != FORMAT:
            raise BadInput(f"is {found!r}, and this featbench reads {FORMAT}")
        key = "protocol"
        protocols = msgspec.convert(document.pop(key, {}), dict[str, str])
        bands = {}
        for feature, cells in document.items():
            key = feature
            require_known("feature", [feature], features)
            for model, entry in msgspec.convert(cells, dict[str, object]).items():
                key = f"{feature}.{model}"
                require_known("model", [model], [*models, *protocols])
                stated = msgspec.convert(entry, _Entry)
                bands[feature, model] = Band(*stated.band, stated.paper, stated.reason)
    except (BadInput, msgspec.ValidationError) as error:
        raise BadInput(f"{path}: {key}: {error}") from None
    return Expectations(path, protocols, bands)


def update(path: Path, bands: Mapping[Cell, Band], protocols: Mapping[str, str]) -> None:
    """Write these cells' bands and reasons. Comments and all other cells stay as they are."""
    import tomlkit

    with files.locked(path):
        document = tomlkit.parse(files.read_text(path) if path.exists() else NEW_FILE)
        document.setdefault("protocol", {}).update(protocols)
        for (feature, model), band in bands.items():
            cells = document.setdefault(feature, tomlkit.table(is_super_table=True))
            if model not in cells:
                cells[model] = {"source": OWN_MEASUREMENT}
            entry = cells[model]
            entry["band"] = [band.low, band.high]
            if band.reason:
                entry["reason"] = band.reason
            else:
                entry.pop("reason", None)
        files.write_text(path, tomlkit.dumps(document))
