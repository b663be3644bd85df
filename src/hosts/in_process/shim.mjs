import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

/** Gives the adapter's reply, and rejects when there is none. `warn` gets what it could not carry. */
function consult(event, warn) {
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  const options = { cwd, timeout: PATIENCE_MS, killSignal: "SIGKILL", maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    const child = execFile(ADAPTER[0], ADAPTER.slice(1), options, (error, stdout, stderr) => {
      try {
        if (error) throw error;
        resolve(JSON.parse(stdout));
        if (stderr) warn(stderr.trim());
      } catch (failure) {
        const why = stderr?.trim() || failure.signal || failure.code || failure.name;
        reject(new Error(`census hook gave no answer (${why}), so the guard ${ID} was not heard.`));
      }
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });
}

