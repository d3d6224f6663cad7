import * as fs from "fs";

const [mode, ...words]: string[] = process.argv.slice(2);
process.stdout.write("Maß 東");
if (mode === "copy") {
  fs.writeFileSync("Maß 東.txt", "Maß 東: " + fs.readFileSync("Größe 京.txt", "utf8"));
  console.log(words.map((word) => `[${word}]`).join(""));
  process.stdout.write(fs.readFileSync(0, "utf8"));
  console.log(new Date(1700000000 * 1000).toTimeString().slice(0, 5));
} else if (mode === "fail") {
  console.error("kaputt 東");
  process.exit(3);
} else if (mode === "spin") {
  fs.writeFileSync("started", "");
  for (;;);
} else if (mode === "hoard") {
  const blocks: number[][] = [];
  for (let i = 0; i < 256; i++) blocks.push(new Array(1 << 20).fill(0.5));
  console.log(blocks.length);
}
