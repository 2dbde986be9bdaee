from typing import get_args

import pytest

from nightbench.model.run import Preset
from nightbench.suites.contract import Selection
from nightbench.suites.joblib.plan import plan
from nightbench.suites.joblib.settings import Compressor, JoblibSettings


def cases(preset="smoke", **settings):
    return {case.benchmark: case for case in plan(JoblibSettings(**settings), preset, Selection())}


@pytest.mark.parametrize("preset", get_args(Preset))
def test_every_preset_has_the_object_arrays_and_every_compressor(preset):
    planned = cases(preset)
    assert planned["object-array/raw/load"].dataset.parameters == {"size": 200_000}
    assert "object-bytes/raw/dump" in planned
    assert {case.strategy.compress[0] for case in planned.values() if case.strategy.compress} == set(
        get_args(Compressor)
    )


def test_full_has_the_sizes_of_bench_pickle():
    assert cases("full")["combo-ints/zlib-3/dump"].dataset.parameters == {
        "shape": "10000x10000",
        "second_length": 10_000_000,
        "size": 10_000,
        "values": "ints",
    }


def test_settings_replace_the_preset():
    planned = cases(datasets=["dict-strings"], compressors=["xz"], levels=[1, 9], mmap_modes=[])
    assert {case.strategy.name for case in planned.values()} == {"xz-1", "xz-9"}


def test_images_of_one_name_are_told_apart(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "brain.nii.gz").write_text(folder)
    planned = cases(datasets=[], nifti=["a/brain.nii.gz", "b/brain.nii.gz"])
    assert len({case.dataset.name for case in planned.values()}) == 4
