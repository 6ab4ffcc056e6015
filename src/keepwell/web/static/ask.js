// Shows an answer as it is written, and keeps it in the browser's history for whoever opens a source and comes back.

import { linesOf } from "./requests.js";

const form = document.querySelector("form.ask");
const { question, obsolete } = form.elements;
const [answer, offline, stopped, stop] = ["#answer", "#offline", "#stopped", "#stop"].map((id) => document.querySelector(id));
let running, asked;

/** Stores what the page shows. Browsers limit how often a page may do this, so it is not done for each word. */
function remember(finished) {
  history.replaceState({ ...asked, html: answer.innerHTML, finished }, "");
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
  // A refusal costs nothing, and the page that comes back says why.
  if (!response.ok || response.redirected) {
    history.replaceState(null, "");
    return form.submit();
  }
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
  asked = { question: question.value, obsolete: obsolete.checked };
  [offline.hidden, stopped.hidden, stop.hidden, answer.ariaBusy] = [true, true, false, true];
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

answer.addEventListener("click", () => stop.hidden || remember(false));

if (history.state?.html) {
  ({ question: question.value, obsolete: obsolete.checked, html: answer.innerHTML, finished: stopped.hidden } = history.state);
  settle();
}

question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
