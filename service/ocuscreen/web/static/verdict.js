// The verdict form and the keys. The findings on the screen are always those that will be signed.

import { dropDraft, keepDraft, readDraft } from "./drafts.js";

const form = document.getElementById("verdict");
const { action, outcome, eyes, comment, revision, sign } = form.elements;
const id = form.dataset.screening;
const rows = [...form.querySelectorAll(".grade")];
const radiosOf = (row) => [...row.querySelectorAll("input")];
const nameOf = (row) => row.querySelector("input").name;
const readingAction = form.querySelector("[value=override], [value=grade]");
const preview = document.getElementById("preview");
// The reader's own marks, by field. Any other that shows is filled in for the action.
let own = Object.fromEntries([...form.querySelectorAll(".grade :checked")].map((r) => [r.name, r.value]));

// Agreeing leaves room to say that there is no maculopathy, where the model has not looked for it.
const fitsModel = (row, value) =>
  value === row.dataset.model || (!row.dataset.model && value === "false" && nameOf(row).endsWith(".maculopathy"));
const differsFromModel = () => rows.some((row) => nameOf(row) in own && !fitsModel(row, own[nameOf(row)]));

// Agreeing shows the model's findings, and an override starts from those that stand.
function fill() {
  const start = { agree: "model", override: "standing" }[action.value];
  for (const row of rows) {
    const mark = own[nameOf(row)];
    const counts = mark !== undefined && (action.value !== "agree" || fitsModel(row, mark));
    for (const radio of radiosOf(row)) {
      radio.checked = radio.value === (counts ? mark : row.dataset[start]);
      radio.required = action.value === "grade" && !row.closest("details");
    }
    if (counts) row.closest("details")?.setAttribute("open", "");
  }
  outcome.disabled = ["agree", "retake"].includes(action.value);
  outcome.querySelector("[value=no_referral]").disabled = action.value === "ungradable";
  if (outcome.disabled || outcome.selectedOptions[0].disabled) outcome.value = "";
  eyes.hidden = eyes.disabled = action.value !== "retake";
  outcome.hidden = !eyes.hidden;
}

function say(text, tone = "") {
  preview.textContent = text;
  preview.className = `notice ${tone}`;
}

// The service works out the outcome, by the same code that signs.
let asking = new AbortController();
async function showOutcome() {
  asking.abort();
  asking = new AbortController();
  if (!action.value) return say("Choose an action to see what will be sent.");
  preview.ariaBusy = true;
  try {
    const answer = await fetch(`/cases/${id}/preview`, {
      method: "POST",
      body: new URLSearchParams(new FormData(form)),
      headers: { Accept: "application/json" },
      signal: asking.signal,
    });
    const said = await answer.json();
    if (answer.ok) say(said.text, said.tone);
    else say(`Not ready to sign: ${said.detail}.`, "yellow");
  } catch (error) {
    if (error.name === "AbortError") return;
    say("The service cannot be reached. Nothing is signed.", "yellow");
  }
  preview.ariaBusy = false;
}

const draft = () => ({
  revision: revision.value, own, action: action.value, outcome: outcome.value, eyes: eyes.value, comment: comment.value,
});

function changed() {
  fill();
  keepDraft(id, draft());
  showOutcome();
}

function startReading() {
  if (!action.value || action.value === "agree") readingAction.checked = true;
}

// Marks that were made on another revision are of other images, or of a verdict since replaced.
function restore(kept) {
  const before = JSON.stringify(draft());
  comment.value = kept.comment || comment.value;
  if (kept.revision === revision.value) {
    own = kept.own;
    [action.value, outcome.value, eyes.value, comment.value] = [kept.action, kept.outcome, kept.eyes, kept.comment];
  }
  if (JSON.stringify(draft()) === before) return;
  document.getElementById("unsigned")?.removeAttribute("hidden");
  keepDraft(id, draft());
}

// A key only chooses, and never leaves the focus where a stray space would sign.
function press(target) {
  if (target === comment) return comment.focus();
  if (target.value === "agree" && !target.checked && differsFromModel()) {
    return say("Your own marks stay. To set them aside, click Agree.", "yellow");
  }
  target.click();
  if (target === readingAction) (rows[0].querySelector(":checked") ?? radiosOf(rows[0])[0]).focus();
  else if (target.name === "action") (target.value === "agree" ? target : comment).focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") target.blur();
  if (key === "Enter") {
    // A browser submits a form from any of its fields, a switch or a slider too.
    if (event.repeat || target.matches("input, select")) event.preventDefault();
    const signs = target.matches("body, .canvas, .grade input, .verdict input");
    if (signs && !event.repeat && !event.isComposing) sign?.click();
  }
  const isTyping = target === comment || target.matches("select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const keyed = document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  if (keyed) {
    event.preventDefault();
    press(keyed);
  }
});

if (sign) {
  for (const control of [...action, eyes]) control.addEventListener("change", changed);
  comment.addEventListener("input", () => {
    keepDraft(id, draft());
    if (comment.value.trim().length <= 1 || preview.matches(".yellow")) showOutcome();
  });
  outcome.addEventListener("change", () => (startReading(), changed()));
  for (const row of rows) {
    row.addEventListener("click", ({ target }) => {
      if (!target.matches("input")) return;
      own[target.name] = target.value;
      if (action.value !== "agree" || !fitsModel(row, target.value)) startReading();
      changed();
    });
  }
  document.getElementById("rest-absent")?.addEventListener("click", () => {
    for (const row of rows.filter((each) => !each.closest("details"))) own[nameOf(row)] ??= radiosOf(row)[0].value;
    startReading();
    changed();
    form.querySelector("[name=action]:checked").focus();
  });
  document.getElementById("discard")?.addEventListener("click", () => (dropDraft(id), location.reload()));
  form.addEventListener("submit", () => {
    keepDraft(id, { ...draft(), isSubmitted: true });
    sign.disabled = true; // a second press would meet its own verdict, as a conflict
  });
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  if (readDraft(id)) restore(readDraft(id));
  fill();
  showOutcome();
}
