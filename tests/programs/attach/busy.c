/*
 * busy [hold]: threads that check their own work, until stdin ends. It then prints what went wrong.
 * With "hold", only the main thread works, and another has the loader's lock until stdin has a
 * line.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOIPA __attribute__((noipa))

static atomic_bool is_over;
static pthread_mutex_t robust;
static _Atomic long faults;

long t_short_steps(long value);
long t_count_down(long count);
long holds_registers(long rounds, long has_avx);

/* Threads are often stopped inside the first five bytes of the first two. */
__asm__(".text\n"
	".type t_short_steps, @function\n"
	"t_short_steps: .cfi_startproc\n"
	"	nop; pause; pause\n"
	"	lea 1(%rdi), %rax\n"
	"	ret\n"
	"	.cfi_endproc; .size t_short_steps, . - t_short_steps\n"
	".type t_count_down, @function\n"
	"t_count_down: .cfi_startproc\n"
	"	xor %eax, %eax\n"
	"1:	add $2, %rax\n"
	"	dec %rdi\n"
	"	jnz 1b\n"
	"	ret\n"
	"	.cfi_endproc; .size t_count_down, . - t_count_down\n"
	/* Returns 0 if the scratch registers, the flags and the red zone outlast a wait. */
	"holds_registers: .cfi_startproc\n"
	"	mov %rdi, %rcx\n"
	"	.irp place, %rax, %rdx, %r8, %r9, %r10, %r11, -8(%rsp), -128(%rsp)\n"
	"	mov %rdi, \\place\n"
	"	.endr\n"
	"	movq %rdi, %xmm0\n"
	"	test %rsi, %rsi; jz 1f\n"
	"	vinsertf128 $1, %xmm0, %ymm0, %ymm1\n"
	"1:	std\n"
	"2:	dec %rcx; jnz 2b\n"
	"	lea -128(%rsp), %rsp; pushf; pop %rcx; lea 128(%rsp), %rsp; cld\n"
	"	bt $10, %rcx; jnc 4f\n"
	"	test %rsi, %rsi; jz 3f\n"
	"	vextractf128 $1, %ymm1, %xmm1; pand %xmm1, %xmm0; vzeroupper\n"
	"3:	movq %xmm0, %rcx\n"
	"	.irp place, %rcx, %rax, %rdx, %r8, %r9, %r10, %r11, -8(%rsp), -128(%rsp)\n"
	"	cmp %rdi, \\place; jne 4f\n"
	"	.endr\n"
	"	xor %eax, %eax; ret\n"
	"4:	mov $1, %eax; ret\n"
	"	.cfi_endproc\n");

static void expect(bool is_right, const char *what)
{
	if (!is_right && !faults++)
		printf("wrong: %s\n", what);
}

NOIPA static long t_fibonacci(long n)
{
	return n < 2 ? n : t_fibonacci(n - 1) + t_fibonacci(n - 2);
}

/* It stays a while, so that the thread's own place is often in a signal frame. */
static void on_signal(int signal)
{
	expect(t_count_down(20000 + signal) == 2 * (20000 + signal), "a handler's loop");
}

static void *step(void *unused)
{
	for (long i = 0; !is_over; i++)
		expect(t_short_steps(i) == i + 1, "short steps");
	return unused;
}

static void *compute(void *unused)
{
	expect(t_fibonacci(12) == 144, "recursion");
	expect(pthread_mutex_lock(&robust) == 0 && pthread_mutex_unlock(&robust) == 0, "mutex");
	return unused;
}

static void *stir(void *stepper)
{
	while (!is_over) {
		pthread_t thread;

		expect(pthread_create(&thread, NULL, compute, NULL) == 0, "pthread_create");
		compute(NULL);
		pthread_join(thread, NULL);
		for (int i = 0; i < 10; i++)
			pthread_kill(*(pthread_t *)stepper, SIGUSR1);
		expect(t_count_down(100000) == 200000, "a loop");
		expect(usleep(200) == 0, "usleep");
	}
	return NULL;
}

static int hold(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)info;
	(void)size;
	(void)data;
	puts("0");
	fflush(stdout);
	return getchar();
}

static void *wait_for_end(void *holds)
{
	if (holds)
		dl_iterate_phdr(hold, NULL);
	puts("0");
	fflush(stdout);
	while (getchar() != EOF)
		;
	is_over = true;
	return NULL;
}

int main(int argc, char **argv)
{
	static char signal_stack[65536];
	pthread_t stepper, stirrer, waiter;
	pthread_mutexattr_t attributes;
	sigset_t mask;
	stack_t stack;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	signal(SIGUSR1, on_signal);
	if (argc == 1) {
		pthread_create(&stepper, NULL, step, NULL);
		pthread_create(&stirrer, NULL, stir, &stepper);
	}
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	pthread_create(&waiter, NULL, wait_for_end, argv[1]);
	for (errno = EDOM; !is_over; expect(*(volatile int *)&errno == EDOM, "errno"))
		expect(!holds_registers(0x3fffff, __builtin_cpu_supports("avx")), "registers");
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	expect(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM), "signal mask");
	expect(!sigaltstack(NULL, &stack) && stack.ss_sp == signal_stack, "signal stack");
	if (argc == 1)
		pthread_join(stirrer, NULL);
	return faults != 0;
}
