"""Builds the datasets, estimates their size, and checks that they load back unchanged."""

from __future__ import annotations

import math
import mmap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

Facts = Mapping[str, Any]
"""A dataset's parameters, with its `kind` and `file`."""

_BYTES_AN_OBJECT = 200
"""A generous guess at a small Python object, with its place in a container and in the pickler's memo."""


def _shape(spelled: str) -> tuple[int, ...]:
    return tuple(map(int, spelled.split("x")))


def _array(facts: Facts, random: np.random.RandomState) -> object:
    return random.random_sample(_shape(facts["shape"]))


def _second_array(facts: Facts, random: np.random.RandomState) -> object:
    return random.random_sample(facts["second_length"])


def _list(facts: Facts, random: np.random.RandomState) -> list[Any]:
    if facts["values"] == "arrays":
        return [random.random_sample(_shape(facts["value_shape"])) for _ in range(facts["size"])]
    if facts["values"] == "strings":
        return list(map(str, random.random_sample((facts["size"],)).tolist()))
    return list(random.randint(0, 2**31 - 1, (facts["size"],)).tolist())


def _dict(facts: Facts, random: np.random.RandomState) -> object:
    return {str(key): value for key, value in enumerate(_list(facts, random))}


def _strings(facts: Facts, random: np.random.RandomState) -> object:
    return np.array([f"item-{number}" for number in random.permutation(facts["size"]).tolist()], dtype=object)


def _byte_strings(facts: Facts, random: np.random.RandomState) -> object:
    length = facts["item_bytes"]
    pool = random.bytes(facts["size"] * length)
    return np.array([pool[start : start + length] for start in range(0, len(pool), length)], dtype=object)


def _open_image(facts: Facts) -> Any:
    import nibabel

    try:
        return nibabel.load(facts["file"], mmap=False)
    except Exception as error:
        raise ValueError(f"{error}; correct `suites.joblib.nifti`") from error


def _image(facts: Facts, _: np.random.RandomState) -> object:
    image = _open_image(facts)
    return np.array(image.dataobj[...], order=facts["order"]), image.affine


_MAKERS: dict[str, Callable[[Facts, np.random.RandomState], object]] = {
    "array": _array,
    "two-arrays": lambda facts, random: [_array(facts, random), _second_array(facts, random)],
    "list": _list,
    "dict": _dict,
    "combo": lambda facts, random: [_array(facts, random), _dict(facts, random), _second_array(facts, random)],
    "object-array": _strings,
    "object-bytes": _byte_strings,
    "nifti": _image,
}


def build(facts: Facts, seed: int = 0) -> object:
    """Build the dataset. NumPy's legacy generator is the only one that gives the same data in every version."""
    return _MAKERS[facts["kind"]](facts, np.random.RandomState(seed))


def weight(facts: Facts) -> int:
    """About how many bytes the dataset takes, without building it."""
    if facts["kind"] == "nifti":
        voxels = _open_image(facts).dataobj
        scaled = (getattr(voxels, "slope", 1), getattr(voxels, "inter", 0)) != (1, 0)
        return int(math.prod(voxels.shape) * (8 if scaled else voxels.dtype.itemsize))
    item = _BYTES_AN_OBJECT + facts.get("item_bytes", 0) + 8 * math.prod(_shape(facts.get("value_shape", "0")))
    floats = math.prod(_shape(facts.get("shape", "0"))) + facts.get("second_length", 0)
    return int(8 * floats + facts.get("size", 0) * item)


def arrays_in(data: object) -> Iterator[np.ndarray[Any, Any]]:
    if isinstance(data, np.ndarray):
        yield data
    elif isinstance(data, (dict, list, tuple)):
        items = list(data.values()) if isinstance(data, dict) else data
        if items and not isinstance(items[0], (int, str)):  # a container holds one kind of value
            for item in items:
                yield from arrays_in(item)


def touch(data: object) -> object:
    """Read a byte of every page, which is what brings a mapped array in."""
    for array in arrays_in(data):
        content = np.asarray(array).ravel(order="K").view(np.uint8)
        content[:: mmap.PAGESIZE].sum()
        content[-1:].sum()
    return data


def same(loaded: Any, original: Any) -> bool:
    if isinstance(original, np.ndarray):
        return isinstance(loaded, np.ndarray) and _same_array(np.asarray(loaded), original)
    if type(loaded) is not type(original):
        return False
    if next(arrays_in(original), None) is None:
        return bool(loaded == original)
    if isinstance(original, dict):
        return list(loaded) == list(original) and all(map(same, loaded.values(), original.values()))
    return len(loaded) == len(original) and all(map(same, loaded, original))


def _same_array(loaded: np.ndarray[Any, Any], original: np.ndarray[Any, Any]) -> bool:
    # joblib gives arrays back in the machine's byte order.
    def layout(array: np.ndarray[Any, Any]) -> object:
        return array.shape, array.dtype.newbyteorder("="), array.flags.f_contiguous

    if layout(loaded) != layout(original):
        return False
    return np.array_equal(loaded, original) or (
        original.dtype.kind in "fc" and np.array_equal(loaded, original, equal_nan=True)
    )
