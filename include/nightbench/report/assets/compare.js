// Any two runs, or two variants, side by side.
"use strict";

const SMALLEST_CHANGE = Math.log(1.03);
const RUNS_FOR_THE_NOISE = 30;
const FEWEST_RUNS_FOR_THE_NOISE = 5;
const UNTIL = "until:";

const sourceKey = (source) => `${source.suite}@${source.testbed}`;
const sizeOf = (before, after) => (before === after ? 0 : Math.min(Math.abs(Math.log(Math.abs(after / before))), 99));

/**
 * Fill both sides' lists, and return each side's sources and choice. A choice is a run, or `until:` and a run for each
 * suite's last one by then. An empty base is each series' own run before the head.
 */
function chooseSides(history, changed) {
  const other = { base_suite: "head_suite", head_suite: "base_suite" }[changed];
  if (other && !(view.get(changed) && view.get(other))) view.set({ [other]: view.get(changed) });
  if (other) view.set({ base: "", head: "" });
  const hasTestbeds = new Set(history.sources.map((source) => source.testbed)).size > 1;
  const sides = { areVariants: view.get("base_suite") !== view.get("head_suite") };
  for (const side of ["head", "base"]) {
    const key = view.get(`${side}_suite`);
    const sources = history.sources.filter((source) => ["", source.suite, sourceKey(source)].includes(key));
    const names = new Map(sources.flatMap((source) => source.runs.map((run, place) => [run, runName(source, place)])));
    const runs = [...names.keys()].sort().reverse();
    const newest = runs.find((run) => !history.excluded.has(run)) ?? runs[0];
    const usual = side === "head" ? (sources.length > 1 ? UNTIL : "") + newest : sides.areVariants ? UNTIL + sides.head.choice.replace(UNTIL, "") : "";
    const choice = view.get(side) || usual;
    if (!sources.length || (choice && !choice.startsWith(UNTIL) && !names.has(choice))) throw new Error(`The history has no such run as the ${side}. Choose another.`);
    const title = (each) => (each.startsWith(UNTIL) ? `The last by ${when(each.slice(UNTIL.length))}` : each
      ? [when(each), names.get(each), history.excluded.has(each) && "excluded"].filter(Boolean).join(", ") : "Each suite's run before");
    const options = history.sources.map((source) => [sourceKey(source), source.suite + (hasTestbeds ? ` on ${source.testbed}` : "")]).sort();
    const suite = sources.length === 1 && key ? sourceKey(sources[0]) : key;
    fillSelect(`${side}_suite`, [["", "All suites"], ...(suite && !options.some(([value]) => value === suite) ? [[suite]] : []), ...options], suite);
    fillSelect(side, [...new Set([...[usual, choice].filter((each) => !names.has(each)), ...runs])].map((each) => [each, title(each)]), choice);
    sides[side] = { choice, sources };
  }
  return sides;
}

/** The run of a source that a choice means, if it has one. A base that is older than the source means its first run. */
function runOf(history, source, choice, isBase) {
  if (!choice.startsWith(UNTIL)) return choice;
  const usable = source.runs.filter((run) => !history.excluded.has(run));
  return usable.findLast((run) => run <= choice.slice(UNTIL.length)) ?? (isBase ? usable[0] : undefined);
}

/** A series' point, with how much it usually moves between runs near then. */
function readingAt(series, at) {
  const { places, values } = series.points;
  const near = values.slice(Math.max(0, at - RUNS_FOR_THE_NOISE), at + RUNS_FOR_THE_NOISE);
  const noise = near.length < FEWEST_RUNS_FOR_THE_NOISE ? null : 1.48 * median(near.slice(1).map((value, before) => sizeOf(near[before], value)));
  return { series, at, place: places[at], run: series.source.runs[places[at]], value: values[at], noise };
}

async function readingsOf(history, { choice, sources }, isBase) {
  const places = new Map(sources.map((source) => [source, source.places.get(runOf(history, source, choice, isBase))]));
  const wanted = history.series.filter((series) => places.get(series.source) !== undefined);
  await Promise.all(wanted.map((series) => loadPoints(history, series)));
  return wanted.map((series) => [series, series.points.places.indexOf(places.get(series.source))]).filter(([, at]) => at >= 0).map((each) => readingAt(...each));
}

/** A night goes with the night before it, and not with a revision that was swept in between. */
function readingBefore(history, { series, at, place }) {
  const { source, points } = series;
  const earlier = [...Array(at).keys()].filter((each) => !history.excluded.has(source.runs[points.places[each]]));
  const found = earlier.findLast((each) => !source.swept[points.places[each]] === !source.swept[place]) ?? earlier.at(-1);
  return found === undefined ? null : readingAt(series, found);
}

function byCase(readings, areVariants) {
  const name = ({ series }) => JSON.stringify([series.benchmark, series.metric, series.unit]);
  const alike = Map.groupBy(readings, name);
  const key = (each) => (areVariants ? name(each) + (alike.get(name(each)).length > 1 ? JSON.stringify(each.series.parameters) : "") : each.series.id);
  return new Map(readings.map((each) => [key(each), each]));
}

/** Two runs of one series differ if a step lies between them. Two variants have no steps, so the noise tells. */
function rowOf(old, now) {
  const { series } = now;
  const size = sizeOf(old.value, now.value);
  const [first, last] = [old.run, now.run].sort();
  const isBetween = (run) => first < run && run <= last;
  const steps = old.series === series ? series.steps.filter((step) => [step.run, ...(step.again ?? [])].some(isBetween)) : [];
  const isKnown = old.series === series || (old.noise !== null && now.noise !== null);
  const settled = steps.filter((step) => step.isSettled).reduce((sum, step) => sum + step.height, 0) * (old.run < now.run ? 1 : -1);
  const smallest = Math.min(...steps.map((step) => Math.abs(step.height)));
  const differs = old.series === series
    ? Math.abs(settled) > smallest / 2 && settled > 0 === now.value > old.value // a step and its recovery cancel
    : isKnown && size > Math.max(SMALLEST_CHANGE, 3 * old.noise, 3 * now.noise);
  const direction = differs ? (now.value > old.value === (series.better === "lower") ? "worse" : "better") : "";
  return { series, old, now, size, steps, isKnown, direction };
}

