// Each form of new makes ten blocks of 192 bytes, of which the last three leak.
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

struct Plain {
	char bytes[192];
};

struct alignas(64) Aligned {
	char bytes[192];
};

template <typename T> static T *use(T *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

#define TEN(name, make, drop)                                                                      \
	__attribute__((noinline)) void h_##name()                                                  \
	{                                                                                          \
		for (int i = 0; i < 10; i++) {                                                     \
			auto *block = use(make);                                                   \
			if (i < 7)                                                                 \
				drop block;                                                        \
		}                                                                                  \
	}

TEN(new, new Plain, delete)
TEN(array, new char[192], delete[])
TEN(nothrow, new (std::nothrow) Plain, delete)
TEN(nothrow_array, new (std::nothrow) char[192], delete[])
TEN(aligned, new Aligned, delete)
TEN(aligned_array, new Aligned[1], delete[])

__attribute__((noinline)) void fill()
{
	std::vector<long> numbers;

	for (long i = 0; i < 1000; i++)
		numbers.push_back(i);
	use(numbers.data());
}

int main(int argc, char **)
{
	try {
		use(new char[SIZE_MAX / 4 + argc]);
	} catch (const std::bad_alloc &) {
		puts("caught");
	}
	h_new();
	h_array();
	h_nothrow();
	h_nothrow_array();
	h_aligned();
	h_aligned_array();
	fill();
}
