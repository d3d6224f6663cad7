const XLSX = require("xlsx");

const rows = Object.entries(require("./hours.json"));
const sheet = XLSX.utils.aoa_to_sheet([["Project", "Hours"], ...rows]);
rows.forEach((_, i) => (sheet[XLSX.utils.encode_cell({ r: i + 1, c: 1 })].z = "#,##0.00"));
sheet["!cols"] = [{ wch: 18 }, { wch: 12 }];
sheet["!autofilter"] = { ref: sheet["!ref"] };
const book = XLSX.utils.book_new();
XLSX.utils.book_append_sheet(book, sheet, "Hours");
XLSX.writeFile(book, "totals.xlsx");
console.log(rows.reduce((sum, [, hours]) => sum + hours, 0).toFixed(2));
