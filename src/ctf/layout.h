/*
 * Custom packet and event layouts, for a producer that packs its own packets and wants only the
 * metadata written. Readers know the special fields (magic, timestamp_begin, id, v...) by name;
 * getting those right is the caller's job. Errors are as in <kerf/ctf.h>.
 */
#pragma once

#include <kerf/ctf.h>

#define KERF_CTF_MAGIC 0xc1fc1fc1u

/* An unsigned integer that holds the low @bits of @clock's value. */
const kerf_ctf_type *kerf_ctf_timestamp(kerf_ctf_trace *trace, const kerf_ctf_clock *clock,
					unsigned bits, unsigned align);

/* A struct that starts on a multiple of at least @align bits. */
const kerf_ctf_type *kerf_ctf_aligned_struct(kerf_ctf_trace *trace, unsigned align,
					     const struct kerf_ctf_field *fields, size_t count);

/*
 * A stream class with exactly these two structs. Its packets start with the usual header, which is
 * 32 bytes with no padding: { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }
 */
kerf_ctf_stream_class *kerf_ctf_stream_class_new_custom(kerf_ctf_trace *trace,
							const kerf_ctf_type *packet_context,
							const kerf_ctf_type *event_header);

/* For a clock whose rate is measured while the trace is written. Write the metadata afterwards. */
int kerf_ctf_clock_calibrate(kerf_ctf_clock *clock, uint64_t frequency, int64_t offset_seconds,
			     uint64_t offset_cycles);
