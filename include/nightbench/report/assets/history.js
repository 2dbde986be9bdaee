// The history in the browser: its data files, its numbers, and the view that the address holds.
"use strict";

const DAY = 86_400_000;
const ROWS_AT_FIRST = 100;
const PERIODS = { "30 days": 30, "90 days": 90, "1 year": 365, All: null };
const SCALES = {
  s: [[3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]],
  B: [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]],
  instructions: [[1e9, "G instructions"], [1e6, "M instructions"], [1, "instructions"]],
  "B/s": [[1e9, "GB/s"], [1e6, "MB/s"], [1e3, "kB/s"], [1, "B/s"]],
  ratio: [[0.01, "%"]],
};

// Numbers, as model/units.py writes them

function scaleOf(value, unit) {
  const steps = Object.hasOwn(SCALES, unit) && (value || unit === "ratio") ? SCALES[unit] : [[1, unit]];
  return steps.find(([size, name]) => Math.abs(value) >= size * (name === "h" || name === "min" ? 2 : 1)) ?? steps.at(-1);
}

function quantity(value, unit) {
  const [size, name] = scaleOf(value, unit);
  const digits = Math.abs(value / size) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return `${(value / size).toLocaleString("en", digits)}${name === "%" ? "" : " "}${name}`.trim();
}

function change(before, after) {
  const ratio = after / before;
  if (!before) return after ? "from zero" : "+0.0%";
  if (ratio >= 2) return `${ratio.toLocaleString("en", { maximumFractionDigits: ratio < 10 ? 1 : 0 })}×`;
  const share = Math.abs(100 * (ratio - 1)).toFixed(1);
  return `${ratio < 1 && Number(share) ? "−" : "+"}${share}%`;
}

const counted = (amount, noun, plural = `${noun}s`) => `${amount.toLocaleString("en")} ${amount === 1 ? noun : plural}`;
const some = (items, most = 3) => items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
const median = (values) => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

const when = (run) => `${run.slice(0, 4)}-${run.slice(4, 6)}-${run.slice(6, 8)} ${run.slice(9, 11)}:${run.slice(11, 13)}`;
const instant = (run) => `${when(run)}:${run.slice(13, 15)}.${run.slice(16, 19)}`;
const daysBefore = (run, days) => new Date(Date.parse(when(run).slice(0, 10)) - days * DAY).toISOString().slice(0, 10);

// The data

/** The catalog, with each series joined to its source, its steps and its findings. */
async function loadHistory() {
  const [catalog, findings, states] = await Promise.all([loadData("catalog"), loadData("findings"), loadStates()]);
  const isEarlier = "steps" in catalog;
  if (isEarlier) $("h1").after(h("p", { className: "label" }, "An earlier version wrote this site. Its steps are shown once the next report has been written."));
  const steps = isEarlier ? {} : (await loadSteps()).series;
  const byId = new Map(catalog.series.map((series) => [series.id, series]));
  for (const source of catalog.sources) {
    source.places = new Map(source.runs.map((run, place) => [run, place]));
    source.imported = new Set(source.imported);
    source.revisions ??= { names: source.runs.map(when), places: [...source.runs.keys()] };
  }
  for (const series of catalog.series) {
    const { suite, testbed } = (series.source = catalog.sources[series.source]);
    const isSmoke = series.parameters.preset === "smoke";
    Object.assign(series, { suite, testbed, isSmoke, findings: [], title: `${suite} ${series.benchmark} ${series.metric}` });
    series.steps = (steps[series.id] ?? []).map((step) => ({ ...step, series }));
  }
  for (const [id, finding] of Object.entries(findings)) {
    for (const [key, , , , back] of finding.shifts) byId.get(key)?.findings.push({ id, label: back ? "resolved" : states.findings[id]?.label });
  }
  const newest = catalog.sources.map((source) => source.runs.at(-1)).sort().at(-1);
  return { ...catalog, byId, newest, excluded: new Set(states.excluded), parts: new Map() };
}

/** A series' points: each one's place among its source's runs, its median and its quartiles. */
async function loadPoints(history, series) {
  if (!history.parts.has(series.part)) history.parts.set(series.part, loadData(`points-${series.part}`));
  const part = await history.parts.get(series.part);
  if (part.stamp !== history.stamp) throw new Error("A newer report is being written. Load this page again.");
  if (series.points) return series.points;
  const { runs, figures } = part.series[series.id];
  const text = atob(figures);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const numbers = new Float32Array(bytes.buffer);
  const column = (offset) => Array.from({ length: numbers.length / 3 }, (_, at) => numbers[3 * at + offset]);
  const values = column(0);
  const places = Array.isArray(runs) ? runs : values.map((_, at) => runs + at);
  return (series.points = { places, values, lows: column(1), highs: column(2) });
}

