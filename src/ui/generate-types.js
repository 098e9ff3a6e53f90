// Prints the types of the API's description. Usage: node generate-types.js PART.json...

import { readFileSync } from "node:fs";
import process from "node:process";
import describeInTypeScript, { astToString } from "openapi-typescript";

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Joins two parts as the daemon does, which is by JSON Merge Patch. */
function merge(whole, part) {
  if (!isObject(part)) return part;
  const merged = new Map(isObject(whole) ? Object.entries(whole) : []);
  for (const [name, value] of Object.entries(part)) {
    if (value === null) merged.delete(name);
    else merged.set(name, merge(merged.get(name), value));
  }
  return Object.fromEntries(merged);
}

const parts = process.argv.slice(2).map((file) => JSON.parse(readFileSync(file, "utf8")));
const types = await describeInTypeScript(parts.reduce(merge, {}), { rootTypes: true, rootTypesNoSchemaPrefix: true });
process.stdout.write(astToString(types));
