// The loop is inlined in std::thread's own code, so no function of the program's calls the steps.
#include <thread>

#include "units.h"

KEPT void first_step()
{
	BURN(2);
}

KEPT void second_step()
{
	BURN(2);
}

int main()
{
	std::thread([] {
		for (int i = 0; i < 100; i++) {
			first_step();
			second_step();
		}
	}).join();
}
