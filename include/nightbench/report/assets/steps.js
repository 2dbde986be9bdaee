// Shows the steps. The report has worked them out and put them into words, so that all pages agree.
"use strict";

/** By series, oldest first. `until` is the newest run that they take in. */
async function loadSteps() {
  const [{ until, series }, states] = await Promise.all([loadData("steps"), loadStates()]);
  for (const [id, steps] of Object.entries(series)) {
    for (const step of steps.filter((each) => each.finding)) {
      const state = states.findings[step.finding];
      step.label = state?.recovered?.includes(id) ? "resolved" : state?.label;
    }
  }
  return { until, series };
}

const stepSize = (step) => h("span", { className: `delta ${step.isSettled ? step.direction : "unsettled"}` }, step.size, h("small", {}, ` ${step.isSettled ? step.direction : "not settled"}`));
const stepCause = (step) => [step.cause, step.link && [" ", h("a", { href: step.link, rel: "noreferrer", target: "_blank" }, "Open the commit")]];
const stepText = (step) => `${step.size} ${step.isSettled ? step.direction : "and not settled"}, ${step.values}. ${step.cause}`;

function stepEvidence(step) {
  const links = [
    step.label && findingLink({ id: step.finding, label: step.label }),
    step.sweeps && h("a", { href: address(`sweeps/${step.sweeps[0]}.html`) }, "sweep"),
  ];
  return [step.isSettled ? step.evidence : "too new to tell", step.isRecovery && ", a recovery", links.filter(Boolean).map((link) => [" ", link])];
}

const STEP_COLUMNS = [
  ["Change", stepSize, { className: "number", key: (step) => -Math.abs(step.height) }],
  ["Values", (step) => step.values, { className: "number" }],
  ["Date", (step) => runLink(step.series.source, step.run), { className: "nowrap", key: (step) => step.run }],
  ["Cause", stepCause, { className: "text", key: (step) => step.cause }],
  ["Evidence", stepEvidence, { key: (step) => step.evidence }],
];
const SERIES_COLUMN = ["Series", (step) => [seriesLink(step.series), tagsOf(step.series)], { className: "name", key: (step) => step.series.title }];
const largestFirst = (a, b) => b.isSettled - a.isSettled || Math.abs(b.height) - Math.abs(a.height);
