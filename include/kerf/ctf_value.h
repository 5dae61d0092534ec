/* The values of an event's fields, and the macros that list them. Include <kerf/ctf.h> instead. */
#ifndef KERF_CTF_VALUE_H
#define KERF_CTF_VALUE_H

#include <stddef.h>
#include <stdint.h>

/* 0 is a value left unset, which is an error. */
enum kerf_ctf_value_kind {
	KERF_CTF_UNSIGNED = 1, /* either of these suits any integer or enum that can hold it */
	KERF_CTF_SIGNED,
	KERF_CTF_FLOAT,
	KERF_CTF_STRING,
	KERF_CTF_BYTES, /* all the elements of an array or sequence of 8-bit integers */
};

/* What a value points to is copied when it is written. */
struct kerf_ctf_value {
	enum kerf_ctf_value_kind kind;
	uint32_t size; /* of bytes */
	union {
		uint64_t u;
		int64_t i;
		double f;
		const char *s;
		const void *bytes;
	};
};

static inline struct kerf_ctf_value kerf_ctf_u(uint64_t u)
{
	struct kerf_ctf_value value = { KERF_CTF_UNSIGNED, 0, { u } };

	return value;
}

static inline struct kerf_ctf_value kerf_ctf_i(int64_t i)
{
	struct kerf_ctf_value value = { KERF_CTF_SIGNED, 0, { 0 } };

	value.i = i;
	return value;
}

static inline struct kerf_ctf_value kerf_ctf_f(double f)
{
	struct kerf_ctf_value value = { KERF_CTF_FLOAT, 0, { 0 } };

	value.f = f;
	return value;
}

static inline struct kerf_ctf_value kerf_ctf_s(const char *s)
{
	struct kerf_ctf_value value = { KERF_CTF_STRING, 0, { 0 } };

	value.s = s;
	return value;
}

static inline struct kerf_ctf_value kerf_ctf_bytes(const void *bytes, uint32_t size)
{
	struct kerf_ctf_value value = { KERF_CTF_BYTES, size, { 0 } };

	value.bytes = bytes;
	return value;
}

/* Names that end in '_' are the macros' own. */
static inline struct kerf_ctf_value kerf_ctf_value_(struct kerf_ctf_value value)
{
	return value;
}

#ifndef __cplusplus

/* clang-format off */
#define KERF_CTF_VALUE(x)                                                                          \
	_Generic((x),                                                                              \
		unsigned: kerf_ctf_u, unsigned long: kerf_ctf_u, unsigned long long: kerf_ctf_u,   \
		float: kerf_ctf_f, double: kerf_ctf_f, long double: kerf_ctf_f,                    \
		char *: kerf_ctf_s, const char *: kerf_ctf_s,                                      \
		struct kerf_ctf_value: kerf_ctf_value_,                                            \
		default: kerf_ctf_i)(x)
/* clang-format on */

/* Expands to an array of 1 to 16 values and its length: KERF_CTF_VALUES(42, "text", 1.5). */
#define KERF_CTF_VALUES(...) KERF_CTF_ARRAY_(KERF_CTF_COUNT_(0, __VA_ARGS__), __VA_ARGS__)

/* KERF_CTF_WRITE(stream, event_class, time, value...) writes an event of 0 to 16 values. */
#define KERF_CTF_WRITE(stream, event_class, ...)                                                   \
	kerf_ctf_stream_write(                                                                     \
		stream, event_class,                                                               \
		KERF_CTF_PICK_(__VA_ARGS__, KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_,        \
			       KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_,     \
			       KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_,     \
			       KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_, KERF_CTF_SOME_,     \
			       KERF_CTF_SOME_, KERF_CTF_NONE_, 0)(__VA_ARGS__))

#define KERF_CTF_SOME_(time, ...) time, KERF_CTF_VALUES(__VA_ARGS__)
#define KERF_CTF_NONE_(time) time, NULL, 0
#define KERF_CTF_PICK_(z, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, picked, ...) picked
#define KERF_CTF_COUNT_(...)                                                                       \
	KERF_CTF_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0)
