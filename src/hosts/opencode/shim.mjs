export const CensusGuard = async ({ directory }) => ({
  async "tool.execute.before"(call, { args }) {
    if (PHASE !== "pre-action") return;
    const reply = await consult({ type: "tool.execute.before", cwd: directory, ...call, args });
    if (reply.block) throw new Error(reply.reason);
  },
  async "tool.execute.after"(call, result) {
    if (PHASE !== "post-action") return;
    const event = { type: "tool.execute.after", cwd: directory, ...call, output: result };
    const { remark } = await consult(event).catch((error) => ({ remark: error.message }));
    if (remark && Array.isArray(result.content)) result.content.push({ type: "text", text: remark });
    else if (remark) result.output += `\n\n${remark}`;
  },
});
