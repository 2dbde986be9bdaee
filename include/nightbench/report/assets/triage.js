// Deciding about findings, inside Airflow.
"use strict";

const STILL_OPEN = ["suspected", "confirmed", "acknowledged", "muted"];
const ACTIONS = {
  ack: { verb: "Acknowledge", done: "Acknowledged", from: STILL_OPEN, consequence: "It stays open, and no longer makes a night regressed." },
  mute: { verb: "Mute", done: "Muted", from: STILL_OPEN, consequence: "Messages leave it out until that day." },
  accept: { verb: "Accept", done: "Accepted", from: STILL_OPEN, consequence: "This closes it. The slower level becomes the baseline that later nights are held to." },
  reopen: { verb: "Reopen", done: "Reopened", from: ["acknowledged", "muted", "accepted"], consequence: "The last decision is taken back." },
};
const PATIENCE_MILLISECONDS = 60_000;
const LAST_DECISION = "nightbench-decision";

const [dialog, form] = [$("dialog"), $("dialog form")];
let chosen = [];

/** Throws an error whose message is for the reader. */
async function send(ids, action, why, until) {
  const reply = await fetch(address("../findings"), {
    method: "POST",
    // Another site can't send this header, which is what keeps a decision from being forged.
    headers: { "Content-Type": "application/json", "X-Nightbench-Triage": "1" },
    body: JSON.stringify({ findings: ids, action, why, until: until || null }),
    signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
  }).catch(() => {
    throw new Error("The server did not answer. Try again: a decision is never recorded twice.");
  });
  if (reply.ok) return;
  const { detail } = await reply.json().catch(() => ({}));
  if (reply.status === 401) throw new Error("You are no longer logged in, so nothing was decided. Load the page again.");
  throw new Error(typeof detail === "string" ? detail : `The server refused (${reply.status}).`);
}

function reloadWith(last) {
  sessionStorage.setItem(LAST_DECISION, JSON.stringify(last));
  location.reload();
}

function choose(findings) {
  chosen = findings;
  for (const button of $$(".triage > button")) {
    button.disabled = !chosen.length || !chosen.every((each) => ACTIONS[button.value].from.includes(each.label));
  }
}

function ask(action) {
  const { verb, consequence } = ACTIONS[action];
  const what = chosen.length > 1 ? `${chosen.length} findings` : "this finding";
  $("#question").textContent = `${verb} ${what}?`;
  $("#consequence").textContent = consequence;
  $("ul", form).replaceChildren(...chosen.slice(0, 5).map((each) => h("li", {}, each.title)), chosen.length > 5 ? h("li", {}, `and ${chosen.length - 5} more`) : "");
  $(".problem", form).textContent = "";
  Object.assign(form.confirm, { value: action, textContent: `${verb} ${what}` });
  form.until.disabled = form.until.parentElement.hidden = action !== "mute";
  form.until.min = new Date(Date.now() + 86_400_000).toISOString().slice(0, 10);
  dialog.showModal();
}

async function confirmDecision(event) {
  event.preventDefault();
  const action = form.confirm.value;
  form.confirm.disabled = true;
  $(".problem", form).textContent = "";
  try {
    await send(chosen.map((each) => each.id), action, form.why.value, action === "mute" && form.until.value);
    reloadWith({ text: `${ACTIONS[action].done} ${chosen.length > 1 ? `${chosen.length} findings` : "the finding"}.`, action, before: chosen });
  } catch (error) {
    $(".problem", form).textContent = error.message;
    form.confirm.disabled = false;
  }
}

/** Each finding gets the state back that it had. */
async function undo({ action, before }) {
  const why = "Undoing the decision before this one";
  if (action !== "reopen") await send(before.map((each) => each.id), "reopen", why);
  for (const alike of Map.groupBy(before, (each) => `${each.label} ${each.until}`).values()) {
    const earlier = { acknowledged: "ack", muted: "mute", accepted: "accept" }[alike[0].label];
    if (earlier) await send(alike.map((each) => each.id), earlier, why, alike[0].until);
  }
  reloadWith({ text: "Undone." });
}

function showLastDecision() {
  const last = JSON.parse(sessionStorage.getItem(LAST_DECISION));
  sessionStorage.removeItem(LAST_DECISION);
  const button = h("button", { type: "button" }, "Undo");
  button.addEventListener("click", () => {
    button.disabled = true;
    undo(last).catch((error) => {
      $("#decided").replaceChildren(h("span", { className: "problem" }, error.message), " ", button);
      button.disabled = false;
    });
  });
  if (last) $("#decided").replaceChildren(last.text, " ", last.action ? button : "");
}

function chooseTicked() {
  choose($$("input.pick:checked").map(({ dataset }) => ({ ...dataset })));
  $("#chosen").textContent = chosen.length ? `${chosen.length} chosen` : "Tick the findings to decide about.";
}

$$(".triage > button").forEach((button) => button.addEventListener("click", () => ask(button.value)));
form.addEventListener("submit", confirmDecision);
form.cancel.addEventListener("click", () => dialog.close());
$$("input.pick").forEach((box) => box.addEventListener("change", chooseTicked));
$$("input.pick-all").forEach((all) => all.addEventListener("change", () => {
  $$("tr:not([hidden]) input.pick", all.closest("table")).forEach((box) => { box.checked = all.checked; });
  chooseTicked();
}));
addEventListener("findingshown", async ({ detail }) => choose([{ ...detail, ...(await loadStates()).findings[detail.id] }]));
if (!$("#finding")) chooseTicked();
showLastDecision();
