const fs = require("fs");
const XLSX = require("xlsx");

const totals = JSON.parse(fs.readFileSync("sales.json", "utf8"));
const rows = Object.entries(totals).map(([Region, Amount]) => ({ Region, Amount }));
const workbook = XLSX.utils.book_new();
XLSX.utils.book_append_sheet(workbook, XLSX.utils.json_to_sheet(rows), "Sales");
XLSX.writeFile(workbook, "totals.xlsx");
console.log(rows.reduce((sum, row) => sum + row.Amount, 0).toFixed(2));
