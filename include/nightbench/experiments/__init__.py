"""Measures two subjects side by side, and narrows a difference down to its cause.

    pairs.py       builds two subjects, and runs one round of them
    footprints.py  has each side traced once; harness/footprints.py makes a trace into digests
    logbook.py     stores each round, under the two subjects
    pairing.py     (log, cases) -> each case's judgement, by analysis/rule.py
    driver.py      picks the next round's cases, until none wants more
    search.py      narrows parts, commits or releases, with a pairing for each trial

comparison.py, screening.py, symptoms.py and sweep/narrowing.py each give these their cases and a `Policy`. A pairing
follows from its log, and a search from its pairings, so nothing else needs storing. `compare` keeps its logs in memory.
"""
