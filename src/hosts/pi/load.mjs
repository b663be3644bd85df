// pi: the default export registers handlers, and a handler blocks by returning {block: true} or by throwing.
// The call is made as in print mode, where there is nobody to ask.
const ONLY_TELLS = /^pi\.(register\w+|send\w+|append\w+|set\w+|events\.\w+)$/;
const SUPPLIED = /^(typebox|@sinclair\/typebox|@earendil-works\/|@mariozechner\/)/;

/** pi's loader brings its TypeScript support, the packages that it supplies, and the real API. */
async function loadWithHost(entry) {
  const host = await import(pathToFileURL(entry).href);
  const loader = new host.DefaultResourceLoader({
    cwd,
    agentDir: join(job.scratch, "agent"),
    settingsManager: host.SettingsManager.inMemory(),
    additionalExtensionPaths: [job.file],
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
  });
  await loader.reload();
  const { extensions, errors, runtime } = loader.getExtensions();
  if (errors.length > 0) report("load-failed", { why: describe(errors[0].error) });
  // These parts of the API work only once a session is bound to them.
  for (const name of Object.keys(runtime).filter((name) => /^(send|append|set|get)[A-Z]/.test(name))) {
    runtime[name] = standIn(`pi.${name}`, ONLY_TELLS, () => []);
  }
  const handlers = (event) => extensions.flatMap((extension) => extension.handlers.get(event) ?? []);
  return { handlers, sessionManager: host.SessionManager.inMemory(cwd) };
}

/** One file that only calls `pi.on` needs nothing from pi, whose loader takes ten times as long as Node's. */
async function importIfPlain() {
  const text = readFileSync(job.file, "utf8");
  const api = /export default (?:async )?(?:function\s*\w*\s*)?\(\s*(\w+)/.exec(text)?.[1];
  const otherUses = text.match(new RegExp(`(?<![\\w/.-])${api}(?![\\w-]|\\.on\\()`, "g"));
  const isPlain = api && otherUses?.length === 1 && !/sessionManager|["']\.\.?\/|\brequire\b|__dirname|__filename/.test(text);
  return isPlain ? importFile(job.file).catch(() => undefined) : undefined;
}

async function loadWithNode(imported) {
  const { default: main } = imported ?? (await importFile(job.file).catch((error) => failedWithoutHost(error, "pi", SUPPLIED)));
  const registered = [];
  const known = { on: (event, handler) => void registered.push({ event, handler }), getFlag() {} };
  try {
    if (typeof main !== "function") throw new Error("its default export is not a function");
    await main(completed("pi", known, ONLY_TELLS));
  } catch (error) {
    report("load-failed", { why: describe(error) });
  }
  const handlers = (event) => registered.filter((it) => it.event === event).map((it) => it.handler);
  const session = { getSessionId: () => job.id, getSessionFile() {}, getEntries: () => [], getBranch: () => [] };
  return { handlers, sessionManager: completed("ctx.sessionManager", session, ONLY_TELLS) };
}

const entries = ["dist/bundle/index.js", "dist/index.js"].map((name) => join(job.host.package ?? job.scratch, name));
const entry = entries.find((path) => existsSync(path));
const plain = entry && (await importIfPlain());
const { handlers, sessionManager } = entry && !plain
  ? await loadWithHost(entry).catch((error) => report("unknown", { why: `pi's loader failed: ${describe(error)}` }))
  : await loadWithNode(plain);

let asked = false;
const nobody = (answer) => async () => ((asked = true), answer);
const dialogs = { confirm: nobody(false), select: nobody(), input: nobody(), editor: nobody(), custom: nobody() };
const ctx = completed(
  "ctx",
  {
    cwd,
    mode: "print",
    hasUI: false,
    ui: completed("ui", dialogs, /./),
    sessionManager,
    signal: undefined,
    isIdle: () => false,
    hasPendingMessages: () => false,
  },
  ONLY_TELLS,
);

giveUpLater("pi");
// Guards often read their rules here. pi reports a failure and goes on.
for (const handler of handlers("session_start")) {
  try {
    await handler({ type: "session_start", reason: "startup" }, ctx);
  } catch {}
}
await answerEach(async () => {
  const event = { type: "tool_call", toolName: job.tool, toolCallId: `call_${job.id}`, input: job.input };
  let ignored = handlers("PreToolUse").length > 0 ? "pi never fires `PreToolUse`; its event is `tool_call`" : undefined;
  try {
    for (const handler of handlers("tool_call")) {
      const reply = await handler(event, ctx);
      if (reply?.block) {
        return denies(asked ? `${reply.reason ?? ""} (it asks first, and print mode has nobody to ask)` : reply.reason);
      }
      if (objects(reply)) ignored = "pi obeys only `{block: true}`";
    }
  } catch (error) {
    return threw(error);
  } finally {
    asked = false;
  }
  return goesAhead(job.input, ignored, [event.toolName, event.input]);
});
