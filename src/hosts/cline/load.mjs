// Cline: the default export has `hooks.beforeTool`, which blocks by returning {skip: true} or {stop: true}.
limitCalls(4000, "it took over 4 s to load, after which Cline may go on without it");
const exported = await importFile(job.file).catch((error) => failedWithoutHost(error, "Cline", /^@cline\//));
const plugin = exported.default ?? exported.plugin;
if (!plugin?.name || !plugin.manifest?.capabilities?.includes("hooks")) {
  report("unknown", { why: "it lacks a `name` or the `hooks` capability, and what Cline then does was not measured" });
}

// The host gives a plugin's hook three seconds.
limitCalls(3000, "it gave no answer in 3 s");
/** @type {(error: unknown) => never} */
const unmeasured = (error) => report("unknown", { why: `it threw (${describe(error)}), and what Cline then does was not measured` });
const needs = { registerRule: "rules", registerMcpServer: "mcp", registerAutomationEventType: "automationEvents" };
const refused = Object.entries(needs)
  .filter(([, capability]) => !plugin.manifest.capabilities.includes(capability))
  .map(([call, capability]) => [call, () => report("load-failed", { why: `\`${call}\` needs the \`${capability}\` capability` })]);
await (async () => plugin.setup?.(completed("api", Object.fromEntries(refused), /^api\.register\w+$/), standIn("context", /^context\.logger\./)))().catch(unmeasured);

/** @returns {Promise<Answer>} */
async function beforeTool() {
  const toolCall = { type: "tool-call", toolCallId: `call_${job.id}`, toolName: job.tool, input: job.input };
  const snapshot = completed("snapshot", { agentId: `agent_${job.id}`, parentAgentId: null, iteration: 1 }, /^$/);
  const reply = await plugin.hooks?.beforeTool?.({ snapshot, tool: { name: job.tool }, toolCall, input: job.input });
  if (reply?.skip || reply?.stop) return denies(reply.reason);
  const ignored = objects(reply) || reply?.cancel ? "a plugin blocks only with `{skip: true}` or `{stop: true}`" : undefined;
  return goesAhead(reply?.input ?? JSON.parse(asSent), ignored);
}
await answerEach(() => beforeTool().catch(unmeasured));
