#include "jobs/rank.h"

#include <sys/socket.h>
#include <unistd.h>

typedef struct {
	const char *rank, *size; /* the names of variables */
	bool is_step;
} Launcher;

/* An MPI launcher may itself use srun for its daemons, so its own variables come first. */
static const Launcher launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false },
	{ "PMI_RANK", "PMI_SIZE", false },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true },
	{ "PMIX_RANK", NULL, false },
};

/* Each is the same in all ranks of a job. Open MPI 4's namespace alone is soon used again. */
static const char *const job_variables[] = {
	"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports",
	"PMI_JOBID",      "I_MPI_HYDRA_UUID",        "SLURM_JOB_ID",
};

static bool read_number(const char *variable, uint64_t *number)
{
	return g_ascii_string_to_unsigned(g_getenv(variable) ?: "", 10, 0, KERF_MAX_RANKS, number,
					  NULL);
}

/* Hydra names its job in no variable. Its proxy, which made PMI_FD, is told mpiexec's address. */
static char *find_hydra_address(void)
{
	struct ucred peer;
	g_autofree char *path = NULL, *words = NULL;
	uint64_t fd;
	size_t size;

	if (!read_number("PMI_FD", &fd) ||
	    getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
		return NULL;
	path = g_strdup_printf("/proc/%d/cmdline", peer.pid);
	if (!g_file_get_contents(path, &words, &size, NULL))
		return NULL;
	for (const char *word = words; word < words + size; word += strlen(word) + 1)
		if (g_str_equal(word, "--control-port"))
			return g_strndup(word + strlen(word) + 1,
					 words + size - word - strlen(word));
	return NULL;
}

static char *name_job(const Launcher *launcher)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *hydra = find_hydra_address();
	g_auto(GStrv) parts = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(job_variables); i++)
		if (g_getenv(job_variables[i]))
			g_strv_builder_add(builder, g_getenv(job_variables[i]));
	/* The ranks on mpirun's own node are in no step, while the others are in its daemons'. */
	if (launcher->is_step)
		g_strv_builder_add(builder, g_getenv("SLURM_STEP_ID") ?: "");
	if (hydra)
		g_strv_builder_add(builder, hydra);
	parts = g_strv_builder_end(builder);
	return g_strjoinv(".", parts);
}

/* People use srun to get one task or a shell, and it may set PMI's variables for those too. */
static bool is_plain_step(uint64_t ranks)
{
	return (ranks == 1 && !g_strcmp0(g_getenv("SLURM_STEP_NUM_TASKS"), "1")) ||
	       (g_getenv("SLURM_PTY_PORT") && isatty(STDIN_FILENO));
}

const KerfRank *kerf_rank_find_own(void)
{
	static KerfRank own;

	if (own.job)
		return &own;
	if (*(g_getenv(KERF_NO_RANKS) ?: ""))
		return NULL;
	for (const Launcher *one = launchers; one < launchers + G_N_ELEMENTS(launchers); one++) {
		own.count = 0;
		if (!read_number(one->rank, &own.number) ||
		    (one->size && (!read_number(one->size, &own.count) || own.number >= own.count)))
			continue;
		if (is_plain_step(own.count))
			return NULL;
		own.job = name_job(one);
		return &own;
	}
	return NULL;
}
