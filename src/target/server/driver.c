#include "target/server/driver.h"

#include <signal.h>

#include "base/error.h"
#include "base/time.h"
#include "base/units.h"
#include "target/run/strays.h"
#include "target/server/helper.h"

#define GRACE_NS (KERF_SERVER_GRACE_SECONDS * KERF_NS_PER_SECOND)
#define POLL_INTERVAL_NS (20 * KERF_NS_PER_MS)
#define WAIT_US 2000

struct KerfDriver {
	KerfHelper *ready, *load;
	uint64_t ready_timeout_ns;
	bool may_be_cut_short, was_cut_short;
	void (*chore)(void *data);
	void *chore_data;
	KerfNotes *notes;
	KerfProcess *server;
	KerfStrays *strays; /* if it owns the server */

	KerfServerPhase phase;
	uint64_t started, next_poll, server_ended;
	char *last_answer; /* how the last poll failed */
	GError *failure;
};

static bool add_helper(KerfHelper **helper, const char *option, const char *text, bool shows_output,
		       GError **error)
{
	if (!text || (*helper = kerf_helper_new(text, shows_output, error)))
		return true;
	g_prefix_error(error, "%s: ", option);
	return false;
}

KerfDriver *kerf_driver_new(const KerfServerOptions *options, KerfNotes *notes, GError **error)
{
	KerfDriver *driver = g_new0(KerfDriver, 1);

	driver->ready_timeout_ns = options->ready_timeout_ns;
	driver->may_be_cut_short = options->may_be_cut_short;
	driver->notes = notes;
	if (add_helper(&driver->ready, "--ready", options->ready, options->shows_output, error) &&
	    add_helper(&driver->load, "--load", options->load, options->shows_output, error))
		return driver;
	kerf_driver_free(driver);
	return NULL;
}

void kerf_driver_free(KerfDriver *driver)
{
	if (!driver)
		return;
	kerf_helper_free(driver->ready);
	kerf_helper_free(driver->load);
	kerf_strays_free(driver->strays);
	g_free(driver->last_answer);
	g_clear_error(&driver->failure);
	g_free(driver);
}

static bool owns_server(const KerfDriver *driver)
{
	return (driver->ready || driver->load || driver->may_be_cut_short) &&
	       !driver->server->is_adopted;
}

void kerf_driver_take(KerfDriver *driver, KerfProcess *server)
{
	driver->server = server;
	/* A server that goes into the background, or outlives its script, must still be found. */
	if (owns_server(driver))
		driver->strays = kerf_strays_new();
}

/* The pids of the server and of the processes that Kerf has inherited from it, if they run. */
static GArray *list_server(KerfDriver *driver)
{
	bool has_ended = kerf_process_reap(driver->server, false);
	const pid_t helpers[] = { driver->ready ? driver->ready->pid : 0,
				  driver->load ? driver->load->pid : 0 };
	GArray *pids = driver->strays
			       ? kerf_strays_list(driver->strays, helpers, G_N_ELEMENTS(helpers))
			       : g_array_new(FALSE, FALSE, sizeof(pid_t));

	if (!has_ended)
		g_array_append_val(pids, driver->server->pid);
	return pids;
}

static bool is_server_gone(KerfDriver *driver)
{
	g_autoptr(GArray) pids = NULL;

	if (!kerf_process_reap(driver->server, false))
		return false;
	pids = list_server(driver);
	return driver->server->status || !pids->len;
}

static char *describe_end(const KerfDriver *driver)
{
	return driver->server->is_adopted
		       ? g_strdup("the server ended")
		       : g_strdup_printf("the server ended with status %d", driver->server->status);
}

static KerfServerPhase give_up_waiting(KerfDriver *driver, bool is_gone)
{
	g_autofree char *end = describe_end(driver);
	const char *answer = driver->last_answer ? driver->last_answer : "has not returned";

	if (is_gone)
		(void)kerf_fail(&driver->failure,
				"%s before it was ready" KERF_CAUSE "--ready '%s' %s" KERF_FIX
				"check that the server runs without Kerf",
				end, driver->ready->text, answer);
	else
		(void)kerf_fail(&driver->failure,
				"the server was not ready after %s" KERF_CAUSE
				"--ready '%s' %s" KERF_FIX
				"check that command, or raise --ready-timeout",
				kerf_format_duration((double)driver->ready_timeout_ns).text,
				driver->ready->text, answer);
	return KERF_SERVER_DONE;
}

static KerfServerPhase poll_server(KerfDriver *driver, uint64_t now)
{
	KerfHelper *ready = driver->ready;
	bool is_gone = is_server_gone(driver);

	if (ready->pid && kerf_helper_reap(ready)) {
		g_autofree char *output = kerf_quote_output(ready->output);

		if (!ready->status)
			return KERF_SERVER_READY;
		g_free(driver->last_answer);
		driver->last_answer =
			g_strdup_printf("last ended with status %d%s", ready->status, output);
		driver->next_poll = now + POLL_INTERVAL_NS;
	}
	if (is_gone || now - driver->started >= driver->ready_timeout_ns)
		return give_up_waiting(driver, is_gone);
	if (!ready->pid && now >= driver->next_poll && !kerf_helper_start(ready, &driver->failure))
		return KERF_SERVER_DONE;
	return KERF_SERVER_STARTING;
}

