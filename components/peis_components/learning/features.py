"""Named features, which are numbers or categories, as the columns that a learner takes."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from peis_components.learning.clustering import Array
from peis_components.learning.learner import LARGEST, MOST_FEATURES, table
from peis_components.tables.packed import batches

MOST_CATEGORIES = 100  # of one feature
TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}

Features = Mapping[str, Any] | Sequence[Any] | Array
Column = tuple[str, str | None]  # a feature, and which of its categories if it is no number


@lru_cache(maxsize=4 * MOST_FEATURES)
def _key(name: object) -> str:
    return " ".join(str(name).replace("_", " ").replace("-", " ").split()).casefold()


def _is_number(value: Any) -> bool:
    plain = value.item() if isinstance(value, np.generic) else value
    return isinstance(plain, int | float) and abs(plain) < LARGEST


def _category(value: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold().rstrip(".")


@dataclass(frozen=True)
class Encoding:
    """A number takes one column, and a category one for each value. With no `columns`, features are bare rows."""

    side: str  # "object" or "effect"
    columns: tuple[Column, ...] = ()

    @classmethod
    def of(cls, side: str, first: Features) -> Self:
        """Take the names, and which are categories, from the first sample."""
        if not isinstance(first, Mapping):
            return cls(side)
        if len({_key(name) for name in first}) != len(first) or not first:
            raise ValueError(f"the {side} needs features whose names differ by more than case, not {list(first)!r:.80}")
        return cls(side, tuple((str(name), _category(v) if isinstance(v, str) else None) for name, v in first.items()))

    @property
    def names(self) -> list[str]:
        return list(self.categories)

    @property
    def categories(self) -> dict[str, list[str]]:
        """The values of each feature so far. A number has none."""
        found: dict[str, list[str]] = {name: [] for name, _ in self.columns}
        for name, value in self.columns:
            if value is not None:
                found[name].append(value)
        return found

    def read(self, samples: Sequence[Features]) -> list[Any]:
        """Return each sample with our own spelling of its names. Features that we don't know are left out."""
        if not self.columns:
            if any(isinstance(each, Mapping) for each in samples):
                raise ValueError(f"the model learned from {self.side} features without names, so give them as a row")
            return list(samples)
        features = [(name, _key(name), bool(values)) for name, values in self.categories.items()]
        return [self._read(each, features) for each in samples]

    def _read(self, sample: Features, features: list[tuple[str, str, bool]]) -> dict[str, float | str]:
        if isinstance(sample, Mapping):
            given = {_key(name): value for name, value in sample.items()}
        elif isinstance(sample, list | tuple | np.ndarray) and len(sample) == len(features):
            given = {key: value for (_, key, _), value in zip(features, sample, strict=True)}
        else:
            raise ValueError(f"the {self.side} features must be named, or be a row of {', '.join(self.names):.200}")
        prefix = "in" if self.side == "object" else "out"  # as in a table's header
        values: dict[str, float | str] = {}
        for name, key, is_category in features:
            value: Any = given.get(key, given.get(f"{prefix} {key}"))
            if value is None:
                raise ValueError(f'the {self.side} feature "{name}" is missing')
            if is_category and isinstance(value, str) and 0 < len(value.strip()) <= 200:
                values[name] = _category(value)
            elif _is_number(value):
                values[name] = f"{float(value):g}" if is_category else float(value)
            elif not is_category and _category(value) in TRUTHS:  # as a table's column of them was read
                values[name] = float(TRUTHS[_category(value)])
            else:
                wanted = "a short text" if is_category else "a finite number"
                raise ValueError(f'the {self.side} feature "{name}" is {value!r:.40}, and not {wanted}')
        return values

    def grown(self, samples: Sequence[Any]) -> Self:
        """Add a column, at the end, for each new category in samples that were `read`."""
        columns = dict.fromkeys(self.columns)
        for name, known in self.categories.items():
            if known:
                values = dict.fromkeys([*known, *(each[name] for each in samples)])
                if len(values) > MOST_CATEGORIES:
                    raise ValueError(f'the {self.side} feature "{name}" has over {MOST_CATEGORIES} categories')
                columns |= {(name, value): None for value in values}
        if len(columns) > MOST_FEATURES:
            raise ValueError(f"there are over {MOST_FEATURES:,} {self.side} features, counting each category as one")
        return type(self)(self.side, tuple(columns))

    def encode(self, samples: Sequence[Any]) -> Array:
        """Take samples that were `read`."""
        if self.columns:
            samples = [
                [s[name] if value is None else s[name] == value for name, value in self.columns] for s in samples
            ]
        return table(samples, self.side)

    def fitted(self, samples: Sequence[Features]) -> tuple[Self, Array]:
        """Read, grow and encode, a batch at a time: samples by name take many times the memory of their numbers."""
        grown = self
        for batch in batches(samples):
            grown = grown.grown(self.read(batch))
        return grown, grown.rows(samples)

    def rows(self, samples: Sequence[Features]) -> Array:
        if not self.columns:
            return self.encode(self.read(samples))
        return np.concatenate([self.encode(self.read(batch)) for batch in batches(samples)])

    def decode(self, row: Array) -> Any:
        """Name the numbers of an expected row. A category gets its likeliest value."""
        if not self.columns:
            return row
        shares = dict(zip(self.columns, row.tolist(), strict=True))
        return {
            name: max((shares[name, value], value) for value in values)[1] if values else shares[name, None]
            for name, values in self.categories.items()
        }
