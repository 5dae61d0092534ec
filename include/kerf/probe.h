/*
 * Probes for Kerf, in C and C++. There is nothing to link, and -DKERF_DISABLE removes them all.
 *
 *   KERF_PROBE(name)              marks a point
 *   KERF_PROBE_VALUE(name, u64)   marks a point, and keeps an integer or a pointer
 *   KERF_SCOPE(name)              times the rest of the block, as if it were a function
 *   KERF_PROGRESS(name)           marks a unit of useful work
 *   KERF_TXN_BEGIN(name)          begins a transaction
 *   KERF_TXN_END(name)            ends the thread's innermost one of that name
 *   KERF_TXN_SCOPE(name)          makes the rest of the block a transaction
 *   KERF_TXN_SUSPEND(name, id)    parks it under an id of yours; do so before you hand it over
 *   KERF_TXN_RESUME(name, id)     takes it up, on any thread of the process
 *
 * A name is a bare identifier. Until `kerf record --probes` patches it, a probe is a 5-byte NOP. It
 * is also an SDT probe of the provider "kerf", which gdb, perf and bpftrace can use.
 *
 * Values are computed even while a probe is off, but not under KERF_DISABLE. Probes keep their
 * order among calls and volatile accesses; the compiler may move plain arithmetic across them.
 */
#ifndef KERF_PROBE_H
#define KERF_PROBE_H

/* The program's own warnings about casts and extensions are not meant for these macros. */
#pragma GCC system_header

#if defined(KERF_DISABLE) || !defined(__x86_64__) || !defined(__LP64__) || !defined(__ELF__)

#define KERF_PROBE(name) ((void)0)
#define KERF_PROBE_VALUE(name, value) ((void)sizeof((unsigned long)(value)))
#define KERF_SCOPE(name) KERF_NO_SCOPE_(__COUNTER__)
#define KERF_PROGRESS(name) ((void)0)
#define KERF_TXN_BEGIN(name) ((void)0)
#define KERF_TXN_END(name) ((void)0)
#define KERF_TXN_SCOPE(name) KERF_NO_SCOPE_(__COUNTER__)
#define KERF_TXN_SUSPEND(name, id) ((void)sizeof((unsigned long)(id)))
#define KERF_TXN_RESUME(name, id) ((void)sizeof((unsigned long)(id)))

/* A declaration, as the real one is. */
#define KERF_NO_SCOPE_(count) typedef int KERF_JOIN_(kerf_scope_, count) __attribute__((__unused__))

#else

/* The numbers are the kinds in .note.kerf. */
#define KERF_PROBE(name) KERF_SITE_(1, #name, "", 0)
#define KERF_PROBE_VALUE(name, value) KERF_SITE_(2, #name, "8@%0", value)
#define KERF_SCOPE(name) KERF_SCOPE_(3, #name, __COUNTER__)
#define KERF_PROGRESS(name) KERF_SITE_(4, #name, "", 0)
#define KERF_TXN_BEGIN(name) KERF_SITE_(5, #name, "8@%0", 0)
#define KERF_TXN_END(name) KERF_SITE_(6, #name, "8@%0", 1)
#define KERF_TXN_SCOPE(name) KERF_SCOPE_(7, #name, __COUNTER__)
#define KERF_TXN_SUSPEND(name, id) KERF_SITE_(8, #name, "8@%0", id)
#define KERF_TXN_RESUME(name, id) KERF_SITE_(9, #name, "8@%0", id)

#define KERF_QUOTE_(text) #text
#define KERF_TEXT_(macro) KERF_QUOTE_(macro)

/* Only the base name, since a directory such as a%2Fb would be taken for an operand. */
#ifdef __FILE_NAME__
#define KERF_FILE_ KERF_TEXT_(__FILE_NAME__)
#else
#define KERF_FILE_ "\"\""
#endif

/* Keeps the length of the notes from deterring the inliner. */
#if defined(__clang__) || __GNUC__ < 9
#define KERF_ASM_ __asm__ __volatile__
#else
#define KERF_ASM_ __asm__ __volatile__ __inline__
#endif

/* clang-format off */
/* The flag ? puts a note in the section group of its code, so the linker drops them together. */
#define KERF_NOTE_(section, owner, type, contents)                                                 \
	".pushsection " section ", \"?\", \"note\"\n"                                              \
	".balign 4\n"                                                                              \
	".4byte 992f - 991f, 994f - 993f, " #type "\n"                                             \
	"991: .asciz \"" owner "\"\n"                                                              \
	"992: .balign 4\n"                                                                         \
	"993: .8byte 990b\n"                                                                       \
	contents                                                                                   \
	"994: .balign 4\n"                                                                         \
	".popsection\n"

/* SDT's readers find out from this byte whether the file has been moved since it was linked. */
#define KERF_SDT_BASE_                                                                             \
	".ifndef _.stapsdt.base\n"                                                                 \
	".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n"                \
	".weak _.stapsdt.base\n"                                                                   \
	".hidden _.stapsdt.base\n"                                                                 \
	"_.stapsdt.base: .space 1\n"                                                               \
	".size _.stapsdt.base, 1\n"                                                                \
	".popsection\n"                                                                            \
	".endif\n"

#define KERF_SITE_(kind, name, arguments, value)                                                   \
	__extension__({ KERF_ASM_(                                                                 \
		"990: .byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n" /* nopl 0(%rax,%rax) */                \
		KERF_NOTE_(".note.stapsdt", "stapsdt", 3,                                          \
			".8byte _.stapsdt.base, 0\n"                                               \
			".asciz \"kerf\", \"" name "\", \"" arguments "\"\n")                      \
		KERF_NOTE_(".note.kerf", "kerf", 1,                                                \
			".4byte " #kind ", " KERF_TEXT_(__LINE__) "\n"                             \
			".asciz " KERF_FILE_ "\n")                                                 \
		KERF_SDT_BASE_                                                                     \
		: : "er"((unsigned long)(value)) : "cc"); })
/* clang-format on */

/* All scopes end with this one probe, whose value tells Kerf which it is. */
#define KERF_SCOPE_(kind, name, count)                                                             \
	const unsigned long KERF_JOIN_(kerf_scope_, count)                                         \
		__attribute__((__cleanup__(kerf_scope_end_), __unused__)) =                        \
			(KERF_SITE_(kind, name, "", 0), __LINE__ * 256UL + sizeof(name))

extern __inline__ __attribute__((__always_inline__, __gnu_inline__, __artificial__,
				 __no_instrument_function__)) void
kerf_scope_end_(const unsigned long *scope)
{
	KERF_SITE_(10, "scope_end", "8@%0", *scope);
}

#endif

#define KERF_JOIN_(a, b) a##b

#endif
