// Makes `import` on Node 20 accept the image's libraries, TypeScript, and ES modules in .js files.
//
// The public loader hooks start a thread, which costs as much as starting Node again, so this
// extends the internal loader. Debian 13 keeps Node at 20, and the tests cover each use.
"use strict";

const fs = require("fs");
const Module = require("module");
const { fileURLToPath } = require("url");
const { getOrInitializeCascadedLoader } = require("internal/modules/esm/loader");
const { runEntryPointWithESMLoader } = require("internal/modules/run_main");
const { needsModule } = require("./syntax.cjs");
const { isTypeScript, spellings, transpile } = require("./typescript.cjs");

const LIBRARY = "sandpool:";
const requireShared = Module.createRequire("/");
/** @type {Map<string, string>} sources by URL, which stand in for the file's */
const programs = new Map();

function readText(file) {
  return fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "");
}

function isLibrary(specifier) {
  return Object.hasOwn(requireShared("/usr/local/lib/node/package.json").dependencies, specifier);
}

/**
 * Exports what `require` gives, as the default and by name. The libraries' own ES builds would not
 * do: pptxgenjs's does not load, docx's has no default, and Node misses most names of the others.
 */
function librarySource(name) {
  const names = Object.keys(requireShared(name)).filter((key) => key !== "default");
  const exported = names.map(
    (key, i) => `const _${i} = all[${JSON.stringify(key)}]; export { _${i} as ${JSON.stringify(key)} };`,
  );
  return `import { createRequire } from "module";
    const all = createRequire("/")(${JSON.stringify(name)});
    export default all;
    ${exported.join("\n")}`;
}

/** TypeScript leaves out the extension of a file that it imports, or writes .js for .ts. */
function spelledOut(specifier, parentURL) {
  if (!specifier.startsWith(".") || !isTypeScript(parentURL ?? "")) return specifier;
  const isFile = (name) => {
    const url = new URL(name, parentURL);
    return fs.existsSync(url) && fs.statSync(url).isFile();
  };
  return spellings(specifier).find(isFile) ?? specifier;
}

function extend(loader) {
  const { resolve, load } = loader;
  loader.resolve = function (specifier, parentURL, ...rest) {
    if (programs.has(specifier)) return { url: specifier, format: "module" };
    const found = resolve.call(this, spelledOut(specifier, parentURL), parentURL, ...rest);
    const shared = found.url?.startsWith("file:///node_modules/") && isLibrary(specifier);
    return shared ? { url: LIBRARY + specifier, format: "module" } : found;
  };
  loader.load = async function (url, context) {
    const asModule = (source) => ({ format: "module", responseURL: url, source });
    if (programs.has(url)) return asModule(programs.get(url));
    if (url.startsWith(LIBRARY)) return asModule(librarySource(url.slice(LIBRARY.length)));
    if (url.startsWith("file:") && isTypeScript(url)) {
      const path = fileURLToPath(url);
      return asModule(transpile(readText(path), path, "--format=esm"));
    }
    if (url.startsWith("file:") && url.endsWith(".json") && !context.importAttributes.type) {
      return asModule(`export default JSON.parse(${JSON.stringify(readText(new URL(url)))});`);
    }
    if (context.format === "commonjs" && url.endsWith(".js")) {
      const path = fileURLToPath(url);
      const source = fs.readFileSync(path, "utf8");
      if (needsModule(source, path)) return asModule(source);
    }
    return load.call(this, url, context);
  };
}

function install() {
  extend(getOrInitializeCascadedLoader());
}

/** Runs `source` as the ES module at `url`. Calls `onSyntaxError` first if it does not parse. */
function importProgram(url, source, onSyntaxError) {
  programs.set(url, source);
  runEntryPointWithESMLoader(async (loader) => {
    const job = await loader.getModuleJobForImport(url, undefined, { __proto__: null });
    await job.modulePromise.catch(onSyntaxError);
    await job.run();
  });
}

module.exports = { importProgram, install, readText };
