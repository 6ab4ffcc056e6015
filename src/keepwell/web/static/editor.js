// A preview, tags at a click, and a warning before unsaved text is left behind.

const form = document.querySelector("#editor");
const preview = document.querySelector("#preview");
const toggle = form.querySelector('[aria-controls="preview"]');
let unsaved = "unsaved" in form.dataset;
let pause;

async function draw() {
  if (preview.hidden) return;
  const response = await fetch("/preview", { method: "POST", body: new URLSearchParams({ text: form.elements.text.value }) });
  preview.innerHTML = response.ok && !response.redirected ? await response.text() : "";
}

toggle.addEventListener("click", () => {
  toggle.ariaPressed = preview.hidden;
  preview.hidden = !preview.hidden;
  draw();
});

form.addEventListener("input", () => {
  unsaved = true;
  clearTimeout(pause);
  pause = setTimeout(draw, 250);
});

for (const button of form.querySelectorAll("[data-tag]")) {
  button.addEventListener("click", () => {
    const tags = form.elements.tags.value.split(",").map((tag) => tag.trim());
    form.elements.tags.value = [...new Set([...tags, button.textContent])].filter(Boolean).join(", ");
    unsaved = true;
  });
}

form.addEventListener("submit", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
