// A call that throws and catches inside, and one that an exception leaves.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

namespace shop
{

__attribute__((noipa)) int price(int item)
{
	if (item % 3 == 2)
		throw std::runtime_error("no item " + std::to_string(item));
	return item * 7;
}

struct Till {
	std::map<std::string, int> failures;

	__attribute__((noipa)) int total(int items)
	{
		int sum = 0;

		for (int item = 0; item < items; item++) {
			try {
				sum += price(item);
			} catch (const std::exception &error) {
				failures[error.what()]++;
			}
		}
		return sum;
	}
};

} // namespace shop

int main()
{
	shop::Till till;

	for (int round = 0; round < 5; round++)
		std::printf("%d\n", till.total(10 + round));
	std::puts("done");
}
