/** Redis URLs, in the forms that the pool's own programs take. */

export type Endpoint = { host: string; port: number } | { path: string };

export interface Address {
  /** The server, or its sentinels if there is a `master`. */
  endpoints: [Endpoint, ...Endpoint[]];
  master?: string;
  username: string;
  password: string;
  db: number;
  tls: boolean;
  /** The URL without its credentials, for messages. */
  label: string;
}

const URL_PARTS =
  /^(rediss?|rediss?\+sentinel|unix):\/\/(?:([^:/]*)(?::([^/]*))?@)?([^/]*)(.*)$/;
const HOST_PARTS = /^(?:\[([^\]]+)\]|([^:]+))(?::(\d{1,5}))?$/;

/** The URL is not quoted, because a malformed one may hold a password anywhere. */
function invalid(reason: string): TypeError {
  return new TypeError(`invalid Redis URL: ${reason}`);
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid("a % is not followed by two hex digits; write it as %25");
  }
}

function endpoint(text: string, defaultPort: number): Endpoint {
  const [, bracketed, plain, digits] = HOST_PARTS.exec(text) ?? [];
  const host = bracketed ?? plain;
  const port = Number(digits ?? defaultPort);
  if (!host || port < 1 || port > 65535) throw invalid("expected host[:port]");
  return { host, port };
}

function database(path: string): number {
  if (!/^(\/\d*)?$/.test(path)) throw invalid("only a database number may end it");
  return Number(path.slice(1));
}

export function parseAddress(url: string, password = ""): Address {
  const [, scheme, user = "", secret = "", hosts = "", path = ""] = URL_PARTS.exec(url) ?? [];
  if (!scheme)
    throw invalid("it must start with redis[s]://, redis[s]+sentinel:// or unix://");
  const common = {
    username: unescaped(user),
    password: unescaped(secret) || password,
    tls: scheme.startsWith("rediss"),
    label: `${scheme}://${hosts}${path}`,
  };
  if (scheme === "unix") {
    if (!hosts && !path) throw invalid("the socket's path is missing");
    return { ...common, endpoints: [{ path: hosts + path }], db: 0 };
  }
  if (!scheme.endsWith("+sentinel")) {
    return { ...common, endpoints: [endpoint(hosts, 6379)], db: database(path) };
  }
  const [, master, rest = ""] = /^\/([^/]+)(.*)$/.exec(path) ?? [];
  if (!master) throw invalid("the master's name must follow the sentinels");
  const endpoints = hosts.split(",").map((host) => endpoint(host, 26379)) as Address["endpoints"];
  return { ...common, endpoints, master, db: database(rest) };
}
