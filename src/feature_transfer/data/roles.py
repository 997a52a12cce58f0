"""Which of a table's columns are its features, its labels and its task."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from feature_transfer.data.dataset import Layout
from feature_transfer.data.names import NO_NAME, Names, check_distinct, listed
from feature_transfer.data.source import Source
from feature_transfer.errors import InputError


@dataclass(frozen=True)
class Roles:
    """The places of columns."""

    features: list[int]
    targets: list[int]
    task: int | None
    chosen: set[int] = field(default_factory=set)  #: the features that the user named in full
    categories: set[int] = field(default_factory=set)  #: those that are categories, if numbers too


def roles_in(source: Source, layout: Layout) -> Roles:
    """Return what the layout makes of each column."""
    names = source.names
    task = find("task", [layout.task] if layout.task else [], names)
    taken = {*task, *find("ignore", layout.ignore, names)}
    targets = [place for place in find("targets", layout.targets, names) if place not in taken]
    taken |= {*targets}
    if layout.features is None:
        features = [place for place in range(len(names)) if not is_index(source, place)]
    else:
        features = find("features", layout.features, names)
    features = [place for place in features if place not in taken]
    lookup = Names(names)
    chosen = {place for name in layout.features or [] for place in lookup.places_of(name)}
    check_distinct(names[place] for place in (*features, *targets, *task))
    if not targets or len(task) > 1:
        raise InputError("name one task column at most, and label columns that are not ignored")
    categories = {*find("categories", layout.categories, names)}
    return Roles(features, targets, task[0] if task else None, chosen, categories)


def is_index(source: Source, place: int) -> bool:
    """Return whether a column has no name, or is a stored index."""
    return place in source.indexes or bool(NO_NAME.fullmatch(source.names[place]))


def find(key: str, patterns: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the places of the columns that a setting names. Each pattern must match one."""
    lookup = Names(names)
    found = {pattern: lookup.matching(pattern) for pattern in patterns}
    if absent := [pattern for pattern, places in found.items() if not places]:
        raise InputError(f"{key}: no column is called {listed(absent)}, among {listed(names)}")
    return list(dict.fromkeys(place for places in found.values() for place in places))
