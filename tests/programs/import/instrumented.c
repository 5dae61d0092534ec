/* For -finstrument-functions. It calls outer() 30 times on three threads, and leaf() 5 times each.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>

static volatile int sink;
static jmp_buf back;

static void leaf(void)
{
	for (int i = 0; i < 1000; i++)
		sink++;
}

static void outer(void)
{
	for (int i = 0; i < 5; i++)
		leaf();
}

static void *work(void *unused)
{
	for (int i = 0; i < 10; i++)
		outer();
	return unused;
}

static void jump(void)
{
	longjmp(back, 1);
}

static void land(void)
{
	if (!setjmp(back))
		jump();
}

/* With an argument, it also leaves jump() by longjmp. */
int main(int argc, char **argv __attribute__((unused)))
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	work(NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (argc > 1)
		land();
	return 0;
}
