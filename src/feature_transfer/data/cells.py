"""Reading a column's cells as text, numbers or lists of numbers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feature_transfer.data.dataset import Notation

#: The marks for a gap of R, pandas, SQL, Spark, Excel, SPSS and Stata.
MISSING = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "None", "NULL", "null", r"\N"),
    *("#N/A", "#NULL!", ".", *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")),
)
NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
#: A number, with a decimal comma, grouped digits, a currency or a percent sign.
LIKE_A_NUMBER = r"^[-+−(]?[$€£¥]? ?[-+]?[.,]?\d[\d.,'\x{a0}\x{202f} ]*([eE][-+]?\d+)? ?[$€£%]?\)?$"


class CellError(Exception):
    """The first cell of a column that cannot be used."""

    def __init__(self, row: int, fault: str, advice: str = "") -> None:
        super().__init__(fault)
        self.row, self.fault, self.advice = row, fault, advice

    def message(self, column: str, row_names: np.ndarray) -> str:
        """Return the fault with its place."""
        place = f"column {column!r} {self.fault} in row {row_names[self.row]}."
        return f"{place} {self.advice}".strip()


def is_text(cells: pa.Array) -> bool:
    """Return whether the cells are stored as text."""
    return cells.type in (pa.string(), pa.large_string())


def is_list(cells: pa.Array) -> bool:
    """Return whether each cell is stored as a list."""
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_quantity(kind: pa.DataType) -> bool:
    """Return whether values of this type are numbers, or true and false."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(kind) for test in tests)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Return whether each cell holds the regular expression. An empty cell does not."""
    return as_mask(pc.match_substring_regex(text, pattern))


def as_mask(truths: pa.Array) -> np.ndarray:
    """Return true and false values as an array, with false for an empty cell."""
    return truths.fill_null(False).to_numpy(zero_copy_only=False)


def as_text(cells: pa.Array, marks: tuple[str, ...]) -> pa.Array:
    """Return the cells as trimmed text, with nothing in place of each mark for a gap."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.is_in(text, pa.array(marks)), None, text)


def as_names(cells: pa.Array, marks: tuple[str, ...]) -> tuple[list[str], np.ndarray]:
    """Return the distinct names in order of appearance, and the place of each cell's among them.

    A gap is the name "". A whole number has one name, even if a gap made it a float on its way.
    """
    text = pc.replace_substring_regex(as_text(cells, marks), r"^(-?\d+)\.0$", r"\1")
    coded = text.fill_null("").dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def as_numbers(cells: pa.Array, notation: Notation) -> np.ndarray:
    """Return the cells as float64, with NaN for a gap. Anything else is a `CellError`."""
    if pa.types.is_duration(cells.type):
        values = cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    elif is_quantity(cells.type) or pa.types.is_null(cells.type):
        values = _floats(cells)
    elif pa.types.is_nested(cells.type):
        raise CellError(0, "holds several values", "One number is needed.")
    else:
        values = _parsed(cells, notation)
    if (infinite := np.isinf(values)).any():
        raise CellError(int(infinite.argmax()), "is infinite", "Correct it, or leave it empty.")
    return values


def plain_numbers(text: pa.Array, notation: Notation) -> pa.Array:
    """Return trimmed text with its numbers as Python writes them, and 1 and 0 for booleans."""
    text = pc.replace_substring(pc.utf8_lower(text), "−", "-")
    if mark := notation.thousands:
        spellings = r"[ \x{a0}\x{202f}]" if mark == " " else re.escape(mark)
        grouped = rf"^[-+]?[1-9]\d{{0,2}}({spellings}\d{{3}})+([.,]\d*)?$"
        ungrouped = pc.replace_substring_regex(text, spellings, "")
        text = pc.if_else(matches(text, grouped), ungrouped, text)
    if notation.decimal == ",":  # a point is then no part of a number
        text = pc.replace_substring(pc.replace_substring(text, ".", "point"), ",", ".")
    for word, number in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(text, word), number, text)
    return text


def as_vectors(cells: pa.Array, size: int | None, notation: Notation) -> np.ndarray:
    """Return lists, or text such as [0.1, 0.2], as a matrix. An empty cell is a row of NaN.

    Without a size, the first list sets it.
    """
    if not is_list(cells):
        text = pc.utf8_trim(as_text(cells, MISSING), "[] \n")
        cells, notation = pc.split_pattern_regex(text, r"\s*,\s*|\s+"), Notation(".")
    present = as_mask(cells.is_valid())
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    size = size or int(lengths[present.argmax()])
    if (wrong := present & (lengths != size)).any():
        row = int(wrong.argmax())
        raise CellError(row, f"holds {lengths[row]} numbers", f"Each row needs {size}.")
    try:
        values = as_numbers(cells.flatten(), notation).reshape(int(present.sum()), size)
    except CellError as error:
        raise CellError(np.flatnonzero(present)[error.row // size], error.fault) from None
    if present.all():
        return values
    matrix = np.full((len(cells), size), np.nan)
    matrix[present] = values
    return matrix


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _parsed(cells: pa.Array, notation: Notation) -> np.ndarray:
    if is_text(cells) and notation == Notation("."):
        try:
            return _floats(cells)  # most columns need nothing more
        except pa.ArrowInvalid:
            pass
    text = as_text(cells, (*MISSING, *notation.missing))
    if notation.decimal is None:
        _check_points(text)
    plain = plain_numbers(text, notation)
    if (bad := as_mask(text.is_valid()) & ~matches(plain, NUMBER)).any():
        cell = text[bad.argmax()].as_py()
        raise CellError(int(bad.argmax()), f"holds {cell!r:.60}", _advice(cell, text, notation))
    return _floats(plain)


def _check_points(text: pa.Array) -> None:
    """Refuse 1.009 among whole numbers, in a table that shows no decimal mark."""
    grouped = matches(text, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
    if grouped.any():
        whole = matches(text, r"^[-+]?\d{1,3}$")
        if whole.any() and (grouped | whole).sum() == len(text) - text.null_count:
            cell = text[grouped.argmax()].as_py()
            raise CellError(int(grouped.argmax()), f"holds {cell!r}", _which_mark(".", True))


def _advice(cell: str, column: pa.Array, notation: Notation) -> str:
    if grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}(([.,'\s])\d{3})+([.,]\d*)?", cell):
        mark = " " if grouped[2].isspace() else grouped[2]
        among_whole_numbers = matches(column, r"^[-+]?\d{3}$").any()
        could_be_decimal = mark == "," and len(re.findall(r"[.,]", cell)) == 1
        return _which_mark(mark, could_be_decimal and not among_whole_numbers)
    if re.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?", cell):
        other = "." if notation.decimal == "," else ","
        return f"If that is the table's decimal mark, set decimal to {other!r}."
    return "That is no number."


def _which_mark(mark: str, could_be_decimal: bool) -> str:
    advice = f"If that is a thousands mark, set thousands to {mark!r}."
    if could_be_decimal:
        advice += f" If it is the decimal mark, set decimal to {mark!r}."
    return advice
