# Sourced by .ci/run: starts the servers that tests share, on loopback, and stops them at exit.

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

# PostgreSQL refuses to run as root.
as_postgres() { if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi; }
postgres_bin="$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)"

stop_postgres() { as_postgres "$postgres_bin/pg_ctl" stop --pgdata "$scratch/postgres" --mode immediate --silent || true; }
cleanup+=(stop_postgres)

mkdir "$scratch/postgres"
[ "$(id -u)" != 0 ] || chown postgres "$scratch/postgres"
postgres_port="$(free_port)"
as_postgres "$postgres_bin/initdb" --pgdata "$scratch/postgres" --username postgres --auth trust --encoding UTF8 --no-sync >/dev/null
as_postgres "$postgres_bin/pg_ctl" start --pgdata "$scratch/postgres" --log "$scratch/postgres/log" --wait --silent \
	--options "-c listen_addresses=127.0.0.1 -c port=$postgres_port -c unix_socket_directories= -c max_connections=300"
export ESTRIBO_TEST_POSTGRES="postgres://postgres@127.0.0.1:$postgres_port/postgres?sslmode=disable"
