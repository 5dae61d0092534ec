/* Allocations whose sums are known. Its argument names a function; sites start with h_. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define BATCH 1000

/* Keeps the compiler from dropping a block, or making a tail call. */
static void *use(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

/* Ten blocks of 192 bytes, of which the last three leak. */
#define TEN(name, allocate)                                                                        \
	KEPT void h_##name(void)                                                                   \
	{                                                                                          \
		for (int i = 0; i < 10; i++) {                                                     \
			void *block = use(allocate);                                               \
                                                                                                   \
			if (i < 7)                                                                 \
				free(block);                                                       \
		}                                                                                  \
	}

static inline __attribute__((always_inline)) void *aligned_into(size_t alignment)
{
	void *block = NULL;

	return posix_memalign(&block, alignment, 192) ? NULL : block;
}

static char text[192];

TEN(malloc, malloc(192))
TEN(calloc, calloc(8, 24))
TEN(realloc, realloc(use(NULL), 192))
TEN(reallocarray, reallocarray(use(NULL), 8, 24))
TEN(memalign, memalign(64, 192))
TEN(loose_memalign, memalign(8, 192))
TEN(aligned_alloc, aligned_alloc(64, 192))
TEN(posix_memalign, aligned_into(64))
TEN(loose_posix_memalign, aligned_into(8))
TEN(valloc, valloc(192))
TEN(pvalloc, pvalloc(192))
TEN(strdup, strdup(use(text)))

static void each(void)
{
	memset(text, 'a', sizeof(text) - 1);
	h_malloc();
	h_calloc();
	h_realloc();
	h_reallocarray();
	h_memalign();
	h_loose_memalign();
	h_aligned_alloc();
	h_posix_memalign();
	h_loose_posix_memalign();
	h_valloc();
	h_strdup();
	if (!getenv("WITHOUT_PVALLOC"))
		h_pvalloc();
}

KEPT void *h_first(size_t size)
{
	return use(malloc(size));
}

KEPT void *h_second(size_t size)
{
	return use(malloc(size));
}

KEPT void *h_resize(void *block, size_t size)
{
	return use(realloc(block, size));
}

static void edges(void)
{
	void *block = h_first(100);

	errno = EDOM;
	free(h_first(0));
	printf("%d ", errno);
	printf("%p %d\n", h_resize(block, SIZE_MAX / 2), h_first(SIZE_MAX / 2) ? 0 : errno);
	block = h_resize(h_resize(block, 1 << 20), 300);
	free(h_resize(block, 0));
	free(use(NULL));
}

/* Allocates and frees at random, and prints each site's sums as it worked them out itself. */
static void shuffle(void)
{
	static struct {
		void *block;
		size_t size;
		int site;
	} slots[BATCH];
	size_t live[2] = { 0 }, at_peak[2] = { 0 }, bytes[2] = { 0 }, count[2] = { 0 },
	       temporary[2] = { 0 };
	unsigned seed = 1, last = BATCH;

	for (unsigned step = 0; step < 200000; step++) {
		unsigned i = rand_r(&seed) % 4 || !step ? rand_r(&seed) % BATCH : last % BATCH;

		if (slots[i].block) {
			free(slots[i].block);
			slots[i].block = NULL;
			live[slots[i].site] -= slots[i].size;
			temporary[slots[i].site] += i == last;
			continue;
		}
		slots[i].site = rand_r(&seed) % 2;
		slots[i].size = rand_r(&seed) % (1 << rand_r(&seed) % 19);
		slots[i].block = (slots[i].site ? h_second : h_first)(slots[i].size);
		live[slots[i].site] += slots[i].size;
		bytes[slots[i].site] += slots[i].size;
		count[slots[i].site]++;
		last = i;
		if (live[0] + live[1] > at_peak[0] + at_peak[1])
			memcpy(at_peak, live, sizeof(live));
	}
	for (int site = 0; site < 2; site++)
		printf("%zu %zu %zu %zu %zu\n", count[site], bytes[site], live[site],
		       temporary[site], at_peak[site]);
}

static void *free_all(void *blocks)
{
	for (int i = 0; i < BATCH - 1; i++)
		free(((void **)blocks)[i]);
	return h_second(50);
}

static void threads(void)
{
	static void *blocks[4][BATCH];
	pthread_t others[4];

	for (int round = 0; round < 25; round++) {
		for (int t = 0; t < 4; t++) {
			for (int i = 0; i < BATCH; i++)
				blocks[t][i] = h_first(100);
			pthread_create(&others[t], NULL, free_all, blocks[t]);
		}
		for (int t = 0; t < 4; t++)
			pthread_join(others[t], NULL);
	}
}

/* Each child frees a block of its parent's, which is none of its own, and leaks another. */
static void children(void)
{
	void *inherited = h_first(1000000);

	for (int i = 0; i < 30; i++) {
		if (!fork()) {
			free(inherited);
			h_second(i == 9 ? 3000000 : 2000000);
			if (i % 2)
				execl("/bin/true", "true", NULL);
			_exit(0);
		}
		wait(NULL);
	}
}

static void killed(void)
{
	for (int i = 0; i < BATCH; i++)
		h_first(10);
	raise(SIGKILL);
}

/* Every path of twelve calls has the same stack pointer at its end. */
KEPT void *right(unsigned path, int depth);

KEPT void *left(unsigned path, int depth)
{
	return use(!depth ? h_first(path)
			  : (path >> (depth - 1) & 1 ? right : left)(path, depth - 1));
}

KEPT void *right(unsigned path, int depth)
{
	return use(!depth ? h_second(path)
			  : (path >> (depth - 1) & 1 ? right : left)(path, depth - 1));
}

static void paths(void)
{
	for (unsigned i = 0; i < 3 << 12; i++)
		free(left(i * 2654435761u % (1 << 12), 12));
}

/* Called two ways that end at one depth, with the first's return address left in the gap. */
KEPT void *stretch(size_t gap, size_t size)
{
	use(alloca(gap));
	return use(h_first(size));
}

KEPT void *padded(size_t gap)
{
	char padding[512];

	use(padding);
	return use(stretch(gap, 1));
}

KEPT void *bare(size_t gap)
{
	return use(stretch(gap, 2));
}

static void stretches(void)
{
	for (size_t gap = 16; gap <= 1600; gap += 16) {
		free(padded((size_t)use((void *)64)));
		free(bare(gap));
	}
}

KEPT void *descend(int depth)
{
	return use(depth ? descend(depth - 1) : h_first(1));
}

static void on_signal(int number)
{
	h_second(number);
}

static void on_own_stack(void)
{
	h_first(2);
}

static void places(void)
{
	static char stack[1 << 16];
	ucontext_t here, there;

	descend(1000);
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < 5; i++) {
		raise(SIGUSR1);
		getcontext(&there);
		there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
		there.uc_link = &here;
		makecontext(&there, on_own_stack, 0);
		swapcontext(&here, &there);
	}
}

