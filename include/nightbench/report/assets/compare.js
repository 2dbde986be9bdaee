// Any two runs, or two variants, side by side.
"use strict";

const SMALLEST_CHANGE = Math.log(1.03);
const RUNS_FOR_THE_NOISE = 30;
const FEWEST_RUNS_FOR_THE_NOISE = 5;

const sourceKey = (source) => `${source.suite}@${source.testbed}`;

/** Fill both sides' lists, and return each side's sources and run. By default: the two newest runs of all suites. */
function chooseSides(history, changed) {
  const other = { base_suite: "head_suite", head_suite: "base_suite" }[changed];
  if (other && !(view.get(changed) && view.get(other))) view.set({ [other]: view.get(changed) });
  if (other) view.set({ base: "", head: "" });
  const hasTestbeds = new Set(history.sources.map((source) => source.testbed)).size > 1;
  const options = history.sources.map((source) => [sourceKey(source), source.suite + (hasTestbeds ? ` on ${source.testbed}` : "")]).sort();
  const sides = {};
  for (const side of ["head", "base"]) {
    const key = view.get(`${side}_suite`);
    const sources = history.sources.filter((source) => !key || sourceKey(source) === key);
    const names = new Map(sources.flatMap((source) => source.runs.map((run, place) => [run, runName(source, place)])));
    const runs = [...names.keys()].sort().reverse();
    const usable = runs.filter((run) => !history.excluded.has(run));
    const isBefore = (run) => (key === view.get("head_suite") ? run < sides.head.run : run <= sides.head.run);
    const run = view.get(side) || (side === "base" && usable.find(isBefore)) || usable[0];
    const title = (each) => [when(each), names.get(each), history.excluded.has(each) && "excluded"].filter(Boolean).join(", ");
    fillSelect(`${side}_suite`, [["", "All suites"], ...options]);
    fillSelect(side, runs.map((each) => [each, title(each)]), run);
    sides[side] = { run, sources: sources.filter((source) => source.places.has(run)) };
  }
  const lacking = Object.keys(sides).find((side) => !sides[side].sources.length);
  if (lacking) throw new Error(`The history has no such run as the ${lacking}. Choose another.`);
  sides.areVariants = view.get("base_suite") !== view.get("head_suite");
  return sides;
}

/** By case: a side's value, and how much its series usually moves between runs before then. */
async function readingsOf(history, { run, sources }, areVariants) {
  const wanted = history.series.filter((series) => sources.includes(series.source));
  const readings = await Promise.all(wanted.map(async (series) => {
    const { places, values } = await loadPoints(history, series);
    const at = places.indexOf(series.source.places.get(run));
    if (at < 0) return null;
    const near = values.slice(Math.max(0, at - RUNS_FOR_THE_NOISE), at + RUNS_FOR_THE_NOISE);
    const noise = near.length < FEWEST_RUNS_FOR_THE_NOISE ? null : 1.48 * median(near.slice(1).map((value, before) => sizeOf(near[before], value)));
    return { series, value: values[at], noise };
  }));
  const found = readings.filter(Boolean);
  const name = ({ series }) => JSON.stringify([series.benchmark, series.metric, series.unit]);
  const alike = Map.groupBy(found, name);
  const key = (each) => (areVariants ? name(each) + (alike.get(name(each)).length > 1 ? JSON.stringify(each.series.parameters) : "") : each.series.id);
  return new Map(found.map((each) => [key(each), each]));
}

function drawVersions({ base, head, areVariants }) {
  const rows = head.sources.flatMap((source) => {
    const old = areVariants ? base.sources[0] : base.sources.find((each) => each === source);
    const found = old ? versionChanges(versionsAt(old, old.places.get(base.run)), versionsAt(source, source.places.get(head.run))) : [];
    return found.map((each) => ({ ...each, suite: source.suite }));
  });
  const box = h("div");
  const columns = [["Name", (row) => row.name], !areVariants && ["Suite", (row) => row.suite], ["Base", (row) => row.old ?? "–"], ["Head", (row) => row.now ?? "–"]];
  $("#versions").replaceChildren(rows.length
    ? h("details", { open: rows.length <= 8, ontoggle: () => fitTables(box) }, h("summary", {}, `${counted(rows.length, "version differs", "versions differ")}`), box)
    : h("p", { className: "faint" }, "No version differs."));
  drawTable(box, columns.filter(Boolean).map(([name, cell]) => [name, cell, { key: cell }]), rows);
}

function bar(row) {
  const fill = h("span", { className: row.isBeyond ? (isWorse(row.series, row.before, row.after) ? "worse" : "better") : "" });
  const width = 50 * Math.min(1, row.size / Math.log(2));
  Object.assign(fill.style, { width: `${width}%`, left: `${row.after > row.before ? 50 : 50 - width}%` });
  return h("span", { className: "bar", ariaHidden: true }, fill);
}

let comparisons = 0;

async function drawComparison(history, changed) {
  const turn = ++comparisons;
  $(".warning.problem")?.remove();
  const sides = chooseSides(history, changed);
  view.set({ base: sides.base.run, head: sides.head.run });
  const [base, head] = await Promise.all([sides.base, sides.head].map((side) => readingsOf(history, side, sides.areVariants)));
  if (turn !== comparisons) return;
  const rows = [...head].filter(([key]) => base.has(key)).map(([key, { series, value, noise }]) => {
    const old = base.get(key);
    const size = sizeOf(old.value, value);
    const isKnown = noise !== null && old.noise !== null;
    return { series, old: old.series, before: old.value, after: value, size, isKnown, isBeyond: isKnown && size > Math.max(SMALLEST_CHANGE, 3 * noise, 3 * old.noise) };
  }).sort((a, b) => b.isBeyond - a.isBeyond || b.size - a.size);

  const beyond = rows.filter((row) => row.isBeyond);
  const worse = beyond.filter((row) => isWorse(row.series, row.before, row.after)).length;
  const [unknown, alone] = [rows.filter((row) => !row.isKnown).length, base.size + head.size - 2 * rows.length];
  $("#sum").textContent = [
    `${counted(rows.length, "case is", "cases are")} on both sides.`,
    unknown < rows.length && `Beyond the noise: ${worse} worse, ${beyond.length - worse} better.`,
    unknown && `${counted(unknown, "has", "have")} too little history to know the noise.`,
    alone && `${counted(alone, "is", "are")} on one side only.`,
  ].filter(Boolean).join(" ");
  drawVersions(sides);
  const link = (row) => h("a", { href: address("series/index.html", { s: [...new Set([row.old.id, row.series.id])].join(",") }) }, row.series.title);
  drawTable($("#list"), [
    ["Series", (row) => [link(row), tagsOf({ ...row.series, label: row.series.label ?? row.old.label })], { className: "name", key: (row) => row.series.title }],
    ["Recent runs", (row) => sparkline(row.series)],
    ["Base", (row) => quantity(row.before, row.series.unit), { className: "number", key: (row) => row.before }],
    ["Head", (row) => quantity(row.after, row.series.unit), { className: "number", key: (row) => row.after }],
    ["Change", (row) => changeBadge(row.series, row.before, row.after, row.isBeyond), { className: "number", key: (row) => row.after / row.before }],
    ["Size", bar],
  ], rows.filter((row) => matches(row.series, view.get("q")) && (row.isBeyond || !$("[name=beyond]").checked)));
}

loadHistory().then((history) => view.bind((changed) => drawComparison(history, changed))).catch(showProblem);
