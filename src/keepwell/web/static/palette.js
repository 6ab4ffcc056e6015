// The command palette, the shortcuts and the theme. A command is a link or a button of the page, which it clicks.

import { suggester } from "./requests.js";

const SEQUENCE_MS = 1500;

const palette = document.querySelector("#palette");
const [field, list, note] = ["input", "ul", ".hint"].map((selector) => palette.querySelector(selector));
const help = document.querySelector("#shortcuts");
const letters = help.querySelector('[name="letters"]');

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const commands = [...document.querySelectorAll('[data-keys], [data-command], .tabs a, #menu a, #menu form button')]
  .sort((a, b) => !a.closest("main") - !b.closest("main"))
  .map((element) => ({ element, label: element.dataset.command || element.textContent.trim(), keys: element.dataset.keys }));
let [shown, chosen] = [[], 0];
let awaiting = false; // whether the entries that match what is typed are still to arrive
let entered = false; // whether Enter was pressed before they did

function choose(at) {
  chosen = (at + shown.length) % shown.length || 0;
  for (const [each, option] of [...list.children].entries()) option.ariaSelected = each === chosen;
  field.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  list.children[chosen]?.scrollIntoView({ block: "nearest" });
}

function show(found, at = 0) {
  shown = found;
  list.replaceChildren(...found.map(({ label, keys, aside }, each) => {
    const option = make("li", { role: "option", id: `command-${each}`, onclick: () => run(each) });
    option.append(make("span", { textContent: label }), keys ? make("kbd", { textContent: keys }) : make("small", { textContent: aside ?? "" }));
    return option;
  }));
  note.textContent = found.length || awaiting ? "" : note.dataset.none;
  choose(at);
}

function matching() {
  const words = folded(field.value).split(/\s+/);
  return commands.filter(({ label }) => words.every((word) => folded(label).includes(word)));
}

function run(at) {
  if (!shown[at]) return;
  palette.close();
  shown[at].element.click();
}

const suggest = suggester(palette.dataset.source, (entries) => {
  awaiting = false;
  const link = (id) => make("a", { href: `${palette.dataset.scope}/entries/${id}` });
  show([...matching(), ...entries.map(([id, label, standing]) => ({ element: link(id), label, aside: `${standing} #${id}` }))], chosen);
  if (entered && palette.open) run(chosen);
});

function update() {
  [awaiting, entered] = [Boolean(palette.dataset.scope && field.value.trim()), false];
  show(matching());
  if (palette.dataset.scope) suggest(field.value);
}

function open(dialog) {
  document.querySelector("dialog[open]")?.close();
  dialog.showModal();
  field.value = "";
  update();
}

field.addEventListener("input", update);
field.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || (!step && event.key !== "Enter")) return;
  event.preventDefault();
  entered = !step && !shown.length;
  step ? choose(chosen + step) : run(chosen);
});

function setLook(name, value) {
  document.documentElement.dataset[name] = value;
  for (const radio of document.querySelectorAll(`input[data-look="${name}"]`)) radio.checked = radio.value === value;
  const { theme, mode } = document.documentElement.dataset;
  fetch(new URL("../appearance", import.meta.url), { method: "POST", body: new URLSearchParams({ theme, mode, quietly: 1 }), keepalive: true });
}

document.addEventListener("click", ({ target }) => {
  const opens = target.closest("[data-opens]")?.dataset.opens;
  if (opens) open(document.getElementById(opens));
  if (target.dataset.look) setLook(target.dataset.look, target.value);
});

let last = { key: "", at: 0 };

document.addEventListener("keydown", (event) => {
  const { key, target, timeStamp } = event;
  if (key === "k" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    return palette.open ? palette.close() : open(palette);
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, dialog[open]") || !letters.checked) return;
  const sequence = timeStamp - last.at < SEQUENCE_MS && `${last.key} ${key}`;
  const command = [sequence, key].map((typed) => commands.find(({ keys }) => keys === typed)).find(Boolean);
  last = { key: command ? "" : key, at: timeStamp };
  command?.element.click();
});

for (const { label, keys } of commands.filter(({ keys }) => keys)) {
  help.querySelector("dl").append(make("dt", { textContent: label }), make("dd"));
  help.querySelector("dl").lastChild.append(make("kbd", { textContent: keys }));
}

for (const row of help.querySelectorAll("[data-needs-search]")) row.hidden = !document.querySelector('[aria-keyshortcuts="/"]');

// Speech input types letters, so they can be turned off.
letters.checked = !localStorage.getItem("no-letters");
letters.addEventListener("change", () => localStorage.setItem("no-letters", letters.checked ? "" : "1"));

if (/Mac|iP/.test(navigator.platform)) {
  for (const key of document.querySelectorAll("kbd")) key.textContent = key.textContent.replace("Ctrl", "⌘");
}
