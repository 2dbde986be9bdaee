// What every page needs: the theme, tables that fit, and the findings' present states.
// Pages of earlier versions load this file alone, so it stands on its own.
"use strict";

const ROOT = new URL("..", document.currentScript.src);
const FILTER_FROM_ROWS = 12;
const STACK_BELOW_PIXELS = 900;
const POLL_MILLISECONDS = 5000;
const EMPTY = ["", "–", null, undefined, NaN];
const FACTORS = { ns: 1e-9, "µs": 1e-6, ms: 1e-3, min: 60, h: 3600, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12 };

const $ = (selector, inside = document) => inside.querySelector(selector);
const $$ = (selector, inside = document) => [...inside.querySelectorAll(selector)];
const address = (path, query) => new URL(query ? `${path}?${new URLSearchParams(query)}` : path, ROOT).href;

/** An element. Strings among the children become text, never markup. */
function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const stateBadge = (label) => h("span", { className: `state ${label}` }, label);

// Data files

const receivers = new Map();
window.nightbenchData = ([name, content]) => receivers.get(name)?.(content);

/** A folder allows only scripts. A server may forbid stored scripts, so there the file is read as data. */
async function loadData(name) {
  const src = address(`data/${name}.js`);
  if (location.protocol === "file:") {
    return new Promise((resolve, reject) => {
      receivers.set(name, resolve);
      document.head.append(h("script", { src, onerror: () => reject(new Error(`${src} is missing`)) }));
    });
  }
  const reply = await fetch(src, { cache: "no-cache" });
  if (!reply.ok) throw new Error(`${src} answered ${reply.status}`);
  const text = await reply.text();
  return JSON.parse(text.slice(text.indexOf("["), text.lastIndexOf(")")))[1];
}

let statesLoading;
const loadStates = () => (statesLoading ??= loadData("states"));

/** Only some sites have these tabs, and a night's pages are not written again when one comes. */
async function addTabs() {
  const [bar, present] = [$('nav[aria-label="Site"]'), await loadData("tabs")];
  for (const name of ["Sweeps", "Clusters"].filter((each) => present[each.toLowerCase()])) {
    const href = address(`${name.toLowerCase()}/index.html`);
    const tab = $$("a", bar).find((each) => each.href === href) ?? h("a", { href }, name);
    bar.append(tab);
  }
}

// The theme

/** Airflow's choice wins over the system's: its page says it around a frame, and its storage in a tab of our own. */
function applyTheme() {
  let chosen;
  try {
    chosen = parent !== window ? parent.document.documentElement.className : localStorage.getItem("theme");
  } catch { /* a frame in another site, or no storage */ }
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = chosen?.match(/\b(dark|light)\b/)?.[1] ?? system;
  if (theme === document.documentElement.dataset.theme) return;
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

function followTheme() {
  applyTheme();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
  addEventListener("storage", applyTheme);
  if (window.frameElement) new MutationObserver(applyTheme).observe(parent.document.documentElement, { attributes: true });
}

// Tables

function sortKey(cell) {
  const text = cell.dataset.sort ?? cell.textContent.trim();
  const match = text.replaceAll(",", "").replace("−", "-").match(/^([-+]?[\d.]+(?:e[-+]?\d+)?)(?:$|[\s%×]\s*([a-zµ]*))/i);
  return match && !/^\d{4}-\d\d-/.test(text) ? Number(match[1]) * (FACTORS[match[2]] ?? 1) : text;
}

/** Whichever way a column is sorted, its numbers come first and its empty cells last. */
function byKey(a, b, sign = 1) {
  const rank = (key) => (typeof key === "number" && !Number.isNaN(key) ? 0 : EMPTY.includes(key) ? 2 : 1);
  if (rank(a) !== rank(b) || rank(a) === 2) return rank(a) - rank(b);
  return sign * (rank(a) ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

function makeSortable(table) {
  const headers = [...table.rows[0].cells];
  const rows = [...table.rows].slice(1);
  headers.forEach((header, column) => {
    if (header.classList.contains("unsorted") || !header.textContent.trim()) return;
    const button = h("button", { type: "button" }, ...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = rows.map((row) => [sortKey(row.cells[column]), row]);
      keyed.sort(([a], [b]) => byKey(a, b, sign)).forEach(([, row]) => row.parentNode.append(row));
    });
  });
  if (rows.length < FILTER_FROM_ROWS) return;
  const filter = h("input", { type: "search", placeholder: `Filter ${rows.length} rows`, ariaLabel: "Filter the table" });
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  });
  (table.closest(".scroll") ?? table).before(filter);
}

