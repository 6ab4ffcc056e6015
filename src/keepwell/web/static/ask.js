// Shows an answer as it is written.

import { linesOf } from "./requests.js";

const form = document.querySelector("form.ask");
const answer = document.querySelector("#answer");
const offline = document.querySelector("#offline");
let running;

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  running?.abort();
  const { signal } = (running = new AbortController());
  offline.hidden = answer.ariaBusy = true;
  try {
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(form.action, { method: "POST", body, signal, headers: { Accept: "application/x-ndjson" } });
    // A refusal costs nothing, and the page that comes back says why.
    if (!response.ok || response.redirected) return form.submit();
    for await (const { html, text } of linesOf(response)) {
      if (html === undefined) answer.querySelector(".writing").append(text);
      else answer.innerHTML = html;
    }
  } catch {
    offline.hidden = signal.aborted;
  }
  answer.ariaBusy = signal.aborted;
});

form.elements.question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
