"""The raw sums that an engine returns, and their conversion into a usage result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from nightbench.model.document import Value
from nightbench.model.errors import InputError
from nightbench.model.units import count
from nightbench.model.usage import RESOURCES, TIERS, Amounts, Engine, Input, Quality, Usage, Window
from nightbench.suites.trace import definition
from nightbench.suites.trace.definition import BAD, DIGIT, WINDOW_OPENS, RowVerdict
from nightbench.suites.trace.plan import TracePlan, empty

MANY_WITHOUT_START = 0.05
"""Above this share of the tasks, the input is taken to be only a part of the trace."""

_KEYS = ("last_ending", "attempt_ending", "tier")
_COUNTS = (
    "intervals",
    "histories_without_start",
    "simultaneous_endings",
    "lost_endings",
    "never_ended",
    "drifted_updates",
)

Group = dict[str, int | None]
"""A row of usage.sql."""


class Sighting(Value):
    """A row of survey.sql."""

    verdict: RowVerdict
    total: int
    without_request: int
    latest: int | None


class TraceTally(Value):
    survey: tuple[Sighting, ...]
    window_end: int
    groups: tuple[Group, ...]


def latest_time(survey: Iterable[Sighting]) -> int:
    return max([WINDOW_OPENS, *(each.latest or 0 for each in survey if each.verdict == RowVerdict.KEPT)])


def added(groups: Iterable[Group]) -> list[Group]:
    """One group for each pair of endings and tier."""
    sums: dict[tuple[int | None, ...], Counter[str]] = defaultdict(Counter)
    for group in groups:
        sums[tuple(group[key] for key in _KEYS)].update({k: v or 0 for k, v in group.items() if k not in _KEYS})
    return [{**dict(zip(_KEYS, keys, strict=True)), **amounts} for keys, amounts in sums.items()]


def _digits(group: Group, name: str) -> int:
    return sum((group.get(f"{name}_{place}") or 0) * DIGIT**place for place in range(3))


def _amounts(groups: Sequence[Group]) -> Amounts:
    # Every task has a last ending, even if it never ran. Only an interval has an attempt's ending.
    attempts = [group for group in groups if group["intervals"]]

    def totals(rows: Sequence[Group], ending: str, names: Sequence[str], key: str) -> dict[str, int]:
        sums: Counter[str] = Counter()
        for group in rows:
            sums.update({key.format(name=name, ending=group[ending]): _digits(group, name) for name in names})
        return dict(sorted(sums.items()))

    tasks: Counter[str] = Counter()
    for group in groups:
        tasks[str(group["last_ending"])] += group["tasks"] or 0
    return Amounts(
        by_last_ending=totals(groups, "last_ending", RESOURCES, "{name}-{ending}"),
        by_attempt_ending=totals(attempts, "attempt_ending", RESOURCES, "{name}-{ending}"),
        running_micros={
            "by_last_ending": totals(groups, "last_ending", ["micros"], "{ending}"),
            "by_attempt_ending": totals(attempts, "attempt_ending", ["micros"], "{ending}"),
        },
        tasks=dict(sorted(tasks.items())),
    )


def _quality(plan: TracePlan, tally: TraceTally) -> Quality:
    rows: Counter[RowVerdict] = Counter()
    for each in tally.survey:
        rows[each.verdict] += each.total
    return Quality(
        rows=rows.total(),
        kept_rows=rows[RowVerdict.KEPT],
        alloc_rows=rows[RowVerdict.ALLOC],
        incomplete_rows=rows[RowVerdict.INCOMPLETE],
        bad_rows={verdict.name.lower(): rows[verdict] for verdict in BAD if rows[verdict]},
        rows_without_request=sum(each.without_request for each in tally.survey if each.verdict == RowVerdict.KEPT),
        missing_shards=plan.shards.missing,
        **{name: sum(group[name] or 0 for group in tally.groups) for name in _COUNTS},
    )


def _why_partial(quality: Quality, tasks: int) -> list[str]:
    reasons = []
    if quality.missing_shards:
        reasons.append(
            f"Partial: by their numbers, {count(quality.missing_shards, 'shard is', 'shards are')} missing. "
            "A task's events are spread over the shards, so the totals are not a fair share of the whole."
        )
    if quality.histories_without_start > MANY_WITHOUT_START * tasks:
        reasons.append(
            f"Partial: {quality.histories_without_start:,} of {count(tasks, 'task')} first appear inside the window "
            "with no SUBMIT, as when shards or rows were left out."
        )
    return reasons


def _cautions(quality: Quality) -> list[str]:
    cautions = []
    if quality.bad_rows:
        causes = ", ".join(f"{rows:,} {cause.replace('_', ' ')}" for cause, rows in quality.bad_rows.items())
        cautions.append(f"Skipped {count(sum(quality.bad_rows.values()), 'bad row')}: {causes}.")
    if quality.incomplete_rows:
        cautions.append(f"Left out {count(quality.incomplete_rows, 'row')} with no time, collection or index.")
    if not quality.kept_rows:
        cautions.append("Every row is an alloc's, and only tasks are counted.")
    elif quality.rows_without_request == quality.kept_rows:
        cautions.append("No row has a resource_request with cpus or memory, so every total is 0.")
    return cautions


def conclude(plan: TracePlan, tally: TraceTally, engine: Engine) -> Usage:
    question, quality, whole = plan.question, _quality(plan, tally), _amounts(tally.groups)
    if not quality.rows:
        raise empty(question)
    if not quality.kept_rows and quality.alloc_rows < quality.rows:
        raise InputError(
            f"{', '.join(question.locations)} has {count(quality.rows, 'row')}, but no usable event of a task with a "
            "time, a collection_id and an instance_index: check that this is the instance_events table"
        )
    why_partial = _why_partial(quality, sum(whole.tasks.values()))
    by_tier = {tier: [each for each in tally.groups if each["tier"] == place] for place, tier in enumerate(TIERS)}
    return Usage(
        **dict(whole),
        cluster=question.cluster,
        label=question.label,
        partial=bool(why_partial),
        warnings=(*why_partial, *_cautions(quality)),
        window=Window(start_micros=WINDOW_OPENS, end_micros=tally.window_end, end_given=bool(question.window_end)),
        by_tier={tier: _amounts(groups) for tier, groups in by_tier.items() if groups},
        quality=quality,
        input=Input(
            locations=question.locations,
            edition=plan.edition,
            files=len(plan.shards.files),
            size=plan.shards.size,
            fingerprint=question.fingerprint(plan.shards),
        ),
        definition=definition.VERSION,
        engine=engine,
        computed=datetime.now(UTC),
    )