/** The versions of the run at that place. A source stores only each run's differences. */
function versionsAt(source, place) {
  source.snapshots ??= source.runs.reduce((all, _, at) => {
    all.push(source.versions[at] ? new Map([...(all.at(-1) ?? []), ...Object.entries(source.versions[at])]) : all.at(-1));
    return all;
  }, []);
  return source.snapshots[place] ?? new Map();
}

function versionChanges(before, after) {
  if (before === after) return [];
  return [...new Set([...before.keys(), ...after.keys()])].sort()
    .map((name) => ({ name, old: before.get(name) ?? null, now: after.get(name) ?? null }))
    .filter(({ old, now }) => old !== now)
    .map((each) => ({ ...each, text: each.old && each.now ? `${each.name} ${each.old} → ${each.now}` : `${each.name} ${each.now ? `${each.now} added` : `${each.old} removed`}` }));
}

const versionsBetween = (source, from, to) => versionChanges(versionsAt(source, from), versionsAt(source, to)).map((each) => each.text);

/**
 * What a graph of a series shows: a point for each run that counts or, `byRevision`, for each release or commit.
 * `points` are places in the series' own points. Levels and steps come with their place in `points`.
 */
function shapeOf(history, series, { places, values }, byRevision) {
  const { runs, revisions } = series.source;
  const counting = [...places.keys()].filter((at) => !history.excluded.has(runs[places[at]]));
  const all = counting.length ? counting : [...places.keys()];
  const slotOf = (at) => (byRevision ? revisions.places[places[at]] : at);
  const groups = [...Map.groupBy(all, slotOf)].sort(([a], [b]) => a - b).map(([, group]) => group);
  const points = groups.map((group) => group.toSorted((a, b) => values[a] - values[b])[(group.length - 1) >> 1]);
  const position = (run) => {
    const first = all.find((at) => runs[places[at]] >= run);
    return first === undefined ? -1 : points.findIndex((at) => slotOf(at) === slotOf(first));
  };
  const steps = series.steps.flatMap((step) => [...new Set([step.run, ...(step.again ?? [])].map(position))].filter((at) => at >= 0).map((at) => [at, step]));
  const starts = [...new Set([0, ...steps.map(([at]) => at)])].sort((a, b) => a - b);
  const shown = points.map((at) => values[at]);
  const levels = byRevision || !series.levels
    ? starts.map((at, number) => [at, median(shown.slice(at, starts[number + 1]))])
    : series.levels.map(([place, value]) => [position(runs[place]), value]);
  return { points, values: shown, sizes: groups.map((group) => group.length), levels, steps };
}

// The view

const view = {
  get: (name) => new URLSearchParams(location.search).get(name) ?? "",

  /** Change the address. An empty value is left out of it. */
  set(changes, isNewPage = false) {
    const query = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) value ? query.set(name, value) : query.delete(name);
    window.history[isNewPage ? "pushState" : "replaceState"](null, "", `?${query}`.replaceAll("%2C", ","));
  },

  /** Keep each named control and the address in step, and call `draw` now and after each change. */
  bind(draw) {
    const controls = $$("main :is(input, select)[name]");
    const refresh = (name) => Promise.resolve(name).then(draw).catch(showProblem);
    const restore = () => {
      for (const control of controls.filter((each) => each.tagName === "INPUT")) {
        const value = view.get(control.name);
        if (control.type === "checkbox") control.checked = value ? value === "1" : control.defaultChecked;
        else control.value = value;
      }
      return refresh();
    };
    for (const control of controls) {
      control.addEventListener(control.type === "search" ? "input" : "change", () => {
        const flag = control.checked === control.defaultChecked ? "" : String(Number(control.checked));
        view.set({ [control.name]: control.type === "checkbox" ? flag : control.value });
        refresh(control.name);
      });
    }
    addEventListener("popstate", restore);
    $$("button.share").forEach((button) => button.addEventListener("click", () => share(button)));
    view.go = (changes, isNewPage) => { view.set(changes, isNewPage); return restore(); };
    return restore();
  },
};

