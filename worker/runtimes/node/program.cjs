// Runs the main program, as CommonJS or as an ES module according to what its text needs.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { importProgram } = require("./imports.cjs");
const { classify } = require("./syntax.cjs");

const SNIPPET = "/run/job/snippet.js";
// A snippet runs under a name in the workspace, so that its imports, `__dirname` and
// `import.meta.url` lead there. The second name serves when a real file has the first.
const SNIPPET_NAMES = ["/sandbox/snippet.js", "/sandbox/.snippet.js"];
const nodeRunMain = Module.runMain;

/** @returns {{file: string, name: string} | null} where the text is, and the name it runs under */
function locate(given) {
  if (given === SNIPPET) {
    return { file: SNIPPET, name: SNIPPET_NAMES.find((name) => !fs.existsSync(name)) ?? SNIPPET };
  }
  const file = Module._findPath(path.resolve(given), null, true);
  if (file) return /\.(json|node)$/.test(file) ? null : { file, name: file };
  // A snippet that starts itself again, as in `new Worker(__filename)`.
  const again = SNIPPET_NAMES.includes(given) && fs.existsSync(SNIPPET);
  return again ? { file: SNIPPET, name: given } : null;
}

function mainModule(name) {
  const main = new Module(".", null);
  main.filename = name;
  main.path = path.dirname(name);
  main.paths = Module._nodeModulePaths(main.path);
  process.mainModule = main;
  return main;
}

function runScript(main, script, isWrapped) {
  Module._cache[main.filename] = main;
  const result = main._compile(script, main.filename);
  main.loaded = true;
  // As in an ES module, an `await` that can never finish ends with code 13.
  if (isWrapped) require("internal/modules/run_main").handleMainPromise(result);
}

/** CommonJS's names are globals here, so a module may still declare its own. */
function runModule(main, source, onSyntaxError) {
  Object.assign(globalThis, {
    require: Module.createRequire(main.filename),
    module: main,
    __filename: main.filename,
    __dirname: main.path,
  });
  importProgram(pathToFileURL(main.filename).href, source, onSyntaxError);
}

/**
 * @param {string} given the program's path
 * @param {string | undefined} marker a file to create if the program does not parse
 */
function runProgram(given, marker) {
  const place = locate(given);
  if (!place) return nodeRunMain(given);
  const { file, name } = place;
  if (given === SNIPPET) process.argv[1] = name;
  const source = fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "");
  const { script, error } = name.endsWith(".mjs") ? {} : classify(source, name);
  const mark = () => marker && fs.writeFileSync(marker, "");
  if (error) {
    mark();
    process.stderr.write(`${error.stack.replace(/(\n {4}at .*)+$/, "")}\n`);
    process.exit(1);
  }
  if (script === undefined) return runModule(mainModule(name), source, mark);
  return runScript(mainModule(name), script, script !== source);
}

module.exports = { runProgram };
