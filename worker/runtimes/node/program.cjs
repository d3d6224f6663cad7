// Runs the main program, as CommonJS or as an ES module according to what its text needs.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { runEntryPointWithESMLoader } = require("internal/modules/run_main");
const { importProgram, readText } = require("./imports.cjs");
const { classify } = require("./syntax.cjs");
const { isTypeScript, transpile } = require("./typescript.cjs");

// A snippet runs under a name in the workspace, so that its imports, `__dirname` and
// `import.meta.url` lead there. The second name serves when a real file has the first.
const SNIPPETS = new Map(
  ["snippet.js", "snippet.ts"].map((name) => [
    `/run/job/${name}`,
    [`/sandbox/${name}`, `/sandbox/.${name}`],
  ]),
);
const nodeRunMain = Module.runMain;

/** @returns {{file: string, name: string} | null} where the text is, and the name it runs under */
function locate(given) {
  if (SNIPPETS.has(given)) {
    return { file: given, name: SNIPPETS.get(given).find((name) => !fs.existsSync(name)) ?? given };
  }
  const file = Module._findPath(path.resolve(given), null, true);
  if (file) return /\.(json|node)$/.test(file) ? null : { file, name: file };
  // A snippet that starts itself again, as in `new Worker(__filename)`.
  for (const [snippet, names] of SNIPPETS) {
    if (names.includes(given) && fs.existsSync(snippet)) return { file: snippet, name: given };
  }
  return null;
}

/** @returns {{source?: string, script?: string, error?: Error}} the JavaScript, and its kind */
function prepare(file, name) {
  let source = readText(file);
  try {
    if (isTypeScript(name)) source = transpile(source, name);
  } catch (error) {
    return { error };
  }
  return { source, ...(/\.m[jt]s$/.test(name) ? {} : classify(source, name)) };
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
  if (isWrapped) runEntryPointWithESMLoader(() => result);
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
  if (SNIPPETS.has(given)) process.argv[1] = name;
  const { source, script, error } = prepare(file, name);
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
