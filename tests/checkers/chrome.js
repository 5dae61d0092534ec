// Prints the threads, call trees and flows that the engine of Chrome's DevTools finds in a trace.
import { analyzeTrace } from "@paulirish/trace_engine/analyze-trace.mjs";

const { Meta, Renderer, Flows } = (await analyzeTrace(process.argv[2])).parsedTrace.data;

function* listCalls(nodes, callers) {
  for (const { entry, children } of nodes) {
    const stack = entry.cat === "call" ? [...callers, entry.name] : callers;
    if (entry.cat === "call") yield stack;
    yield* listCalls(children, stack);
  }
}

const threads = [...Renderer.processes].flatMap(([pid, { threads }]) =>
  [...threads].map(([tid, thread]) => ({
    process: Meta.processNames.get(pid)?.args.name,
    tid,
    name: thread.name,
    calls: [...listCalls(thread.tree?.roots ?? [], [])],
  })),
);
console.log(
  JSON.stringify({ threads, flows: Flows.flows.map((flow) => flow.map(({ tid }) => tid)) }),
);
