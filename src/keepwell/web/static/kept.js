// What a tab keeps between pages: drafts, and the last answer of Ask.
//
// Each item belongs to the person who is signed in, and names a `source`, which is an address that answers 410 once
// the text that the item began with is erased. The storage ends with the tab.

const PREFIX = `keepwell:kept:${new URL("..", import.meta.url).pathname} `; // Several servers may share a host.
const { user } = document.body.dataset;

const everything = () => Object.entries(sessionStorage)
  .filter(([key]) => key.startsWith(PREFIX))
  .map(([key, item]) => [key.slice(PREFIX.length), JSON.parse(item)]);

export const items = () => new Map(everything().filter(([, item]) => item.user === user));
export const drop = (key) => sessionStorage.removeItem(PREFIX + key);
export let isOpen = Boolean(user); // This ends when the person signs out, or someone else signs in.

export function keep(key, item) {
  if (isOpen) sessionStorage.setItem(PREFIX + key, JSON.stringify({ ...item, user }));
}

/** Returns the status that a source answers with, or nothing if the server cannot be asked. */
export const statusOf = (source) => fetch(source, { redirect: "manual" }).then(({ status }) => status, () => {});

export function dropErased() {
  return Promise.all([...items()].map(async ([key, { source }]) => (await statusOf(source)) === 410 && drop(key)));
}

function dropAllBut(owner) {
  for (const [key, item] of everything()) if (item.user !== owner) drop(key);
}

export function close() {
  isOpen = false;
  dropAllBut(null);
}

// Each page tells the other tabs who is signed in, so that they stop showing an earlier person's words.
const tabs = new BroadcastChannel(PREFIX);
tabs.addEventListener("message", ({ data: signedIn }) => {
  dropAllBut(signedIn);
  if (!user || user === signedIn) return;
  isOpen = false;
  location.reload();
});
if (user) {
  dropAllBut(user);
  tabs.postMessage(user);
}
