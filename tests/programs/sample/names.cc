/* Spends its time in a C++ method of a template, in a namespace. */
#include "burn.h"

namespace shop
{
template <typename T> struct Book {
	KEPT void add(T ms)
	{
		BURN(ms);
	}
};
} // namespace shop

int main()
{
	shop::Book<int>().add(200);
	puts("done");
}
