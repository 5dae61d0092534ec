// A template that uses containers, a virtual call and a static member.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

struct Weight {
	virtual ~Weight() = default;
	virtual long of(long value) const = 0;
};

struct Square : Weight {
	long of(long value) const override { return value * value; }
};

template <class T> struct Tally {
	static long rounds;
	std::vector<T> items;
	std::unique_ptr<Weight> weight;
	std::string name;

	__attribute__((noinline)) std::pair<long, float> add(int count)
	{
		long sum = 0;

		weight = std::make_unique<Square>();
		for (int i = 0; i < count; i++)
			items.push_back(T((i * 7919 + rounds) % 1009));
		std::sort(items.begin(), items.end());
		for (T item : items)
			sum += weight->of(item);
		name += char('a' + rounds++);
		return { sum, 0.5f * float(count) };
	}
};

template <class T> long Tally<T>::rounds;

int main(int argc, char **)
{
	Tally<int> tally;

	for (int round = 0; round < 6; round++)
		std::printf("%ld\n", tally.add(200 * argc + round).first);
	std::puts("done");
}
