// Tells the kind of a source text by compiling it, so that nothing has to run twice.
"use strict";

const vm = require("vm");

const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
const MODULE_ONLY = /^(Cannot use (import statement|'import\.meta')|Unexpected token 'export')/;
// Outside an async function, `await (x)` parses too: as a call of a function named "await".
const AMBIGUOUS_AWAIT = /\bawait\s*[([`]/;

/** @returns {Error | null} why the source is not a CommonJS module */
function scriptError(source, filename) {
  try {
    vm.compileFunction(source, PARAMETERS, { filename });
    return null;
  } catch (error) {
    return error;
  }
}

/** Keeps every line's number, and stays in sloppy mode, which an ES module would not. */
function inAsyncFunction(source) {
  return `return (async () => {${source.replace(/^#!/, "//")}\n})();`;
}

/**
 * @param {string} source
 * @param {string} filename
 * @returns {{script?: string, error?: Error}} the text to run as CommonJS, or the error to report;
 *   neither if the source has to be read as an ES module
 */
function classify(source, filename) {
  const error = scriptError(source, filename);
  if (!error && !AMBIGUOUS_AWAIT.test(source)) return { script: source };
  const wrapped = inAsyncFunction(source);
  const wrappedError = scriptError(wrapped, filename);
  if (!error) return { script: wrappedError ? source : wrapped };
  // A stray brace could close the wrapper and still parse, so it needs a reason to be used.
  const awaits = /\bawait\b/.test(source);
  if (!wrappedError && (awaits || /already been declared/.test(error.message))) {
    return { script: wrapped };
  }
  if (MODULE_ONLY.test(error.message) || MODULE_ONLY.test(wrappedError?.message)) return {};
  // The two parsers stop at different places only if the first tripped over `await`.
  return awaits && wrappedError?.message !== error.message ? {} : { error };
}

/** Whether a file that Node takes for CommonJS can only be an ES module. */
function needsModule(source, filename) {
  return /\b(import|export|await)\b/.test(source) && scriptError(source, filename) !== null;
}

module.exports = { classify, needsModule, PARAMETERS };
