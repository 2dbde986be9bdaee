// A finished sweep's steps, and the graphs of the series that took them.
"use strict";

async function drawSweep(box) {
  const history = await loadHistory();
  const steps = history.series.flatMap((series) => series.steps).filter((step) => step.sweeps?.includes(box.dataset.sweep));
  drawTable(box, [SERIES_COLUMN, ...STEP_COLUMNS], steps.sort(largestFirst), 30);
  drawGrid($("#graphs"), history, [...new Set(steps.map((step) => step.series))], { axis: "revisions" });
}

if ($("[data-sweep]")) drawSweep($("[data-sweep]")).catch(showProblem);
