# Sourced by .ci/run: installs the programs that the checks and tests use, and puts them on PATH.
# It needs Debian (for PostgreSQL and Chromium), micromamba and Python.

tools="${XDG_CACHE_HOME:-$HOME/.cache}/estribo-ci"
mkdir -p "$tools"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

debian=()
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || debian+=(postgresql)
[ -x /usr/sbin/pgbouncer ] || debian+=(pgbouncer)
command -v sqlite3 >/dev/null || debian+=(sqlite3)
command -v chromium >/dev/null || debian+=(chromium)
command -v chromium-headless-shell >/dev/null || debian+=(chromium-headless-shell)
if [ "${#debian[@]}" -gt 0 ]; then
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${debian[@]}" >/dev/null
fi

# conda installs packages into a folder named after them, so that a changed pin gets a new one. It links only
# the named programs, because a conda environment's other contents would shadow the system's.
mkdir -p "$tools/bin"
conda() {
	local programs="$1" prefix
	shift
	prefix="$tools/conda-$(printf '%s' "$*" | cksum | cut -d' ' -f1)"
	if [ ! -e "$prefix/installed" ]; then
		rm -rf "$prefix"
		micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >/dev/null
		touch "$prefix/installed"
	fi
	for program in $programs; do ln -sf "$prefix/bin/$program" "$tools/bin/$program"; done
}
command -v micromamba >/dev/null || {
	echo "micromamba is not on PATH; install it to get llama.cpp, Node, Temporal and golangci-lint from conda-forge" >&2
	exit 1
}
conda golangci-lint --no-deps golangci-lint=2.12.2
conda llama-server 'llama.cpp=9222=cpu*'
conda "node npm npx" nodejs=26
conda temporal temporalio-cli=1.7.0
export PATH="$tools/bin:$PWD/test/node/node_modules/.bin:$PATH"

npm ci --prefix test/node --no-audit --no-fund --no-update-notifier --ignore-scripts --loglevel=error

[ -x "$tools/python/bin/python" ] || python3 -m venv "$tools/python"
"$tools/python/bin/python" -m pip install --quiet --disable-pip-version-check --requirement test/python/requirements.txt
export ESTRIBO_TEST_PYTHON="$tools/python/bin/python"

export ESTRIBO_TEST_COLLECTOR="$tools/bin/collector"
go build -C test/collector -buildvcs=false -o "$ESTRIBO_TEST_COLLECTOR" .
