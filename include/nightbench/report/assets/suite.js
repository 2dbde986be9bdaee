// Fills the Change column of a suite's page: the night's steps, and those of an open finding with their dates.
"use strict";

async function fillChanges(run) {
  const { until, series } = await loadSteps().catch(() => ({ until: "" }));
  for (const cell of $$("td[data-steps-of]")) {
    if (until < run) {
      cell.textContent = "not known yet";
      continue;
    }
    const steps = series[cell.dataset.stepsOf] ?? [];
    const isOfTheFinding = (step) => step.finding && step.finding === cell.dataset.open && step.run <= run;
    const shown = steps.filter((step) => step.nights.includes(run) || isOfTheFinding(step));
    const line = (step) => h("div", { className: "step" }, stepSize(step), " ",
      h("small", {}, step.values, step.nights[0] !== run && `, since ${when(step.run).slice(0, 10)}`, h("br"), stepCause(step)));
    cell.replaceChildren(...(shown.length ? shown.map(line) : ["–"]));
    cell.dataset.sort = shown.length ? shown.reduce((sum, step) => sum + step.height, 0) : "";
  }
  fitTables();
  // The night's pages are written a moment before the steps.
  if (until < run) setTimeout(fillChanges, POLL_MILLISECONDS, run);
}

fillChanges($("[data-run]").dataset.run);
