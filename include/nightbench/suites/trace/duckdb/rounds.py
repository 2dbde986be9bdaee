"""Times the job on DuckDB in a process of its own, so that the CPU time and the peak memory are the job's alone."""

import os
import pickle
import sys
import time
from collections.abc import Collection
from pathlib import Path

import duckdb

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import PROXIES, Command, Workspace
from nightbench.model.errors import NightbenchError
from nightbench.suites.trace.duckdb.engine import run_on_duckdb
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.machine import Machine
from nightbench.suites.trace.plan import TracePlan
from nightbench.suites.trace.timing import Round, Rounds


def time_on_duckdb(
    plan: TracePlan,
    files: Files,
    machine: Machine,
    rounds: int,
    workspace: Workspace,
    deadline: Deadline,
    pass_env: Collection[str] = (),
    packages: Path | None = None,
) -> Rounds:
    """`packages` is a folder whose DuckDB, Arrow and ISA-L take the place of nightbench's own."""
    # Request and reply are pickled in a folder that only this user can read. S3 credentials go in the environment.
    exchange = workspace.subfolder("duckdb") / "exchange"
    secrets = {name: secret for name, secret in files.s3 if hasattr(secret, "get_secret_value")}
    access = files.s3.model_copy(update=dict.fromkeys(secrets))
    exchange.write_bytes(pickle.dumps((plan, Files(access, files.gs_endpoint), machine, rounds)))
    environment, passed = {}, [*PROXIES, *pass_env]
    if any(source.file.scheme == "s3" for source in plan.sources):
        environment = {f"AWS_{name.upper()}": secret.get_secret_value() for name, secret in secrets.items()}
        passed.append("AWS_*")
    if packages:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))
    command: Command = [sys.executable, "-m", __name__, exchange]
    workspace.run("The job on DuckDB", command, deadline, env=environment, pass_env=passed)
    reply: Rounds | NightbenchError = pickle.loads(exchange.read_bytes())
    if isinstance(reply, NightbenchError):
        raise reply
    return reply


def _peak_memory() -> int | None:
    """Not getrusage, whose figure starts at that of the parent."""
    try:
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        return None


def _answer(plan: TracePlan, files: Files, machine: Machine, rounds: int) -> Rounds | NightbenchError:
    done = []
    for _ in range(rounds):
        start, cpu = time.perf_counter(), time.process_time()
        try:
            tally = run_on_duckdb(plan, files, machine, by_query=True)  # the subject is DuckDB, not the kernel
        except NightbenchError as error:
            return error
        done.append(Round(tally=tally, seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu))
    return Rounds(rounds=tuple(done), peak_memory=_peak_memory(), versions={"duckdb": duckdb.__version__})


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_bytes(pickle.dumps(_answer(*pickle.loads(path.read_bytes()))))
