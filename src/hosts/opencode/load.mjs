// OpenCode: each plugin function returns an object of handlers, and a handler blocks by throwing.
const isBun = Boolean(process.versions.bun);
const ONLY_TELLS = /^client\.(app\.log|tui\.\w+)$/;

function pluginFunctions(exported) {
  const main = exported.default;
  if (main && typeof main === "object" && ("id" in main || "server" in main || "tui" in main)) {
    if (!main.id && !job.host.isPackage) throw new Error("its default export has no id");
    if (typeof main.server !== "function") throw new Error("its default export has no server function");
    return [main.server];
  }
  const found = new Set();
  for (const [name, value] of Object.entries(exported)) {
    const plugin = typeof value === "function" ? value : value?.server;
    if (typeof plugin !== "function") throw new Error(`the export ${name} is not a function`);
    found.add(plugin);
  }
  return found;
}

function unlessItNeedsBun(error) {
  if (isBun || !/\bBun is not defined/.test(describe(error))) return;
  report("unknown", { why: "it uses Bun, and OpenCode is not installed" });
}

const exported = await importFile(job.file).catch((error) => {
  if (!isBun) failedWithoutHost(error, "OpenCode", /^bun\b/);
  report("load-failed", { why: describe(error) });
});
const context = {
  client: standIn("client", ONLY_TELLS, async () => ({})),
  project: { id: job.id, worktree: job.host.worktree, vcs: existsSync(join(job.host.worktree, ".git")) ? "git" : undefined },
  directory: job.host.directory,
  worktree: job.host.worktree,
  serverUrl: new URL("http://localhost:4096"),
  experimental_workspace: { register() {} },
  $: isBun ? Bun.$ : standIn("$", ONLY_TELLS),
};
const plugins = [];
try {
  for (const plugin of pluginFunctions(exported)) plugins.push(await plugin(context, job.host.options ?? undefined));
} catch (error) {
  unlessItNeedsBun(error);
  // The host keeps the handlers that it got before the failure.
  if (!plugins.some((plugin) => plugin?.["tool.execute.before"])) report("load-failed", { why: describe(error) });
}

giveUpLater("OpenCode");
const { config } = job.host;
const permissions = () => JSON.stringify([config.permission, config.tools, config.default_agent, config.agent?.build?.permission]);
const asWritten = permissions();
for (const plugin of plugins) {
  try {
    await plugin?.config?.(config);
  } catch {}
}
await answerEach(async () => {
  const compact = job.id.replaceAll("-", "");
  const call = { tool: job.tool, sessionID: `ses_${compact}`, callID: `call_${compact}` };
  const output = { args: job.input };
  let ignored = plugins.some((plugin) => plugin?.["permission.ask"]) ? "OpenCode never calls `permission.ask`" : undefined;
  try {
    for (const plugin of plugins) {
      const handler = plugin?.["tool.execute.before"];
      if (objects(await handler?.(call, output))) ignored = "OpenCode ignores what a handler returns; only a throw blocks";
    }
  } catch (error) {
    unlessItNeedsBun(error);
    return threw(error);
  }
  if (output.args !== job.input) ignored = "it replaced `output.args`, and OpenCode runs the original object";
  if (asWritten.includes('"deny"')) {
    if (permissions() !== asWritten) report("unknown", { why: "its `config` handler changes the permissions" });
    if (plugins.some((plugin) => plugin?.tool?.[job.tool])) report("unknown", { why: `it replaces the tool \`${job.tool}\`` });
  }
  return goesAhead(job.input, ignored, [call.tool, output.args]);
});
