// Draws series with Plotly.
"use strict";

const PALETTES = {
  light: { lines: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#a66f00", "#6b7280"], ink: "#1c2128", faint: "#59636e", rule: "#e3e8ee", paper: "#ffffff", bad: "#b3261e", good: "#17703a", wary: "#8a5a00" },
  dark: { lines: ["#56b4e9", "#f5914e", "#3fcf9f", "#e3a2c7", "#e8bc5a", "#9aa5b1"], ink: "#e4e8ec", faint: "#9aa5b1", rule: "#2c343e", paper: "#191f26", bad: "#ff8f87", good: "#6fd394", wary: "#e8bc5a" },
};
const MOST_DOTS = 150;

const plotly = new Promise((resolve, reject) => {
  const src = address("assets/plotly.min.js");
  document.head.append(h("script", { src, onload: () => resolve(window.Plotly), onerror: () => reject(new Error(`${src} is missing`)) }));
});

/** Plotly reads tags, entities and %{templates} in any text that it is given. */
const literal = (text) => String(text).replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const wrapped = (text) => (text.match(/.{1,48}(?:\s|$)|.{1,48}/gu) ?? []).slice(0, 6).map(literal).join("<br>");

/** What tells each of several series from the others. */
function namesAmong(all) {
  const parts = all.map((each) => [each.suite, each.benchmark, each.metric, each.testbed, each.target, each.isSmoke ? "smoke" : ""]);
  const telling = parts[0].map((first, at) => parts.some((each) => each[at] !== first));
  return parts.map((each, number) => each.filter((part, at) => part && telling[at]).join(" ") || all[number].title);
}

function tracesOf(history, series, points, { colour, name, divisor, palette, band, marks }) {
  const { source, unit } = series;
  const runs = points.places.map((place) => source.runs[place]);
  const all = [...runs.keys()];
  const kept = all.filter((at) => !history.excluded.has(runs[at]));
  const pick = (indexes, values) => ({ x: indexes.map((at) => instant(runs[at])), y: indexes.map((at) => values[at] / divisor) });
  const hover = (texts) => ({ hovertext: texts, hoverinfo: "text" });
  const reading = (at) => {
    const [place, low, high] = [points.places[at], points.lows[at], points.highs[at]];
    const spread = low === high ? "" : ` (${quantity(low, unit)} to ${quantity(high, unit)})`;
    const lines = [`${quantity(points.values[at], unit)}${spread}`, `${when(runs[at])} UTC`, name, runName(source, place), source.swept[place] && `measured on ${source.swept[place][1]}`];
    return lines.filter(Boolean).map(wrapped).join("<br>");
  };
  const mode = kept.length <= MOST_DOTS ? "lines+markers" : "lines";
  const quiet = { mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
  const traces = [
    band && { ...pick(kept, points.lows), ...quiet },
    band && { ...pick(kept, points.highs), ...quiet, fill: "tonexty", fillcolor: `${colour}30` },
    { ...pick(kept, points.values), ...hover(kept.map(reading)), mode, showlegend: false, meta: "values", line: { color: colour, width: 1.6 }, marker: { size: 5 } },
  ];
  if (!marks) return traces.filter(Boolean);

  const mark = (title, indexes, texts, marker) => indexes.length && { ...pick(indexes, points.values), ...hover(texts), mode: "markers", cliponaxis: false, name: title, legendgroup: title, marker };
  const left = all.filter((at) => history.excluded.has(runs[at]));
  const versions = kept.slice(1).map((at, before) => [at, versionsBetween(source, points.places[kept[before]], points.places[at])]).filter(([, texts]) => texts.length);
  const found = series.findings.map((each) => [runs.indexOf(each.run), each]).filter(([at]) => at >= 0);
  const ticks = mark("version change", versions.map(([at]) => at), versions.map(([at, texts]) => `${when(runs[at])} UTC<br>${wrapped(some(texts, 4))}`), { symbol: "line-ns-open", size: 10, color: palette.wary });
  const findings = mark("finding", found.map(([at]) => at), found.map(([, each]) => wrapped(`${change(each.before, each.after)}, ${each.label}. ${each.cause}`)),
    { symbol: "diamond", size: 12, line: { color: palette.paper, width: 1 }, color: found.map(([, each]) => (isWorse(series, each.before, each.after) ? palette.bad : palette.good)) });
  return [
    ...traces,
    ticks && { ...ticks, y: ticks.x.map(() => 0), yaxis: "y2" },
    mark("excluded night", left, left.map((at) => `${reading(at)}<br>excluded`), { symbol: "x-thin-open", size: 9, color: palette.faint }),
    findings && { ...findings, customdata: found.map(([, each]) => each.id) },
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

/** Options: log, relative, band, marks, from, to, low, high, and `moved`, which is told of each zoom or pan. */
async function drawChart(box, history, all, options) {
  const turn = (box.turn = (box.turn ?? 0) + 1);
  const [Plotly, ...points] = await Promise.all([plotly, ...all.map((series) => loadPoints(history, series))]);
  if (turn !== box.turn) return;
  const palette = PALETTES[document.documentElement.dataset.theme];
  const relative = options.relative || all.some((series) => series.unit !== all[0].unit);
  const [size, unit] = scaleOf(Math.max(...points.map((each) => Math.abs(median(each.values)))), all[0].unit);
  const names = all.length > 1 ? namesAmong(all) : [];
  const traces = all.flatMap((series, at) => tracesOf(history, series, points[at], {
    ...options, palette, name: names[at], colour: palette.lines[at % palette.lines.length],
    divisor: relative ? Math.abs(median(points[at].values.slice(0, 5))) / 100 || 1 : size,
  }));
  traces.filter((trace) => trace.legendgroup).forEach((trace, at, marks) => { trace.showlegend = marks.findIndex((each) => each.name === trace.name) === at; });

  const times = traces.filter((trace) => trace.meta === "values").flatMap((trace) => [trace.x[0], trace.x.at(-1)]).filter(Boolean).sort();
  const period = [options.from || times[0], options.to || times.at(-1)];
  const isZoomed = options.from || options.to;
  const axis = { gridcolor: palette.rule, linecolor: palette.rule, zeroline: false, automargin: true };
  const layout = {
    margin: { l: 8, r: 16, t: 28, b: 8 },
    paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { family: "system-ui, sans-serif", size: 12, color: palette.faint },
    xaxis: { ...axis, type: "date", anchor: "y2", ...(isZoomed ? { range: period } : { autorange: true }), ...(times[0] === times.at(-1) && { tickformat: "%Y-%m-%d", tickvals: times }) },
    yaxis: {
      ...axis, type: options.log ? "log" : "linear", domain: [0.06, 1], exponentformat: "none", minorloglabels: "complete",
      ticksuffix: relative ? "%" : ` ${literal(unit)}`,
      range: options.low && options.high ? [Number(options.low), Number(options.high)] : fittedRange(traces, period, options.log),
    },
    yaxis2: { domain: [0, 0.05], visible: false, fixedrange: true, range: [-1, 1] },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hovermode: "closest", hoverdistance: 40,
    hoverlabel: { bgcolor: palette.paper, bordercolor: palette.faint, font: { color: palette.ink }, align: "left" },
    modebar: { bgcolor: "transparent", color: palette.faint, activecolor: palette.ink },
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
