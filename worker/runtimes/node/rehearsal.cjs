// Typical work on made-up data, so that a parked Node has compiled what a program is likely to use.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const { Writable } = require("stream");
const vm = require("vm");
const { readText } = require("./imports.cjs");
const { classify, PARAMETERS } = require("./syntax.cjs");

const BUILT_IN = ["child_process", "crypto", "readline"];
const SHEETJS = "/node_modules/xlsx/xlsx.js";
const SCRATCH = "/run/job/rehearsal";
const PLACES = ["North", "South", "East", "Wést"];

function makeRows(count) {
  return Array.from({ length: count }, (_, n) => ({
    day: new Date(2024, n % 12, (n % 28) + 1),
    place: PLACES[n % 4],
    units: n % 7,
    price: n * 0.37,
    paid: n % 3 === 0,
  }));
}

function print() {
  const { log } = new console.Console(new Writable({ write: (chunk, encoding, done) => done() }));
  log("text");
  log("%s:", "text", 1.5, makeRows(2), new Map([[1, null]]));
  log((1234.5).toLocaleString("en-US"));
  process.stdout.write("");
}

function runScript() {
  fs.writeFileSync(SCRATCH, "require('fs'); require('node:path');");
  const main = new Module(SCRATCH);
  main.paths = Module._nodeModulePaths(path.dirname(SCRATCH));
  main._compile(classify(readText(SCRATCH), SCRATCH).script, SCRATCH);
}

function workbooks(XLSX) {
  const { utils } = XLSX;
  const book = utils.book_new();
  const sheet = utils.json_to_sheet(makeRows(200));
  const total = ["Total", { t: "n", f: "SUM(D2:D9)", z: "#,##0.00" }];
  utils.sheet_add_aoa(sheet, [total], { origin: -1 });
  sheet["!cols"] = [{ wch: 12 }];
  utils.book_append_sheet(book, sheet, "Rows");
  utils.book_append_sheet(book, utils.aoa_to_sheet([PLACES, [1, 2.5]]), "Places");
  XLSX.writeFile(book, SCRATCH, { bookType: "xlsx" });
  const read = XLSX.readFile(SCRATCH).Sheets.Rows;
  utils.sheet_to_json(read);
  XLSX.read(utils.sheet_to_csv(read), { type: "string" });
}

/** Returns a function that makes instances of a module. They share its code, but no state. */
function compile(file) {
  const body = vm.compileFunction(readText(file), PARAMETERS, { filename: file });
  return () => {
    const made = Object.assign(new Module(file), { filename: file, loaded: true });
    made.paths = Module._nodeModulePaths(made.path);
    body.call(made.exports, made.exports, (name) => made.require(name), made, file, made.path);
    return made;
  };
}

function rehearse() {
  BUILT_IN.forEach(require);
  const makeSheetJS = compile(SHEETJS);
  const rehearsed = makeSheetJS().exports;
  // Programs still search for it as usual, so they find a package of their own first.
  Module._cache[SHEETJS] = makeSheetJS();
  for (let round = 0; round < 3; round++) workbooks(rehearsed);
  runScript();
  print();
  fs.unlinkSync(SCRATCH);
  process._tickCallback();
}

module.exports = { rehearse };
