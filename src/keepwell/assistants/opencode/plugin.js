// Keepwell's hooks for opencode. `keepwell setup` wrote this file, and `keepwell setup --undo` removes it.
import { execFile } from "node:child_process";

const [program, ...options] = ["keepwell"];
const FILE_TOOLS = new Set(["read", "edit", "write", "patch", "apply_patch"]);
const started = new Set();

// A hook must never get in the way, so any failure gives an empty text.
function hook(event, cwd, session_id, sent) {
  return new Promise((resolve) => {
    const words = options.map((word) => (word === "EVENT" ? event : word));
    const child = execFile(program, words, { timeout: 10_000 }, (error, text) => resolve(error ? "" : text.trim()));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ cwd, session_id, ...sent }));
  });
}

async function beforePrompt(cwd, id, prompt) {
  const brief = started.has(id) ? "" : await hook("session-start", cwd, id, { source: "resume" });
  started.add(id);
  return [brief, await hook("prompt", cwd, id, { prompt })].filter(Boolean).join("\n\n");
}

const afterTool = (cwd, id, tool, tool_input) => (FILE_TOOLS.has(tool) ? hook("file", cwd, id, { tool_input }) : "");

export default {
  id: "keepwell",

  // Version 1 calls this.
  server: async ({ directory }) => ({
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await beforePrompt(directory, sessionID, typed.map((part) => part.text).join("\n"));
      const id = `${parts.at(-1)?.id ?? "prt_"}k`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const text = await afterTool(directory, sessionID, tool, args);
      if (text) result.output += `\n\n${text}`;
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") await hook("turn-end", directory, event.properties.sessionID);
    },
  }),

  // Version 2 calls this. Late releases of version 1 do too, but with no location.
  async setup(context) {
    const directory = context.location?.directory;
    if (!directory) return;
    const told = new Map();
    await context.session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await beforePrompt(directory, sessionID, prompt.text);
      if (text) told.set(sessionID, [...(told.get(sessionID) ?? []), text]);
    });
    await context.session.hook("context", ({ sessionID, system }) => {
      for (const text of told.get(sessionID) ?? []) system.push({ type: "text", text });
    });
    await context.tool.hook("execute.after", async (event) => {
      const text = event.result && (await afterTool(directory, event.sessionID, event.tool, event.input));
      const { content = [] } = event.result ?? {};
      if (text) event.result.content = Array.isArray(content) ? [...content, { type: "text", text }] : `${content}\n\n${text}`;
    });
    await context.session.hook("experimental.idle", ({ sessionID }) => hook("turn-end", directory, sessionID));
  },
};
