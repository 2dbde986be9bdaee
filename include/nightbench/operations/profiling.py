"""Profiles one benchmark of today's subject."""

from collections.abc import Sequence

from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject, alone_on_host
from nightbench.measuring.profiles import take_profiles
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.profile import Profile
from nightbench.model.run import Preset
from nightbench.operations.listing import list_benchmarks
from nightbench.report.wording import some
from nightbench.settings.context import Context


def profile_benchmark(context: Context, name: str, preset: Preset, only: Sequence[str], memory: bool) -> list[Profile]:
    """One for each of its processes."""
    suite, benchmark = context.settings.suite(name), _the_one(context, name, preset, only)
    with alone_on_host(context) as space:
        bench = Bench(context, suite, preset, space, Deadline(suite.settings.timeout))
        side = BuiltSubject(bench, bench.configured_subject())
        try:
            return list(take_profiles(side, (benchmark, ""), "B" if memory else "s").values())
        except NightbenchError as error:
            raise NightbenchError(f"There is no profile of {benchmark}: {context.explain(error)}") from None


def _the_one(context: Context, name: str, preset: Preset, only: Sequence[str]) -> str:
    names, faults = list_benchmarks(context, name, preset, only)
    if len(names) == 1:
        return names[0]
    if names:
        raise InputError(f"A profile is of one benchmark. Choose it with --only, among {some(names, 8)}")
    if faults:
        raise NightbenchError("\n".join(faults))
    if len(only) == 1 and not context.settings.suite(name).can_list and not {*only[0]} & {*"*?"}:
        return only[0]  # it has no history yet
    raise InputError(f"{name} has no such benchmark: `nightbench list {name}` gives their names")
