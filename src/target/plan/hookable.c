#include "target/plan/hookable.h"

#include "arch/cpu.h"
#include "binary/unwind.h"

#define MAX_PADDING 16
#define MAX_CODE_SPAN ((uint64_t)KERF_ARCH_JUMP_REACH)
#define FRAGMENT "it is a fragment of another function"

typedef struct {
	KerfBinary *binary;
	const KerfFunction *functions;
	size_t function_count;
	KerfHookPlace **places; /* by function; NULL for those that nobody asked about */
	KerfAddressSet guarded; /* the code that no branch from elsewhere may reach */
	KerfBranchVisitor judge;
	void *data;
	KerfCode segment;
	uint64_t decoded_end;
} Scan;

static bool matches_any(const char *symbol, const char *const *patterns)
{
	/* Compiling a pattern is slow, and their plain start rules nearly all of them out. */
	for (; symbol && *patterns; patterns++)
		if (strncmp(*patterns, symbol, strcspn(*patterns, "*")) == 0 &&
		    g_pattern_match_simple(*patterns, symbol))
			return true;
	return false;
}

static bool is_known_to_mind_its_caller(const KerfFunction *function)
{
	static const char *const symbols[] = {
		/* These return twice. */
		"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "__sigjmp_save", "vfork",
		"__vfork", "getcontext", "_ITM_beginTransaction",
		/* These act for their caller. */
		"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "backtrace",
		"_Unwind_Backtrace", "_Unwind_*Unwind", "_Unwind_R*", "uw_init_context*",
		"unw_backtrace", "unw_getcontext", "_U*_getcontext*", "__unw_getcontext", "mcount",
		"_mcount", "__fentry__", NULL
	};

	return matches_any(function->symbol, symbols);
}

/* There every function reads its return address, only to pass it to the instrumentation. */
static bool is_instrumented(const Scan *scan)
{
	static const char *const symbols[] = { "__cyg_profile_func_enter*", "__tsan_func_entry*",
					       NULL };

	for (size_t i = 0; i < scan->function_count; i++)
		if (matches_any(scan->functions[i].symbol, symbols))
			return true;
	return false;
}

const char *kerf_hookable_refuse_module(const KerfBinary *binary)
{
	const KerfBinaryInfo *info = kerf_binary_get_info(binary);

	if (info->is_go)
		return "Go moves its stacks and checks its return addresses";
	if (info->has_text_relocations)
		return "the loader rewrites this module's code (text relocations)";
	if (info->code_end - info->code_start > MAX_CODE_SPAN)
		return "this module's code is spread further than a jump reaches";
	return NULL;
}

static const char *refuse_by_kind(KerfBinary *binary, const KerfFunction *function)
{
	static const char *const stack_switchers[] = { "__x86_*_thunk*", "__llvm_retpoline*",
						       "__morestack*",   "__start_context",
						       "Builtins_*",     NULL };
	const KerfBinaryInfo *info = kerf_binary_get_info(binary);

	if (kerf_hookable_refuse_module(binary))
		return kerf_hookable_refuse_module(binary);
	if (function->flags & KERF_FUNCTION_PLT)
		return "it is the linker's stub for a function in another module";
	if (function->flags & KERF_FUNCTION_IFUNC)
		return "it is an indirect function, whose code is chosen at run time";
	if (function->flags & KERF_FUNCTION_COLD)
		return FRAGMENT;
	if (function->address == info->entry)
		return "it is the entry point, which nothing calls";
	if (matches_any(function->symbol, stack_switchers))
		return "it does not keep the usual calling convention";
	return NULL;
}

static KerfCode read_code(uint64_t address, void *binary)
{
	KerfCode code = { .address = address };

	code.bytes = kerf_binary_get_bytes(binary, address, &code.size);
	if (!code.bytes)
		code.size = 0;
	return code;
}

static KerfCode read_range(KerfBinary *binary, uint64_t start, uint64_t end)
{
	KerfCode code = read_code(start, binary);

	code.size = MIN(code.size, end - start);
	return code;
}

KerfCode kerf_hookable_read(KerfBinary *binary, const KerfFunction *function)
{
	return read_range(binary, function->address, function->address + function->size);
}

static const char *displace(const Scan *scan, KerfHookPlace *place)
{
	const KerfFunction *function = place->function, *next = function + 1;
	const KerfBinaryInfo *info = kerf_binary_get_info(scan->binary);
	uint64_t limit = MIN(function->address + function->size + MAX_PADDING, info->code_end);
	g_autoptr(GBytes) frames = kerf_unwind_compile_function(scan->binary, function->address);
	KerfCode code;

	if (next < scan->functions + scan->function_count)
		limit = MIN(limit, next->address);
	code = read_range(scan->binary, function->address, limit);
	if (function->address < info->code_start || function->address >= limit ||
	    code.size < function->size)
		return "its code is not in the file";
	return kerf_arch_displace(
		&(KerfFunctionCode){ .code = { code.bytes, code.address, function->size },
				     .padding = code.size - function->size,
				     .frames = frames ? g_bytes_get_data(frames, NULL) : NULL,
				     .read = read_code,
				     .data = scan->binary },
		&place->displacement);
}

static void guard(Scan *scan, uint64_t start, uint64_t end)
{
	for (uint64_t bit = start - scan->guarded.first;
	     bit < MIN(end - scan->guarded.first, scan->guarded.count); bit++)
		scan->guarded.bits[bit / 8] |= 1 << bit % 8;
}

