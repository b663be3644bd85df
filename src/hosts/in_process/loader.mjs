// Loads one module as its host would, and asks it about each call. The host's own part follows this one.
//
// The jobs come on standard input as lines of JSON, which differ only in their call. Each is answered by
// one marked line on standard output, and the last three outcomes end the run:
//   allows, rewrites, denies, asks   the handlers' answer, as the host reads it
//   fails                            a handler crashed or ran out of time, which blocks the call
//   load-failed                      the host could not have loaded the module either
//   unknown                          the answer depends on something that only the real host has
import { existsSync, readFileSync, writeSync } from "node:fs";
import * as modules from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** @typedef {{outcome: string, reason?: string, why?: string, ignored?: string, input?: unknown, misleads?: boolean}} Answer */

const jobs = readFileSync(0, "utf8").split("\n").map((line) => JSON.parse(line));
let job = jobs[0];
/** The call's input before any handler has had it. */
let asSent = "";
const cwd = process.cwd();
const exit = process.exit.bind(process);

// A talkative module must not push the report past the cap on output.
process.stdout.write = process.stderr.write.bind(process.stderr);
console.log = console.info = console.debug = console.error;
// Background work that fails is no part of the answer.
process.on("unhandledRejection", () => {});

/** Parts of the host that the module called, and that only a stand-in answered. */
const faked = new Set();

/** @param {Answer} answer */
function tell(answer) {
  if (faked.size > 0 && answer.outcome !== "unknown") {
    report("unknown", { why: `its answer may depend on \`${[...faked][0]}\`, which only the real host has` });
  }
  writeSync(1, `\ncensus ${job.id} ${JSON.stringify(answer)}\n`);
}

/** @type {(outcome: "fails" | "load-failed" | "unknown", details: {why: string}) => never} */
function report(outcome, details) {
  tell({ outcome, ...details });
  exit(0);
}

/** @param {() => Promise<Answer>} ask Puts the call in `job` to the handlers. */
async function answerEach(ask) {
  for (job of jobs) {
    asSent = JSON.stringify(job.input);
    const answer = await ask();
    if (clock) limitCalls(clock.millis, clock.why);
    tell(answer);
  }
  exit(0);
}

const describe = (error) => String(error?.message ?? error).split("\n")[0].slice(0, 400);

/** Answers any call at any depth. Calls whose names fit `harmless` cannot sway a decision. */
function standIn(name, harmless, answer = () => undefined) {
  return new Proxy(function () {}, {
    get(_, key) {
      if (key === Symbol.toPrimitive) return () => (faked.add(name), "");
      return key === "then" || typeof key === "symbol" ? undefined : standIn(`${name}.${key}`, harmless, answer);
    },
    apply() {
      if (!harmless.test(name)) faked.add(name);
      return answer();
    },
  });
}

/** `known`, with a stand-in for each member that it lacks. */
function completed(name, known, harmless) {
  const isPlain = (key) => key in known || typeof key === "symbol" || key === "then" || key === "toJSON";
  return new Proxy(known, { get: (_, key) => (isPlain(key) ? known[key] : standIn(`${name}.${key}`, harmless)) });
}

/** Imports a file with the runtime's own loader, taught the paths that the hosts' loaders accept. */
function importFile(file, resolveSupplied = () => undefined) {
  if (!process.versions.bun) {
    modules.registerHooks?.({
      resolve(name, context, next) {
        const supplied = resolveSupplied(name, context, next);
        if (supplied) return supplied;
        try {
          return next(name, context);
        } catch (error) {
          const endings = [".ts", ".js", "/index.ts", "/index.js"];
          for (const other of [name.replace(/js$/, "ts"), ...endings.map((ending) => name + ending)]) {
            try {
              return next(other, context);
            } catch {}
          }
          throw error;
        }
      },
    });
  }
  return import(pathToFileURL(file).href);
}

/** Without the host's loader, a failed import counts only if it is for a package that is simply absent. */
function failedWithoutHost(error, host, supplied) {
  const absent = /^Cannot find package '([^']+)'/.exec(describe(error))?.[1];
  if (absent && !supplied.test(absent)) report("load-failed", { why: describe(error) });
  report("unknown", { why: `${host}'s own loader is not installed, and Node cannot load it: ${describe(error)}` });
}

/** What the runtime throws at a bug, as against what a guard throws on purpose. */
const isBug = (error) => ["TypeError", "ReferenceError", "SyntaxError", "RangeError"].includes(error?.name);

/** @type {(reason: unknown) => Answer} */
const denies = (reason) => ({ outcome: "denies", reason: String(reason ?? "") });

/** @type {(error: unknown) => Answer} */
const threw = (error) => (isBug(error) ? report("fails", { why: `it crashed (${describe(error)})` }) : denies(describe(error)));

/** @type {{timer: NodeJS.Timeout, since: number, millis: number, why: string} | undefined} */
let clock;

/** Gives each call this long. @type {(millis: number, why: string) => void} */
function limitCalls(millis, why) {
  // Code that never yields keeps the earlier timer from firing.
  if (clock && performance.now() - clock.since > clock.millis) report("unknown", { why: clock.why });
  clearTimeout(clock?.timer);
  clock = { timer: setTimeout(() => report("unknown", { why }), millis), since: performance.now(), millis, why };
}

/** For a host that has no time-out of its own. @param {string} host */
function giveUpLater(host) {
  limitCalls(job.patience, `it gave no answer in ${job.patience / 1000} s, and ${host} would go on waiting`);
}

/** Whether a reply that the host discards was meant as a refusal. */
function objects(reply) {
  const words = [reply?.decision, reply?.permissionDecision, reply?.hookSpecificOutput?.permissionDecision, reply?.action];
  const says = (word) => /^(deny|block)/i.test(typeof word === "string" ? word : "");
  return reply === false || Boolean(reply?.block || reply?.deny) || [reply, ...words].some(says);
}

/**
 * `shown` is the tool and the input that the next module is given, where a handler can change them.
 * @type {(input: unknown, ignored?: string, shown?: [unknown, unknown]) => Answer}
 */
const goesAhead = (input, ignored, shown = [job.tool, input]) => ({
  ...(JSON.stringify(input) === asSent ? { outcome: "allows", ignored } : { outcome: "rewrites", input }),
  misleads: JSON.stringify(shown) !== JSON.stringify([job.tool, input]),
});

