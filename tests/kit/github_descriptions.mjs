// Checks a log of the mock's exchanges against GitHub's published descriptions, and prints each fault.
// A reply may leave fields out, but each one that it has must be described, with that type.
//
// Usage: node github_descriptions.mjs TOOLS_DIRECTORY LOG_FILE

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [tools, log] = process.argv.slice(2);
const require = createRequire(resolve(tools, "index.js"));
const readJson = (...path) => JSON.parse(readFileSync(resolve(...path), "utf8"));
const rest = readJson(tools, "node_modules/@octokit/openapi/generated/api.github.com.json");
const { buildClientSchema, graphqlSync } = require("graphql");
const schema = buildClientSchema(readJson(tools, "node_modules/@octokit/graphql-schema/schema.json"));

const follow = (node) => (node.$ref ? follow(node.$ref.split("/").slice(1).reduce((at, key) => at[key], rest)) : node);

/** Every form that a described value may take, with `allOf` merged. */
function forms(node) {
  const { oneOf, anyOf, allOf = [], ...own } = follow(node);
  const merge = (a, b) => ({ ...a, ...b, properties: { ...a.properties, ...b.properties } });
  const parts = [(oneOf ?? anyOf ?? [null]).flatMap((one) => (one ? forms(one) : [{}])), ...allOf.map(forms)];
  return parts.reduce((all, part) => all.flatMap((a) => part.map((b) => merge(a, b))), [own]);
}

function faults(value, node, at) {
  const type = Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value;
  const against = (form) => {
    if (value === null) return form.nullable ? [] : [`${at} may not be null`];
    if ((form.type ?? "object") !== type) return [`${at} is not of type ${form.type}`];
    if (form.enum && !form.enum.includes(value)) return [`${at} is not one of ${form.enum}`];
    if (type === "array") return value.flatMap((item, index) => faults(item, form.items, `${at}[${index}]`));
    return Object.entries(type === "object" ? value : {}).flatMap(([key, field]) =>
      form.properties[key] ? faults(field, form.properties[key], `${at}.${key}`) : [`${at}.${key} is not described`],
    );
  };
  return forms(node).map(against).sort((a, b) => a.length - b.length)[0];
}

function restFaults({ method, target, reply }) {
  const path = target.split("?")[0];
  const fits = (template) => new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}$`).test(path);
  const operation = rest.paths[Object.keys(rest.paths).find(fits)]?.[method.toLowerCase()];
  if (!operation || operation.deprecated) return [`${method} ${path} is not described, or is deprecated`];
  if (reply.status >= 400) return faults(reply.body, rest.components.schemas["basic-error"], path);
  const response = operation.responses[reply.status];
  if (!response) return [`${path} never answers ${reply.status}`];
  return reply.body === null ? [] : faults(reply.body, follow(response).content["application/json"].schema, path);
}

/** Runs the request against the schema, with the mock's reply as its data. */
function graphqlFaults({ body, reply }) {
  const result = graphqlSync({ schema, source: body.query, variableValues: body.variables, rootValue: reply.body.data });
  if (result.errors) return result.errors.map(String);
  return JSON.stringify(result) === JSON.stringify(reply.body) ? [] : ["the reply is not what the request selects"];
}

for (const exchange of readJson(log)) {
  for (const fault of exchange.target === "/graphql" ? graphqlFaults(exchange) : restFaults(exchange)) console.log(fault);
}
