"use strict";
// A sandboxed iframe has no prompt() and no storage, so all state is in the page.
const ROUNDING = 1e-8;
const [search, reset, matched, detail] = ["search", "reset", "matched", "detail"].map((id) =>
  document.getElementById(id),
);
const frames = [...document.querySelectorAll(".frame")].map((element) => ({
  element,
  box: element.querySelector("svg"),
  name: element.dataset.name,
  depth: Number(element.dataset.depth),
  start: Number(element.dataset.start),
  end: Number(element.dataset.start) + Number(element.dataset.share),
}));
let focus = frames[0];

function zoom(target) {
  if (!target) return;
  focus = target;
  const span = focus.end - focus.start;
  const pixels = window.innerWidth || 600; // a sandboxed iframe reports 0 while it loads
  for (const frame of frames) {
    const start = Math.max(frame.start, focus.start);
    const share = (Math.min(frame.end, focus.end) - start) / span;
    frame.element.classList.toggle("outside", share * span < ROUNDING);
    frame.element.classList.toggle("caller", frame.depth < focus.depth);
    frame.element.classList.toggle("narrow", share * pixels < 16);
    frame.box.setAttribute("x", `${(100 * (start - focus.start)) / span}%`);
    frame.box.setAttribute("width", `${100 * Math.max(0, share)}%`);
  }
  reset.disabled = focus === frames[0];
}

function stack() {
  let bottom = 0;
  for (const part of document.querySelectorAll("foreignObject, #frames")) {
    const height = part.querySelector(".text")?.offsetHeight || Number(part.getAttribute("height"));
    part.setAttribute("y", bottom);
    part.setAttribute("height", height);
    bottom += height;
  }
  document.documentElement.setAttribute("height", bottom);
}

// Frame names are full of brackets and dots, so a query counts as plain text first and as a pattern second.
function matcher(query) {
  const plainly = (name) => name.toLowerCase().includes(query.toLowerCase());
  try {
    const pattern = new RegExp(query, "i");
    return frames.some((frame) => plainly(frame.name)) ? plainly : (name) => pattern.test(name);
  } catch {
    return plainly;
  }
}

function highlight() {
  const matches = search.value ? matcher(search.value) : () => false;
  let [found, covered, reach] = [0, 0, 0];
  for (const frame of frames) {
    const hit = frame.depth > 0 && matches(frame.name);
    frame.element.classList.toggle("match", hit);
    if (hit) {
      // Frames come left to right, callers first, so a match below another adds nothing.
      found += 1;
      covered += Math.max(0, frame.end - Math.max(reach, frame.start));
      reach = Math.max(reach, frame.end);
    }
  }
  const summary = `${found} ${found === 1 ? "frame" : "frames"}, ${(100 * covered).toFixed(1)}% of all`;
  matched.textContent = search.value ? summary : "";
}

for (const frame of frames) {
  const describe = () => (detail.textContent = frame.element.querySelector("title").textContent);
  frame.element.addEventListener("click", () => zoom(frame));
  frame.element.addEventListener("keydown", (event) => event.key === "Enter" && zoom(frame));
  frame.element.addEventListener("pointerenter", describe);
  frame.element.addEventListener("focus", describe);
}
search.addEventListener("input", highlight);
reset.addEventListener("click", () => zoom(frames[0]));
document.addEventListener("keydown", (event) => event.key === "Escape" && zoom(frames[0]));
window.addEventListener("resize", () => zoom(focus));
for (const text of document.querySelectorAll(".text")) new ResizeObserver(() => requestAnimationFrame(stack)).observe(text);
document.documentElement.classList.toggle("whole", window.self === window.top);
zoom(focus);
