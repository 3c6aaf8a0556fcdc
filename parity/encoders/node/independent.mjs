// The harness's operations in Node, written from the format's text.

import { digest, encode, parse, reject } from "./canonical.mjs";

const TERMINAL_STATES = ["MERGED", "CLOSED", "FAILED", "ABORTED", "SUPERSEDED"];
const STATE_FIELDS = [
  "task_id", "lease_id", "actor", "worktree_id", "fencing_token",
  "scope_digest", "scope_prefixes", "expires_at", "next_state", "sequence",
];
// The fields that a record's digest leaves out. The first of them holds the digest.
const UNHASHED = {
  "approval-record": ["approval_digest"],
  "evidence-manifest": ["manifest_digest"],
  "platform-attestation": ["attestation_digest"],
  "run-contract": [],
  "operation-contract": ["operation_digest", "status"],
};

function normalizeScope(given) {
  const path = given.trim().replaceAll("\\", "/");
  const parts = path.split("/").filter((part) => part !== "" && part !== ".");
  if (parts.length === 0 || parts.includes("..") || /^\/|^[A-Za-z]:|[*?[\]!]/.test(path)) reject("a bad scope");
  return parts.join("/") + (path.endsWith("/") ? "/" : "");
}

function scopeDigest(scopes) {
  return digest(scopes.map((each) => normalizeScope(each).toLowerCase()).sort());
}

export function canon(bytes) {
  const value = parse(bytes);
  return `${encode(value)}\n${digest(value)}\n`;
}

export function scope(bytes) {
  return normalizeScope(bytes.toString("utf8"));
}

export function seal(bytes) {
  const contract = parse(bytes);
  for (const field of ["read_scopes", "write_scopes"]) contract.set(field, contract.get(field).map(normalizeScope));
  contract.get("operations").sort();
  for (const tool of contract.get("tools")) tool.get("subcommands").sort();
  return `${encode(contract.set("contract_digest", digest(contract)))}\n`;
}

export function replay(bytes) {
  // Latin-1 maps bytes to characters one to one, so the lines reach `parse` unchanged.
  const lines = bytes.toString("latin1").split("\n").filter((line) => /[^ \t\r]/.test(line));
  const events = lines.map((line) => parse(Buffer.from(line, "latin1")));
  let token = 0;
  for (const [index, event] of events.entries()) {
    if (["CLAIM", "RECLAIM"].includes(event.get("event_type"))) token += 1;
    if (event.get("sequence") !== index + 1 || event.get("fencing_token") !== token) reject("a wrong sequence or token");
    const claimed = event.get("event_digest");
    event.delete("event_digest");
    if (claimed !== digest(event)) reject("a wrong digest");
    if (event.get("scope_digest") !== scopeDigest(event.get("scope_prefixes"))) reject("a wrong scope digest");
  }
  const last = events.at(-1);
  if (!last) return encode(null);
  const ended = ["RELEASE", "EXPIRE"].includes(last.get("event_type"));
  const state = new Map(STATE_FIELDS.map((field) => [field, last.get(field)]));
  return encode(state.set("terminal", ended || TERMINAL_STATES.includes(last.get("next_state"))));
}

export function record(bytes) {
  const [schema, fields] = parse(bytes);
  if (schema === "operation-contract") fields.set("parameters_digest", digest(fields.get("parameters")));
  const own = digest(new Map([...fields].filter(([name]) => !UNHASHED[schema].includes(name))));
  if (UNHASHED[schema].length > 0) fields.set(UNHASHED[schema][0], own);
  return `${encode(fields)}\n${own}\n`;
}