function drawVersions(rows, areVariants) {
  const pairs = [...Map.groupBy(rows, (row) => row.series.source).values()].map(([first]) => first);
  const found = pairs.flatMap(({ old, now }) =>
    versionChanges(versionsAt(old.series.source, old.place), versionsAt(now.series.source, now.place)).map((each) => ({ ...each, suite: now.series.suite })));
  const [runs, box] = [h("div"), h("div")];
  const columns = [["Name", (row) => row.name], !areVariants && ["Suite", (row) => row.suite], ["Base", (row) => row.old ?? "–"], ["Head", (row) => row.now ?? "–"]];
  const folded = (title, inside, open) => h("details", { open, ontoggle: () => fitTables(inside) }, h("summary", {}, title), inside);
  $("#runs").replaceChildren(pairs.length ? folded(`The runs of ${counted(pairs.length, "suite")}`, runs, false) : "");
  $("#versions").replaceChildren(found.length ? folded(counted(found.length, "version differs", "versions differ"), box, found.length <= 8)
    : h("p", { className: "faint" }, pairs.length ? "No version differs." : ""));
  drawTable(runs, [["Suite", (row) => row.series.suite], ...[["Base", "old"], ["Head", "now"]].map(([name, side]) => [name, (row) => runLink(row[side].series.source, row[side].run)])], pairs);
  drawTable(box, columns.filter(Boolean).map(([name, cell]) => [name, cell, { key: cell }]), found);
}

function bar(row) {
  const fill = h("span", { className: row.direction });
  const width = 50 * Math.min(1, row.size / Math.log(2));
  Object.assign(fill.style, { width: `${width}%`, left: `${row.now.value > row.old.value ? 50 : 50 - width}%` });
  return h("span", { className: "bar", ariaHidden: true }, fill);
}

function summaryOf(rows, alone, { areVariants, base }) {
  if (!rows.length && !base.choice) return "These are the first runs, so there is nothing before them to compare with.";
  const [worse, better] = ["worse", "better"].map((word) => rows.filter((row) => row.direction === word).length);
  const [unknown, unsettled] = [rows.filter((row) => !row.isKnown).length, rows.filter((row) => row.steps.some((step) => !step.isSettled)).length];
  return [
    `${counted(rows.length, "case is", "cases are")} on both sides.`,
    unknown < rows.length && `${areVariants ? "Beyond the noise" : "Across a step"}: ${worse} worse, ${better} better.`,
    unsettled && `${counted(unsettled, "has", "have")} a step that is too new to be settled.`,
    unknown && `${counted(unknown, "has", "have")} too little history to know the noise.`,
    alone && `${counted(alone, "is", "are")} on one side only.`,
  ].filter(Boolean).join(" ");
}

let comparisons = 0;

async function drawComparison(history, changed) {
  const turn = ++comparisons;
  $(".warning.problem")?.remove();
  const sides = chooseSides(history, changed);
  view.set({ head: sides.head.choice, base: sides.base.choice });
  const newer = await readingsOf(history, sides.head, false);
  const older = sides.base.choice ? await readingsOf(history, sides.base, true) : newer.map((each) => readingBefore(history, each)).filter(Boolean);
  if (turn !== comparisons) return;
  const [base, head] = [older, newer].map((readings) => byCase(readings, sides.areVariants));
  const rows = [...head].filter(([key]) => base.has(key)).map(([key, now]) => rowOf(base.get(key), now))
    .sort((a, b) => Boolean(b.direction) - Boolean(a.direction) || Boolean(b.steps.length) - Boolean(a.steps.length) || b.size - a.size);
  $("#sum").textContent = summaryOf(rows, base.size + head.size - 2 * rows.length, sides);
  drawVersions(rows, sides.areVariants);
  const link = (row) => h("a", { href: address("series/index.html", { s: [...new Set([row.old.series.id, row.series.id])].join(",") }) }, row.series.title);
  const difference = ({ old, now, direction }) => h("span", { className: direction ? `delta ${direction}` : "faint" }, change(old.value, now.value), direction && h("small", {}, ` ${direction}`));
  const steps = (row) => [row.steps.slice(-3).map((step) => h("div", {}, stepSize(step), " ", h("small", {}, stepCause(step)))), row.steps.length > 3 && h("small", {}, `and ${row.steps.length - 3} earlier`)];
  drawTable($("#list"), [
    ["Series", (row) => [link(row), tagsOf({ ...row.series, label: row.series.label ?? row.old.series.label })], { className: "name", key: (row) => row.series.title }],
    ["Recent runs", (row) => sparkline(row.series)],
    ["Base", (row) => quantity(row.old.value, row.series.unit), { className: "number", key: (row) => row.old.value }],
    ["Head", (row) => quantity(row.now.value, row.series.unit), { className: "number", key: (row) => row.now.value }],
    ["Difference", difference, { className: "number", key: (row) => row.now.value / row.old.value }],
    rows.some((row) => row.steps.length) ? ["Steps between them", steps, { className: "text" }] : ["Size", bar],
  ], rows.filter((row) => matches(row.series, view.get("q")) && (row.direction || row.steps.length || !$("[name=beyond]").checked)));
}

loadHistory().then((history) => view.bind((changed) => drawComparison(history, changed))).catch(showProblem);
