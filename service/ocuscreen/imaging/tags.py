"""DICOM attributes as plain values, however a device wrote them."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pydicom import Dataset
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue


def text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword) or ""
    written = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
    if not written.isascii() and not dataset.get("SpecificCharacterSet"):
        with suppress(UnicodeError):  # pydicom took it for Latin-1, which is next to never UTF-8
            written = written.encode("latin-1").decode()
    return written.strip()


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """An attribute's numbers; empty where the value is missing or malformed."""
    try:
        values = [float(part) for part in text(dataset, keyword).split("\\")]
    except (ValueError, BytesLengthException):
        return []
    return values if all(map(math.isfinite, values)) else []


def whole_number(dataset: Dataset, keyword: str) -> int | None:
    """An Integer String. Zeiss leaves junk after a NUL, at which pydicom would raise."""
    value = dataset.get_item(keyword).value if keyword in dataset else ""
    written = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    digits = re.match(r"\s*\+?(\d{1,12})", written)
    return int(digits[1]) if digits else None


def items(datasets: Iterable[Dataset], *keywords: str) -> Iterator[Dataset]:
    """The items of these sequences, in each of these data sets."""
    for dataset in datasets:
        for keyword in keywords:
            yield from dataset.get(keyword) or []


def codes(datasets: Iterable[Dataset], *keywords: str) -> set[str]:
    return {text(item, "CodeValue") for item in items(datasets, *keywords)}


def frame_groups(dataset: Dataset) -> Iterator[Dataset]:
    return items([dataset], "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")


def words(dataset: Dataset, *keywords: str) -> set[str]:
    return set(re.split(r"[\W_]+", " ".join(text(dataset, keyword) for keyword in keywords)))
