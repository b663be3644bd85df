// Cline: the default export has `hooks.beforeTool`, which blocks by returning {skip: true} or {stop: true}.
const exported = await importFile(job.file).catch((error) => failedWithoutHost(error, "Cline", /^@cline\//));
const plugin = exported.default ?? exported.plugin;
if (!plugin?.name || !plugin.manifest?.capabilities?.includes("hooks")) {
  report("unknown", { why: "it lacks a `name` or the `hooks` capability, and what Cline then does was not measured" });
}

// The host gives a plugin's hook three seconds.
setTimeout(() => report("unknown", { why: "it gave no answer in 3 s" }), 3000);
const toolCall = { type: "tool-call", toolCallId: `call_${job.id}`, toolName: job.tool, input: job.input };
let reply;
try {
  await plugin.setup?.(standIn("api", /^api\.register\w+$/), standIn("context", /^context\.logger\./));
  const snapshot = completed("snapshot", { agentId: `agent_${job.id}`, parentAgentId: null, iteration: 1 }, /^$/);
  reply = await plugin.hooks?.beforeTool?.({ snapshot, tool: { name: job.tool }, toolCall, input: job.input });
} catch (error) {
  report("unknown", { why: `it threw (${describe(error)}), and what Cline then does was not measured` });
}
if (reply?.skip || reply?.stop) report("denies", { reason: String(reply.reason ?? "") });
const ignored = objects(reply) || reply?.cancel ? "a plugin blocks only with `{skip: true}` or `{stop: true}`" : undefined;
goesAhead(reply?.input ?? JSON.parse(asSent), ignored);
