// Each call of mem0's npm client and of its provider for the Vercel AI SDK. test_clients.py runs this.

const assert = require("node:assert/strict");
assert.equal(process.env.MEM0_TELEMETRY, "false");
const { MemoryClient } = require("mem0ai");
const vercel = require("@mem0/vercel-ai-provider");
const { generateText } = require("ai");

const { KEEPWELL_URL: host, KEEPWELL_KEY: apiKey } = process.env;
const said = (content) => [{ role: "user", content }];

async function npmClient() {
  const client = new MemoryClient({ apiKey, host });
  const filters = { user_id: "ana" };
  const listed = async (options) => (await client.getAll({ filters, ...options })).results.map(({ memory }) => memory);
  const add = async (text, options) => (await client.add(said(text), options)).results[0].id;
  await client.ping();

  const first = await add("I am allergic to peanuts.", { userId: "ana", metadata: { meal_time: "noon" } });
  const second = await add("I live in Oslo.", { userId: "ana", agentId: "guide" });
  await add("I am allergic to milk.", { userId: "raj" });
  const [best, ...others] = (await client.search("What is my allergy?", { filters, topK: 1 })).results;
  assert.deepEqual([best.id, best.userId, best.metadata, others], [first, "ana", { meal_time: "noon" }, []]);
  assert.deepEqual(await listed({ page: 2, pageSize: 1 }), ["I am allergic to peanuts."]);

  await client.update(second, { text: "I live in Bergen." });
  await client.batchUpdate([{ memoryId: second, text: "I live in Rome." }]);
  assert.equal((await client.get(second)).memory, "I live in Rome.");
  assert.deepEqual((await client.history(second)).map(({ event }) => event), ["ADD", "UPDATE", "UPDATE"]);
  assert.deepEqual((await client.users({ page: 1, pageSize: 2 })).results.map(({ name }) => name), ["ana", "raj"]);

  await assert.rejects(client.deleteAll({ filters }), /must be an object/);
  await assert.rejects(client.getWebhooks(), /does not offer/);
  await client.delete(first);
  await assert.rejects(client.get(first), { name: "MemoryNotFoundError" });
  await client.batchDelete([second]);
  await add("I like tea.", { userId: "ana" });
  await client.deleteAll({ userId: "ana" });
  assert.deepEqual(await listed({ filters: { user_id: "*" } }), ["I am allergic to milk."]);
  await add("I like tea.", { userId: "ana" });
  await client.deleteUser({ entity_type: "user", entity_id: "raj" });
  await client.deleteUsers({ userId: "ana" });
  assert.equal((await client.users()).count, 0);
  console.log("npm client");
}

async function provider() {
  const config = { host, mem0ApiKey: apiKey, user_id: "mei" };
  const picture = { type: "file", mediaType: "image/png", data: "AAAA" };
  await vercel.addMemories(said([{ type: "text", text: "My cat is called Miso." }, picture]), config);
  const question = "What is my cat called?";
  assert.equal((await vercel.getMemories(question, config))[0].memory, "My cat is called Miso.");
  assert.equal((await vercel.searchMemories(question, config)).results.length, 1);
  assert.match(await vercel.retrieveMemories(question, config), /Miso/);
  assert.equal(await vercel.retrieveMemories(question, { ...config, user_id: "raj" }), "");

  // The language model is a stand-in that repeats its prompt, so no request leaves this process.
  const fetch = async (_, { body }) =>
    Response.json({ choices: [{ index: 0, message: { role: "assistant", content: body }, finish_reason: "stop" }] });
  const mem0 = vercel.createMem0({ provider: "groq", apiKey: "none", mem0Config: config, config: { baseURL: host, fetch } });
  const { text } = await generateText({ model: mem0("small", config), prompt: question, maxRetries: 0 });
  assert.match(text, /Memory: My cat is called Miso/);
  console.log("Vercel provider");
}

npmClient().then(provider);
