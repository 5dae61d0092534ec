#include "target/plan/probes.h"

#include "base/hash.h"
#include "wire/ring.h"

const char *kerf_probe_check(KerfBinary *binary, const KerfProbe *probe, KerfOperand *value)
{
	KerfCode code = { .address = probe->address };

	code.bytes = kerf_binary_get_bytes(binary, probe->address, &code.size);
	if (!code.bytes || !kerf_arch_is_probe(code))
		return "its code is not the 5-byte NOP of <kerf/probe.h>";
	if (kerf_probe_has_value(probe->kind) && !kerf_arch_parse_operand(probe->operand, value))
		return "its value is neither a register nor a constant";
	return NULL;
}

/* The scores of the sites that match @probe, which are told of it. */
static GPtrArray *match(GArray *scores, const KerfProbe *probe, const char *refusal)
{
	GPtrArray *matching = g_ptr_array_new();

	for (guint i = 0; i < scores->len; i++) {
		KerfSiteScore *score = &g_array_index(scores, KerfSiteScore, i);

		if (!kerf_site_matches_probe(score->site, probe))
			continue;
		kerf_score_count(score, probe, probe->name, refusal);
		g_ptr_array_add(matching, score);
	}
	return matching;
}

static uint32_t make_tag(const KerfHooks *hooks, uint32_t number)
{
	const KerfHook *hook = kerf_hooks_get(hooks, number);
	uint32_t kind = hook->probe->kind;
	uint32_t tag = number | (kerf_probe_is_scope(kind) ? KERF_TAG_SCOPE : KERF_TAG_PROBE);

	if (kerf_probe_has_value(kind))
		tag |= KERF_TAG_ARGUMENT;
	if (hook->marks || kerf_probe_is_for_transactions(kind))
		tag |= hooks->bound_flag;
	if (kind == KERF_PROBE_END || kind == KERF_PROBE_SUSPEND)
		tag |= hooks->bound_flag ? KERF_TAG_CLOSES : 0;
	return tag;
}

static int compare_stubs(const void *a, const void *b)
{
	uint64_t first = ((const KerfProbeStub *)a)->address;
	uint64_t second = ((const KerfProbeStub *)b)->address;

	return (first > second) - (first < second);
}

/* Without optimisation an end does not show which scope it is of, and is on if any scope is. */
static void add_scope_ends(GArray *stubs, KerfBinary *binary, GHashTable *tokens, uint32_t flags)
{
	size_t count;
	const KerfProbe *probes = kerf_binary_get_probes(binary, &count);

	for (size_t i = 0; i < count; i++) {
		KerfProbeStub stub = { .address = probes[i].address,
				       .tag = KERF_TAG_SCOPE_END | KERF_TAG_ARGUMENT | flags };

		if (probes[i].kind == KERF_PROBE_SCOPE_END &&
		    !kerf_probe_check(binary, &probes[i], &stub.value) &&
		    (!stub.value.is_constant ||
		     g_hash_table_contains(tokens, GSIZE_TO_POINTER(stub.value.number))))
			g_array_append_val(stubs, stub);
	}
	g_array_sort(stubs, compare_stubs);
}

static bool names_any_probe(const GArray *scores)
{
	for (guint i = 0; i < scores->len; i++)
		if (kerf_site_names_probe(g_array_index(scores, KerfSiteScore, i).site))
			return true;
	return false;
}

GArray *kerf_probes_plan(KerfModule *module, GArray *scores, KerfHooks *hooks, KerfNotes *notes)
{
	GArray *stubs = g_array_new(FALSE, FALSE, sizeof(KerfProbeStub));
	g_autoptr(GHashTable) tokens = kerf_hash_table_new(NULL);
	size_t count = 0;
	const KerfProbe *probes = hooks->is_causal || names_any_probe(scores)
					  ? kerf_binary_get_probes(module->binary, &count)
					  : NULL;

	for (size_t i = 0; i < count; i++) {
		const KerfProbe *probe = &probes[i];
		KerfProbeStub stub = { .address = probe->address,
				       .is_fenced = probe->kind == KERF_PROBE_RESUME };
		const char *refusal = kerf_probe_check(module->binary, probe, &stub.value);
		g_autoptr(GPtrArray) matching = match(scores, probe, refusal);
		KerfHook hook = { .module = module, .probe = probe, .name = probe->name };
		bool is_wanted = matching->len ||
				 (hooks->is_causal && kerf_probe_shows_progress(probe->kind));

		if (is_wanted && refusal)
			kerf_notes_warn(notes, "cannot switch on probe %s in %s: %s", probe->name,
					module->name, refusal);
		if (!is_wanted || refusal)
			continue;
		stub.tag = make_tag(hooks, kerf_hooks_intern(hooks, hook, matching));
		g_array_append_val(stubs, stub);
		if (kerf_probe_is_scope(probe->kind))
			g_hash_table_add(tokens, GSIZE_TO_POINTER(kerf_probe_scope_token(
							 probe->line, strlen(probe->name))));
	}
	if (g_hash_table_size(tokens))
		add_scope_ends(stubs, module->binary, tokens, hooks->bound_flag);
	return stubs;
}
