const fs = require("fs");
const XLSX = require("xlsx");

const totals = JSON.parse(fs.readFileSync("payments.json", "utf8"));
const book = XLSX.utils.book_new();
const sheet = XLSX.utils.aoa_to_sheet([["Method", "Cents"]]);
XLSX.utils.sheet_add_aoa(sheet, Object.entries(totals), { origin: -1 });
XLSX.utils.book_append_sheet(book, sheet, "Payments");
XLSX.writeFile(book, "totals.xlsx");

// Read it back to check it.
const saved = XLSX.utils.sheet_to_json(XLSX.readFile("totals.xlsx").Sheets.Payments);
console.log(saved.reduce((sum, row) => sum + row.Cents, 0).toFixed(2));
