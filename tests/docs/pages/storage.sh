# A PostgreSQL on loopback stands for the team's, and the reader has used SQLite before.
PATH=$PATH:$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)
export PGHOST=127.0.0.1 PGDATABASE=postgres SEAMGATE_HOME=/srv/state
initdb --auth trust --no-sync --pgdata /srv/postgres
pg_ctl start --pgdata /srv/postgres --log /srv/postgres.log --options '-k /tmp'
seamgate trust

before() {
  line=${line/db.example.com\/seamgate?sslmode=verify-full/127.0.0.1/seamgate}
  [[ $line != createuser* ]] || line="printf 'secret\nsecret\n' | $line"
}
