// The steps of any period, by size, with their causes.
"use strict";

const USUAL_DAYS = 90;

const day = (run) => when(run).slice(0, 10);
let isUsualPeriod = !view.get("from") && !view.get("to");

function drawChanges(history, every, changed) {
  const isChosen = ({ suite }) => ["", suite].includes(view.get("suite"));
  const all = every.filter((step) => isChosen(step.series));
  const runs = history.sources.filter(isChosen).flatMap((source) => source.runs).filter((run) => !history.excluded.has(run)).sort();
  const [oldest, newest] = [[runs[0], ...all.map((step) => step.run)].sort()[0] ?? history.newest, runs.at(-1) ?? history.newest];
  if (changed === "from" || changed === "to") isUsualPeriod = false;
  if (isUsualPeriod) view.set({ from: "", to: "" });
  const to = view.get("to") || day([newest, ...all.map((step) => step.run)].sort().at(-1));
  const usual = daysBefore(to.replaceAll("-", ""), USUAL_DAYS);
  const hidesAll = all.every((step) => day(step.run) < usual || day(step.run) > to);
  const from = view.get("from") || (hidesAll ? day(oldest) : usual);
  view.set({ from, to }); // so that a link to this view shows the same period on any later day
  [$("[name=from]").value, $("[name=to]").value] = [from, to];
  fillSelect("suite", choices("All", history.sources.map((source) => source.suite)));
  fillSelect("direction", [["", "Both"], ["worse"], ["better"]]);
  showPeriods(newest, (start) => {
    isUsualPeriod = false;
    view.go({ from: start ?? day(oldest), to: "" });
  });

  const inside = all.filter((step) => from <= day(step.run) && day(step.run) <= to);
  const settled = inside.filter((step) => step.isSettled);
  const worse = settled.filter((step) => step.direction === "worse").length;
  const [base, head] = [runs.findLast((run) => day(run) < from) ?? runs[0], runs.findLast((run) => day(run) <= to)];
  const ends = { base: `until:${base}`, head: `until:${head}`, ...(view.get("suite") && { base_suite: view.get("suite"), head_suite: view.get("suite") }) };
  $("#sum").replaceChildren(h("span", {},
    from > to ? "The period ends before it starts." : `${counted(settled.length, "step")} in judged series: ${worse} for the worse, and ${settled.length - worse} for the better. `,
    inside.length > settled.length && `${counted(inside.length - settled.length, "is", "are")} too new to be settled. `,
    base < head && h("a", { href: address("compare.html", ends) }, "Its two ends side by side")));
  drawTable($("#list"), [SERIES_COLUMN, ["Recent runs", (step) => sparkline(step.series)], ...STEP_COLUMNS],
    inside.filter((step) => ["", step.direction].includes(view.get("direction"))));
}

loadHistory().then((history) => {
  if (!history.newest) throw new Error("The history is empty.");
  const all = history.series.filter((series) => series.judged).flatMap((series) => series.steps).sort(largestFirst);
  return view.bind((changed) => drawChanges(history, all, changed));
}).catch(showProblem);
