// The series explorer: a list to search, and a chart of what is chosen from it.
"use strict";

const MOST_OVERLAID = 6;
const FILTERS = ["q", "suite", "benchmark", "metric", "show"];
const OPEN = ["confirmed", "suspected", "acknowledged", "muted"];
const UNZOOMED = { low: "", high: "" };
const LABELS = {
  "stand-in": "These figures are the stand-in server's, not those of a real deployment.",
  synthetic: "These figures come from generated input, not from real data.",
  sample: "These figures come from the sample log that ships with nightbench.",
};

const chosenIds = () => view.get("s").split(",").filter(Boolean).slice(0, MOST_OVERLAID);
const choose = (ids) => view.go({ s: ids.join(","), ...UNZOOMED }, true).then(() => scrollTo(0, 0));
const openFinding = (series) => series.findings.find((each) => OPEN.includes(each.label));

function drawList(history) {
  const fits = (series, but) => matches(series, view.get("q")) && ["suite", "benchmark", "metric"].every((name) => name === but || !view.get(name) || series[name] === view.get(name));
  for (const name of ["suite", "benchmark", "metric"]) {
    const values = history.series.filter((series) => fits(series, name)).map((series) => series[name]);
    fillSelect(name, choices("All", [...values, view.get(name)].filter(Boolean)));
  }
  const rows = history.series.filter((series) => fits(series));
  const chosen = chosenIds();
  const onclick = (series) => (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose([series.id]);
  };
  const link = (series) => Object.assign(seriesLink(series, series.benchmark), { onclick: onclick(series) });
  const overlay = (series) => !chosen.includes(series.id) && h("button", { type: "button", className: "small", onclick: () => choose([...chosen, series.id]) }, "Overlay");
  const lastRun = (series) => series.source.runs[series.last];
  const hasTestbeds = new Set(history.sources.map((source) => source.testbed)).size > 1;
  fillSelect("show", [["", "A table"], ["graphs", "Graphs"]]);
  if (view.get("show") === "graphs") drawGrid($("#list"), history, rows, { axis: view.get("axis"), onclick });
  else drawTable($("#list"), [
    ["Benchmark", (series) => [link(series), tagsOf(series), openFinding(series) && [" ", findingLink(openFinding(series))]], { className: "name", key: (series) => series.benchmark }],
    ["Suite", (series) => series.suite, { key: (series) => series.suite }],
    ["Metric", (series) => series.metric, { key: (series) => series.metric }],
    hasTestbeds && ["Testbed", (series) => series.testbed, { className: "faint", key: (series) => series.testbed }],
    ["Recent runs", sparkline],
    ["Latest", (series) => quantity(series.latest, series.unit), { className: "number", key: (series) => series.latest }],
    ["Last run", (series) => when(lastRun(series)).slice(0, 10), { className: "nowrap faint", key: lastRun }],
    chosen.length && chosen.length < MOST_OVERLAID && ["Add", overlay],
  ].filter(Boolean), rows);
  $("#list").prepend(h("p", { className: "faint", role: "status" }, `${rows.length.toLocaleString("en")} of ${counted(history.series.length, "series", "series")}. A series is one metric of one benchmark, on one testbed and target.`));
}

function drawOverlays(history, all) {
  const [first] = all;
  const family = (series) => series.suite.split(".")[0];
  const alike = history.series.filter((each) => !all.includes(each) && family(each) === family(first) && each.benchmark === first.benchmark && each.metric === first.metric);
  const names = namesAmong(all);
  const colours = PALETTES[document.documentElement.dataset.theme].lines;
  const shown = all.length < 2 ? [] : all.map((series, at) => {
    const swatch = h("span", { className: "swatch" });
    swatch.style.background = colours[at];
    const onclick = () => choose(all.filter((each) => each !== series).map((each) => each.id));
    return h("button", { type: "button", ariaLabel: `Remove ${names[at]}`, onclick }, swatch, names[at], series.label && ` [${series.label}]`, " ✕");
  });
  const offered = all.length < MOST_OVERLAID ? alike.slice(0, 8).map((series) =>
    h("button", { type: "button", onclick: () => choose([...all, series].map((each) => each.id)) }, `Overlay ${namesAmong([first, series])[1]}`)) : [];
  $("#overlays").replaceChildren(...shown, ...offered);
}

