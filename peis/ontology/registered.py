"""The types that installed packages register, under the entry-point group `peis.types`."""

from collections.abc import Mapping
from typing import Any

import msgspec

from peis import plug_ins
from peis.errors import Invalid
from peis.ontology.types import Ontology, Type

GROUP = "peis.types"


def load_types(core: Mapping[str, Type]) -> dict[str, Type]:
    """A plug-in's types are taken whole or not at all: half of a tree would match ports wrongly."""
    usable = plug_ins.load_group(GROUP, _read)
    while True:
        merged: dict[str, Type] = {}
        for _, types in usable:
            for name, type in types.items():
                merged.setdefault(name, type)
        ontology = Ontology({**merged, **core})
        faulty = [(entry, problem) for entry in usable if (problem := _problem(entry[1], ontology))]
        if not faulty:
            return merged
        # One at a time, as the others' problems may come from this one, or follow from its absence.
        entry, problem = faulty[0]
        plug_ins.warn(GROUP, entry[0], problem)
        usable.remove(entry)


def _read(declared: Any) -> dict[str, Type]:
    """Read the form that `types:` has in an ecology file."""
    if not isinstance(declared, Mapping) or not all(isinstance(name, str) for name in declared):
        raise Invalid("it must be a dict from names to types")
    types = {}
    for name, entry in declared.items():
        try:
            types[name] = msgspec.convert(entry if isinstance(entry, Mapping) else {"parent": entry}, Type)
        except msgspec.ValidationError as error:
            raise Invalid(f'type "{name}": {error}') from None
    return types


def _problem(types: Mapping[str, Type], ontology: Ontology) -> str | None:
    for name, type in types.items():
        if ontology.types[name] != type:
            return f'there is a type "{name}" already'
        try:
            ontology.check_definition(name)
        except Invalid as error:
            return f'type "{name}": {error}'
    return None