/* The index of the last function that starts at or before @address; SIZE_MAX if there is none. */
static size_t find_preceding(const Scan *scan, uint64_t address)
{
	size_t low = 0, high = scan->function_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (scan->functions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low - 1;
}

static void judge_branch(const KerfBranch *branch, void *data)
{
	Scan *scan = data;
	size_t index = find_preceding(scan, branch->to);
	KerfHookPlace *place = index == SIZE_MAX ? NULL : scan->places[index];

	if (!place || place->refusal ||
	    branch->from - place->function->address < place->function->size)
		return;
	/* Its name would have said so: such code is a .cold part whose symbol was stripped. */
	place->is_fragment = !place->function->symbol && branch->to == place->function->address &&
			     branch->kind == KERF_BRANCH_CONDITIONAL;
	if (place->is_fragment)
		place->refusal = FRAGMENT;
	else if (branch->to > place->displacement.moved.address &&
		 branch->to < place->displacement.guarded_end)
		place->refusal = "another function jumps into its first bytes";
}

/* Most guesses are the middle of some other instruction. Decoding the code around one tells. */
static void check_guess(const KerfBranch *guess, void *data)
{
	Scan *scan = data;
	size_t index = find_preceding(scan, guess->from);
	const KerfFunction *before = index == SIZE_MAX ? NULL : &scan->functions[index];
	uint64_t start = MAX(before ? before->address : 0, scan->segment.address);
	uint64_t end = index + 1 < scan->function_count
			       ? scan->functions[index + 1].address
			       : kerf_binary_get_info(scan->binary)->code_end;

	if (guess->from < scan->decoded_end)
		return;
	scan->decoded_end = end;
	kerf_arch_visit_branches(read_range(scan->binary, start, end), scan->judge, scan->data);
}

/* A program that BOLT has optimised, such as rustc, has more than one. */
static void scan_code_segments(Scan *scan)
{
	for (uint64_t start = kerf_binary_find_code(scan->binary, 0); start != UINT64_MAX;
	     start = kerf_binary_find_code(scan->binary, start + 1)) {
		scan->segment = read_range(scan->binary, start,
					   kerf_binary_get_info(scan->binary)->code_end);
		scan->decoded_end = 0;
		kerf_arch_guess_branches(scan->segment, scan->guarded, check_guess, scan);
	}
}

/* A segment may claim far more memory than it has bytes in the file. */
static uint64_t measure_stored_code(KerfBinary *binary)
{
	uint64_t first = kerf_binary_get_info(binary)->code_start, end = first;

	for (uint64_t start = kerf_binary_find_code(binary, 0); start != UINT64_MAX;
	     start = kerf_binary_find_code(binary, start + 1)) {
		size_t size = read_code(start, binary).size;

		if (size && start + size - first <= MAX_CODE_SPAN)
			end = MAX(end, start + size);
	}
	return end - first;
}

/* The caller frees its guarded bits. */
static Scan begin_scan(KerfBinary *binary, KerfBranchVisitor judge, void *data)
{
	const KerfBinaryInfo *info = kerf_binary_get_info(binary);
	Scan scan = { .binary = binary, .judge = judge, .data = data };

	scan.functions = kerf_binary_get_functions(binary, &scan.function_count);
	scan.guarded.first = info->code_start;
	scan.guarded.count = measure_stored_code(binary);
	scan.guarded.bits = g_malloc0(scan.guarded.count / 8 + 1);
	return scan;
}

void kerf_hookable_visit_branches_into(KerfBinary *binary, const GArray *patches,
				       KerfBranchVisitor visit, void *data)
{
	Scan scan = begin_scan(binary, visit, data);

	for (guint i = 0; i < patches->len; i++) {
		uint64_t address = g_array_index(patches, KerfCode, i).address;

		guard(&scan, address + 1, address + KERF_PATCH_SIZE);
	}
	if (patches->len)
		scan_code_segments(&scan);
	g_free(scan.guarded.bits);
}

void kerf_hookable_check(KerfBinary *binary, KerfHookPlace *places, size_t count)
{
	Scan scan = begin_scan(binary, judge_branch, &scan);
	bool any = false, ignores_callers = is_instrumented(&scan);

	scan.places = g_new0(KerfHookPlace *, scan.function_count);
	for (size_t i = 0; i < count; i++) {
		KerfHookPlace *place = &places[i];
		const KerfFunction *function = place->function;

		place->refusal = refuse_by_kind(binary, function);
		if (!place->refusal)
			place->refusal = displace(&scan, place);
		if (place->refusal)
			continue;
		any = true;
		place->is_entry_only =
			(place->displacement.reads_return_address && !ignores_callers) ||
			is_known_to_mind_its_caller(function);
		scan.places[function - scan.functions] = place;
		guard(&scan, place->displacement.moved.address + 1,
		      place->displacement.guarded_end);
		if (!function->symbol)
			guard(&scan, function->address, function->address + 1);
	}
	if (any)
		scan_code_segments(&scan);
	g_free(scan.places);
	g_free(scan.guarded.bits);
}

typedef struct {
	KerfBinary *binary;
	GPtrArray *bodies;
} Resolver;

static void add_choice(const KerfBranch *branch, void *data)
{
	Resolver *resolver = data;
	const KerfFunction *choice = kerf_binary_find_function(resolver->binary, branch->to);

	if (branch->kind == KERF_BRANCH_ADDRESS_TAKEN && choice && choice->address == branch->to &&
	    !g_ptr_array_find(resolver->bodies, choice, NULL))
		g_ptr_array_add(resolver->bodies, (gpointer)choice);
}

GPtrArray *kerf_hookable_find_bodies(KerfBinary *binary, const KerfFunction *function)
{
	Resolver resolver = { binary, g_ptr_array_new() };

	if (function->flags & KERF_FUNCTION_IFUNC)
		kerf_arch_visit_branches(kerf_hookable_read(binary, function), add_choice,
					 &resolver);
	if (!resolver.bodies->len)
		g_ptr_array_add(resolver.bodies, (gpointer)function);
	return resolver.bodies;
}
