import tomllib

import yaml

from nightbench import __version__
from tests.programs import ROOT


def test_the_package_its_metadata_and_its_image_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    services = yaml.safe_load((ROOT / "docker-compose.yaml").read_text())["services"].values()
    images = {each["image"] for each in services if each.get("image", "").startswith("nightbench")}
    assert (project["version"], images) == (__version__, {f"nightbench:{__version__}"})
