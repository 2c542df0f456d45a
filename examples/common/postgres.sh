# Source this after servers.sh.

# Starts a PostgreSQL of the script's own on loopback, and sets `conninfo` and `password`. It leaves the script in the
# scratch folder.
start_postgres() {
  programs=$(pg_config --bindir)
  cd "$scratch"

  # PostgreSQL refuses to run as root.
  unprivileged=
  if [ "$(id -u)" -eq 0 ]; then
    chown nobody .
    unprivileged="setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups"
  fi

  password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
  echo "$password" >password
  chmod a+r password
  $unprivileged "$programs/initdb" -D data -U weft --pwfile=password --auth=password --no-sync >log 2>&1 || fail initdb
  choose_port
  # shellcheck disable=SC2086 # a list of words
  start_server $unprivileged "$programs/postgres" -D data -h 127.0.0.1 -p "$port" -k '' -F
  eventually grep -q 'ready to accept connections' log
  conninfo="host=127.0.0.1 port=$port user=weft dbname=postgres sslmode=disable gssencmode=disable"
}
