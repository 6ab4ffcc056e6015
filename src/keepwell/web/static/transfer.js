// An import with a progress bar. The files stay chosen, so that the plan can be followed by the import.

import { linesOf } from "./requests.js";

const root = document.querySelector("#import");
const form = root.querySelector("form");
const [progress, offline, report] = ["#progress", "#offline", "#report"].map((id) => root.querySelector(id));
const bar = progress.querySelector("progress");
const pickers = [...form.elements.files];
const rules = JSON.parse(root.dataset.rules);
const companions = new RegExp(rules.companions);
const isWanted = (path) => rules.extensions.includes(path.split(".").at(-1).toLowerCase()) || companions.test(path);

/** Return the files by path. One that the server would skip goes as a name alone, and a tool's folder as one name. */
function chosen() {
  const files = new Map();
  for (const file of pickers.flatMap((picker) => [...picker.files])) {
    const path = file.webkitRelativePath || file.name;
    const folders = path.split("/").slice(0, -1);
    const ignored = folders.findIndex((name) => rules.ignored.includes(name.toLowerCase()));
    if (ignored >= 0) files.set([...folders.slice(0, ignored + 1), "…"].join("/"), new Blob());
    else files.set(path, isWanted(path) ? file : new Blob());
  }
  return files;
}

function problemWith(files) {
  const bytes = [...files.values()].reduce((sum, file) => sum + file.size, 0);
  if (files.size > rules.maxFiles || bytes > rules.maxBytes) return root.dataset.limit;
  return files.size ? "" : root.dataset.none;
}

async function send(body) {
  const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/x-ndjson" } });
  // Signed out, or no longer a writer: the page itself will say so.
  if (response.redirected || [403, 404].includes(response.status)) return location.reload();
  for await (const { done, total, html } of linesOf(response)) {
    if (html) report.innerHTML = html;
    else if (total) bar.value = done / total;
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const files = chosen();
  pickers[0].setCustomValidity(problemWith(files));
  if (!progress.hidden || !form.reportValidity()) return;
  const body = new FormData();
  if (event.submitter?.name) body.set(event.submitter.name, event.submitter.value);
  if (form.elements.refresh.checked) body.set("refresh", "1");
  body.set("source", form.elements.source.value);
  for (const [path, file] of files) body.append("files", file, path);
  report.replaceChildren();
  bar.removeAttribute("value");
  [progress.hidden, offline.hidden] = [false, true];
  await send(body).catch(() => {}); // The lack of a report shows a failure, below.
  [progress.hidden, offline.hidden] = [true, report.hasChildNodes()];
});

form.addEventListener("change", () => {
  pickers[0].setCustomValidity("");
  report.replaceChildren();
});

form.elements.source.addEventListener("focus", async ({ target: { list } }) => {
  // The field works without suggestions, so their failure needs no message.
  const names = await fetch(list.dataset.source).then((response) => response.json()).catch(() => []);
  if (Array.isArray(names)) list.replaceChildren(...names.map((name) => new Option(name)));
});

addEventListener("beforeunload", (event) => progress.hidden || event.preventDefault());