static void judge_load(KerfDriver *driver)
{
	const KerfHelper *load = driver->load;
	g_autofree char *output = kerf_quote_output(load->output);
	g_autofree char *end = describe_end(driver);

	/* Then the load only failed in turn, and the server's status says more. */
	if (is_server_gone(driver) && (driver->server->status > 0 || load->pid))
		kerf_notes_warn(driver->notes, "%s before its load did", end);
	else if (load->status)
		(void)kerf_fail(&driver->failure,
				"the load failed; what was measured is kept" KERF_CAUSE
				"--load '%s' ended with status %d%s" KERF_FIX "%s",
				load->text, load->status, output,
				driver->ready
					? "check that it works against the server without Kerf"
					: "if the server was not up yet, add --ready 'CMD'");
}

static KerfServerPhase watch_load(KerfDriver *driver, uint64_t now)
{
	if (!driver->server_ended && is_server_gone(driver))
		driver->server_ended = now;
	/* A load may itself shut the server down, just before it ends. */
	if (!kerf_helper_reap(driver->load) &&
	    (!driver->server_ended || now - driver->server_ended < KERF_NS_PER_SECOND))
		return KERF_SERVER_SERVING;
	kerf_process_reap(driver->server, false);
	judge_load(driver);
	return KERF_SERVER_DONE;
}

static KerfServerPhase find_next_phase(KerfDriver *driver, uint64_t now)
{
	if (driver->phase == KERF_SERVER_STARTING && !driver->ready)
		return KERF_SERVER_READY;
	if (driver->phase != KERF_SERVER_STARTING && !driver->load)
		return driver->phase == KERF_SERVER_DONE ? KERF_SERVER_DONE : KERF_SERVER_SERVING;
	if (driver->phase == KERF_SERVER_DONE || kerf_process_count_interruptions())
		return KERF_SERVER_DONE;
	if (driver->phase == KERF_SERVER_STARTING)
		return poll_server(driver, now);
	if (driver->phase == KERF_SERVER_SERVING)
		return watch_load(driver, now);
	return kerf_helper_start(driver->load, &driver->failure) ? KERF_SERVER_SERVING
								 : KERF_SERVER_DONE;
}

KerfServerPhase kerf_driver_step(KerfDriver *driver)
{
	uint64_t now = kerf_monotonic_ns();

	if (!driver->started)
		driver->started = now;
	driver->phase = find_next_phase(driver, now);
	return driver->phase;
}

static GArray *attend_server(void *data)
{
	KerfDriver *driver = data;
	GArray *pids = list_server(driver);

	if (driver->chore)
		driver->chore(driver->chore_data);
	return pids;
}

static bool signal_server(KerfDriver *driver, int signal, uint64_t patience_ns)
{
	return kerf_signal_until_gone(attend_server, driver, signal, patience_ns);
}

static void end_server(KerfDriver *driver)
{
	KerfProcess *server = driver->server;
	bool had_ended;

	/* The user's signal has reached it too, and a second one makes some servers give up. */
	if (kerf_process_count_interruptions())
		signal_server(driver, 0, KERF_NS_PER_SECOND);
	had_ended = kerf_process_reap(server, false);
	if (!signal_server(driver, SIGTERM, GRACE_NS)) {
		kerf_notes_warn(driver->notes,
				"the %s still ran %d s after SIGTERM, so it got SIGKILL",
				driver->ready || driver->load ? "server" : "program",
				KERF_SERVER_GRACE_SECONDS);
		signal_server(driver, SIGKILL, GRACE_NS);
		if (!had_ended && server->status == 128 + SIGKILL)
			server->status = 0;
	}
	if (!had_ended && (server->status == 128 + SIGTERM || driver->was_cut_short))
		server->status = 0;
}

void kerf_driver_set_chore(KerfDriver *driver, void (*chore)(void *data), void *data)
{
	driver->chore = chore;
	driver->chore_data = data;
}

void kerf_driver_cut_short(KerfDriver *driver)
{
	driver->was_cut_short = true;
	driver->phase = KERF_SERVER_DONE;
}

bool kerf_driver_finish(KerfDriver *driver, GError **error)
{
	while (driver->load && kerf_driver_step(driver) != KERF_SERVER_DONE)
		g_usleep(WAIT_US);
	if (driver->ready)
		kerf_helper_stop(driver->ready);
	if (driver->load)
		kerf_helper_stop(driver->load);
	if (owns_server(driver) && driver->phase == KERF_SERVER_DONE)
		end_server(driver);
	if (!driver->failure)
		return true;
	g_propagate_error(error, g_steal_pointer(&driver->failure));
	return false;
}
