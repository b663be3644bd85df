export default function (pi) {
  const send = (event, ctx) => {
    const { cwd, sessionManager: session } = ctx;
    const ids = { sessionId: session.getSessionId(), sessionFile: session.getSessionFile() };
    return consult({ ...event, cwd, ...ids }, (text) => ctx.ui.notify(text, "warning"));
  };
  let resumed = false;

  if (PHASE === "pre-action") {
    pi.on("tool_call", async (event, ctx) => {
      const { block, reason, ask } = await send(event, ctx);
      if (!block || (ask && ctx.hasUI && (await ctx.ui.confirm(ID, reason)))) return;
      return { block: true, reason: ask && !ctx.hasUI ? `${reason} (There is nobody to ask.)` : reason };
    });
  } else if (PHASE === "post-action") {
    pi.on("tool_result", async (event, ctx) => {
      const { output, remark } = await send(event, ctx).catch((error) => ({ remark: error.message }));
      if (output !== undefined) return { content: [{ type: "text", text: output }] };
      if (remark) return { content: [...event.content, { type: "text", text: remark }] };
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
