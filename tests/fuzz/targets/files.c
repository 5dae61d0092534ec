/* Text files: saved profiles, and other tools' results. A second part is a baseline for diff. */
#include "commands.h"

static void read_file(GBytes *input, const char *name, KerfInputOptions reading, unsigned command)
{
	g_autoptr(GPtrArray) parts = fuzz_split(input, 1);

	for (guint i = 0; i < MIN(parts->len, 2); i++) {
		const GByteArray *part = parts->pdata[i];

		fuzz_write(i ? "old" : name, part->data, part->len);
	}
	fuzz_run_command(name, reading, command);
}

static void read_profile(GBytes *input, unsigned variant)
{
	read_file(input, "profile.json", (KerfInputOptions){ 0 }, variant);
}

/* Coz, Omnitrace, Perun, hyperfine, Google Benchmark and plain CSV. */
static void read_measurements(GBytes *input, unsigned variant)
{
	read_file(input, "input", (KerfInputOptions){ .tables = KERF_TABLES_ALWAYS }, variant);
}

/* Event logs in CSV and JSON lines, and folded stacks. */
static void read_log(GBytes *input, unsigned variant)
{
	static const KerfInputOptions readings[] = {
		{ 0 },
		{ .as_events = true, .unit_ns = 1000, .offset_ns = -5 },
		{ .as_folded = true },
	};

	read_file(input, "input", readings[variant / FUZZ_COMMAND_COUNT],
		  variant % FUZZ_COMMAND_COUNT);
}

const FuzzTarget fuzz_profile = { "profile", read_profile, FUZZ_COMMAND_COUNT };
const FuzzTarget fuzz_measurements = { "measurements", read_measurements, FUZZ_COMMAND_COUNT };
const FuzzTarget fuzz_logs = { "logs", read_log, 3 * FUZZ_COMMAND_COUNT };
