// Deciding about findings, inside Airflow.
"use strict";

const STILL_OPEN = ["suspected", "confirmed", "acknowledged", "muted"];
const ACTIONS = {
  ack: { verb: "Acknowledge", done: "Acknowledged", from: STILL_OPEN, consequence: "It stays open, and no longer makes a night regressed." },
  mute: { verb: "Mute", done: "Muted", from: STILL_OPEN, consequence: "Messages leave it out until that day." },
  accept: { verb: "Accept", done: "Accepted", from: STILL_OPEN, consequence: "This closes it. The slower level becomes the baseline that later nights are held to." },
  reopen: { verb: "Reopen", done: "Reopened", from: ["acknowledged", "muted", "accepted"], consequence: "Every acknowledgement, mute and acceptance so far ends, whoever made it." },
};
const PATIENCE_MILLISECONDS = 60_000;
const LAST_DECISION = "nightbench-decision";

const [dialog, form] = [$("dialog"), $("dialog form")];
let chosen = [];

/** Only nightbench's own refusals are worded for the reader. Airflow's, and a proxy's, are not. */
function refusal(status, detail) {
  if (status === 401 || detail === "Invalid JWT token") return "You are no longer logged in, so nothing was changed. Log in to Airflow in another tab, and try again here.";
  if (status === 403) return "You may not decide about findings, so nothing was changed. It takes edit access to the nightly DAG.";
  if ([400, 422, 503].includes(status) && typeof detail === "string") return detail;
  return "Something went wrong on the server. Try again: a decision is never recorded twice.";
}

/** Returns the decisions that were recorded, or throws an error whose message is for the reader. */
async function send(route, body) {
  const reply = await fetch(address(`../${route}`), {
    method: "POST",
    // Another site can't send this header, which is what keeps a decision from being forged.
    headers: { "Content-Type": "application/json", "X-Nightbench-Triage": "1" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
  }).catch(() => {
    throw new Error("The server did not answer. Try again: a decision is never recorded twice.");
  });
  const answer = await reply.json().catch(() => null);
  if (reply.ok && Array.isArray(answer)) return answer;
  throw new Error(refusal(reply.status, answer?.detail));
}

/** The server's messages put commands between backticks. */
const withCode = (text) => text.split(/`([^`]+)`/).map((part, number) => (number % 2 ? h("code", {}, part) : part));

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
  form.reset();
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
    const until = action === "mute" ? form.until.value : null;
    const made = await send("findings", { findings: chosen.map((each) => each.id), action, why: form.why.value, until });
    reloadWith({ text: `${ACTIONS[action].done} ${made.length > 1 ? `${made.length} findings` : "the finding"}.`, decisions: made.map((each) => each.id) });
  } catch (error) {
    $(".problem", form).replaceChildren(...withCode(error.message));
    form.confirm.disabled = false;
  }
}

async function undo({ decisions }) {
  await send("decisions/undo", { decisions });
  reloadWith({ text: "Undone." });
}

function showLastDecision() {
  const last = JSON.parse(sessionStorage.getItem(LAST_DECISION));
  sessionStorage.removeItem(LAST_DECISION);
  const button = h("button", { type: "button" }, "Undo");
  button.addEventListener("click", () => {
    button.disabled = true;
    undo(last).catch((error) => {
      $("#decided").replaceChildren(h("span", { className: "problem" }, withCode(error.message)), " ", button);
      button.disabled = false;
    });
  });
  if (last) $("#decided").replaceChildren(last.text, " ", last.decisions ? button : "");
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
