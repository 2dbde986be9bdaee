// Many series at a glance: a small graph for each, drawn when it comes into view.
"use strict";

const GRAPHS_AT_FIRST = 360;
const SMALL_BOX = 100;
const LEAST_SPAN = 0.2;
const MOST_SMALL_DOTS = 40;

/** The whole history, a run or a revision to each place. Like a sparkline, a steady series looks steady. */
function smallGraph(history, series, points, axis) {
  const shape = shapeOf(history, series, points, axis === "revisions");
  const [low, high] = [Math.min(...shape.values), Math.max(...shape.values)];
  const span = Math.max(high - low, LEAST_SPAN * Math.max(Math.abs(low), Math.abs(high))) || 1;
  const x = (at) => ((SMALL_BOX * at) / shape.values.length).toFixed(2);
  const y = (value) => (SMALL_BOX * (0.5 - (value - (low + high) / 2) / span)).toFixed(1);
  const stairs = (starts) => starts.map(([at, value], number) => (number ? `H${x(at)}V${y(value)}` : `M0 ${y(value)}`)).join("") + `H${SMALL_BOX}`;
  const isSparse = shape.values.length <= MOST_SMALL_DOTS;
  const paths = [
    ["points", shape.values.map((value, at) => `${isSparse || !at ? "M" : "L"}${x(at + 0.5)} ${y(value)}h0`).join(""), isSparse && "dots"],
    ["levels", stairs(shape.levels)],
    ...shape.steps.map(([at, step]) => ["mark", `M${x(at)} -8V${SMALL_BOX + 8}`, step.isSettled ? step.direction : "unsettled"]),
  ];
  const graph = svg("svg", { viewBox: `0 0 ${SMALL_BOX} ${SMALL_BOX}`, preserveAspectRatio: "none", "aria-hidden": true });
  graph.append(...paths.map(([kind, d, more]) => svg("path", { class: `${kind} ${more || ""}`, d })));
  return graph;
}

/** Options: `axis`, and `onclick`, which makes the click handler of a series. */
function drawGrid(box, history, all, { axis, onclick }, most = GRAPHS_AT_FIRST) {
  box.watcher?.disconnect();
  box.watcher = new IntersectionObserver((entries) => {
    for (const { target: card } of entries.filter((each) => each.isIntersecting)) {
      box.watcher.unobserve(card);
      loadPoints(history, card.series).then((points) => $(".graph", card).append(smallGraph(history, card.series, points, axis))).catch(showProblem);
    }
  }, { rootMargin: "600px" });
  const names = all.length > 1 ? namesAmong(all) : all.map((series) => series.title);
  const cards = all.slice(0, most).map((series, at) => {
    const last = series.steps.at(-1);
    const href = address("series/index.html", { s: series.id, ...(axis && { axis }) });
    return h("a", { href, series, title: series.title, onclick: onclick?.(series) },
      h("span", { className: "title" }, names[at], tagsOf(series)),
      h("span", { className: "graph" }),
      h("span", { className: "foot" }, h("strong", {}, quantity(series.latest, series.unit)),
        last && h("span", {}, stepSize(last), " ", h("small", { className: "nowrap" }, when(last.run).slice(0, 10)))));
  });
  const onMore = () => drawGrid(box, history, all, { axis, onclick }, most * 5);
  box.replaceChildren(h("div", { className: "graphs" }, cards), ...(all.length > most ? [moreButton(all.length - most, onMore)] : []));
  cards.forEach((card) => box.watcher.observe(card));
}
