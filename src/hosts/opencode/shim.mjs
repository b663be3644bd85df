export const CensusGuard = async (host) => {
  const warn = (message) => host.client.app.log({ body: { service: ID, level: "warn", message } });
  const send = (event) => consult({ cwd: host.directory, ...event }, warn);
  return {
    async "tool.execute.before"(call, { args }) {
      if (PHASE !== "pre-action") return;
      const reply = await send({ type: "tool.execute.before", ...call, args });
      if (reply.block) throw new Error(reply.reason);
    },
    async "tool.execute.after"(call, result) {
      if (PHASE !== "post-action") return;
      const event = { type: "tool.execute.after", ...call, output: result };
      const { output, remark } = await send(event).catch((error) => ({ remark: error.message }));
      if (Array.isArray(result.content)) {
        if (output !== undefined) result.content = [{ type: "text", text: output }];
        if (remark) result.content.push({ type: "text", text: remark });
      } else {
        result.output = output ?? result.output;
        if (remark) result.output += `\n\n${remark}`;
      }
    },
  };
};
