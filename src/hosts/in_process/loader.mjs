// Loads one module as its host would, and asks it about one call. The host's own part follows this one.
//
// The job comes as JSON on standard input. The report is one marked line on standard output:
//   allows, rewrites, denies, asks   the handlers' answer, as the host reads it
//   fails                            a handler crashed or ran out of time, which blocks the call
//   load-failed                      the host could not have loaded the module either
//   unknown                          the answer depends on something that only the real host has
import { existsSync, readFileSync, writeSync } from "node:fs";
import * as modules from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const job = JSON.parse(readFileSync(0, "utf8"));
const cwd = process.cwd();
const asSent = JSON.stringify(job.input);
const exit = process.exit.bind(process);

// A talkative module must not push the report past the cap on output.
process.stdout.write = process.stderr.write.bind(process.stderr);
console.log = console.info = console.debug = console.error;
// Background work that fails is no part of the answer.
process.on("unhandledRejection", () => {});

/** Parts of the host that the module called, and that only a stand-in answered. */
const faked = new Set();

function report(outcome, details = {}) {
  if (faked.size > 0 && outcome !== "unknown") {
    return report("unknown", { why: `its answer may depend on \`${[...faked][0]}\`, which only the real host has` });
  }
  writeSync(1, `\ncensus ${job.id} ${JSON.stringify({ outcome, ...details })}\n`);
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

function threw(error) {
  if (isBug(error)) report("fails", { why: `it crashed (${describe(error)})` });
  report("denies", { reason: describe(error) });
}

/** Starts the clock for a host that has no time-out of its own. */
function giveUpLater(host) {
  const why = `it gave no answer in ${job.patience / 1000} s, and ${host} would go on waiting`;
  setTimeout(() => report("unknown", { why }), job.patience);
}

/** Whether a reply that the host discards was meant as a refusal. */
function objects(reply) {
  const words = [reply?.decision, reply?.permissionDecision, reply?.hookSpecificOutput?.permissionDecision, reply?.action];
  const says = (word) => /^(deny|block)/i.test(typeof word === "string" ? word : "");
  return reply === false || Boolean(reply?.block || reply?.deny) || [reply, ...words].some(says);
}

function goesAhead(input, ignored) {
  if (JSON.stringify(input) !== asSent) report("rewrites", { input });
  report("allows", { ignored });
}

