/* Exceptions and backtraces that pass through traced frames. Needs C++20 and -rdynamic. */
#include <coroutine>
#include <dlfcn.h>
#include <exception>
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdexcept>
#include <ucontext.h>

#include "tally.h"

#ifdef WITH_LIBUNWIND
extern "C" int unw_backtrace(void **addresses, int limit);
#define backtrace unw_backtrace
#endif

constexpr int ROUNDS = 50;

NOINLINE void t_throw()
{
	COUNT();
	throw std::runtime_error("thrown");
}

NOINLINE void t_rethrow()
{
	COUNT();
	try {
		t_throw();
	} catch (...) {
		puts("passing it on");
		throw;
	}
}

NOINLINE void t_catch(void (*next)())
{
	COUNT();
	try {
		next();
	} catch (const std::exception &error) {
		puts(error.what());
	}
}

NOINLINE void t_release(int depth)
{
	COUNT();
	printf("released %d\n", depth);
}

struct Guard {
	int depth;

	~Guard()
	{
		t_release(depth);
	}
};

NOINLINE void t_guarded(int depth)
{
	Guard guard{ depth };

	COUNT();
	if (depth)
		t_guarded(depth - 1);
	else
		t_throw();
}

NOINLINE void t_tail_throw()
{
	COUNT();
	t_rethrow();
}

/* The call is among the bytes that a hook moves. */
NOINLINE void t_catch_at_once()
{
	try {
		t_throw();
	} catch (...) {
		COUNT();
	}
}

struct Task {
	struct promise_type {
		std::exception_ptr error;

		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			error = std::current_exception();
		}
	};

	std::coroutine_handle<promise_type> handle;
};

static Task suspend_then_throw()
{
	Guard guard{ 0 };

	co_await std::suspend_always{};
	t_throw();
}

static void run_coroutine()
{
	Task task = suspend_then_throw();

	while (!task.handle.done())
		task.handle.resume();
	std::exception_ptr error = task.handle.promise().error;
	task.handle.destroy();
	std::rethrow_exception(error);
}

static ucontext_t scheduler, fiber;

NOINLINE void t_yield_then_throw()
{
	COUNT();
	swapcontext(&fiber, &scheduler);
	t_throw();
}

static void run_fiber()
{
	static char stack[128 * 1024];

	getcontext(&fiber);
	fiber.uc_stack = { stack, 0, sizeof(stack) };
	fiber.uc_link = &scheduler;
	makecontext(
		&fiber, [] { t_catch(t_yield_then_throw); }, 0);
	swapcontext(&scheduler, &fiber);
	t_catch(t_throw);
	swapcontext(&scheduler, &fiber);
}

NOINLINE void *t_block(void *started)
{
	Guard guard{ 0 };

	COUNT();
	sem_post(static_cast<sem_t *>(started));
	for (;;)
		pause();
}

static void cancel_thread()
{
	pthread_t thread;
	sem_t started;

	sem_init(&started, 0, 0);
	pthread_create(&thread, nullptr, t_block, &started);
	sem_wait(&started);
	pthread_cancel(thread);
	pthread_join(thread, nullptr);
}

/* Prints the program's own frames. */
NOINLINE void t_backtrace()
{
	void *addresses[64];
	int count = backtrace(addresses, LENGTH(addresses));
	Dl_info info;

	COUNT();
	for (int i = 0; i < count; i++)
		if (dladdr(addresses[i], &info) && info.dli_sname &&
		    (!strncmp(info.dli_sname, "_Z", 2) || !strcmp(info.dli_sname, "main")))
			puts(info.dli_sname);
}

int main(int, char **argv)
{
	static const mode modes[] = {
		{ "rethrow", [] { t_catch(t_rethrow); } },
		{ "destructors", [] { t_catch([] { t_guarded(3); }); } },
		{ "tail_call", [] { t_catch(t_tail_throw); } },
		{ "coroutine", [] { t_catch(run_coroutine); } },
		{ "fiber", run_fiber },
		{ "first_call", t_catch_at_once },
		{ "cancel", cancel_thread },
		{ "backtrace", [] { t_catch(t_backtrace); } },
	};

	for (int i = 0; i < ROUNDS; i++)
		run_modes(argv, modes, LENGTH(modes));
}
