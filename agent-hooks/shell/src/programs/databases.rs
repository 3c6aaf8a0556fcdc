//! Database clients, migration tools and volumes.

use saf_rules::code::Code;

use super::call::Call;
use super::rule::Rule;
use super::{Does, Program, inline_code, sql, tools};
use crate::shell::Shell;
use crate::text::{is_known, listed};

const SQL_OPTIONS: &str = "-c --command -e --execute -q -Q --query -cmd --sql";

pub const PROGRAMS: &[Program] = &[
    (
        "psql pgcli mysql mariadb mycli sqlite sqlite3 litecli duckdb sqlcmd sqlplus clickhouse clickhouse-client \
         cockroach cqlsh snowsql snow bq usql trino cypher-shell influx turso wrangler prisma supabase",
        Does::Acts(sql_client),
    ),
    ("mongo mongosh", Does::Acts(console)),
    ("rails manage.py django-admin artisan", Does::Acts(console)),
    ("redis-cli valkey-cli keydb-cli", Does::Acts(redis)),
];

const DROPS: &str = "drops or empties a database";
const UNDOES: &str = "undoes migrations, and drops what they made";
const VOLUMES: &str = "deletes volumes and the data in them";
const DOCKER: &str = "docker podman nerdctl";
const RAILS_TASKS: &str = ".. db:drop*|db:reset*|db:purge*|db:migrate:reset|db:schema:load|db:structure:load|\
    db:truncate_all|db:seed:replant|db:rollback|db:migrate:down";

pub const RULES: &[Rule] = &[
    ("dropdb dropuser pg_dropcluster pg_resetwal", "", DROPS),
    ("mysqladmin mariadb-admin", ".. drop", DROPS),
    ("pg_restore", "--clean|-c", DROPS),
    ("mongorestore", "--drop", DROPS),
    ("prisma", "migrate reset", DROPS),
    ("prisma", "db push --force-reset|--accept-data-loss", DROPS),
    ("drizzle-kit", "drop", DROPS),
    ("drizzle-kit", "push* --force", DROPS),
    ("rails rake", RAILS_TASKS, DROPS),
    ("manage.py django-admin django", "flush|reset_db|reset_schema", DROPS),
    ("manage.py django-admin django", "migrate * zero", UNDOES),
    ("artisan", "migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe", DROPS),
    ("console", "doctrine:database:drop|doctrine:schema:drop|d:d:d", DROPS),
    ("alembic", "downgrade !--sql", UNDOES),
    ("flask", "db downgrade", UNDOES),
    ("knex", "migrate:rollback|migrate:down", UNDOES),
    ("sequelize sequelize-cli", "db:drop|db:migrate:undo*|db:seed:undo:all", DROPS),
    ("typeorm typeorm-ts-node-commonjs mikro-orm", "schema:drop|schema:fresh|migration:fresh|migration:revert", DROPS),
    ("mix", ".. ecto.drop|ecto.reset|ecto.rollback", DROPS),
    ("diesel sqlx", "database|db drop|reset", DROPS),
    ("cargo", "sqlx database|db drop|reset", DROPS),
    ("flyway", "clean", DROPS),
    ("mvn mvnw gradle gradlew", ".. flyway:clean|flywayclean|liquibase:dropall", DROPS),
    ("liquibase", "drop-all|dropall", DROPS),
    ("dbmate migrate", "drop|down", DROPS),
    ("goose", ".. reset|down-to", UNDOES),
    ("atlas", "schema clean", DROPS),
    ("dotnet", "ef database drop", DROPS),
    ("dotnet", "ef database update 0", UNDOES),
    ("supabase wp", "db reset|drop|clean", DROPS),
    ("heroku", "pg:reset", DROPS),
    ("turso", "db destroy", DROPS),
    ("pscale neonctl neon", "database|databases|branch|branches|projects delete", DROPS),
    ("firebase", "firestore:delete|database:remove", DROPS),
    ("bq", "rm", DROPS),
    ("cbt", "deletetable|deleteallrows", DROPS),
    ("influx", "bucket delete", DROPS),
    ("etcdctl", "del --prefix|--from-key", DROPS),
    ("kafka-topics kafka-topics.sh", "--delete", "deletes a topic and its messages"),
    ("rabbitmqctl", "reset|force_reset|purge_queue|delete_queue|delete_vhost", "deletes queued messages"),
    (
        "npm pnpm yarn bun make just task",
        ".. db[:_-]reset|db[:_-]drop|db[:_-]wipe|reset[:_-]db|drop[:_-]db|migrate:reset",
        DROPS,
    ),
    (DOCKER, "volume rm|remove|prune", VOLUMES),
    (DOCKER, "system prune --volumes", VOLUMES),
    (DOCKER, "compose down -v|--volumes", VOLUMES),
    ("docker-compose podman-compose", "down -v|--volumes", VOLUMES),
];

fn sql_client(shell: &mut Shell, call: &Call) {
    // A statement may be an operand, or the value of an option, attached or not.
    for arg in call.args.iter().filter(|arg| arg.contains(char::is_whitespace)) {
        let attached =
            SQL_OPTIONS.split(' ').filter_map(|option| arg.strip_prefix(option)).min_by_key(|rest| rest.len());
        sql::check(shell, attached.map_or(arg, |rest| rest.trim_start_matches('=')));
        arg.strip_prefix(".read ").into_iter().for_each(|file| shell.read(file));
    }
    call.input.into_iter().for_each(|input| sql::check(shell, input));
    for file in call.options("-f --file -i").values("-f --file -i") {
        let script = shell.content(file).unwrap_or_default();
        sql::check(shell, &script);
    }
    if listed("psql mysql mariadb", call.name) {
        call.options("-h --host -p -c -e").values("-h --host").iter().for_each(|host| shell.contacts(host));
    }
    tools::mention_paths(shell, call.args);
}

fn console(shell: &mut Shell, call: &Call) {
    for code in call.args.iter().map(String::as_str).chain(call.input) {
        inline_code::check_data_calls(shell, code);
    }
    tools::mention_paths(shell, call.args);
}

/// Judges a method of a database's driver or of a model. `on_all` is for one that follows `all()`.
pub fn check_method(shell: &mut Shell, name: &str, has_filter: bool, on_all: bool) {
    let always =
        "drop dropDatabase drop_database drop_collection drop_all flushall flushdb destroy_all delete_all truncate";
    let unfiltered = "deleteMany delete_many remove updateMany";
    if listed(always, name) || !has_filter && listed(unfiltered, name) || on_all && name == "delete" {
        shell.hazard(Code::DbDestructive, format!("`{name}` drops or empties data"));
    }
}

fn redis(shell: &mut Shell, call: &Call) {
    let options = call.options("-h -p -a -n -u --user --pass --pattern");
    options.values("-h -u").iter().for_each(|host| shell.contacts(host));
    if options.operands.first().is_some_and(|command| command.eq_ignore_ascii_case("eval"))
        && options.operands.iter().any(|script| script.to_ascii_lowercase().contains("flush"))
    {
        shell.hazard(Code::DbDestructive, "the script empties a Redis database");
    }
    let piped = call.input.unwrap_or_default().lines().filter_map(|line| line.split_whitespace().next());
    for command in options.operands.iter().copied().take(1).chain(piped).map(str::to_ascii_lowercase) {
        let deletes_found = listed("del unlink", &command) && options.operands.iter().any(|key| !is_known(key));
        if listed("flushall flushdb", &command) || deletes_found {
            shell.hazard(Code::DbDestructive, format!("Redis's `{command}` deletes keys wholesale"));
        }
    }
}
