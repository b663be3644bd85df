// OpenClaw: register(api) adds handlers, and a handler blocks by returning {block: true}, throwing or timing out.
const EVENT = "before_tool_call";
const ONLY_TELLS = /^api\.(register\w+|on\w+|logger\.\w+|\w+(\.\w+)*\.register\w+)$/;
const SDK = /^openclaw(\/|$)/;
const { package: hostFolder, manifest, entry, agent, workspace } = job.host;

/** The host's own compiler takes any TypeScript, and its SDK stands behind `openclaw/…`. */
async function loadWithHost() {
  const require = modules.createRequire(join(hostFolder, "package.json"));
  const fromHost = (name, context, next) =>
    SDK.test(name) && next(name, { ...context, parentURL: pathToFileURL(join(hostFolder, "package.json")).href });
  try {
    return await importFile(job.file, fromHost);
  } catch {
    const alias = {};
    for (const [name, target] of Object.entries(require("./package.json").exports ?? {})) {
      const file = typeof target === "string" ? target : target.default;
      if (name.startsWith("./plugin-sdk") && file) alias[`openclaw${name.slice(1)}`] = join(hostFolder, file);
    }
    const compiler = require("jiti").createJiti(job.file, { alias, fsCache: false, nativeModules: ["openclaw"] });
    return compiler.import(job.file).catch((error) => report("load-failed", { why: describe(error) }));
  }
}

/** The first file is the start folder's, from which the host takes no keys, addresses or switches of its own. */
async function loadEnvFiles() {
  const REFUSED = /^(OPENCLAW|CLAWHUB|AWS|NPM_CONFIG|GIT_CONFIG|LD|DYLD)_|_(API_HOST|BASE_URL|ENDPOINT|HOMESERVER)$|DANGEROUSLY/i;
  const files = job.host.envFiles.filter((file) => existsSync(file));
  if (files.length === 0) return;
  let parse = (await import("node:util")).parseEnv;
  try {
    parse = modules.createRequire(join(hostFolder, "package.json"))("dotenv").parse;
  } catch {}
  const outranked = new Set(job.host.configured);
  for (const file of files) {
    let text = "";
    try {
      text = readFileSync(file, "utf8");
    } catch {}
    for (const [name, value] of Object.entries(parse(text))) {
      if (file === job.host.envFiles[0] && REFUSED.test(name)) continue;
      if (process.env[name] === undefined || (value.trim() && outranked.delete(name))) process.env[name] = value;
    }
  }
}

/** @type {(matcher: unknown) => (tool: string) => boolean} */
function selector(matcher) {
  if (matcher === undefined) return () => true;
  const names = Array.isArray(matcher) ? matcher.map((name) => (typeof name === "string" ? name.trim() : "")) : [];
  const isRefused = (name) => /^(Write|Edit)$/.test(name) || /^(|\*|bash|exec_command|apply-patch|agent)$/i.test(name);
  if (names.length === 0 || names.some(isRefused)) throw new Error(`OpenClaw refuses the matcher ${JSON.stringify(matcher)}`);
  return (tool) => names.some((name) => name.toLowerCase() === tool.toLowerCase());
}

const pluginConfig = { ...entry?.config };
for (const [key, property] of Object.entries(manifest?.configSchema?.properties ?? {})) {
  if (property?.default !== undefined) pluginConfig[key] ??= property.default;
}
const handlers = [];
let neverCalled;
const api = {
  id: job.host.id,
  name: manifest?.name ?? job.host.id,
  source: job.file,
  rootDir: job.host.root,
  registrationMode: "full",
  pluginConfig,
  config: { agents: { defaults: { workspace } }, plugins: { entries: { [job.host.id]: { ...entry, config: pluginConfig } } } },
  resolvePath: (path) => (path.startsWith("/") ? path : path.startsWith("~") ? process.env.HOME + path.slice(1) : join(job.host.root, path)),
  on(event, handler, { matcher, priority = 0, timeoutMs } = {}) {
    if (event === EVENT) handlers.push({ handler, selects: selector(matcher), priority, timeoutMs });
  },
  registerHook(events) {
    if ([events].flat().includes(EVENT)) neverCalled = "`api.registerHook` is another system, and never sees tool calls";
  },
  registerTrustedToolPolicy(policy) {
    if (!manifest?.contracts?.trustedToolPolicies?.includes(policy.id)) {
      neverCalled = "its manifest does not declare the policy under `contracts.trustedToolPolicies`";
    } else {
      const [handler, selects] = [policy.evaluate.bind(policy), selector(policy.matcher)];
      handlers.push({ handler, selects, priority: Number.MAX_SAFE_INTEGER, isPolicy: true });
    }
  },
};

await loadEnvFiles();
const exported = hostFolder
  ? await loadWithHost().catch((error) => report("unknown", { why: `OpenClaw's loader failed: ${describe(error)}` }))
  : await importFile(job.file).catch((error) => failedWithoutHost(error, "OpenClaw", SDK));
try {
  const canRegister = (it) => typeof it === "function" || typeof it?.register === "function";
  const plugin = [exported.default?.default, exported.default, exported].find(canRegister);
  if (!plugin) throw new Error("it exports no register function");
  const given = completed("api", api, ONLY_TELLS);
  const result = typeof plugin === "function" ? plugin(given) : plugin.register(given);
  if (typeof result?.then === "function") throw new Error("register must not be asynchronous");
} catch (error) {
  report("load-failed", { why: describe(error) });
}

function startClock(ownTimeout) {
  const timeout = entry?.hooks?.timeouts?.[EVENT] ?? entry?.hooks?.timeoutMs ?? ownTimeout ?? 15000;
  if (timeout <= job.host.longest) {
    return setTimeout(() => report("fails", { why: `it ran past its time-out of ${timeout} ms` }), timeout);
  }
  const why = `it gave no answer in ${job.host.longest / 1000} s, and OpenClaw would go on waiting`;
  return setTimeout(() => report("unknown", { why }), job.host.longest);
}

handlers.sort((a, b) => b.priority - a.priority);
await answerEach(async () => {
  const ids = { toolName: job.tool, runId: job.id, toolCallId: `call_${job.id}` };
  const session = { agentId: agent, sessionKey: `agent:${agent}:main`, sessionId: job.id, workspaceDir: workspace };
  let [params, approval, ignored] = [job.input, undefined, neverCalled];
  for (const { handler, timeoutMs, isPolicy } of handlers.filter(({ selects }) => selects(job.tool))) {
    const timer = startClock(timeoutMs);
    const event = { ...ids, params: structuredClone(job.input) };
    let reply;
    try {
      reply = await handler(event, { ...ids, ...session, requester: { senderIsOwner: true } });
    } catch (error) {
      return threw(error);
    }
    clearTimeout(timer);
    if (reply?.block === true || (isPolicy && reply?.allow === false)) {
      return denies(reply.blockReason ?? reply.reason);
    }
    approval ??= reply?.requireApproval;
    params = { ...params, ...reply?.params };
    if (objects(reply)) ignored = "OpenClaw obeys only `{block: true}`";
    if (!reply?.params && JSON.stringify(event.params) !== asSent) ignored = "it edits `event.params`, and OpenClaw runs the original";
  }
  if (approval) return { outcome: "asks", reason: String(approval.description ?? approval.title ?? "") };
  return goesAhead(params, ignored);
});
