/* Calls of every kind that a codelet can hold. Each mode calls the function of its name five times.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <immintrin.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../sample/burn.h"

#define CALLS 5
#define PAGE 4096L
#define MIB (1L << 20)

struct triple {
	long a, b, c;
};

static long table[4096];
static void *kept[CALLS];

KEPT long plain(long n)
{
	for (int i = 0; i < 4096; i++)
		table[i] += n * i;
	return table[n];
}

KEPT long fibonacci(long n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KEPT long recursion(long n)
{
	return fibonacci(18 + n);
}

KEPT long deep_stack(long n)
{
	volatile char frame[MIB * (n + 1)];

	for (long i = MIB * (n + 1) - 1; i >= 0; i -= PAGE)
		frame[i] = (char)n;
	return frame[PAGE - 1];
}

KEPT long growing_heap(long n)
{
	void *blocks[64];

	for (int i = 0; i < 64; i++)
		blocks[i] = memset(malloc(20000), i + (int)n, 20000);
	for (int i = 16; i < 64; i++)
		free(blocks[i]);
	return ((char *)blocks[3])[7];
}

KEPT long mapping(long n)
{
	kept[n] = memset(malloc(40 * MIB), (int)n + 1, MIB);
	if (n)
		free(kept[n - 1]);
	return ((char *)kept[n])[9];
}

KEPT long remapping(long n)
{
	kept[0] = realloc(kept[0], (n + 1) * (n + 1) * MIB);
	memset((char *)kept[0] + n * MIB, (int)n + 1, MIB / 2);
	return *(char *)kept[0];
}

KEPT long protecting(long n)
{
	static char *area;

	if (!area)
		area = mmap(NULL, 64 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(!mprotect(area, (n + 2) * PAGE, PROT_READ | PROT_WRITE));
	area[(n + 1) * PAGE] = (char)(area[n * PAGE] + 1);
	CHECK(!madvise(area + n * PAGE, PAGE, MADV_DONTNEED));
	CHECK(!mprotect(area, (n + 2) * PAGE, PROT_READ));
	return area[(n + 1) * PAGE] + area[n * PAGE];
}

KEPT long thread_local(long n)
{
	static __thread long totals[600];

	totals[n * 100] += n;
	return strtol("99999999999999999999", NULL, 10) % 7 + totals[100];
}

KEPT long mathematics(long n)
{
	double sum = 0;

	for (int i = 1; i < 500; i++)
		sum += sin(i * (double)n) + exp(1.0 / i) + pow(i, 0.3);
	return (long)sum;
}

KEPT long files(long n)
{
	char text[64], back[64] = "";
	int length = snprintf(text, sizeof(text), "line %ld\n", n);
	int fd = open("log.txt", O_RDWR | O_CREAT | O_APPEND, 0644);
	struct iovec parts[] = { { back, 3 }, { back + 3, 60 } };
	char *mapped;

	CHECK(write(fd, text, length) == length && preadv(fd, parts, 2, 0) > 0);
	mapped = mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	n = mapped[n * length + 5] + (long)strlen(back);
	CHECK(!munmap(mapped, 2 * PAGE) && !close(fd));
	return n;
}

KEPT long streams(long n)
{
	FILE *input = fopen("/proc/self/status", "r");
	DIR *root = opendir("/");
	char line[64];

	CHECK(fgets(line, sizeof(line), input) && readdir(root) && !fclose(input) &&
	      !closedir(root));
	return printf("call %ld\n", n);
}

KEPT long sockets(long n)
{
	int ends[2];
	long got = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &got, sizeof(got) },
				  .msg_iovlen = 1 };

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && send(ends[0], &n, sizeof(n), 0) > 0);
	CHECK(recvmsg(ends[1], &message, 0) > 0 && !close(ends[0]) && !close(ends[1]));
	return got;
}

KEPT long clocks(long n)
{
	static struct timespec precise;
	static struct timeval coarse;
	static time_t seconds;

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &precise) && !gettimeofday(&coarse, NULL) &&
	      time(&seconds));
	return n + usleep(100);
}

KEPT long shared_memory(long n)
{
	static long *shared;

	if (!shared)
		shared =
			mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	return *shared = *shared * 3 + n;
}

/* A child writes one shared page during the call, which uses the next. */
static volatile long *shared_pages;

