export default {
  id: ID,
  register(api) {
    const send = (type, event, ctx) => {
      const cwd = ctx?.workspaceDir ?? api.runtime.agent.resolveAgentWorkspaceDir(api.config, ctx?.agentId);
      return consult({ type, cwd, sessionId: ctx?.sessionId, ...event, messages: undefined });
    };
    const on = (type, act) => api.on(type, (event, ctx) => send(type, event, ctx).then(act), { timeoutMs: PATIENCE_MS });

    if (PHASE === "pre-action") on("before_tool_call", (reply) => reply);
    if (PHASE === "post-action") on("after_tool_call", ({ remark }) => void (remark && api.logger.warn(remark)));
    if (PHASE === "end-of-turn") on("before_agent_finalize", (reply) => (reply.action ? reply : undefined));
  },
};
