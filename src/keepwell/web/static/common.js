// What every page has. Each of these is a convenience: the pages work without it.

import { rememberPlace, returnToPlace } from "./place.js";

const BUSY_MS = 10_000; // a page is not told when a person stops its loading

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // The clipboard API needs HTTPS or localhost.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) return;
  }
  const label = button.querySelector("span");
  button.dataset.label ??= label.textContent;
  label.textContent = button.dataset.copy;
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy]");
  if (button) copy(button);
});

document.addEventListener("submit", (event) => {
  const { confirm: question, confirmIf: field } = event.target.dataset;
  if (question && (!field || event.target.elements[field].value.trim()) && !confirm(question)) event.preventDefault();
  // A snapshot of a large scope takes seconds, in which a second click would take another.
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  rememberPlace(event.target);
  event.target.ariaBusy = true;
  setTimeout(() => (event.target.ariaBusy = null), BUSY_MS);
});

// A page that the browser has kept in memory may show what was erased since, or what belongs to someone who has left.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const search = document.querySelector('[aria-keyshortcuts="/"]');
  if (key === "/" && search && !target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  }
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) target.form.requestSubmit();
  const stops = [search, ...document.querySelectorAll(".cover, .finder a")];
  const next = stops.includes(target) && stops[stops.indexOf(target) + { ArrowDown: 1, ArrowUp: -1 }[key]];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

const zone = document.querySelector('input[type="hidden"][name="time_zone"]');
if (zone) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;

// Reloading a form's answer, or going back to it, would send the form again. It leads to the form's own page instead.
if ("posted" in document.body.dataset && document.referrer.startsWith(`${location.origin}/`)) history.replaceState(null, "", document.referrer);

const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 2;

returnToPlace();

// A person can type before the page's own script has arrived. By this event it has, and is told.
document.addEventListener("DOMContentLoaded", () => {
  for (const field of document.querySelectorAll(":is(input, textarea):read-write")) {
    if (field.value !== field.defaultValue) field.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
