#!/usr/bin/env node
// Starts the binary that npm installed for this platform.
// Every failure is exit 2: behind `census hook`, most hosts would run the call after any other.
"use strict";

const { spawn } = require("node:child_process");

const platformPackage = `route-census-${process.platform}-${process.arch}`;

function fail(why) {
  console.error(`census: ${why}`);
  process.exit(2);
}

function binary() {
  try {
    return require.resolve(`${platformPackage}/census${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`${platformPackage} is not installed. Install again, with optional dependencies.`);
  }
}

process.on("uncaughtException", (error) => fail(`cannot start: ${error.message}`));
const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  // A terminal sends Ctrl-C to the child too, and a second one would cut its clean-up short.
  process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
}
child.on("exit", (code, signal) => (code === null ? fail(`ended by ${signal}`) : process.exit(code)));
