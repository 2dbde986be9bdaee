// Draws series with Plotly.
"use strict";

const PALETTES = {
  light: { lines: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#a66f00", "#6b7280"], ink: "#1c2128", faint: "#59636e", rule: "#e3e8ee", paper: "#ffffff", bad: "#b3261e", good: "#17703a", wary: "#8a5a00" },
  dark: { lines: ["#56b4e9", "#f5914e", "#3fcf9f", "#e3a2c7", "#e8bc5a", "#9aa5b1"], ink: "#e4e8ec", faint: "#9aa5b1", rule: "#2c343e", paper: "#191f26", bad: "#ff8f87", good: "#6fd394", wary: "#e8bc5a" },
};
const MOST_DOTS = 150;
const LONGEST_NAME = 28;
const PIXELS_A_NAME = 44;
/** By name: which steps get the mark, its colour and its symbol. */
const STEP_MARKS = {
  "worse": [(step) => step.isSettled && !step.sweeps && step.direction === "worse", "bad", "diamond"],
  "better": [(step) => step.isSettled && !step.sweeps && step.direction === "better", "good", "diamond"],
  "worse, in a sweep": [(step) => step.sweeps && step.direction === "worse", "bad", "square"],
  "better, in a sweep": [(step) => step.sweeps && step.direction === "better", "good", "square"],
  "not settled": [(step) => !step.isSettled && !step.sweeps, "wary", "diamond-open"],
};

const plotly = new Promise((resolve, reject) => {
  const src = address("assets/plotly.min.js");
  document.head.append(h("script", { src, onload: () => resolve(window.Plotly), onerror: () => reject(new Error(`${src} is missing`)) }));
});

/** Plotly reads tags, entities and %{templates} in any text that it is given. */
const literal = (text) => String(text).replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const wrapped = (text) => (text.match(/.{1,48}(?:\s|$)|.{1,48}/gu) ?? []).slice(0, 6).map(literal).join("<br>");

/** What every chart's layout starts from. */
function plainLayout(palette) {
  return {
    axis: { gridcolor: palette.rule, linecolor: palette.rule, zeroline: false, automargin: true },
    layout: {
      margin: { l: 8, r: 16, t: 28, b: 8 },
      paper_bgcolor: "transparent", plot_bgcolor: "transparent",
      font: { family: "system-ui, sans-serif", size: 12, color: palette.faint },
      legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", itemclick: false, itemdoubleclick: false },
      hovermode: "closest", hoverdistance: 40,
      hoverlabel: { bgcolor: palette.paper, bordercolor: palette.faint, font: { color: palette.ink }, align: "left" },
      modebar: { bgcolor: "transparent", color: palette.faint, activecolor: palette.ink },
    },
  };
}

/** Each series' revisions as places on one axis. Those of other suites share a place if they have the same name. */
function revisionAxis(all, shapes) {
  const slots = new Map();
  const places = all.map(({ source, points }, number) => {
    const seen = new Map();
    const keys = source.revisions.names.map((name) => `${seen.set(name, (seen.get(name) ?? 0) + 1).get(name)} ${name}`);
    const own = shapes[number].points.map((at) => source.revisions.places[points.places[at]]);
    own.forEach((place) => slots.has(keys[place]) || slots.set(keys[place], { place: slots.size, name: source.revisions.names[place] }));
    return own.map((place) => slots.get(keys[place]).place);
  });
  return { places, names: [...slots.values()].map((slot) => slot.name) };
}

/** As many names as fit between the two ends. Those of steps come first. */
function revisionTicks(names, [first, last], stepped, width) {
  const apart = ((last - first) * PIXELS_A_NAME) / width;
  const tickvals = [];
  for (const place of [...stepped, ...names.keys()].filter((each) => each >= first && each <= last)) {
    if (tickvals.every((other) => Math.abs(other - place) >= Math.max(apart, 0.5))) tickvals.push(place);
  }
  const short = (name) => ([...name].length > LONGEST_NAME ? `${[...name].slice(0, LONGEST_NAME - 1).join("")}…` : name);
  return { tickvals, ticktext: tickvals.map((place) => literal(short(names[place]))), tickangle: -35 };
}

/** `xs` are the places of the shape's points. A value holds until the next one is measured, so no line slopes. */
function tracesOf(history, series, shape, xs, { colour, name, divisor, palette, band, marks, byRevision }) {
  const { source, unit, points } = series;
  const runs = points.places.map((place) => source.runs[place]);
  const along = (values) => ({ x: xs, y: shape.points.map((at) => values[at] / divisor) });
  const hover = (texts) => ({ hovertext: texts, hoverinfo: "text" });
  const reading = (at, runsThere = 1) => {
    const [place, low, high] = [points.places[at], points.lows[at], points.highs[at]];
    const spread = low === high ? "" : ` (${quantity(low, unit)} to ${quantity(high, unit)})`;
    const lines = [
      `${quantity(points.values[at], unit)}${spread}`, runsThere > 1 ? `the median of ${runsThere} runs` : `${when(runs[at])} UTC`, name,
      byRevision ? source.revisions.names[source.revisions.places[place]] : runName(source, place), source.swept[place] && `measured on ${source.swept[place][1]}`,
    ];
    return lines.filter(Boolean).map(wrapped).join("<br>");
  };
  const isSparse = xs.length <= MOST_DOTS;
  const quiet = { mode: "lines", hoverinfo: "skip", showlegend: false };
  const spread = { type: "data", symmetric: false, thickness: 1, width: 0, color: `${colour}90`, visible: band && isSparse,
    array: shape.points.map((at) => (points.highs[at] - points.values[at]) / divisor), arrayminus: shape.points.map((at) => (points.values[at] - points.lows[at]) / divisor) };
  const levels = [...shape.levels, [xs.length - 1, shape.levels.at(-1)[1]]];
  const traces = [
    band && !isSparse && { ...along(points.lows), ...quiet, line: { width: 0 } },
    band && !isSparse && { ...along(points.highs), ...quiet, line: { width: 0 }, fill: "tonexty", fillcolor: `${colour}20` },
    { ...along(points.values), ...hover(shape.points.map((at, number) => reading(at, shape.sizes[number]))), mode: isSparse ? "markers" : "lines",
      showlegend: false, meta: "values", error_y: spread, line: { color: `${colour}70`, width: 1, shape: "hv" }, marker: { size: 6, color: colour } },
    { ...quiet, meta: "levels", x: levels.map(([at]) => xs[at]), y: levels.map(([, value]) => value / divisor), line: { color: colour, width: 2, shape: "hv" } },
  ];
  if (!marks) return traces.filter(Boolean);

  const mark = (title, places, texts, marker) => places.length && { x: places.map(([x]) => x), y: places.map(([, y]) => y / divisor), ...hover(texts), mode: "markers", cliponaxis: false, name: title, legendgroup: title, marker };
  const left = byRevision ? [] : [...runs.keys()].filter((at) => history.excluded.has(runs[at]));
  const versions = byRevision ? [] : shape.points.slice(1).map((at, before) => [at, versionsBetween(source, points.places[shape.points[before]], points.places[at])]).filter(([, texts]) => texts.length);
  const ticks = mark("version change", versions.map(([at]) => [instant(runs[at]), 0]), versions.map(([at, texts]) => `${when(runs[at])} UTC<br>${wrapped(some(texts, 4))}`), { symbol: "line-ns-open", size: 10, color: palette.wary });
  const steps = Object.entries(STEP_MARKS).map(([title, [isOne, colourName, symbol]]) => {
    const found = shape.steps.filter(([, step]) => isOne(step));
    const marker = { size: 12, line: { color: palette[colourName], width: 1.5 }, color: palette[colourName], symbol };
    const trace = mark(title, found.map(([at]) => [xs[at], shape.values[at]]), found.map(([, step]) => wrapped(stepText(step))), marker);
    return trace && { ...trace, meta: "steps", customdata: found.map(([, step]) => step.label && step.finding) };
  });
  return [
    ...traces,
    ticks && { ...ticks, yaxis: "y2" },
    mark("excluded night", left.map((at) => [instant(runs[at]), points.values[at]]), left.map((at) => `${reading(at)}<br>excluded`), { symbol: "x-thin-open", size: 9, color: palette.faint }),
    ...steps,
  ].filter(Boolean);
}

/** The range that holds all that is inside the period, since Plotly would fit the axis to the whole history. */
function fittedRange(traces, [from, to], log) {
  const values = traces.filter((trace) => trace.meta === "values").flatMap((trace) => trace.y.filter((y, at) => trace.x[at] >= from && trace.x[at] <= to && (!log || y > 0)));
  if (!values.length) return undefined;
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b))).map((value) => (log ? Math.log10(value) : value));
  const margin = Math.max(0.08 * (high - low), log ? 0.02 : 0.04 * Math.abs(high)) || 1;
  return [low >= 0 && !log ? Math.max(0, low - margin) : low - margin, high + margin];
}

