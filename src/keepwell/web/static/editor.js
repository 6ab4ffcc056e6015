// A preview, and tags at a click.

import { suggester } from "./requests.js";

function start() {
  const form = document.querySelector("#editor");
  const preview = document.querySelector("#preview");
  const toggle = form.querySelector('[aria-controls="preview"]');
  let pause;

  async function draw() {
    if (preview.hidden) return;
    const response = await fetch(new URL("../preview", import.meta.url), { method: "POST", body: new URLSearchParams({ text: form.elements.text.value }) }).catch(() => {});
    preview.innerHTML = response?.ok && !response.redirected ? await response.text() : "";
  }

  toggle.addEventListener("click", () => {
    toggle.ariaPressed = preview.hidden;
    preview.hidden = !preview.hidden;
    draw();
  });

  form.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(draw, 250);
  });

  const chips = form.querySelector(".chips");
  const common = [...chips.children];
  const typedTags = () => form.elements.tags.value.split(",").map((tag) => tag.trim());
  let completing = false; // whether the chips are suggestions for the last tag, which one of them then replaces

  function offer(buttons) {
    completing = buttons !== common;
    chips.replaceChildren(...buttons);
  }

  const suggest = suggester(chips.dataset.source, (tags) => {
    offer(tags.map((tag) => Object.assign(document.createElement("button"), { type: "button", className: "tag", textContent: tag })));
  });

  form.elements.tags.addEventListener("input", () => {
    suggest(typedTags().at(-1));
    if (!typedTags().at(-1)) offer(common);
  });

  chips.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    const kept = typedTags().slice(0, completing ? -1 : undefined);
    form.elements.tags.value = [...new Set([...kept, target.textContent])].filter(Boolean).join(", ") + ", ";
    form.elements.text.dispatchEvent(new Event("input", { bubbles: true })); // This stores the draft.
    suggest("");
    if (!completing) return;
    offer(common);
    form.elements.tags.focus();
  });
}

start();
document.addEventListener("redrawn", start);
