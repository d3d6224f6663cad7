// Makes `import` on Node 18 accept the image's libraries, and ES modules in .js files.
//
// The public loader hooks start a thread, which costs as much as starting Node again, so this
// extends the internal loader. Debian 12 keeps Node at 18, and the tests cover each use.
"use strict";

const fs = require("fs");
const Module = require("module");
const { fileURLToPath } = require("url");
const loaders = require("internal/process/esm_loader");
const { needsModule } = require("./syntax.cjs");

const LIBRARY = "sandpool:";
const requireShared = Module.createRequire("/");
/** @type {Map<string, string>} sources by URL, which stand in for the file's */
const programs = new Map();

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

function extend(loader) {
  const { resolve, load } = loader;
  loader.resolve = function (specifier, ...rest) {
    if (programs.has(specifier)) return { url: specifier, format: "module" };
    const found = resolve.call(this, specifier, ...rest);
    const shared = found.url?.startsWith("file:///node_modules/") && isLibrary(specifier);
    return shared ? { url: LIBRARY + specifier, format: "module" } : found;
  };
  loader.load = async function (url, context) {
    const asModule = (source) => ({ format: "module", responseURL: url, source });
    if (programs.has(url)) return asModule(programs.get(url));
    if (url.startsWith(LIBRARY)) return asModule(librarySource(url.slice(LIBRARY.length)));
    if (context.format === "commonjs" && url.endsWith(".js")) {
      const path = fileURLToPath(url);
      const source = fs.readFileSync(path, "utf8");
      if (needsModule(source, path)) return asModule(source);
    }
    return load.call(this, url, context);
  };
}

function install() {
  extend(loaders.esmLoader);
}

/** Runs `source` as the ES module at `url`. Calls `onSyntaxError` first if it does not parse. */
function importProgram(url, source, onSyntaxError) {
  programs.set(url, source);
  const running = loaders.loadESM(async (loader) => {
    const job = await loader.getModuleJob(url, undefined, { __proto__: null });
    await job.modulePromise.catch(onSyntaxError);
    await job.run();
  });
  require("internal/modules/run_main").handleMainPromise(running);
}

module.exports = { importProgram, install };
