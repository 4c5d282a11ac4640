// Database clients. What their statements mean is in query.cpp.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard connects{"database.use", Risk::medium, "works on a database"};

void inspect_query_input(Call& call) {
  if (call.context().input) call.use(Role::query, *call.context().input);
}

constexpr Syntax database_syntaxes[] = {
    {"psql pgcli", "",
     "-c|--command=query -f|--file=read -o|--output=replace -d|--dbname= -h|--host= -p|--port= "
     "-U|--username=",
     "text*", 0, inspect_query_input},
    {"mysql mariadb mycli", "",
     "-e|--execute=query --init-command=query -u|--user= -p|--password=? -h|--host= -P|--port= "
     "-D|--database=",
     "text*", 0, inspect_query_input},
    {"sqlite duckdb", "", "-cmd|-c|-s=query -init=read -separator=", "read query*", Syntax::whole_words,
     inspect_query_input},
    {"mongo mongosh", "", "--eval=query", "text*", 0, inspect_query_input},
    {"redis-cli valkey-cli keydb-cli", "", "-h= -p= -a|--pass= -n= -u= -s= --user= --pattern=", "query", 0,
     inspect_query_input},
    {"clickhouse-client clickhouse cqlsh sqlcmd snowsql cockroach trino influx cypher-shell", "",
     "-q|-Q|--query=query -e|--execute|-execute=query", "query*", 0, inspect_query_input},
    {"pg_dump pg_dumpall mysqldump mongodump", "", "-f|--file=write --result-file=write --out=write",
     "text*"},
    {"etcdctl rabbitmqctl mysqladmin mariadb-admin", "", "", "read*", Syntax::client},
    {"pg_restore", "", "-c|--clean -d|--dbname= -h= -p= -U="},
};

constexpr Rule database_rules[] = {
    {"dropdb dropuser pg_dropcluster pg_resetwal", "", hazard::drops_data},
    {"mysqladmin mariadb-admin", "... drop|shutdown", hazard::drops_data},
    {"pg_restore", "--clean", hazard::drops_data},
    {"mongorestore", "--drop", hazard::drops_data},
    {"etcdctl rabbitmqctl influx", "... del|delete|reset|force_reset|purge_queue|delete_*",
     hazard::drops_data},
    {"kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh",
     "--delete|--delete-offsets", hazard::drops_data},
    {"kafka-delete-records kafka-delete-records.sh", "", hazard::drops_data},
    {"psql pgcli mysql mariadb mycli sqlite duckdb mongo mongosh redis-cli valkey-cli keydb-cli "
     "clickhouse-client clickhouse cqlsh sqlcmd snowsql cockroach trino influx cypher-shell pg_dump "
     "pg_dumpall pg_restore pg_isready createdb mysqldump mysqladmin mariadb-admin mongodump mongorestore "
     "etcdctl rabbitmqctl",
     "", connects},
};

}  // namespace

constinit const Area database_area = area_of<database_syntaxes, database_rules>;

}  // namespace sbx::judging
