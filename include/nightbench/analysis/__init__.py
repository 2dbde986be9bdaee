"""Change points, findings and paired comparison: pure functions of what was measured."""