async function drawDetails(history, series) {
  const { source } = series;
  const { places, values } = await loadPoints(history, series);
  const [changes, versions, numbers] = [h("div"), h("div"), h("div")];
  const facts = [["testbed", series.testbed], ["target", series.target], ...Object.entries(series.parameters), ["workload version", series.version]];
  const rows = places.map((place, at) => ({ run: source.runs[place], place, value: values[at], versions: at ? versionsBetween(source, places[at - 1], place) : [] })).reverse();
  const columns = [
    ["Run", (row) => runLink(source, row.run), { className: "nowrap", key: (row) => row.run }],
    ["Value", (row) => quantity(row.value, series.unit), { className: "number", key: (row) => row.value }],
    ["Remarks", (row) => [history.excluded.has(row.run) && "excluded", runName(source, row.place), some(row.versions, 6)].filter(Boolean).join("; "), { className: "text" }],
  ];
  const folded = (title, box, those) => h("details", { ontoggle: () => drawTable(box, columns, those, 20) }, h("summary", {}, title), box);
  const found = series.steps.toReversed();
  const versioned = rows.filter((row) => row.versions.length);
  $("#details").replaceChildren(
    h("h2", {}, "Steps"),
    found.length ? changes : h("p", { className: "faint" }, series.count < 8 ? "None so far. Without an experiment, it takes 8 runs to find one." : "None."),
    folded(counted(versioned.length, "version change"), versions, versioned),
    folded(`The values of ${counted(rows.length, "run")}`, numbers, rows),
    h("details", {}, h("summary", {}, "What is measured"), h("dl", {}, facts.filter(([, value]) => value !== "").map(([name, value]) => [h("dt", {}, name), h("dd", {}, String(value))]))),
  );
  drawTable(changes, STEP_COLUMNS, found, 10);
}

async function drawChosen(history) {
  const all = chosenIds().map((id) => history.byId.get(id)).filter(Boolean);
  const [first] = all;
  $(".warning.problem")?.remove();
  $("#shown").hidden = !first;
  $("h1").textContent = first?.title ?? "Series";
  document.title = `${$("h1").textContent} · nightbench`;
  if (all.length < chosenIds().length) showProblem(new Error("The history has no series with the id in this link."));
  if (!first) return;
  const open = openFinding(first);
  $("#about").replaceChildren(
    h("p", { className: "lead" }, quantity(first.latest, first.unit), " ", open && [findingLink(open), " "],
      h("small", {}, "on ", runLink(first.source, first.source.runs[first.last]), ` · ${counted(first.count, "run")} · ${first.better} is better`, !first.judged && " · shown only"), tagsOf(first)),
    ...[...new Set(all.map((series) => series.label))].filter(Boolean).map((label) => h("p", { className: "label" }, LABELS[label] ?? label)),
  );
  drawOverlays(history, all);
  fillSelect("axis", [["", "Dates"], ["revisions", "Releases and commits"]]);
  const last = all.map((series) => series.source.runs[series.last]).sort().at(-1);
  showPeriods(last, (from) => view.go({ from, to: from && instant(last), ...UNZOOMED }));
  $("#periods").hidden = view.get("axis") === "revisions";
  await drawChart($(".chart"), history, all, {
    ...Object.fromEntries(["log", "relative", "band", "marks"].map((name) => [name, $(`input[name=${name}]`).checked])),
    ...Object.fromEntries(["axis", "from", "to", "low", "high"].map((name) => [name, view.get(name)])),
    moved: (range) => { view.set(range); drawChosen(history).catch(showProblem); },
  });
  if ($("#details").series !== first) await drawDetails(history, ($("#details").series = first));
  const family = familyOf(history, first);
  $("#parameters").hidden = family.length < 2;
  if (family.length > 1) await drawAgainstParameter($("#parameters"), family, first, choose);
}

loadHistory().then((history) => {
  addEventListener("themechange", () => drawChosen(history));
  return view.bind(async (changed) => {
    if (changed === "log" || changed === "relative") view.set(UNZOOMED);
    if (changed === "axis") view.set({ from: "", to: "", ...UNZOOMED });
    if (!FILTERS.includes(changed)) await drawChosen(history).catch(showProblem); // first, since the list is below it
    if (!changed || changed === "axis" || FILTERS.includes(changed)) drawList(history);
  });
}).catch(showProblem);
