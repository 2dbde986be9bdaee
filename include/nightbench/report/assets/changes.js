// The changes of any period, by size, with their causes.
"use strict";

const USUAL_DAYS = 90;

function drawChanges(history, all) {
  const runs = history.sources.flatMap((source) => source.runs).filter((run) => !history.excluded.has(run)).sort();
  const day = (run) => when(run).slice(0, 10);
  const usual = daysBefore(history.newest, USUAL_DAYS);
  const hidesAll = all.length && all.every((row) => day(row.run) < usual);
  const from = ($("[name=from]").value = view.get("from") || (hidesAll ? day(runs[0]) : usual));
  const to = ($("[name=to]").value = view.get("to") || day(history.newest));
  fillSelect("suite", choices("All", history.sources.map((source) => source.suite)));
  fillSelect("direction", [["", "Both"], ["worse"], ["better"]]);
  showPeriods(history.newest, (start) => view.go({ from: start ?? day(runs[0]), to: "" }));

  const direction = (row) => (isWorse(row.series, row.before, row.after) ? "worse" : "better");
  const inside = all.filter((row) => from <= day(row.run) && day(row.run) <= to && ["", row.series.suite].includes(view.get("suite")));
  const worse = inside.filter((row) => direction(row) === "worse").length;
  const [base, head] = [runs.findLast((run) => day(run) < from) ?? runs[0], runs.findLast((run) => day(run) <= to)];
  $("#sum").replaceChildren(h("span", {},
    from > to ? "The period ends before it starts." : `${counted(inside.length, "change")} in judged series: ${worse} for the worse, and ${inside.length - worse} for the better. `,
    base < head && h("a", { href: address("compare.html", { base, head }) }, "Its two ends side by side")));
  drawTable($("#list"), [
    ["Series", (row) => [seriesLink(row.series), tagsOf(row.series)], { className: "name", key: (row) => row.series.title }],
    ["Recent runs", (row) => sparkline(row.series)],
    ...CHANGE_COLUMNS,
  ], inside.filter((row) => ["", direction(row)].includes(view.get("direction"))));
}

loadHistory().then((history) => {
  if (!history.newest) throw new Error("The history is empty.");
  const all = history.series.filter((series) => series.judged).flatMap(changesOf);
  all.sort((a, b) => sizeOf(b.before, b.after) - sizeOf(a.before, a.after));
  return view.bind(() => drawChanges(history, all));
}).catch(showProblem);