KEPT long await_neighbour(long n, int asks, int answers)
{
	char byte = 0;

	return write(asks, &byte, 1) + read(answers, &byte, 1) + (shared_pages[PAGE / 8] += n);
}

KEPT long neighbour(long n)
{
	int asks[2], answers[2];
	char byte = 0;

	shared_pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (pipe(asks) || pipe(answers))
		abort();
	if (!fork()) {
		*shared_pages = 1;
		n = write(answers[1], &byte, 1) + read(asks[0], &byte, 1);
		*shared_pages = n;
		_exit(write(answers[1], &byte, 1) != 1);
	}
	return read(answers[0], &byte, 1) + await_neighbour(n, asks[1], answers[0]);
}

KEPT long inner_jump(long n)
{
	static jmp_buf back;

	if (!setjmp(back))
		longjmp(back, 1);
	return n;
}

KEPT long loading(long n)
{
	void *library = dlopen("libresolv.so.2", RTLD_NOW);

	CHECK(library && !dlclose(library));
	return n;
}

KEPT long scattered(long n)
{
	static char *area;
	long sum = 0;

	if (!area) {
		area = mmap(NULL, 1024 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
		for (long page = 0; page < 250000; page += 5)
			area[page * PAGE] = (char)page;
	}
	for (long i = 0; i < 50000; i++)
		sum += area[i * 7919 % 50000 * 5 * PAGE]++;
	return sum + n;
}

KEPT long double many_arguments(long a, long b, long c, long d, long e, long f, long g,
				struct triple h, double x, float y, long double z, __m128d v)
{
	return (long double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + h.a * h.b - h.c) +
	       x * y + z * v[1];
}

KEPT __attribute__((target("avx"))) __m256d wide_arguments(__m256d a, __m256d b)
{
	return a * b + a;
}

KEPT struct triple struct_result(long n)
{
	return (struct triple){ n, n * n, -n };
}

KEPT __attribute__((target("avx"))) long arguments(long n)
{
	double x = (double)n + 0.25;

	return (long)many_arguments(n, 1, 2, 3, 4, 5, n * n, struct_result(n), x, 1.5f, 2.5L * x,
				    (__m128d){ 1, x }) +
	       (long)wide_arguments((__m256d){ 1, 2, 3, x }, (__m256d){ x, 2, 3, 4 })[3];
}

static void *work(void *first)
{
	sigset_t all;
	long sum = 0;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (long n = 0; n < CALLS; n++)
		sum += growing_heap(n + (long)first) + thread_local(n);
	return (void *)sum;
}

static void *scribble(void *unused)
{
	static volatile long counter;

	for (;;)
		counter++;
}

/* One thread writes all the while, and two more make the calls, one after the other. */
KEPT long threads(long n)
{
	pthread_t thread;
	void *result;

	if (n > 1)
		return 0;
	if (!n)
		CHECK(!pthread_create(&thread, NULL, scribble, NULL));
	CHECK(!pthread_create(&thread, NULL, work, (void *)n) && !pthread_join(thread, &result));
	return (long)result;
}

KEPT long child(long n)
{
	int status;

	if (!fork())
		_exit((int)((plain(n) + plain(n) + plain(n)) % 100));
	CHECK(wait(&status) > 0 && waitpid(-1, NULL, __WALL | WNOHANG) < 0);
	return status;
}

static void in_coroutine(void)
{
	table[0] += plain(3) + plain(4);
}

KEPT long coroutine(long n)
{
	ucontext_t inner, outer;

	CHECK(!getcontext(&inner));
	inner.uc_stack = (stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 };
	inner.uc_link = &outer;
	makecontext(&inner, in_coroutine, 0);
	CHECK(!swapcontext(&outer, &inner));
	return table[0] + n;
}

int main(int argc, char **argv)
{
	long (*function)(long) = (long (*)(long))dlsym(
		argc > 2 ? dlopen(argv[2], RTLD_LAZY) : RTLD_DEFAULT, argv[1]);

	CHECK(function);
	for (long n = 0; n < CALLS; n++)
		printf("%ld\n", function(n));
	puts("done");
	return 0;
}
