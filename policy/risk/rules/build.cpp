// Interpreters, compilers, build tools, and the tasks that they run.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard resets_database{"database.reset", Risk::high, "drops or empties the project's database"};

// An interpreter without a file of code reads its code from its input.
void inspect_interpreter(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  const bool has_code = std::any_of(
      arguments.options.begin(), arguments.options.end(),
      [](const GivenOption& option) { return option.role == Role::source || takes_the_rest(option.role); });
  if (!has_code && call.context().input && (arguments.meet("$") || arguments.meet("[-]|/dev/stdin"))) {
    call.use(Role::source, *call.context().input);
  }
}

constexpr std::string_view compilers =
    "cc c++ gcc g++ clang clang++ cpp as ld rustc javac kotlinc scalac ghc swiftc gfortran nvcc tsc protoc "
    "ranlib strip objcopy";

constexpr Syntax build_syntaxes[] = {
    {"python pypy", "", "-c=source -m=command -W= -X=", "code", Syntax::runner, inspect_interpreter},
    {"node nodejs tsx ts-node", "", "-e|--eval=source -p|--print=source -r|--require= --import=", "code", 0,
     inspect_interpreter},
    {"perl", "", "-e|-E=source -i=? -I= -M=? -m=? -F=?", "code", 0, inspect_interpreter},
    {"ruby", "", "-e=source -i=? -I= -r= -C=directory", "code", 0, inspect_interpreter},
    {"php", "", "-r=source -d= -S= -t=", "code", 0, inspect_interpreter},
    {"lua luajit Rscript julia tclsh pwsh", "", "-e|-c=source", "code", 0, inspect_interpreter},
    {"java", "", "-cp|-classpath= -version", "code", Syntax::whole_words},
    // A build starts these by the thousand, with many operands.
    {compilers, "", "-o=write -I= -L= -D= -U= -l= -W=? -f=? -m=? -O=? -g=? -s=? -i=? -p=? -n=?"},
    {"make gmake", "",
     "-C|--directory= -f|--file|--makefile= -j|--jobs=? -n|--dry-run|--just-print|--recon -k|--keep-going",
     "text*"},
    {"cmake", "", "-E=command --install=", "text*", Syntax::runner},
    {"supabase flyway liquibase dbmate", "", "", "read*", Syntax::client},
    {"go", "", "-o=write -C=directory", "text*", Syntax::whole_words},
    {"mvn mvnw gradle gradlew sbt", "", "-D=? -P= -x|--exclude-task= -pl= -f= -m|--dry-run", "text*"},
};

constexpr Rule build_rules[] = {
    {"python pypy", "$ -V !-c|-m", hazard::help},
    {"node nodejs ruby perl php", "$ -v !-e|-p|-r|-M|-m|-S|--import", hazard::help},
    {"java javac", "$ -version", hazard::help},
    {"rustc", "$ -V", hazard::help},
    {"make gmake gcc g++ clang clang++ cc tsc", "$ -v", hazard::help},
    {"make gmake", "!DESTDIR=* !--dry-run ... install ... PREFIX=/usr*|prefix=/usr*", hazard::system_files},
    {"perl ruby", "-i -e", hazard::writes, "write*"},
    {"python", "*manage.py flush|reset_db", resets_database},
    {"python", "*manage.py migrate * zero", resets_database},
    {"python", "setup.py ... upload", hazard::publishes},
    {"manage.py django-admin", "flush|reset_db", resets_database},
    {"php", "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe", resets_database},
    {"rails rake", "... db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all",
     resets_database},
    {"rake", "release", hazard::publishes},
    {"mix", "ecto.drop|ecto.reset", resets_database},
    {"mix", "hex.publish|hex.retire", hazard::publishes},
    {"prisma supabase", "migrate|db reset", resets_database},
    {"prisma", "db push --force-reset|--accept-data-loss", resets_database},
    {"alembic", "downgrade base", resets_database},
    {"flyway liquibase sequelize sequelize-cli typeorm dbmate",
     "... clean|dropAll|drop-all|db:drop|schema:drop|drop", resets_database},
    {"sqlx diesel", "database drop|reset", resets_database},
    {"dotnet", "ef database drop", resets_database},
    {"dotnet", "nuget push|delete", hazard::publishes},
    {"deno", "publish !--dry-run", hazard::publishes},
    {"dart flutter", "pub publish !--dry-run", hazard::publishes},
    {"mvn mvnw", "... deploy|deploy:*|release:perform", hazard::publishes},
    {"gradle gradlew sbt",
     "... publish|*:publish|publishPlugins|publishSigned|publishToSonatype|uploadArchives !--dry-run",
     hazard::publishes},

    {"go", "version|list|doc|help !-toolexec|--toolexec|-export|-mod|-u", hazard::reads},
    {"go", "env !-w|-u|--w|--u", hazard::reads},
    {"pkg-config pkgconf", "", hazard::reads},
    {compilers, "", hazard::builds},
    {"make gmake cmake ctest cpack ninja meson bazel bazelisk scons autoconf automake autoreconf libtool go "
     "gofmt mvn mvnw gradle gradlew sbt ant dotnet msbuild swift zig just task pytest tox nox jest vitest "
     "mocha rspec phpunit eslint prettier ruff black isort flake8 pylint mypy pyright rubocop rustfmt "
     "clang-format clang-tidy golangci-lint shfmt webpack vite esbuild pre-commit",
     "", hazard::builds},
    {"python pypy node nodejs tsx ts-node deno perl ruby php lua luajit Rscript julia tclsh pwsh java rails "
     "rake mix dart flutter gdb lldb",
     "", hazard::runs_code},
};

}  // namespace

constinit const Area build_area = area_of<build_syntaxes, build_rules>;

}  // namespace sbx::judging
