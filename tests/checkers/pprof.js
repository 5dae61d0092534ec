// Prints the stacks of a pprof file for each measure, as DataDog's decoder reads them.
import fs from "node:fs";
import zlib from "node:zlib";
import { Profile } from "pprof-format";

const profile = Profile.decode(zlib.gunzipSync(fs.readFileSync(process.argv[2])));
const text = (index) => profile.stringTable.strings[index];
const byId = (items) => new Map(items.map((item) => [item.id, item]));
const [locations, functions, mappings] = [profile.location, profile.function, profile.mapping].map(
  byId,
);

function readFrame(id) {
  const {
    line: [{ functionId, line }],
    mappingId,
  } = locations.get(id);
  const { name, filename } = functions.get(functionId);
  const module = mappingId ? text(mappings.get(mappingId).filename) : "";
  return { name: text(name), file: text(filename), line, module };
}

const measures = profile.sampleType.map(({ type, unit }, index) => [
  text(type),
  {
    unit: text(unit),
    stacks: profile.sample
      .filter(({ value }) => value[index])
      .map(({ locationId, value }) => ({
        frames: locationId.map(readFrame).reverse(),
        weight: Number(value[index]),
      })),
  },
]);
console.log(
  JSON.stringify({
    program: text(profile.mapping[0]?.filename ?? 0),
    first: text(profile.defaultSampleType),
    measures: Object.fromEntries(measures),
  }),
);
