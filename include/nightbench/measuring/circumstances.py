"""Records what a result depends on besides its subject's packages."""

import os
import platform
import re
import ssl
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from nightbench.model.run import Run
from nightbench.model.subject import Circumstances
from nightbench.suites.contract import Job, SubjectSettings, Suite

_EXACT = re.compile(r"==\s*[^\s*,;]+\s*($|;)|@[0-9a-f]{7,64}($|#)|\.(whl|tar\.gz|zip)$")
_MAY_BE_EDITED = re.compile(r" @ file://(?!.*/snapshots/)")
_LONG_ENOUGH_FOR_LOAD = 5


def frozen_subject(suite: Suite[Any]) -> str | None:
    """Why the suite's subject can never change, so that no experiment will run, if that is so."""
    if not isinstance(suite.settings, SubjectSettings) or isinstance(subject := suite.settings.subject, Path):
        return None
    if suite.settings.repository:
        is_one_commit = re.fullmatch(r"[0-9a-f]{40,64}", suite.settings.parts()["ref"])
        return "Its subject is frozen, since `ref` is one commit: name a branch" if is_one_commit else None
    if subject is None and suite.needs and suite.follows_releases:
        remedy = f'set `suites.{suite.family}.subject = ["{suite.needs[0]}"]` to follow its releases'
        return f"Its subject is frozen, since it is nightbench's own environment: {remedy}"
    if subject and _EXACT.search(subject[0]) and not subject[0].startswith("/"):
        return "Its subject is frozen, since its first requirement names one version: loosen that to follow new ones"
    return None


def describe(suite: Suite[Any], run: Run, job: Job) -> Circumstances:
    subject = job.environment.subject
    rebuildable = suite.has_subject(job) and bool(subject.pins)
    is_pinned = rebuildable and not any(map(_MAY_BE_EDITED.search, subject.pins.values()))
    system = {
        "kernel": platform.release(),
        "libc": platform.libc_ver()[1],
        "openssl": ssl.OPENSSL_VERSION.split()[1],
        "libz": zlib.ZLIB_RUNTIME_VERSION,
    }
    unused = {name: package.version for name, package in subject.packages.items() if not package.pin}
    return Circumstances(
        rebuildable=rebuildable,
        subject_prefix=suite.subject_prefix,
        pins_python="python" in (subject.parts or {}),
        pins_settings=True,
        frozen=bool(frozen_subject(suite)),
        benchmarks=suite.benchmarks_version() if is_pinned else None,
        scope=None if run.only else run.preset if suite.scales_with_preset else "any",
        system=system | job.environment.toolchain | unused,
    )


def _others_cpu_seconds() -> float:
    """Time that the host took for itself counts: on a virtual machine, that is the neighbours' load."""
    whole = psutil.cpu_times()
    return whole.user + whole.system + getattr(whole, "nice", 0) + getattr(whole, "steal", 0) - sum(os.times()[:4])


@dataclass(frozen=True)
class LoadMeter:
    start: float = field(default_factory=time.monotonic)
    before: float = field(default_factory=_others_cpu_seconds)

    def cores(self) -> float | None:
        """How many cores other processes have kept busy since the meter was made."""
        seconds = time.monotonic() - self.start
        return (
            round(max(0, _others_cpu_seconds() - self.before) / seconds, 2) if seconds > _LONG_ENOUGH_FOR_LOAD else None
        )
