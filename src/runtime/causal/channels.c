#include "runtime/causal/channels.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runtime/causal/delays.h"
#include "runtime/system.h"

#define CACHE_SIZE 16384

enum kind {
	UNKNOWN,
	REGULAR,
	DEVICE,
	PIPE,
	SOCKET,
	EVENTS,
};

struct channel {
	uint32_t fd;
	uint32_t peer : 28; /* an endpoint; of a pipe, the reading one, and the next is the other */
	uint32_t kind : 4;
};

static _Atomic struct channel cache[CACHE_SIZE];

static uint32_t name_endpoint(int family, uint64_t number)
{
	return ((number * 64 + family) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % KERF_ENDPOINT_BITS;
}

static bool is_held(uint32_t endpoint)
{
	return kerf_rt_experiment()->endpoints[endpoint / 8] >> endpoint % 8 & 1;
}

static void hold(uint32_t endpoint)
{
	if (!is_held(endpoint))
		kerf_rt_experiment()->endpoints[endpoint / 8] |= 1 << endpoint % 8;
}

void kerf_rt_channels_join(uint32_t pid)
{
	hold(name_endpoint(AF_UNIX, pid));
}

/* A local socket's peer is known by its process, and another's by the two ports. */
static uint32_t find_peer(int fd)
{
	struct sockaddr_in own = { 0 }, other = { 0 };
	struct ucred peer = { 0 };
	socklen_t size = sizeof(own);

	kerf_rt_syscall(SYS_getsockname, fd, &own, &size);
	if (own.sin_family != AF_INET && own.sin_family != AF_INET6) {
		size = sizeof(peer);
		kerf_rt_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
		return name_endpoint(AF_UNIX, peer.pid);
	}
	size = sizeof(other);
	kerf_rt_syscall(SYS_getpeername, fd, &other, &size);
	if (other.sin_port)
		hold(name_endpoint(AF_INET, (uint64_t)own.sin_port << 16 | other.sin_port));
	return name_endpoint(AF_INET, (uint64_t)other.sin_port << 16 | own.sin_port);
}

static struct channel examine(int fd)
{
	struct stat status;

	status.st_mode = S_IFCHR;
	status.st_ino = 0;
	if (kerf_rt_syscall(SYS_fstat, fd, &status) == -EBADF)
		return (struct channel){ fd, 0, UNKNOWN };
	switch (status.st_mode & S_IFMT) {
	case S_IFREG:
	case S_IFBLK:
		return (struct channel){ fd, 0, REGULAR };
	case S_IFIFO:
		return (struct channel){ fd, name_endpoint(AF_UNSPEC, status.st_ino) & ~1u, PIPE };
	case S_IFSOCK:
		return (struct channel){ fd, find_peer(fd), SOCKET };
	case 0:
		return (struct channel){ fd, 0, EVENTS };
	default:
		return (struct channel){ fd, 0, DEVICE };
	}
}

enum kerf_rt_channel kerf_rt_channel_use(int fd, bool writes)
{
	_Atomic struct channel *entry = &cache[(unsigned)fd % CACHE_SIZE];
	struct channel channel = *entry;

	if (!channel.kind || channel.fd != (unsigned)fd)
		*entry = channel = examine(fd);
	switch (channel.kind) {
	case REGULAR:
		return KERF_RT_FILE;
	case PIPE:
		hold(channel.peer + writes);
		return is_held(channel.peer + !writes) ? KERF_RT_INSIDE : KERF_RT_OUTSIDE;
	case SOCKET:
		return is_held(channel.peer) ? KERF_RT_INSIDE : KERF_RT_OUTSIDE;
	case EVENTS:
		return KERF_RT_EVENTS;
	default:
		return KERF_RT_DEVICE;
	}
}

void kerf_rt_channels_forget(unsigned first, unsigned last)
{
	for (uint64_t fd = first; fd <= last && fd - first < CACHE_SIZE; fd++)
		cache[fd % CACHE_SIZE] = (struct channel){ 0 };
}