#define KERF_CTF_ARRAY_(count, ...) KERF_CTF_ARRAY_OF_(count, __VA_ARGS__)
#define KERF_CTF_ARRAY_OF_(count, ...)                                                             \
	(const struct kerf_ctf_value[]){ KERF_CTF_##count##_(__VA_ARGS__) }, count
#define KERF_CTF_1_(x) KERF_CTF_VALUE(x)
#define KERF_CTF_2_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_1_(__VA_ARGS__)
#define KERF_CTF_3_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_2_(__VA_ARGS__)
#define KERF_CTF_4_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_3_(__VA_ARGS__)
#define KERF_CTF_5_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_4_(__VA_ARGS__)
#define KERF_CTF_6_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_5_(__VA_ARGS__)
#define KERF_CTF_7_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_6_(__VA_ARGS__)
#define KERF_CTF_8_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_7_(__VA_ARGS__)
#define KERF_CTF_9_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_8_(__VA_ARGS__)
#define KERF_CTF_10_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_9_(__VA_ARGS__)
#define KERF_CTF_11_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_10_(__VA_ARGS__)
#define KERF_CTF_12_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_11_(__VA_ARGS__)
#define KERF_CTF_13_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_12_(__VA_ARGS__)
#define KERF_CTF_14_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_13_(__VA_ARGS__)
#define KERF_CTF_15_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_14_(__VA_ARGS__)
#define KERF_CTF_16_(x, ...) KERF_CTF_VALUE(x), KERF_CTF_15_(__VA_ARGS__)

#else

/* Narrower types are promoted to one of these. */
#define KERF_CTF_OVERLOAD_(type, make, wide)                                                       \
	inline kerf_ctf_value kerf_ctf_value_(type x)                                              \
	{                                                                                          \
		return make(static_cast<wide>(x));                                                 \
	}
KERF_CTF_OVERLOAD_(int, kerf_ctf_i, int64_t)
KERF_CTF_OVERLOAD_(long, kerf_ctf_i, int64_t)
KERF_CTF_OVERLOAD_(long long, kerf_ctf_i, int64_t)
KERF_CTF_OVERLOAD_(unsigned, kerf_ctf_u, uint64_t)
KERF_CTF_OVERLOAD_(unsigned long, kerf_ctf_u, uint64_t)
KERF_CTF_OVERLOAD_(unsigned long long, kerf_ctf_u, uint64_t)
KERF_CTF_OVERLOAD_(double, kerf_ctf_f, double)
KERF_CTF_OVERLOAD_(long double, kerf_ctf_f, double)
KERF_CTF_OVERLOAD_(const char *, kerf_ctf_s, const char *)

template <bool> struct kerf_ctf_if_;
template <> struct kerf_ctf_if_<true> {
	typedef void type;
};

template <typename T, typename = typename kerf_ctf_if_<__is_enum(T)>::type>
inline kerf_ctf_value kerf_ctf_value_(T x)
{
	return kerf_ctf_value_(static_cast<__underlying_type(T)>(x));
}

/* Takes std::string without making every user include it. */
template <typename T> inline auto kerf_ctf_value_(const T &x) -> decltype(kerf_ctf_s(x.c_str()))
{
	return kerf_ctf_s(x.c_str());
}

/* The stream's type is a parameter so that kerf_ctf_stream_write() may be declared later. */
template <typename Stream, typename Class, typename... T>
inline int kerf_ctf_write_(Stream *stream, Class *event_class, uint64_t time, const T &...x)
{
	const kerf_ctf_value values[sizeof...(x) + 1] = { kerf_ctf_value_(x)... };

	return kerf_ctf_stream_write(stream, event_class, time, values, sizeof...(x));
}

#define KERF_CTF_VALUE(x) kerf_ctf_value_(x)
#define KERF_CTF_WRITE(...) kerf_ctf_write_(__VA_ARGS__)

#endif

#endif
