// Shows an answer as it is written. The tab keeps it for as long as the entries behind it stay as they are.

import { explain, pageIn } from "./drafts.js";
import * as kept from "./kept.js";
import { linesOf } from "./requests.js";

const POLL_MS = 2500;

const form = document.querySelector("form.ask");
const { question } = form.elements;
const [answer, offline, stopped, outdated, stop] = ["#answer", "#offline", "#stopped", "#outdated", "#stop"].map((id) => document.querySelector(id));
const key = `answer ${location.pathname} ${new URLSearchParams(location.search).get("user") ?? ""}`.trim();
const source = () => answer.querySelector("[data-source]")?.dataset.source;
let running;

function remember(finished) {
  if (source()) kept.keep(key, { source: source(), html: answer.innerHTML, finished });
}

/** Ends the look of an answer that is still being written. Whatever was written stays. */
function settle() {
  const writing = answer.querySelector(".writing");
  writing?.textContent ? writing.classList.replace("writing", "unfinished") : writing?.remove();
  if (document.activeElement === stop) question.focus();
  [stop.hidden, answer.ariaBusy] = [true, null];
}

async function ask(signal) {
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch(form.action, { method: "POST", body, signal, headers: { Accept: "application/x-ndjson" } });
  if (!response.ok) return explain(form, await pageIn(response));
  for await (const { html, text } of linesOf(response)) {
    if (html === undefined) answer.querySelector(".writing").append(text);
    else {
      answer.innerHTML = html;
      remember(!answer.querySelector(".writing"));
    }
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  running?.abort();
  const { signal } = (running = new AbortController());
  answer.replaceChildren();
  kept.drop(key);
  form.querySelector(".failed")?.remove();
  [offline.hidden, stopped.hidden, outdated.hidden, stop.hidden, answer.ariaBusy] = [true, true, true, false, true];
  await ask(signal).catch(() => signal.aborted || (offline.hidden = false));
  if (!signal.aborted) settle();
});

// The server stops the model when this request ends.
stop.addEventListener("click", () => {
  running.abort();
  settle();
  stopped.hidden = false;
  remember(false);
});

addEventListener("pagehide", () => stop.hidden || remember(false));

async function takeDownIfOutdated() {
  const checked = source();
  if (!checked || document.hidden || (await kept.statusOf(checked)) !== 410 || checked !== source()) return;
  running?.abort();
  answer.replaceChildren();
  kept.drop(key);
  settle();
  [outdated.hidden, stopped.hidden] = [false, true];
}

async function showEarlierAnswer() {
  const earlier = kept.items().get(key);
  const status = earlier && (await kept.statusOf(earlier.source));
  if (running) return;
  outdated.hidden = status !== 410;
  if (status !== 204) return;
  [answer.innerHTML, stopped.hidden] = [earlier.html, earlier.finished];
  settle();
}

showEarlierAnswer();
setInterval(takeDownIfOutdated, POLL_MS);
document.addEventListener("visibilitychange", takeDownIfOutdated);

question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