/** Inside Airflow's frame the browser shows another address, so the page gives its own. */
function share(button) {
  $("input.link")?.remove();
  const link = h("input", { className: "link", readOnly: true, value: location.href, ariaLabel: "The link to this view" });
  button.after(link);
  link.select();
  link.addEventListener("blur", () => setTimeout(() => link.remove(), 200));
  navigator.clipboard?.writeText(location.href).catch(() => {});
}

function showProblem(error) {
  $(".warning.problem")?.remove();
  $$("[role=status].faint").forEach((each) => each.remove());
  $("h1").after(h("p", { className: "warning problem", role: "alert" }, `This can't be shown. ${error.message}`));
}

function fillSelect(name, options, chosen = view.get(name)) {
  const select = $(`select[name=${name}]`);
  select.replaceChildren(...options.map(([value, text]) => h("option", { value }, text ?? value)));
  select.value = chosen;
}

const choices = (all, values) => [["", all], ...[...new Set(values)].sort().map((value) => [value])];

function showPeriods(newest, choose) {
  $("#periods").replaceChildren(...Object.entries(PERIODS).map(([name, days]) =>
    h("button", { type: "button", onclick: () => choose(days && daysBefore(newest, days)) }, name)));
}

function matches(series, query) {
  const text = `${series.title} ${series.testbed} ${series.target} ${series.isSmoke ? "smoke" : ""}`.toLowerCase();
  return query.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

// Pieces of pages

const seriesLink = (series, text = series.title) => h("a", { href: address("series/index.html", { s: series.id }) }, text);
const findingLink = (finding) => h("a", { href: address("finding.html", { id: finding.id }) }, stateBadge(finding.label));
const tagsOf = (series) => [series.label, series.isSmoke && "smoke"].filter(Boolean).map((tag) => [" ", h("span", { className: "tag" }, tag)]);

function runName(source, place) {
  return source.swept[place] ? `swept: ${source.swept[place][0]}` : source.imported.has(place) ? "imported" : "";
}

function runLink(source, run) {
  const name = runName(source, source.places.get(run));
  return name ? h("span", { title: name }, when(run)) : h("a", { href: address(`${encodeURIComponent(run)}/index.html`) }, when(run));
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return element;
}

/** What tells each of several series from the others. */
function namesAmong(all) {
  const parts = all.map((each) => [each.suite, each.benchmark, each.metric, each.testbed, each.target, each.isSmoke ? "smoke" : ""]);
  const telling = parts[0].map((first, at) => parts.some((each) => each[at] !== first));
  return parts.map((each, number) => each.filter((part, at) => part && telling[at]).join(" ") || all[number].title);
}

function sparkline(series) {
  const line = svg("svg", { class: "spark", viewBox: `0 0 ${Math.max(1, series.spark.length - 1)} 20`, preserveAspectRatio: "none", "aria-hidden": true });
  line.append(svg("path", { d: `M${series.spark.map((y, x) => `${x} ${y}`).join(" ")}h0` }));
  return line;
}

const moreButton = (left, onclick) => h("button", { type: "button", onclick }, `Show more: ${left.toLocaleString("en")} are left`);

/** Columns are [name, cell of a row, options]. A long table grows on demand, and sorts by a column's `key`. */
function drawTable(box, columns, rows, most = ROWS_AT_FIRST, sorted = {}) {
  const again = (...rest) => drawTable(box, columns, ...rest);
  const header = ([name, , { className = "", key } = {}]) => {
    const sign = sorted.name === name ? -sorted.sign : 1;
    const sort = () => {
      again(rows.toSorted((a, b) => byKey(key(a), key(b), sign)), most, { name, sign });
      $("th[aria-sort] button", box).focus();
    };
    const ariaSort = sorted.name === name ? (sorted.sign > 0 ? "ascending" : "descending") : null;
    return h("th", { className: key ? className : `${className} unsorted`, ariaSort }, key ? h("button", { type: "button", onclick: sort }, name) : name);
  };
  const body = rows.slice(0, most).map((row) => h("tr", {}, columns.map(([, cell, { className = "" } = {}]) => h("td", { className }, cell(row)))));
  const more = moreButton(rows.length - most, () => again(rows, most * 5, sorted));
  const table = h("div", { className: "scroll" }, h("table", {}, h("tr", {}, columns.map(header)), body));
  box.replaceChildren(...(rows.length ? [table] : []), ...(rows.length > most ? [more] : []));
  fitTables(box);
}
