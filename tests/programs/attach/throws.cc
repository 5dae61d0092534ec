// For each line of stdin: goes down through traced frames, waits there for another line, and
// throws.
#include <sys/prctl.h>

#include <iostream>
#include <stdexcept>
#include <string>

static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

__attribute__((noipa)) int t_descend(int depth)
{
	Guard guard;
	std::string line;

	if (depth)
		return t_descend(depth - 1) + 1;
	std::cout << 0 << std::endl;
	std::getline(std::cin, line);
	throw std::runtime_error(line);
}

int main()
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	std::cout << 0 << std::endl;
	for (std::string line; std::getline(std::cin, line);) {
		try {
			destroyed = 0;
			t_descend(4);
		} catch (const std::runtime_error &) {
			std::cout << destroyed << std::endl;
		}
	}
}
