/** Lists files for a model: each by name if they are few, and otherwise summed up by folder. */

export interface Listed {
  path: string;
  note?: string;
  size?: number;
}

interface Group {
  folder: string;
  extension: string;
  files: [Listed, ...Listed[]];
}

const EXTENSION = /(?<=[^/])\.[A-Za-z0-9]{1,8}$/;
/** Ways to group, from fine to coarse: how many folders deep, and whether by extension too. */
const GROUPINGS = [
  [3, true],
  [2, true],
  [1, true],
  [1, false],
  [0, true],
  [0, false],
] as const;

function group(files: Listed[], depth: number, byExtension: boolean): Group[] {
  const groups = new Map<string, Group>();
  for (const file of files) {
    const folder = file.path.split("/").slice(0, -1).slice(0, depth).join("/");
    const extension = (byExtension && EXTENSION.exec(file.path)?.[0]) || "";
    const kind = JSON.stringify([folder, extension, file.note]);
    const found = groups.get(kind);
    if (found) found.files.push(file);
    else groups.set(kind, { folder, extension, files: [file] });
  }
  return [...groups.values()];
}

function withFacts(subject: string, ...facts: (string | undefined)[]): string {
  const known = facts.filter(Boolean).join(", ");
  return known ? `${subject} (${known})` : subject;
}

function name({ path, note, size }: Listed): string {
  return withFacts(path, note, size === undefined ? "" : `${size} bytes`);
}

function sumUp({ folder, extension, files }: Group): string {
  const [{ path, note, size }] = files;
  const count = [files.length, extension, "files"].filter(Boolean).join(" ");
  const bytes = files.reduce((sum, file) => sum + (file.size ?? 0), 0);
  const total = size === undefined ? "" : `${bytes} bytes in all`;
  return withFacts(`${folder || "."}/: ${count}, such as ${path}`, note, total);
}

/** Every file is named or counted. The smallest groups get the spare lines, to name theirs. */
export function listFiles(files: Listed[], mostLines: number): string[] {
  if (files.length <= mostLines) return files.map(name);
  let groups: Group[] = [];
  for (const [depth, byExtension] of GROUPINGS) {
    groups = group(files, depth, byExtension);
    if (groups.length <= mostLines) break;
  }
  let spare = Math.max(0, mostLines - groups.length);
  const named = new Set<Group>();
  for (const each of [...groups].sort((a, b) => a.files.length - b.files.length)) {
    spare -= each.files.length - 1;
    if (spare >= 0) named.add(each);
  }
  return groups.flatMap((each) => (named.has(each) ? each.files.map(name) : sumUp(each)));
}
