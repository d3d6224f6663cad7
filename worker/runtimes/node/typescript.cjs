// Turns TypeScript into JavaScript with esbuild. Types are dropped, not checked.
"use strict";

const fs = require("fs");

const ESBUILD = "/usr/bin/esbuild";
const OPTIONS = ["--loader=ts", "--target=node20", "--sourcemap=inline", "--log-level=error"];

function isTypeScript(name) {
  return /\.[cm]?ts$/.test(name);
}

/**
 * The result carries a source map, so that stack traces give the lines of the original.
 * @param {string} source
 * @param {string} name the file's path
 * @param {string[]} options more of esbuild's
 * @throws {SyntaxError} with esbuild's report as its message
 */
function transpile(source, name, ...options) {
  const { error, status, stdout, stderr } = require("child_process").spawnSync(
    ESBUILD,
    [...OPTIONS, `--sourcefile=${name}`, ...options],
    { input: source, encoding: "utf8", maxBuffer: Infinity, env: { GOMAXPROCS: "1" } },
  );
  if (error?.code === "ENOENT") throw new Error("This pool's image was built without TypeScript.");
  if (error) throw error;
  if (status !== 0) throw new SyntaxError(stderr.replace(/^\S+ \[ERROR\] /gm, "").trim());
  process.setSourceMapsEnabled(true);
  return stdout;
}

/** What an import such as "./a" or "./a.js" may mean in TypeScript, the likeliest first. */
function spellings(specifier) {
  const stems = [specifier, `${specifier}/index`];
  const implied = stems.flatMap((stem) => [`${stem}.ts`, `${stem}.js`]);
  return [specifier.replace(/\.([cm]?)js$/, ".$1ts"), ...implied];
}

/** Lets `require` load TypeScript files. */
function install() {
  const Module = require("module");
  for (const extension of [".ts", ".cts", ".mts"]) {
    Module._extensions[extension] = (loading, file) =>
      loading._compile(transpile(fs.readFileSync(file, "utf8"), file, "--format=cjs"), file);
  }
}

module.exports = { install, isTypeScript, spellings, transpile };
