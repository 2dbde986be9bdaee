"""Findings: their states, people's decisions, and the only code that reads or writes either.

    evidence.py   (ledger, history, experiments) -> a night's evidence
    folding.py    (ledger, evidence)             -> ledger
    decisions.py  (ledger, decision)             -> ledger

Each decision names the newest night that had been analysed, and is applied after that night's evidence. Both become
events on a finding's timeline, from which transitions.py gives its state. Clearing a task replaces that night's
evidence, reuses the ids that it had given, and replays what came after.
"""
