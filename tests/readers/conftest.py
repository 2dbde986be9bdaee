import pytest

from nightbench.model.errors import InputError
from nightbench.readers.detection import read_file
from nightbench.readers.reading import Hints
from tests.readers.samples import save


@pytest.fixture
def read(tmp_path):
    """The file's name says nothing of its format."""
    return lambda content, **hints: read_file(save(tmp_path / "results.dat", content), Hints(**hints))


@pytest.fixture
def refusal(read):
    def message(content, **hints):
        with pytest.raises(InputError, match=r"results\.dat: ") as caught:
            read(content, **hints)
        return str(caught.value)

    return message
