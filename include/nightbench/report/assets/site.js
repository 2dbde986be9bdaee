// Sorting, filtering, values on hover and triage. Every page reads fine without it.
"use strict";

const FILTER_FROM_ROWS = 8;
const FACTORS = { ns: 1e-9, "µs": 1e-6, ms: 1e-3, min: 60, h: 3600, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12 };

function sortKey(cell) {
  const text = cell.dataset.sort ?? cell.textContent.trim();
  const match = text.replaceAll(",", "").replace("−", "-").match(/^([-+]?[\d.]+(?:e[-+]?\d+)?)(?:$|[\s%×]\s*([a-zµ]*))/i);
  return match ? Number(match[1]) * (FACTORS[match[2]] ?? 1) : text;
}

function byKey(a, b) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true });
}

function makeSortable(table) {
  const headers = [...table.rows[0].cells];
  const rows = [...table.rows].slice(1);
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = rows.map((row) => [sortKey(row.cells[column]), row]);
      keyed.sort(([a], [b]) => sign * byKey(a, b)).forEach(([, row]) => row.parentNode.append(row));
    });
  });
  if (rows.length < FILTER_FROM_ROWS) return;
  const filter = Object.assign(document.createElement("input"), {
    type: "search", placeholder: `Filter ${rows.length} rows`, ariaLabel: "Filter the table",
  });
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  });
  (table.closest(".scroll") ?? table).before(filter);
}

function showValuesOnHover(chart) {
  const points = JSON.parse(chart.dataset.points);
  const [tip, cursor] = [chart.querySelector("output"), chart.querySelector(".cursor")];
  let shown = points.length - 1;
  function show(index) {
    shown = Math.max(0, Math.min(points.length - 1, index));
    const [y, text] = points[shown];
    const x = points.length > 1 ? (1000 * shown) / (points.length - 1) : 500;
    cursor.setAttribute("d", `M${x} ${y}h0`);
    tip.textContent = text;
    tip.hidden = false;
    tip.style.left = `${x / 10}%`;
    tip.style.transform = `translateX(-${x / 10}%)`;
    tip.style.width = "max-content";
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

async function sendDecision(event) {
  event.preventDefault();
  const form = event.target;
  const action = event.submitter.value;
  const reply = await fetch(`../findings/${encodeURIComponent(form.dataset.finding)}`, {
    method: "POST",
    // Another site can't send this header, which is what keeps a decision from being forged.
    headers: { "Content-Type": "application/json", "X-Nightbench-Triage": "1" },
    body: JSON.stringify({ action, why: form.why.value, until: action === "mute" ? form.until.value || null : null }),
  });
  if (reply.ok) return location.reload();
  const { detail } = await reply.json().catch(() => ({}));
  form.querySelector("output").textContent = typeof detail === "string" ? detail : `Refused (${reply.status})`;
}

document.querySelectorAll("table.sortable").forEach(makeSortable);
document.querySelectorAll(".history[data-points]").forEach(showValuesOnHover);
document.querySelectorAll("form.triage").forEach((form) => form.addEventListener("submit", sendDecision));
