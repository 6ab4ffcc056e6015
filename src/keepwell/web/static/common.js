// What every page has. Each of these is a convenience: the pages work without it.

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
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  // A snapshot of a large scope takes seconds, in which a second click would take another.
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = true;
  setTimeout(() => (event.target.ariaBusy = null), BUSY_MS);
});

addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const search = document.querySelector('[aria-keyshortcuts="/"]');
  if (key === "/" && search && !target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  }
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) target.form.requestSubmit();
});

const zone = document.querySelector('input[type="hidden"][name="time_zone"]');
if (zone) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;

const shownOnce = document.querySelector("[data-reload]");
if (shownOnce) history.replaceState(null, "", shownOnce.dataset.reload);

const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 2;

document.querySelector("[aria-invalid]")?.focus();

// A person can type before the page's own script has arrived. By this event it has, and is told.
document.addEventListener("DOMContentLoaded", () => {
  for (const field of document.querySelectorAll(":is(input, textarea):read-write")) {
    if (field.value !== field.defaultValue) field.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
