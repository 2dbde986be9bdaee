"""The `[suites.kfp]` section, and how much work each preset asks for."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, model_validator

from nightbench.model.run import Preset
from nightbench.model.section import Duration, FromEnvironment, LocalPath, Secret, absolute_path
from nightbench.suites.contract import SubjectSetting, SubjectSettings

MOST_CLIENTS, MOST_LEVELS = 64, 8


def web_address(text: str) -> str:
    """Validate an http(s) address. The error leaves the text out, as it may hold a password."""
    parts = urlsplit(text.strip())
    try:
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or any(character.isspace() for character in text.strip()):
        raise ValueError("it must be an address such as https://kfp.example.org or http://ml-pipeline:8888")
    return text.strip()


def endpoint_address(text: str) -> str:
    """The canonical form of an endpoint, which names its series. The address of a page of the UI is accepted too."""
    parts = urlsplit(web_address(text))
    if "@" in parts.netloc:
        raise ValueError("the address holds a login; give a token or a cookie in the environment or a connection")
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    path = f"{parts.path}/".partition("/apis/")[0].rstrip("/")
    return f"{parts.scheme}://{host}{path}"


def _proxy_address(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, str):
        return value
    if urlsplit(value).password and info.context and not isinstance(value, FromEnvironment):
        raise ValueError("the address holds a password: set it in the environment, not in the file")
    return web_address(value)


def _pipeline_function(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, str):
        return value
    file, _, function = (each.strip() for each in value.rpartition(":"))
    file = file.rstrip(":")  # as pytest writes it
    if not (file.endswith(".py") and function.isidentifier()):
        raise ValueError('write it as "file.py:function"; a compiled file goes in `package`')
    return f"{absolute_path(file, info)}:{function}"


def _levels(clients: tuple[int, ...]) -> tuple[int, ...]:
    if len(levels := sorted(set(clients))) > MOST_LEVELS:
        raise ValueError(f"give at most {MOST_LEVELS} numbers of clients")
    if not all(1 <= each <= MOST_CLIENTS for each in levels):
        raise ValueError(f"each number of clients must be from 1 to {MOST_CLIENTS}")
    return tuple(levels)


@dataclass(frozen=True)
class KfpPlan:
    pipelines: int
    versions: int
    reads: int
    pause: float


PLANS: dict[Preset, KfpPlan] = {
    "smoke": KfpPlan(pipelines=5, versions=3, reads=20, pause=0),
    "nightly": KfpPlan(pipelines=10, versions=10, reads=100, pause=0),
    "full": KfpPlan(pipelines=10, versions=10, reads=100, pause=2),
}


class KfpSettings(SubjectSettings):
    subject: SubjectSetting = ("kfp",)
    """The SDK. An empty list leaves it out."""
    pipeline: Annotated[str, BeforeValidator(_pipeline_function)] | None = None
    """A file and a function in it, joined by a colon."""

    endpoint: Annotated[str, AfterValidator(endpoint_address)] | None = None
    """Without one, here or in the connection, a stand-in on loopback is measured."""
    connection: str | None = None
    """The id of an Airflow connection, which fills in whatever is not set here."""
    api: Literal["auto", "v2beta1", "v1beta1"] = "auto"
    namespace: str | None = None
    token: Secret | None = None
    token_file: LocalPath | None = None
    cookie: Secret | None = None
    ca_bundle: LocalPath | None = None
    proxy: Annotated[SecretStr, BeforeValidator(_proxy_address)] | None = None

    read_only: bool = False
    """Send nothing but GETs. The pipelines that are read are then the server's own."""
    name_filter: str = Field(default="nightbench", min_length=1, max_length=200)
    """What is typed into the filter box of the Runs page."""
    experiment_id: str | None = Field(default=None, min_length=1, max_length=200)
    """The experiment whose runs are listed. By default, the oldest that is not archived."""
    concurrency: Annotated[tuple[int, ...], AfterValidator(_levels)] = ()
    """Numbers of clients that list runs at once."""

    pipelines: int | None = Field(default=None, ge=1, le=1000)
    versions: int | None = Field(default=None, ge=1, le=1000)
    """For each pipeline."""
    reads: int | None = Field(default=None, ge=1)
    """Calls of each get and each list."""
    pause: Duration | None = None
    """Between two versions."""
    spacing: Duration | None = None
    """Between any two calls. By default none, but enough to stay below a multi-user server's rate limit."""
    call_timeout: Duration = Field(default=60, gt=0)
    package: LocalPath | None = None
    package_url: Annotated[str, AfterValidator(web_address)] | None = None

    logins = {
        "endpoint": ("token", "token_file", "cookie", "connection"),
        "connection": ("token", "token_file", "cookie"),
    }

    @model_validator(mode="after")
    def _has_one_package(self) -> Self:
        if self.pipeline and self.package:
            raise ValueError("`pipeline` and `package` both say what to upload: keep one of them")
        if self.pipeline and not self.measures_the_sdk:
            raise ValueError("`pipeline` needs the SDK to compile it, but `subject` is empty")
        return self

    @property
    def measures_the_sdk(self) -> bool:
        return bool(self.subject)

    def plan(self, preset: Preset) -> KfpPlan:
        defaults = asdict(PLANS[preset])
        return KfpPlan(**defaults | self.model_dump(include=set(defaults), exclude_none=True))
