"""Binary search in which some steps can't be tried."""

from collections.abc import Callable, Iterator


def narrow(
    steps: int, is_bad: Callable[[int], bool | None], most_skipped: int | None = None
) -> Iterator[tuple[int, int]]:
    """Each narrower pair of the last step known to be good and the first known to be bad.

    Step 0 is good and step `steps` is bad. `is_bad` answers None for a step that can't be judged; the last pair has
    only such steps between its ends, or `most_skipped` of them.
    """
    good, bad = 0, steps
    skipped: set[int] = set()
    yield good, bad
    while candidates := [step for step in range(good + 1, bad) if step not in skipped]:
        if most_skipped and bad - good - 1 - len(candidates) >= most_skipped:
            return
        step = min(candidates, key=lambda each: abs(2 * each - good - bad))
        match is_bad(step):
            case None:
                skipped.add(step)
            case True:
                bad = step
            case False:
                good = step
        yield good, bad
