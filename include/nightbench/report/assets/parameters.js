// A parameterised benchmark, plotted against one of its parameters.
"use strict";

const SPREAD_FOR_A_LOG_AXIS = 30;

const isWide = (values) => Math.min(...values) > 0 && Math.max(...values) / Math.min(...values) >= SPREAD_FOR_A_LOG_AXIS;

/** The series of the same benchmark that were last measured together with this one. */
const familyOf = (history, series) => history.series.filter((each) => series.arguments && each.family === series.family && each.last === series.last);

/** A line for each choice of the other parameters, the series' own first. */
async function drawAgainstParameter(section, family, series, choose) {
  const valuesOf = (name) => new Set(family.map((each) => each.arguments[name]));
  const isNumeric = (name) => [...valuesOf(name)].every((value) => value.trim() && Number.isFinite(Number(value)));
  const names = Object.keys(series.arguments).filter((name) => valuesOf(name).size > 1);
  const parameter = names.find((name) => name === view.get("parameter")) ?? names.find(isNumeric) ?? names[0];
  fillSelect("parameter", names.map((name) => [name, `${name}: ${some([...valuesOf(name)], 2)}`]), parameter);

  const rest = (each) => names.filter((name) => name !== parameter).map((name) => each.arguments[name]).join(", ");
  const lines = [...Map.groupBy(family, rest)].sort(([a], [b]) => (b === rest(series)) - (a === rest(series)));
  const shown = lines.slice(0, PALETTES.light.lines.length);
  const palette = PALETTES[document.documentElement.dataset.theme];
  const latest = shown.flatMap(([, members]) => members.map((each) => each.latest));
  const [size, unit] = scaleOf(median(latest), series.unit);
  const place = (each) => (isNumeric(parameter) ? Number(each.arguments[parameter]) : each.arguments[parameter]);
  const traces = shown.map(([name, members], at) => {
    members.sort((a, b) => byKey(place(a), place(b)));
    return {
      name: literal(name), mode: isNumeric(parameter) ? "lines+markers" : "markers", line: { color: palette.lines[at], width: 1.6 },
      x: members.map((each) => (isNumeric(parameter) ? place(each) : literal(place(each)))), y: members.map((each) => each.latest / size),
      marker: { color: palette.lines[at], size: members.map((each) => (each === series ? 14 : 8)) }, customdata: members.map((each) => each.id),
      hoverinfo: "text", hovertext: members.map((each) => `${literal(quantity(each.latest, each.unit))}<br>${wrapped(each.benchmark)}`),
    };
  });
  const places = [...new Set(traces.flatMap((trace) => trace.x))];
  const { layout, axis } = plainLayout(palette);
  const xaxis = isNumeric(parameter) ? { type: isWide(places) ? "log" : "linear", tickvals: places, exponentformat: "none" } : { type: "category" };
  const yaxis = isWide(latest) ? { type: "log", minorloglabels: "complete" } : { rangemode: "tozero" };
  $("p", section).replaceChildren(h("span", {}, "The values of ", runLink(series.source, series.source.runs[series.last]), " UTC. Choose a point to see its history.",
    lines.length > shown.length && ` ${shown.length} of ${lines.length} lines are shown.`));
  const box = $(".plot", section);
  const isNew = !box.layout;
  Object.assign(box, { role: "group", ariaLabel: `${series.title} against ${parameter}` });
  await (await plotly).react(box, traces, {
    ...layout, showlegend: lines.length > 1, dragmode: false,
    xaxis: { ...axis, ...xaxis, title: { text: literal(parameter) } },
    yaxis: { ...axis, ...yaxis, exponentformat: "none", ticksuffix: ` ${literal(unit)}` },
  }, { responsive: true, displayModeBar: false });
  if (isNew) box.on("plotly_click", ({ points: [point] }) => choose([point.customdata]));
}
