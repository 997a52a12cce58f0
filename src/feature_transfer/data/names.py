"""Finding columns, tasks and categories by name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from feature_transfer.errors import InputError

#: What libraries call a column that was saved without a name, or an index that they stored.
NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1)?")
MOST_LISTED = 12


def folded(name: str) -> str:
    """Return the form in which names are compared: without regard to letter case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


class Names:
    """The names of a table's columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def places_of(self, name: str) -> list[int]:
        """Return the places of this name or, if it has none, of those that fold to the same."""
        places = self._by_folded.get(folded(name), [])
        return [place for place in places if self.names[place] == name] or places

    def places_of_each(self, features: Iterable[str]) -> list[int]:
        """Return the one place of each feature column."""
        found = {name: self.places_of(name) for name in features}
        if absent := [name for name, places in found.items() if not places]:
            raise InputError(f"the table lacks the feature columns {listed(absent)}")
        check_distinct(name for name, places in found.items() for _ in places)
        return [places[0] for places in found.values()]

    def matching(self, pattern: str) -> list[int]:
        """Return the places of a name or, if it has none, of the names that match its * and ?."""
        if places := self.places_of(pattern):
            return places
        wild = re.compile(re.escape(folded(pattern)).replace(r"\*", ".*").replace(r"\?", "."))
        groups = [own for name, own in self._by_folded.items() if name and wild.fullmatch(name)]
        return sorted(place for places in groups for place in places)

    @cached_property
    def _by_folded(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(folded(name), []).append(place)
        return places


def check_distinct(names: Iterable[str]) -> None:
    """Refuse two columns of one name."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns are called {twice[0]!r}")


def check_spelling(tasks: Iterable[str]) -> None:
    """Refuse two tasks that may be one."""
    spellings: dict[str, str] = {}
    for name in tasks:
        if spellings.setdefault(folded(name), name) != name:
            raise InputError(
                f"the tasks {spellings[folded(name)]!r} and {name!r} differ only in letter case or "
                "spacing. Spell them alike if they are one task, and rename one if not."
            )


def listed(names: Sequence[str]) -> str:
    """Return the first few names in quotes, and how many more there are."""
    shown = ", ".join(map(repr, names[:MOST_LISTED]))
    if len(names) > MOST_LISTED:
        return f"{shown} and {len(names) - MOST_LISTED} more"
    return shown


def counted(count: int, noun: str) -> str:
    """Return words such as "1 row" or "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
