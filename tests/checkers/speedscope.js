// Checks a file against the schema that speedscope ships, and prints its stacks as pprof.js does.
import assert from "node:assert";
import fs from "node:fs";
import Ajv from "ajv";

const readJson = (path) =>
  JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(path)));
const schema = readJson(
  new URL("node_modules/speedscope/dist/release/file-format-schema.json", import.meta.url),
);
const file = readJson(process.argv[2]);
const ajv = new Ajv();

assert(ajv.validate(schema, file), ajv.errorsText());
const measures = file.profiles.map(({ name, unit, samples, weights }) => {
  assert.equal(samples.length, weights.length);
  const stacks = samples.map((stack, index) => ({
    frames: stack.map((frame) => file.shared.frames[frame]),
    weight: weights[index],
  }));
  return [name, { unit, stacks }];
});
console.log(
  JSON.stringify({
    first: file.profiles[file.activeProfileIndex].name,
    measures: Object.fromEntries(measures),
  }),
);
