/*
 * Four algorithms of known order, each called with its size as the first argument. The sizes take
 * turns, so that a slow moment of the machine falls on all of them.
 *
 * Usage: orders ROUNDS [slow]. With "slow", scan() becomes quadratic.
 */
#include <stdlib.h>
#include <string.h>

#define MAX_SIZE 16384
#define LOOKUPS 256
#define TRACED __attribute__((noinline, noclone))

static int sorted[MAX_SIZE], items[MAX_SIZE], spare[MAX_SIZE];
static volatile long sink;
static int is_slow;

static unsigned draw(void)
{
	static unsigned long state = 1;

	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return state >> 33;
}

TRACED void binary_search(size_t count)
{
	for (int i = 0; i < LOOKUPS; i++) {
		size_t low = 0, high = count;
		int key = (int)((draw() + sink) & (count - 1));

		while (low < high) {
			size_t middle = (low + high) / 2;

			if (sorted[middle] < key)
				low = middle + 1;
			else
				high = middle;
		}
		sink = (long)low;
	}
}

TRACED void scan(size_t count)
{
	unsigned long hash = 0;

	for (size_t pass = 0; pass < (is_slow ? count / 16 : 1); pass++)
		for (size_t i = 0; i < count; i++)
			hash = hash * 31 + sorted[i];
	sink = (long)hash;
}

static void merge_halves(int *values, size_t count)
{
	size_t half = count / 2, left = 0, right = half;

	if (count < 2)
		return;
	merge_halves(values, half);
	merge_halves(values + half, count - half);
	for (size_t i = 0; i < count; i++) {
		if (right == count || (left < half && values[left] <= values[right]))
			spare[i] = values[left++];
		else
			spare[i] = values[right++];
	}
	memcpy(values, spare, count * sizeof(*values));
}

TRACED void merge_sort(size_t count)
{
	merge_halves(items, count);
}

TRACED void insertion_sort(size_t count)
{
	for (size_t i = 1; i < count; i++) {
		int value = items[i];
		size_t j = i;

		for (; j && items[j - 1] > value; j--)
			items[j] = items[j - 1];
		items[j] = value;
	}
}

static void run_shuffled(void (*sort)(size_t), size_t count)
{
	for (size_t i = 0; i < count; i++)
		items[i] = (int)draw();
	sort(count);
}

int main(int argc, char **argv)
{
	is_slow = argc > 2;
	for (int i = 0; i < MAX_SIZE; i++)
		sorted[i] = i;
	for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; rounds--) {
		for (size_t count = 16; count <= MAX_SIZE; count *= 2) {
			binary_search(count / 4);
			run_shuffled(merge_sort, count);
			if (count <= 4096) {
				scan(count);
				run_shuffled(insertion_sort, count);
			}
		}
	}
	return 0;
}
