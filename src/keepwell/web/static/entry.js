// Suggestions for the other end of a relation, and a file's size checked before it is sent.

import { suggester } from "./requests.js";

const suggestions = document.querySelector("#suggestions");

const suggest = suggester(suggestions?.dataset.source, (entries, words) => {
  // The browser lists only options that hold what was typed, which a match by meaning may not.
  const option = ([id, label, standing]) => {
    return new Option(label.toLowerCase().includes(words.toLowerCase()) ? "" : words, `#${id} ${label}${standing && ` (${standing})`}`);
  };
  suggestions.replaceChildren(...entries.map(option));
});

document.querySelector('[list="suggestions"]')?.addEventListener("input", ({ target }) => {
  suggest(target.value.startsWith("#") ? "" : target.value);
});

document.querySelector("[data-max-bytes]")?.addEventListener("change", ({ target }) => {
  target.setCustomValidity(target.files[0]?.size > target.dataset.maxBytes ? target.dataset.limit : "");
  target.reportValidity();
});
