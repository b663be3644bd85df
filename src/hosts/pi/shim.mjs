export default function (pi) {
  const send = (event, { cwd, sessionManager: session }) =>
    consult({ ...event, cwd, sessionId: session.getSessionId(), sessionFile: session.getSessionFile() });
  const remarkOn = (event, ctx) => send(event, ctx).then((reply) => reply.remark, (error) => error.message);
  let resumed = false;

  if (PHASE === "pre-action") {
    pi.on("tool_call", async (event, ctx) => {
      const { block, reason, ask } = await send(event, ctx);
      if (!block || (ask && ctx.hasUI && (await ctx.ui.confirm(ID, reason)))) return;
      return { block: true, reason: ask && !ctx.hasUI ? `${reason} (There is nobody to ask.)` : reason };
    });
  } else if (PHASE === "post-action") {
    pi.on("tool_result", async (event, ctx) => {
      const text = await remarkOn(event, ctx);
      if (text) return { content: [...event.content, { type: "text", text }] };
    });
  } else {
    pi.on("agent_end", async ({ type, messages }, ctx) => {
      if (["aborted", "error"].includes(messages.at(-1)?.stopReason)) return;
      const text = await send({ type, resumed }, ctx).then((reply) => reply.remark, (error) => !resumed && error.message);
      resumed = Boolean(text);
      if (text) pi.sendUserMessage(text, { deliverAs: "followUp" });
    });
  }
}
