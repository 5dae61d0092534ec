// app.c's steps under Google Benchmark, which runs each for a fixed time however slow it is.
#include <benchmark/benchmark.h>

extern "C" unsigned long parse(unsigned long), render(unsigned long);

static void load(benchmark::State &state)
{
	for (auto _ : state)
		benchmark::DoNotOptimize(parse(state.range(0)) + render(state.range(0)));
}

static void draw(benchmark::State &state)
{
	for (auto _ : state)
		benchmark::DoNotOptimize(render(10));
}

BENCHMARK(load)->Arg(10);
BENCHMARK(draw);
BENCHMARK_MAIN();
