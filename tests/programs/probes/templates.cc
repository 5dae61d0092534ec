// Probes in code that several files and a library each hold a copy of. Compile it with -DPART=N.
#include <kerf/probe.h>
#include <stdexcept>

template <typename T> T twice(T value)
{
	KERF_SCOPE(in_template);
	KERF_PROBE_VALUE(doubled, value);
	return value + value;
}

inline void shared(bool throws)
{
	KERF_TXN_SCOPE(in_inline);
	if (throws)
		throw std::runtime_error("out");
}

#define JOIN(a, b) a##b
#define NAME(part) JOIN(part_, part)

int NAME(PART)()
{
	[] { KERF_PROBE(in_lambda); }();
	try {
		shared(false);
		shared(true);
	} catch (const std::exception &) {
	}
	return twice(1) + static_cast<int>(twice(2L));
}

#if PART == 1
int part_2(), part_3();

int main()
{
	return part_1() + part_2() + part_3() - 18;
}
#endif
