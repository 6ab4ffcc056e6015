// After a form is sent, the page shows what went wrong or else returns to the row that the person was at.

const KEY = "keepwell:place";
const PINNED_MS = 6000;

const rows = () => [...document.querySelectorAll("main li:has(form), main form[method=post]:not(li form)")];

/** Brings a refusal, a warning or a new secret into view, and tells whether there is one. */
export function reveal(within = document) {
  const shown = (selector) => [...within.querySelectorAll(selector)].find((each) => each.checkVisibility());
  const found = shown("main [aria-invalid]") ?? shown("main [role=alert], main .secret");
  if (!found) return false;
  if (found.tabIndex < 0) found.tabIndex = -1;
  found.focus({ preventScroll: true });
  found.scrollIntoView({ block: "center" });
  return true;
}

export function rememberPlace(form) {
  const row = form.closest("li") ?? form;
  const place = { path: location.pathname, index: rows().indexOf(row), top: row.getBoundingClientRect().top };
  sessionStorage.setItem(KEY, JSON.stringify(place));
}

export const forgetPlace = () => sessionStorage.removeItem(KEY);

export function returnToPlace() {
  const place = JSON.parse(sessionStorage.getItem(KEY));
  forgetPlace();
  if (!place || reveal() || place.path !== location.pathname) return;
  // If the row is gone, the next one has taken its place.
  const row = rows()[place.index] ?? rows().at(-1);
  if (!row) return;
  [...row.querySelectorAll("button")].find((each) => each.checkVisibility())?.focus({ preventScroll: true });
  scrollBy(0, row.getBoundingClientRect().top - place.top);
  const notice = document.querySelector(".notice");
  notice?.classList.add("pinned");
  setTimeout(() => notice?.classList.remove("pinned"), PINNED_MS);
}
