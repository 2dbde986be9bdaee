"""The `[suites.trace]` section, which the nightly, the backfill and `nightbench trace` share."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from nightbench.model.section import Duration, LocalPath, Location
from nightbench.suites.contract import SubjectSettings

EngineChoice = Literal["auto", "spark", "duckdb"]

LEAST_MEMORY = 500_000_000
"""Spark refuses to start with less."""


def parse_memory(value: object) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", str(value).lower())
    if not match:
        raise ValueError(f"{value!r} is not an amount of memory such as 4GB or 512MiB")
    size = int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))
    if size < LEAST_MEMORY:
        raise ValueError(f"{value!r} is too little memory: give 500MB or more")
    return size


def _flatten(table: object) -> object:
    """TOML reads an unquoted `spark.executor.memory` as tables within tables."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for key, value in table.items():
        inner = _flatten(value)
        if isinstance(inner, dict):
            flat |= {f"{key}.{below}": each for below, each in inner.items()}
        else:
            flat[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


class TraceSettings(SubjectSettings):
    part_keys = ("python", "java_home", "spark_conf")

    input: Location | None = None
    events: int | None = Field(default=None, ge=1000)
    samples: int | None = Field(default=None, ge=1)
    engine: EngineChoice = "auto"
    skip_bad_rows: bool = False
    memory: Annotated[int, BeforeValidator(parse_memory)] | None = None
    scratch: LocalPath | None = None
    backfill_timeout: Duration = Field(default=86400, gt=0)
    gs_endpoint: str = Field(default="https://storage.googleapis.com", pattern=r"^https?://")
    conn_id: str = "spark_default"
    master: str | None = Field(default=None, min_length=1)
    deploy_mode: Literal["client", "cluster"] | None = None
    spark_conf: Annotated[dict[str, str], BeforeValidator(_flatten)] = {}
    java_home: LocalPath | None = None
    spark_jars: LocalPath | None = None
    spark_exchange: str | None = Field(default=None, pattern=r"^s3://.")
    kubernetes_secret: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9.-]*$")
