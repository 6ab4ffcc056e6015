// Suggestions for the other end of a relation, and a file's size checked before it is sent.

const suggestions = document.querySelector("#suggestions");
let pause;

async function suggest(words) {
  const response = await fetch(`${suggestions.dataset.source}?${new URLSearchParams({ q: words })}`);
  if (!response.ok || response.redirected) return;
  // The browser lists only options that hold what was typed, which a match by meaning may not.
  const option = (entry) => new Option(entry.toLowerCase().includes(words.toLowerCase()) ? "" : words, entry);
  suggestions.replaceChildren(...(await response.json()).map(option));
}

document.querySelector('[list="suggestions"]')?.addEventListener("input", ({ target }) => {
  clearTimeout(pause);
  if (!target.value.startsWith("#")) pause = setTimeout(suggest, 150, target.value);
});

document.querySelector("[data-max-bytes]")?.addEventListener("change", ({ target }) => {
  target.setCustomValidity(target.files[0]?.size > target.dataset.maxBytes ? target.dataset.limit : "");
  target.reportValidity();
});
