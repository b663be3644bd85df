export default {
  id: ID,
  register(api) {
    const send = (type, event, ctx) => {
      const cwd = ctx?.workspaceDir ?? api.runtime.agent.resolveAgentWorkspaceDir(api.config, ctx?.agentId);
      return consult({ type, cwd, sessionId: ctx?.sessionId, ...event, messages: undefined }, (text) => api.logger.warn(text));
    };
    const on = (type, act) => api.on(type, (event, ctx) => send(type, event, ctx).then(act), { timeoutMs: PATIENCE_MS });

    if (PHASE === "pre-action") on("before_tool_call", (reply) => reply);
    // `after_tool_call` only observes. Middleware stands between the tool and the model.
    const afterTool = async ({ toolName, toolCallId, args, result }, ctx) => {
      const event = { toolName, toolCallId, params: args, result };
      const { output, remark } = await send("after_tool_call", event, ctx).catch((error) => ({ remark: error.message }));
      if (output !== undefined) return { result: { content: [{ type: "text", text: output }], details: {} } };
      if (remark) return { result: { ...result, content: [...result.content, { type: "text", text: remark }] } };
    };
    if (PHASE === "post-action") api.registerAgentToolResultMiddleware(afterTool, { runtimes: ["openclaw"] });
    if (PHASE === "end-of-turn") on("before_agent_finalize", (reply) => (reply.action ? reply : undefined));
  },
};
