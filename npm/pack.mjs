// Packs the launcher, and one package for each binary that is given.
// Usage: node npm/pack.mjs FOLDER PLATFORM=BINARY...
import { execSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];

const inCheckout = (file) => path.join(import.meta.dirname, "..", file);
const launcher = JSON.parse(fs.readFileSync(inCheckout("npm/package.json"), "utf8"));
const cargo = fs.readFileSync(inCheckout("Cargo.toml"), "utf8");
const fromCargo = (key) => cargo.match(new RegExp(`^${key} = "(.+)"`, "m"))?.[1];
const common = { version: fromCargo("version"), license: launcher.license, repository: fromCargo("repository") };

const [folder, ...pairs] = process.argv.slice(2);
const binaries = pairs.map((pair) => pair.split(/=(.*)/));
if (binaries.length === 0 || binaries.some(([platform, file]) => !PLATFORMS.includes(platform) || !file)) {
  console.error(`usage: pack.mjs FOLDER PLATFORM=BINARY...\nplatforms: ${PLATFORMS.join(" ")}`);
  process.exit(2);
}
fs.mkdirSync(folder, { recursive: true });

function pack(manifest, [name, program], documents) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), "census-npm-"));
  try {
    fs.writeFileSync(path.join(stage, "package.json"), JSON.stringify({ ...manifest, ...common }, null, 2));
    fs.copyFileSync(program, path.join(stage, name));
    fs.chmodSync(path.join(stage, name), 0o755);
    documents.forEach((file) => fs.copyFileSync(inCheckout(file), path.join(stage, file)));
    const env = { ...process.env, npm_config_pack_destination: path.resolve(folder) };
    execSync("npm pack --loglevel error", { cwd: stage, env, stdio: "inherit" });
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

for (const [platform, file] of binaries) {
  const [system, cpu] = platform.split("-");
  const description = `The census binary for ${platform}`;
  const manifest = { name: `${launcher.name}-${platform}`, description, os: [system], cpu: [cpu], preferUnplugged: true };
  pack(manifest, [system === "win32" ? "census.exe" : "census", file], ["LICENSE"]);
}
const optionalDependencies = Object.fromEntries(PLATFORMS.map((it) => [`${launcher.name}-${it}`, common.version]));
pack({ ...launcher, optionalDependencies }, ["census.js", inCheckout("npm/census.js")], ["LICENSE", "README.md"]);
