// An OpenID Connect provider on loopback. A POST to /control sets its people, rotates its key, or spoils its answers.
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [library, redirect] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(library));
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const people = {};
let fault = {};
let key;

function spoiled(token) {
  const [header, body] = token.split(".");
  const claims = { ...JSON.parse(Buffer.from(body, "base64url")), ...fault.claims };
  const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), fault.signature ? newKey() : key).toString("base64url")}`;
}

function withNewKey() {
  key = newKey();
  const made = new Provider(issuer, {
    clients: [{ client_id: "keepwell", client_secret: "s3cret/+ =", redirect_uris: [redirect] }],
    jwks: { keys: [{ ...key.export({ format: "jwk" }), kid: randomUUID() }] },
    claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
    cookies: { keys: ["test"] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  made.use(async (context, next) => {
    await next();
    if (context.body?.id_token && (fault.claims || fault.signature)) context.body.id_token = spoiled(context.body.id_token);
  });
  return made;
}

let provider = withNewKey();

async function interact(request, response) {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<link rel="icon" href="data:,"><form method="post"><input name="login"><button>Go</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("login");
  if (!people[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: "keepwell" });
  grant.addOIDCScope("openid email profile groups");
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

server.on("request", async (request, response) => {
  if (request.url === "/control") {
    const asked = await json(request);
    Object.assign(people, asked.people);
    fault = asked.fault ?? {};
    if (asked.rotate) provider = withNewKey();
    return response.end();
  }
  if (fault.down && request.url.startsWith(fault.down)) return request.socket.destroy();
  return request.url.startsWith("/interaction/") ? interact(request, response) : provider.callback()(request, response);
});
console.log(`ready ${issuer}`);
