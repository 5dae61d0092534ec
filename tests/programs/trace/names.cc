/* C++ functions with every kind of name. Each is called a different number of times. */
#include <cstdio>
#include <string>

#define OPAQUE __attribute__((noipa))

namespace shop
{
struct Book {
	long total = 0;

	OPAQUE Book()
	{
	}
	OPAQUE ~Book()
	{
		printf("%ld\n", total);
	}
	OPAQUE void add(int count)
	{
		total += count; /* the line of add */
	}
	OPAQUE void add(double price)
	{
		total += price;
	}
	OPAQUE long operator*() const
	{
		return total;
	}
	OPAQUE void operator*=(long factor)
	{
		total *= factor;
	}
	OPAQUE bool operator<(const long &limit) const
	{
		return total < limit;
	}
	OPAQUE long operator()(long extra) const
	{
		return total + extra;
	}
	OPAQUE operator const char *() const
	{
		return "book";
	}
	OPAQUE std::string title() const
	{
		return "title";
	}
};

template <typename T> OPAQUE T twice(T value)
{
	return value + value;
}

template <typename T, int N> struct Shelf {
	OPAQUE static int room(int used)
	{
		return N - used;
	}
};
} // namespace shop

namespace
{
OPAQUE long hidden(long value)
{
	return value + 1;
}
} // namespace

OPAQUE long add(long a, long b)
{
	return a + b;
}

#define TIMES(count) for (int i = 0; i < count; i++)

int main()
{
	auto lambda = [](long value) OPAQUE { return value * 3; };
	shop::Book book;

	TIMES(2) book.add(5);
	TIMES(3) book.add(1.5);
	TIMES(4) * book;
	TIMES(6) book *= 2;
	TIMES(7) book < -7;
	TIMES(8) book(1);
	TIMES(9) puts(book);
	TIMES(10) book.title();
	TIMES(11) shop::twice(1L);
	TIMES(12) shop::twice(1.0);
	TIMES(13) shop::Shelf<std::pair<int, void (*)(char *)>, 4>::room(3);
	TIMES(14) hidden(1);
	TIMES(15) add(1, 2);
	TIMES(16) lambda(1);
}
