# shellcheck shell=bash disable=SC2034
# The Debian packages that ./dev needs, and the installing of those that are missing.

BUILD_PACKAGES=(build-essential cmake ninja-build pkg-config libglib2.0-dev libelf-dev libdw-dev
	libiberty-dev libzydis-dev libjson-c-dev libbabeltrace2-dev libcsv-dev libpfm4-dev
	libprotobuf-c-dev protobuf-c-compiler
	libgsl-dev libzstd-dev libxxhash-dev libglpk-dev libsqlite3-dev)
# Many have a newer Node.js from elsewhere.
command -v npm >/dev/null || BUILD_PACKAGES+=(npm)
PACKAGING_PACKAGES=(dpkg-dev file)
UNIT_TEST_PACKAGES=(libcmocka-dev libunwind-dev llvm dwz
	python3-pandas python3-scipy)
# redis-tools holds the server's binary too. The package redis-server only adds a system daemon.
TEST_PACKAGES=(python3-pytest python3-pytest-xdist babeltrace2 babeltrace sqlite3 gdb clang lld
	gfortran zsh man-db libjemalloc-dev libtcmalloc-minimal4 libc6-dbg git libclang-rt-dev
	lttng-tools liblttng-ust-dev python3-barectf redis-tools coz-profiler zstd xz-utils bzip2
	valgrind libbenchmark-dev hyperfine libdevel-nytprof-perl chromium fonts-dejavu-core libstb-dev
	locales)
# The tests start their own copies of these, so their system services are not wanted.
DAEMON_PACKAGES=(munge slurmctld slurmd)
TEST_PACKAGES+=(openmpi-bin libopenmpi-dev mpich slurm-client "${DAEMON_PACKAGES[@]}")
FUZZ_PACKAGES=(clang libclang-rt-dev llvm python3 zstd)
LINT_PACKAGES=(libstb-dev zlib1g-dev clang-format clang-tidy flake8 shellcheck libopenmpi-dev)
BENCH_PACKAGES=(python3 uftrace linux-perf time python3-barectf babeltrace2
	lttng-tools liblttng-ust-dev coz-profiler zstd xz-utils bzip2 sqlite3 clang heaptrack
	hyperfine git zlib1g-dev python3-scipy chromium fonts-dejavu-core)

die() {
	printf 'dev: error: %s\n' "$*" >&2
	exit 1
}

is_installed() {
	dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

run_apt() {
	local as_root=()

	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -q -o DPkg::Lock::Timeout=300 "$@" >&2
}

# stop_new_daemons PACKAGE...: those have just been installed, and Debian starts what it installs.
stop_new_daemons() {
	local package as_root=()

	((EUID == 0)) || as_root=(sudo)
	for package; do
		[[ " ${DAEMON_PACKAGES[*]} " == *" $package "* ]] || continue
		"${as_root[@]}" invoke-rc.d --quiet "$package" stop >&2 || true
		"${as_root[@]}" update-rc.d "$package" disable >&2 || true
	done
}

require_packages() {
	local package missing=()

	if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
		echo "dev: this system has no apt; it needs its own equivalents of Debian's: $*" >&2
		return
	fi
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || command -v sudo >/dev/null ||
		die "packages are missing; as root, run: apt-get install ${missing[*]}"

	echo "dev: installing ${missing[*]}" >&2
	# The package lists may be absent or stale. If one source fails, the others may still do.
	run_apt update || true
	run_apt install -y --no-install-recommends "${missing[@]}" ||
		die "cannot install: ${missing[*]}"
	stop_new_daemons "${missing[@]}"
}

# require_node_packages DIR: those of its package-lock.json.
require_node_packages() {
	[[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
		npm ci --prefix "$1" --no-audit --no-fund --ignore-scripts >&2 ||
		die "cannot install the packages of $1/package.json"
}
