// A finding's own page. Its text was drawn by the report, and its chart is drawn here.
"use strict";

const FINDING_PARTS = 8;

async function drawFinding(id) {
  const pages = id ? await loadData(`finding-pages-${id.charCodeAt(0) % FINDING_PARTS}`) : {};
  if (!Object.hasOwn(pages, id)) throw new Error("There is no finding with the id in this link.");
  const { html, facts } = pages[id];
  const box = $("#finding");
  // The report's own markup, from the same store as this page and under the same policy.
  box.innerHTML = html;
  document.title = `${facts.title} · nightbench`;
  await enhance(box);
  const deciding = $("#deciding");
  $("[data-slot=deciding]").append(deciding);
  deciding.hidden = ["resolved", "withdrawn", "improvement", "environment"].includes($(".state", box).textContent);
  $$("code", deciding).forEach((code) => { code.textContent = code.textContent.replace("ID", id); });
  dispatchEvent(new CustomEvent("findingshown", { detail: { id, title: facts.title } }));

  const history = await loadHistory();
  const series = history.byId.get(facts.shifts[0][0]);
  const steps = history.series.flatMap((each) => each.steps).filter((step) => step.finding === id);
  const table = h("div", { id: "steps" });
  if (steps.length) $(".chart").closest("article").after(table);
  drawTable(table, [...(facts.shifts.length > 1 ? [SERIES_COLUMN] : []), ...STEP_COLUMNS], steps.sort((a, b) => (b.series === series) - (a.series === series)), 10);
  const near = series?.source.runs[series.source.places.get(series.steps.find((step) => step.finding === id)?.run ?? facts.shifts[0][1]) - 60];
  if (series) await drawChart($(".chart"), history, [series], { band: true, marks: true, from: near && instant(near) });
}

drawFinding(view.get("id")).catch(showProblem);
