// Cline: the default export has `hooks.beforeTool`, which blocks by returning {skip: true} or {stop: true}.
const exported = await importFile(job.file).catch((error) => failedWithoutHost(error, "Cline", /^@cline\//));
const plugin = exported.default ?? exported.plugin;
if (!plugin?.name || !plugin.manifest?.capabilities?.includes("hooks")) {
  report("unknown", { why: "it lacks a `name` or the `hooks` capability, and what Cline then does was not measured" });
}

// The host gives a plugin's hook three seconds.
limitCalls(3000, "it gave no answer in 3 s");
/** @type {(error: unknown) => never} */
const unmeasured = (error) => report("unknown", { why: `it threw (${describe(error)}), and what Cline then does was not measured` });
await (async () => plugin.setup?.(standIn("api", /^api\.register\w+$/), standIn("context", /^context\.logger\./)))().catch(unmeasured);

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
