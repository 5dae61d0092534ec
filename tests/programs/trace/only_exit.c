/* A main that only calls _exit. */
#include <unistd.h>

int main(void)
{
	_exit(5);
}
