"""What a night's measurements and experiments show, given the findings before it."""

import shlex
from collections.abc import Iterator, Sequence

from nightbench.analysis.settings import AnalysisSettings
from nightbench.findings.folding import is_provisional
from nightbench.findings.grouping import GivenIds, group, id_key
from nightbench.findings.growth import Sizes
from nightbench.findings.late_causes import late_causes
from nightbench.findings.limits import check_limits, limit_passed
from nightbench.findings.recovery import follow_ups
from nightbench.findings.references import Background
from nightbench.findings.rulings import Ruling, rule
from nightbench.findings.screened import Screenings
from nightbench.findings.suspects import find_suspects
from nightbench.model.experiment import Experiment
from nightbench.model.finding import Explanation, Finding, FollowUp, NightEvidence, Observation
from nightbench.model.history import History
from nightbench.model.reproduction import command_for
from nightbench.model.run import Run


def gather(
    background: Background, run: Run, experiments: Sequence[Experiment], policy: AnalysisSettings, given: GivenIds
) -> NightEvidence:
    before, history, effect = background.ledger, background.history, policy.minimum_effect
    screenings = Screenings.of(background, experiments, not policy.budget, effect)
    suspects = find_suspects(before, history, run.id, effect)
    by_history = {each.shift.series.id: each for each in suspects if screenings.rests_on_history(each)}
    past_limits, limits = check_limits(background)
    rulings = [
        *filter(None, (rule(suspect, experiments, effect) for suspect in by_history.values())),
        *screenings.on_suspects([each for each in suspects if each.shift.series.id not in by_history], effect),
        *screenings.changes(),
        *screenings.changes_of_the_toolchain(effect),
    ]
    upheld = {ruling.suspect.shift.series.id for ruling in rulings}
    worth_listing = [each for each in rulings if each.is_established or each.suspect.kind == "regression"]
    sizes = Sizes.of(history, run.id)
    observations = tuple(
        Observation(
            finding=key,
            kind=members[0].suspect.kind,
            shifts=tuple(each.suspect.shift.but(interval=each.interval) for each in members),
            explanation=_explanation(members, history, run, sizes),
            quiet=all(each.quiet for each in members),
        )
        for key, members in group(before, run.id, [*worth_listing, *past_limits], given)
    )
    slower = (each.shift.series for each in suspects if each.kind == "regression")
    # Only what was measured again tonight counts as dismissed.
    checked = (s.id for s in slower if s.id in by_history or ((found := screenings.found(s)) and found.is_new))
    cleared, turns = screenings.turns()
    return NightEvidence(
        run=run.id,
        analysed={each.suite: each.attempt for each in history.origins if each.run == run.id},
        observations=observations,
        follow_ups=tuple(each for finding in before.findings for each in _follow_ups(finding, screenings, effect)),
        dismissed=tuple(key for key in checked if key not in upheld),
        late_causes=tuple(late_causes(before, run.id, experiments)),
        cleared=tuple(cleared),
        turns=tuple(turns),
        references=screenings.moved_references(),
        limits=limits,
        coverage=screenings.coverage(effect),
        undecided=tuple(key for key in background.references if screenings.basis(history.series[key]) == "undecided"),
        ids={id_key(shift, each.explanation.evidence): each.finding for each in observations for shift in each.shifts},
    )


def _follow_ups(finding: Finding, screenings: Screenings, effect: float) -> Iterator[FollowUp]:
    """Each series is followed by the kind of evidence that it is held by."""
    background, left = screenings.background, []
    for shift in finding.unrecovered if finding.is_open or is_provisional(finding) else ():
        if (series := shift.series).id not in background.qualifiers:
            continue
        track = background.history.tracks[series.id]
        if finding.evidence == "limit":
            latest = float(track.values[-1])
            yield FollowUp(finding=finding.id, series=series.id, latest=latest, recovered=limit_passed(track) is None)
        elif not is_provisional(finding) and series.id in background.proven and not screenings.is_off:
            yield from filter(None, [screenings.follow_up(finding.id, shift)])
        elif not (is_provisional(finding) and screenings.basis(track.series) == "undecided") or screenings.rules_out(
            shift, effect
        ):
            left.append(shift)  # else it is a suspicion, which stays until its experiment has had its say
    yield from follow_ups(finding.but(shifts=tuple(left)), background.history, background.run, effect)


def _explanation(members: Sequence[Ruling], history: History, run: Run, sizes: Sizes) -> Explanation:
    ruling, suspect, suite = members[0], members[0].suspect, members[0].suspect.shift.series.suite
    words = shlex.split(ruling.command) or ["nightbench", "run", suite, "--no-store", "--preset", run.preset]
    cases = (each.suspect.case for each in members if each.suspect.shift.series.suite == suite)
    between = history.code_changes if ruling.evidence == "experiment" else history.changes
    return Explanation(
        evidence=ruling.evidence,
        remark=ruling.remark,
        culprits=(ruling.culprit,) if ruling.culprit else (),
        changes=between(suspect.good, suspect.first) if ruling.changes is None else ruling.changes,
        growth=sizes.growth(each.suspect.shift for each in members),
        command=command_for(words, cases),
        flame_graph=ruling.flame_graph,
        lines_without_a_culprit=ruling.lines_without_a_culprit,
    )
