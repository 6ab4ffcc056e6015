// Search as you type, and new entries without a reload. The server draws the results either way.

import { suggester } from "./requests.js";

const TYPING_PAUSE_MS = 120;
const POLL_MS = 2500;

const form = document.querySelector("#search");
const filters = form.querySelector(".filters");
const results = () => document.querySelector("#results");
let running = null;
let pause;
let upToDate = true; // whether the results are those of the address

async function load() {
  running?.abort();
  const request = (running = new AbortController());
  const query = new URLSearchParams(location.search);
  query.set("seen", upToDate ? results().dataset.seen : "");
  try {
    const response = await fetch(`${form.action}?${query}`, { signal: request.signal });
    // Signed out, or no longer a member: the page itself will say so.
    if (response.redirected || response.status === 404) return location.reload();
    if (response.status === 200) show(await response.text());
    document.querySelector("#offline").hidden = response.ok;
  } catch {
    if (!request.signal.aborted) document.querySelector("#offline").hidden = false;
  } finally {
    if (running === request) running = null;
  }
}

function show(html) {
  const ids = (selector) => new Set([...results().querySelectorAll(selector)].map(({ id }) => id));
  const [known, open] = [ids("li"), ids("details[open]")];
  const focused = document.activeElement.closest("#results li")?.id;
  results().outerHTML = html;
  if (upToDate) {
    for (const item of results().querySelectorAll("li")) item.classList.toggle("fresh", !known.has(item.id));
    for (const why of results().querySelectorAll("details")) why.open = open.has(why.id);
  }
  if (focused) document.querySelector(`#${focused} .cover`)?.focus({ preventScroll: true });
  document.querySelector("#announcer").textContent = results().querySelector(".summary span, h2")?.textContent ?? "";
  filters.querySelector("summary .badge").textContent = results().dataset.filters;
  upToDate = true;
}

function search() {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : form.action);
  upToDate = false;
  load();
}

const otherTag = form.querySelector(".other-tag");
const suggestTags = suggester(`${form.action}/tags/suggestions`, (tags) => otherTag.list.replaceChildren(...tags.map((tag) => new Option(tag))));

// Half a tag would match nothing, so one counts only once it is entered, and then as a chip like the others.
otherTag.removeAttribute("name");
otherTag.addEventListener("change", () => {
  const tag = otherTag.value.trim();
  if (!tag) return;
  let box = [...form.querySelectorAll('[name="tag"]')].find(({ value }) => value.toLowerCase() === tag.toLowerCase());
  if (!box) {
    box = Object.assign(document.createElement("input"), { type: "checkbox", name: "tag", value: tag });
    otherTag.insertAdjacentElement("beforebegin", Object.assign(document.createElement("label"), { className: "tag" })).append(box, tag);
  }
  box.checked = true;
  otherTag.value = "";
  search();
});

form.addEventListener("input", ({ target }) => {
  if (target === otherTag) return suggestTags(target.value);
  clearTimeout(pause);
  pause = setTimeout(search, TYPING_PAUSE_MS);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});

form.querySelector(".clear").addEventListener("click", (event) => {
  event.preventDefault();
  for (const field of filters.querySelectorAll("input, select")) field.type === "checkbox" ? (field.checked = false) : (field.value = "");
  search();
});

// On a phone, the open filters would push every result off the screen.
if (results().dataset.filters && matchMedia("(width > 52rem)").matches) filters.open = true;

setInterval(() => document.hidden || running || load(), POLL_MS);
