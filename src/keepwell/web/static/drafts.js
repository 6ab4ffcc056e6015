// Nobody loses what they type in a form that takes long text.
//
// Such a form has `data-draft`. The tab keeps all of its fields together, the hidden ones too, so a text that comes
// back still names the version that it was written for. A script sends the form, so a failure leaves it on the screen.

import * as kept from "./kept.js";
import { forgetPlace, reveal } from "./place.js";

const messages = document.querySelector("#draft-messages");
const message = (name) => messages.content.querySelector(`.${name}`).cloneNode(true);
const forms = (within = document) => [...within.querySelectorAll("form[data-draft]")];
function keyOf(form) {
  const { pathname, searchParams } = new URL(form.action, location);
  return `${pathname} ${form.dataset.draft} ${searchParams.get("user") ?? ""}`.trim();
}
const valuesOf = (form) => String(new URLSearchParams(new FormData(form)));
const here = () => location.pathname + location.search;
// A question is kept like a draft, but nothing is lost by leaving it.
const isPassing = (form) => "passing" in form.dataset;

const stored = new WeakMap(); // It holds each form's values as the server has them.
const isUnsaved = (form) => valuesOf(form) !== stored.get(form);
let isLeaving = false;

function store(form) {
  if (!isUnsaved(form)) return kept.drop(keyOf(form));
  const texts = [...form.querySelectorAll("textarea")].map(({ value }) => value).filter(Boolean);
  kept.keep(keyOf(form), { source: form.dataset.draft, page: here(), values: valuesOf(form), texts });
}

function restore(form, draft) {
  const values = new URLSearchParams(draft.values);
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = values.has(field.name, field.value);
    else if (values.has(field.name)) field.value = values.get(field.name);
  }
  if (isPassing(form) || !isUnsaved(form)) return;
  form.prepend(message("restored"));
  form.closest("details")?.setAttribute("open", "");
}

function adopt(form) {
  const untouched = form.cloneNode(true);
  untouched.reset();
  stored.set(form, "refused" in form.dataset ? null : valuesOf(untouched));
  const draft = kept.items().get(keyOf(form));
  if (draft && !isUnsaved(form)) restore(form, draft);
  store(form);
}

/** Shows each draft of this page whose form is gone, as it is for a writer who was removed, so that it can be copied. */
function showStranded() {
  for (const [key, { page, texts }] of kept.items()) {
    if (page !== here() || !texts?.length || forms().some((form) => keyOf(form) === key)) continue;
    const card = message("stranded");
    card.dataset.key = key;
    card.querySelector("code").textContent = texts.join("\n\n");
    document.querySelector("main > header, main > h1").after(card);
  }
}

/** Says in the form why it was not taken. `page` is the server's answer, if there was one. */
export function explain(form, page) {
  form.querySelector(".failed")?.remove();
  const banner = message("failed");
  const reason = page?.querySelector("main [role=alert]");
  if (reason) banner.lastElementChild.replaceChildren(...(reason.querySelector("span") ?? reason).childNodes);
  form.prepend(banner);
  form.closest("details")?.setAttribute("open", "");
  forgetPlace();
  reveal(form);
}

export const pageIn = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

async function send(form) {
  const [key, sent] = [keyOf(form), valuesOf(form)];
  const headers = { Accept: "text/html", "X-Requested-With": "fetch" };
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(sent), headers });
  if (response.status === 204) {
    stored.set(form, sent);
    store(form); // Whatever was typed during the wait is still a draft.
    const query = response.headers.get("Keepwell-Form-Query");
    if (query) history.replaceState(null, "", query);
    isLeaving = !isUnsaved(form);
    return location.assign(response.headers.get("Location"));
  }
  const page = await pageIn(response);
  if (!page.querySelector("form[data-refused]") || valuesOf(form) !== sent) return explain(form, page);
  // The server has drawn the form again, with the text and with what is wrong.
  kept.drop(key);
  document.querySelector("main").replaceWith(page.querySelector("main"));
  forms().forEach(adopt);
  document.dispatchEvent(new Event("redrawn"));
  forgetPlace();
  reveal();
}

document.addEventListener("input", ({ target }) => target.form?.dataset.draft && store(target.form));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (form.action === new URL("../logout", import.meta.url).href) return addEventListener("pagehide", kept.close);
  if (!form.dataset.draft) return (isLeaving = form.method === "post"); // The drafts are there when the page returns.
  event.preventDefault();
  await send(form).catch(() => explain(form));
  if (!isLeaving) form.ariaBusy = null;
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-discard]");
  if (!control) return;
  const [form, card] = [control.closest("form"), control.closest(".stranded")];
  if ((card || isUnsaved(form)) && !confirm(messages.dataset.discard)) return event.preventDefault();
  kept.drop(card ? card.dataset.key : keyOf(form));
  if (card) return card.remove();
  isLeaving = true;
  if (!control.href) location.reload();
});

// Closing the tab would end its drafts. Browsers allow this warning only on a page that was touched.
addEventListener("beforeunload", (event) => {
  if (!kept.isOpen || isLeaving || navigator.userActivation?.hasBeenActive === false) return;
  if (forms().some((form) => !isPassing(form) && isUnsaved(form))) event.preventDefault();
});

forms().forEach(adopt);
kept.dropErased().then(showStranded);
document.addEventListener("visibilitychange", () => document.hidden || kept.dropErased());