/** A table that is wider than a narrow screen becomes a list, with each cell named. */
function fitTables(inside = document) {
  for (const table of $$(".scroll > table", inside)) {
    const box = table.parentElement;
    table.classList.remove("stacked");
    const overflows = box.scrollWidth > box.clientWidth + 1;
    if (overflows && innerWidth < STACK_BELOW_PIXELS) {
      const names = [...table.rows[0].cells].map((cell) => cell.textContent.trim());
      for (const cell of $$("td", table)) cell.dataset.name = cell.textContent.trim() && !$("button", cell) ? names[cell.cellIndex] ?? "" : "";
      table.classList.add("stacked");
    } else if (overflows) {
      box.tabIndex = 0;
    }
  }
}

// Small charts

function showValuesOnHover(chart) {
  const points = JSON.parse(chart.dataset.points);
  const [tip, cursor] = [$("output", chart), $(".cursor", chart)];
  let shown = points.length - 1;
  function show(index) {
    shown = Math.max(0, Math.min(points.length - 1, index));
    const [y, text] = points[shown];
    const x = points.length > 1 ? (1000 * shown) / (points.length - 1) : 500;
    cursor.setAttribute("d", `M${x} ${y}h0`);
    tip.textContent = text;
    tip.hidden = false;
    Object.assign(tip.style, { left: `${x / 10}%`, transform: `translateX(-${x / 10}%)`, width: "max-content" });
  }
  function follow(event) {
    const box = chart.getBoundingClientRect();
    show(Math.round(((event.clientX - box.left) / box.width) * (points.length - 1)));
  }
  chart.addEventListener("pointermove", follow);
  chart.addEventListener("pointerdown", follow);
  chart.addEventListener("keydown", (event) => show(shown + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0)));
  chart.addEventListener("mouseleave", () => { tip.hidden = true; cursor.removeAttribute("d"); });
}

// Findings

/** A night's pages are written once, so what has been decided since is put in here. */
async function showPresentStates(inside = document) {
  if (!$("[data-finding], [data-verdict-of], [data-run]", inside)) return;
  const { findings, excluded } = await loadStates();
  const labelOf = (id, series) => (findings[id]?.recovered?.includes(series) ? "resolved" : findings[id]?.label);
  let changed = false;
  for (const badge of $$(".state[data-finding]", inside)) {
    const label = labelOf(badge.dataset.finding, badge.dataset.series);
    if (!label || label === badge.dataset.was) continue;
    Object.assign(badge, { className: `state ${label}`, textContent: label });
    changed = true;
  }
  for (const line of $$("[data-decision]", inside)) {
    line.textContent = findings[line.dataset.decision]?.decision ?? line.textContent;
  }
  for (const badge of $$("[data-verdict-of]", inside)) {
    const labels = new Set(badge.dataset.verdictOf.split(" ").map((id) => labelOf(id) ?? "confirmed"));
    if (labels.has("confirmed")) continue;
    Object.assign(badge, { className: "state answered", textContent: `regressed, since ${[...labels].join(" or ")}` });
  }
  const heading = $("[data-run]", inside);
  if (changed) heading?.after(h("p", { className: "note" }, "Findings have changed since this night. Their states are shown as they are now."));
  if (excluded.includes(heading?.dataset.run)) heading.after(h("p", { className: "label" }, "This night has been excluded from the history."));
}

/** A page that waits for a report, or shows one that a cleared task may replace, loads again when it has changed. */
function reloadWhenChanged() {
  const stamp = document.documentElement.dataset.stamp;
  if (!stamp || location.protocol === "file:") return;
  setInterval(async () => {
    if (document.hidden) return;
    const reply = await fetch(location.href, { cache: "no-cache", headers: { Accept: "text/html" } }).catch(() => null);
    if (reply?.ok && !(await reply.text()).includes(`data-stamp="${stamp}"`)) location.reload();
  }, POLL_MILLISECONDS);
}

/** Earlier versions wrote a page for each series, and linked to a finding's place in the list. */
function leaveOldAddress() {
  const series = location.pathname.match(/\/series\/([0-9a-f]{16})\.html$/);
  if (series) location.replace(address("series/index.html", { s: series[1] }));
  if (location.pathname.endsWith("/findings.html") && /^#\w+$/.test(location.hash)) {
    location.replace(address("finding.html", { id: location.hash.slice(1) }));
  }
}

function enhance(inside = document) {
  $$("table.sortable", inside).forEach(makeSortable);
  $$(".history[data-points]", inside).forEach(showValuesOnHover);
  $$("details", inside).forEach((each) => each.addEventListener("toggle", () => fitTables(each)));
  fitTables(inside);
  return showPresentStates(inside).catch((error) => console.warn(error));
}

leaveOldAddress();
followTheme();
addEventListener("DOMContentLoaded", () => {
  enhance();
  if ($('nav[aria-label="Site"]')) addTabs().catch((error) => console.warn(error));
  reloadWhenChanged();
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && fitTables());
});
