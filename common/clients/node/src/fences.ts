/** Takes a program out of the Markdown fence that a model put around it. */
import { Rejected } from "./errors";

const FENCE = /^([ \t]*)(`{3,}|~{3,})(.*)/s;
const LANGUAGE = /^[ \t{.]*([A-Za-z][A-Za-z0-9+]*)/;
const NOT_ONE_FENCE =
  "The code begins with a Markdown fence, but is not one whole fenced block. " +
  "Send the program alone, without fences or prose.";

/** A fence within that names a language is taken for part of a text in the program. */
function closesAtTheEnd(lines: string[], marks: string): boolean {
  let depth = 1;
  for (const [index, line] of lines.entries()) {
    const [, , found = "", rest = ""] = FENCE.exec(line) ?? [];
    if (!found.startsWith(marks)) continue;
    const info = rest.trim();
    if (index === lines.length - 1) return !info;
    if (!info) depth--;
    else if (LANGUAGE.test(info)) depth++;
    if (!depth) return false;
  }
  return false;
}

/** The program, and the language that its fence names. Other code is left as it is. */
export function unfence(code: string): { program: string; language?: string } {
  const lines = code.trimEnd().split(/\r?\n/);
  const first = lines.findIndex((line) => line.trim());
  const [, indent = "", marks, info = ""] = FENCE.exec(lines[first] ?? "") ?? [];
  if (!marks) return { program: code };
  const rest = lines.slice(first + 1);
  if (!closesAtTheEnd(rest, marks)) {
    // A program can begin with tildes, which are operators.
    if (marks.startsWith("~")) return { program: code };
    throw new Rejected("invalid_job", NOT_ONE_FENCE);
  }
  const unindented = (line: string) => (line.startsWith(indent) ? line.slice(indent.length) : line);
  const program = rest.slice(0, -1).map((line) => `${unindented(line)}\n`);
  return { program: program.join(""), language: LANGUAGE.exec(info)?.[1] };
}
