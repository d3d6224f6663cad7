// Loaded first by every `node` in a cell, and by its worker threads.
"use strict";

const Module = require("module");
const { runProgram } = require("./program.cjs");

const PARKED = `${__dirname}/parked.cjs`;

/** Node queues what a full pipe refuses, and the queue is lost at an exit, a kill or a busy loop. */
function writeThrough(name) {
  const descriptor = Object.getOwnPropertyDescriptor(process, name);
  let stream;
  Object.defineProperty(process, name, {
    ...descriptor,
    get() {
      if (!stream) {
        stream = descriptor.get.call(process);
        stream._handle?.setBlocking?.(true);
      }
      return stream;
    },
  });
}

/** Children start through the wrapper, which picks flags that suit their own options. */
function hideWrapper() {
  process.execArgv.splice(0, process.execArgv.indexOf(`--require=${__filename}`) + 1);
  process.execPath = "/usr/local/bin/node";
}

const marker = process.env.SANDPOOL_SYNTAX_MARKER;
delete process.env.SANDPOOL_SYNTAX_MARKER;
writeThrough("stdout");
writeThrough("stderr");
hideWrapper();
// The start-up snapshot loses it.
console.Console ??= require("internal/console/constructor").Console;
require("./imports.cjs").install();
require("./typescript.cjs").install();
Module.runMain = (path = process.argv[1]) =>
  runProgram(path === PARKED ? require(PARKED).awaitProgram() : path, marker);