/**
 * Options: log, relative, band, marks, axis, from, to, low, high, and `moved`, which is told of each zoom or pan.
 * `from` and `to` are dates or, on the axis of revisions, places.
 */
async function drawChart(box, history, all, options) {
  const turn = (box.turn = (box.turn ?? 0) + 1);
  const [Plotly, ...points] = await Promise.all([plotly, ...all.map((series) => loadPoints(history, series))]);
  if (turn !== box.turn) return;
  const palette = PALETTES[document.documentElement.dataset.theme];
  const byRevision = options.axis === "revisions";
  const relative = options.relative || all.some((series) => series.unit !== all[0].unit);
  const [size, unit] = scaleOf(Math.max(...points.map((each) => Math.abs(median(each.values)))), all[0].unit);
  const names = all.length > 1 ? namesAmong(all) : [];
  const shapes = all.map((series, at) => shapeOf(history, series, points[at], byRevision));
  const revisions = byRevision && revisionAxis(all, shapes);
  const xs = revisions.places ?? all.map(({ source }, at) => shapes[at].points.map((point) => instant(source.runs[points[at].places[point]])));
  const traces = all.flatMap((series, at) => tracesOf(history, series, shapes[at], xs[at], {
    ...options, byRevision, palette, name: names[at], colour: palette.lines[at % palette.lines.length],
    divisor: relative ? Math.abs(median(points[at].values.slice(0, 5))) / 100 || 1 : size,
  }));
  traces.filter((trace) => trace.legendgroup).forEach((trace, at, marks) => { trace.showlegend = marks.findIndex((each) => each.name === trace.name) === at; });

  const times = xs.flatMap((each) => [each[0], each.at(-1)]).sort();
  const period = byRevision ? [Number(options.from || -0.5), Number(options.to || revisions.names.length - 0.5)] : [options.from || times[0], options.to || times.at(-1)];
  const stepped = traces.filter((trace) => trace.meta === "steps").flatMap((trace) => trace.x);
  const xaxis = byRevision
    ? { type: "linear", range: period, ...revisionTicks(revisions.names, period, stepped, box.clientWidth) }
    : { type: "date", ...(options.from || options.to ? { range: period } : { autorange: true }), ...(times[0] === times.at(-1) && { tickformat: "%Y-%m-%d", tickvals: times }) };
  const { axis, layout: plain } = plainLayout(palette);
  const layout = {
    ...plain,
    xaxis: { ...axis, ...xaxis, anchor: "y2" },
    yaxis: {
      ...axis, type: options.log ? "log" : "linear", domain: [0.06, 1], exponentformat: "none", minorloglabels: "complete",
      ticksuffix: relative ? "%" : ` ${literal(unit)}`,
      range: options.low && options.high ? [Number(options.low), Number(options.high)] : fittedRange(traces, period, options.log),
    },
    yaxis2: { domain: [0, 0.05], visible: false, fixedrange: true, range: [-1, 1] },
    showlegend: true,
    dragmode: box.layout?.dragmode ?? (matchMedia("(pointer: coarse)").matches ? false : "zoom"),
  };
  const config = { responsive: true, displaylogo: false, displayModeBar: true, showTips: false, doubleClick: "autosize", modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d"]] };
  const isNew = !box.layout;
  Object.assign(box, { role: "group", ariaLabel: `The history of ${some(all.map((series) => series.title))}`, redraw: () => drawChart(box, history, all, options), moved: options.moved });
  await Plotly.react(box, traces, layout, config);
  if (!isNew) return;
  addEventListener("themechange", () => box.redraw());
  box.on("plotly_click", ({ points: [point] }) => point.customdata && location.assign(address("finding.html", { id: point.customdata })));
  box.on("plotly_relayout", (moved) => {
    const touched = (name) => Object.keys(moved).some((key) => key.startsWith(`${name}.range`));
    const [[from, to], [low, high]] = [box.layout.xaxis.range, box.layout.yaxis.range];
    if (moved["xaxis.autorange"]) box.moved?.({ from: "", to: "", low: "", high: "" });
    else if (touched("xaxis") || touched("yaxis")) box.moved?.({ from, to, low: touched("yaxis") ? low.toPrecision(6) : "", high: touched("yaxis") ? high.toPrecision(6) : "" });
  });
}