static void plugins(void)
{
	for (int i = 0; i < 4; i++) {
		void *library = dlopen(getenv(i % 2 ? "SECOND" : "FIRST"), RTLD_NOW);

		((void *(*)(void))dlsym(library, "plugin"))();
		dlclose(library);
	}
}

static void *allocate_a_little(void *unused)
{
	for (int i = 0; i < 100; i++)
		free(h_second(1000));
	return unused;
}

/* Its strides would fool a sampler with a fixed gap, and its threads one that starts afresh. */
static void plenty(void)
{
	pthread_t other;

	for (int i = 0; i < 1000000; i++) {
		void *block = h_first(48);

		free(h_resize(NULL, 176));
		if (i % 2)
			free(block);
	}
	for (int i = 0; i < 1000; i++) {
		pthread_create(&other, NULL, allocate_a_little, NULL);
		pthread_join(other, NULL);
	}
	h_malloc();
	use(calloc(1, 1 << 20));
}

static void *free_it(void *block)
{
	free(block);
	return NULL;
}

static void *make_one(void *unused)
{
	(void)unused;
	return h_second(60000);
}

static void *on_thread(void *(*run)(void *), void *argument)
{
	pthread_t other;

	pthread_create(&other, NULL, run, argument);
	pthread_join(other, &argument);
	return argument;
}

/* Each of these five has a peak of 6,000,000 bytes in one function. */
static void handed_off(void)
{
	free(h_first(6000000));
	for (int i = 0; i < 500; i++)
		on_thread(free_it, h_second(60000));
}

static void gathered(void)
{
	void *blocks[100];

	for (int i = 0; i < 100; i++)
		blocks[i] = on_thread(make_one, NULL);
	for (int i = 0; i < 100; i++)
		free(blocks[i]);
}

static void children_killed(void)
{
	for (int i = 0; i < 20; i++) {
		if (fork() == 0) {
			h_second(5000000);
			raise(SIGKILL);
		}
		wait(NULL);
	}
	h_first(6000000);
}

KEPT void *h_resize_array(void *block, size_t count)
{
	return use(reallocarray(block, count, 1000));
}

static void array_grown(void)
{
	free(h_resize_array(h_resize_array(NULL, 5000), 6000));
}

static void *outlive(void *unused)
{
	usleep(200000);
	free(h_first(6000000));
	return unused;
}

static void main_ended(void)
{
	pthread_t other;

	pthread_create(&other, NULL, outlive, NULL);
	pthread_exit(NULL);
}

/* It grows for a while, with one short burst. */
static void burst(void)
{
	for (int i = 0; i < 30; i++) {
		h_first(1 << i / 2);
		if (i == 17)
			free(h_second(8 << 20));
		usleep(15000);
	}
}

static void *churn(void *unused)
{
	for (;;)
		free(h_resize(h_second(10), 5000));
	return unused;
}

/* As tests/e2e/attaching.py expects. Each line frees the last block, and allocates another. */
static void serve(void)
{
	void *block = h_first(1);
	pthread_t other;
	size_t size;

	pthread_create(&other, NULL, churn, NULL);
	while (puts("0"), fflush(stdout), scanf("%*s %zu", &size) == 1) {
		free(block);
		block = h_first(size);
	}
}

int main(int argc, char **argv)
{
#define MODE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { MODE(each),       MODE(edges),    MODE(shuffle),         MODE(threads),
		      MODE(children),   MODE(killed),   MODE(paths),           MODE(stretches),
		      MODE(places),     MODE(plugins),  MODE(plenty),          MODE(serve),
		      MODE(handed_off), MODE(gathered), MODE(children_killed), MODE(array_grown),
		      MODE(main_ended), MODE(burst) };

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	return 0;
}
