// Two ways in which pages talk to the server.

export async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

const TYPING_PAUSE_MS = 120;

/** A function to call with what is typed. Once the typing pauses, `show` gets the suggestions for the latest of it. */
export function suggester(source, show) {
  let pause, running;
  async function ask(words, signal) {
    const response = await fetch(`${source}${source.includes("?") ? "&" : "?"}${new URLSearchParams({ q: words })}`, { signal });
    if (response.ok && !response.redirected) show(await response.json(), words);
  }
  return (words) => {
    clearTimeout(pause);
    running?.abort();
    const { signal } = (running = new AbortController());
    // A field works without suggestions, so their failure needs no message.
    if (words.trim()) pause = setTimeout(() => ask(words.trim(), signal).catch(() => {}), TYPING_PAUSE_MS);
  };
}
