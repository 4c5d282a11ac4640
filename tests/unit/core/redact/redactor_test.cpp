#include <doctest/doctest.h>

#include <random>

#include "core/base/error.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {
namespace {

// In these cases, each secret stands between « and ».
std::string with_secrets(std::string_view text) { return replace_all(replace_all(text, "«", ""), "»", ""); }

std::string without_secrets(std::string text) {
  for (std::size_t at = 0; (at = text.find("«")) != std::string::npos;) {
    text.replace(at, text.find("»") + std::string_view("»").size() - at, redaction_mark);
  }
  return text;
}

void check_texts(const Strings& cases, const Redactor& redactor = Redactor({}, {})) {
  for (const std::string& text : cases)
    CHECK(redactor.text(with_secrets(text)).bytes() == without_secrets(text));
}

void check_argvs(const std::vector<Strings>& cases, const Redactor& redactor = Redactor({}, {})) {
  for (const Strings& words : cases) {
    Strings argv, result;
    for (const std::string& word : words) argv.push_back(with_secrets(word));
    for (const Redacted& word : redactor.words(argv)) result.push_back(word.bytes());
    CHECK(join(result, " | ") == without_secrets(join(words, " | ")));
  }
}

// Put together here, so that no scanner takes this file for a leak.
std::string made_up(std::string_view prefix, std::size_t length) {
  std::string token = cat("«", prefix);
  for (std::size_t i = 0; i < length; ++i) token += "A1B2C3D4"[i % 8];
  return token + "»";
}

}  // namespace

static_assert(!std::is_constructible_v<Redacted, std::string>);

TEST_CASE("tokens are known by their form") {
  check_texts({"echo " + made_up("ghp_", 36) + " done", "x=" + made_up("github_pat_", 82) + ";y",
               "id:" + made_up("AKIA", 16), "'" + made_up("sk-ant-api03-", 90) + "'", made_up("sk-", 48),
               made_up("xoxb-12-", 30), "a%3D" + made_up("hf_", 34), made_up("glpat-", 20),
               "https://hooks.slack.com/services/" + made_up("T0/B0/", 24),
               "see " + made_up("eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.", 43)});
}

TEST_CASE("a URL loses its password and keeps the rest") {
  check_texts({"git clone https://dev:«hunter2»@example.test/a.git", "postgres://u:«p@ss»@db/x",
               "postgres://u:«pa/ss»@db/x", "redis://:«hunter2»@db",
               "https://" + made_up("", 40) + "@example.test/",
               "curl 'https://example.test/?a=1&access_token=«abc»&b=2'", "http://localhost:4873/@scope/a",
               "ssh://git@example.test:22/a", "https://ci:$TOKEN@example.test"});
}

TEST_CASE("headers and fields lose their values") {
  check_texts({R"(curl -H "Authorization: Bearer «abc.def»" url)",
               "curl -H 'authorization: Basic «dTpw»' url",
               "curl -H 'X-Api-Key: «abc»' -H 'Accept: text/plain'", "curl -H 'Cookie: «a=1; b=2»' url",
               "curl -H PRIVATE-TOKEN:«abc» url", R"({"user": "dev", "password": "«a \" b»", "n": 1})",
               R"({"apiKey":"«abc»","n":1})", R"(-d "{\"token\": \"«abc»\"}" url)",
               "user: dev\npassword: «abc»\nn: 1", R"({"Authorization": "Bearer «abc»"})",
               R"(f(password="«a b»", n=1))", R"(env["API_KEY"] = '«abc»')",
               R"(curl -H "Authorization: Bearer $TOKEN" url)"});
  check_argvs({{"curl", "-H", "Authorization: Bearer «abc»", "url"},
               {"curl", "--header=Authorization: Digest «a=1, b=2»", "url"},
               {"git", "-c", "http.extraHeader=Authorization: Basic «dTpw»", "fetch"}});
}

TEST_CASE("flags lose their values, in an argv and in a script") {
  check_argvs({{"tool", "--password", "«a b; c»", "--user", "dev"},
               {"tool", "--api-key=«a b»", "x"},
               {"tool", "--token", "«$ECRET»"},
               {"/usr/bin/mysql", "-u", "dev", "-p«a b»", "shop"},
               {"curl", "-u", "dev:«a b»", "url"},
               {"curl", "-sSu", "dev:«abc»", "url"},
               {"sshpass", "-p", "«abc»", "ssh", "-p", "22", "host"},
               {"docker", "login", "-u", "dev", "-p", "«abc»"},
               {"aws", "configure", "set", "aws_secret_access_key", "«abc»"},
               {"bash", "-c", "tool --password '«a b»' && mysql -p«abc» shop; mkdir -p out"}});
  check_texts({R"(tool --client-secret "«a b»" x)", "tool --password \\\n  «abc» x",
               R"(tool --pass=«a\ b» x)", R"(ssh host "tool --token «abc»" > out)",
               R"(tool --password '«it'\''s»' x)", R"(run(["tool", "--password", "«abc»"]))",
               "tool --password '«never closed»", "curl --user=dev:«abc» url", "tool '--password=«a b»' x"});
}

TEST_CASE("assignments to secret-looking names lose their values") {
  check_argvs({{"env", "DB_PASSWORD=«a b»", "CC=gcc", "make"},
               {"bash", "-ec", "GITHUB_TOKEN=«abc» make test"},
               {"sh", "-c", "export PGPASSWORD='«a b»'; psql"},
               {"curl", "-d", "password=«a b»&user=dev"},
               {"java", "-Dspring.datasource.password=«abc»", "-jar", "a.jar"}});
  check_texts({"AWS_SECRET_ACCESS_KEY=«a/b+c» aws s3 ls", R"(echo "export NPM_TOKEN=«abc»" >> .env)",
               "STRIPE_KEY=«abc» x", "key=" + made_up("", 20), "Server=db;Pwd=«abc»;Uid=dev",
               "SECRET_KEY_BASE=«abc»\nmake", "TOKEN=«" + std::string(1000, 'x') + "» make"});
}

TEST_CASE("a private key keeps only its frame") {
  const std::string begin = "-----BEGIN OPENSSH PRIVATE KEY-----";
  check_texts({cat("echo '", begin, "«\nb3BlbnNzaC1rZXktdjEAAAAA\n»-----END OPENSSH PRIVATE KEY-----' > k"),
               cat(begin, "«\nb3BlbnNzaC1rZXktdjEAAAAA»"), cat("grep -r -- '", begin, "' src"),
               "-----BEGIN CERTIFICATE-----\nb3BlbnNzaC1rZXktdjEAAAAA\n-----END CERTIFICATE-----"});
}

TEST_CASE("ordinary commands stay as they are") {
  check_texts(
      {"git checkout 3f786850e387550fdab836ed7e6dc881de23001b", "sort --key=2 --key 3 f", "ssh -p 22 host",
       "docker login --password-stdin registry", "tool --token-file /run/token --no-password db",
       "git commit -m 'auth: refresh the token: sooner'", "PWD=/src MAX_TOKENS=100 SORT_KEY=name make",
       R"(TOKEN=$(cat f) PASSWORD="$PASS" x --token ${t})", "pip install flask-sqlalchemy-with-a-long-name",
       "cat src/token.cpp:12 task-0123456789abcdefghijklmn", R"(read -p "Password: " answer)",
       R"(grep -r "password=" src)", "mysql -p shop", "tool --password --verbose", "USE_TOKEN=true make",
       "git log --author=dev", "docker run -u 1000:1000 vault-secret:latest", "if token == other; x"});
}

TEST_CASE("the command lines and messages of compilers and test runners stay as they are") {
  check_texts({"gcc -DTOKEN_MAX=64 -DPASSWORD_MIN=8 -DMAX_TOKEN=4096 -fdisable-tree-pass token.c -o secret",
               "cmake -DWITH_LIBSECRET=auto ..", "opt --debug-pass=Structure -run-pass=regalloc a.ll",
               "rustc --extern cookie=/t/libcookie-12ab.rmeta", "pip install tiktoken==0.5.1",
               "./configure --enable-token x --disable-password y",
               "make TOKEN_SRC=lexer.c CHECK_PASS=strict", "train --eos-token '</s>' --token-budget 5",
               "docker build --secret id=npm,src=.npmrc .", "sbx undo --session mcp-my-client-0d3eaa51",
               "pytest tests/test_auth.py::test_password_reset -k token", "test_password: PASSED",
               "12 | Token token = next_token();", "usage: tool <token> <file>", "grep password 'a b'",
               "git config credential.helper store", "gh pr create --body text"});
}

TEST_CASE("a secret is known by the words before it") {
  check_texts({"git config --global github.token «abc»", "npm config set //registry.test/:_authToken «abc»",
               "ALTER USER dev WITH PASSWORD '«a b»';", "create user dev identified by '«abc»'",
               "machine example.test login dev password «abc»", "<password>«abc»</password>",
               "gh secret set API --body «abc»", "curl -u 'Jo Doe:«a b»' url",
               "curl --oauth2-bearer «a.b» url", "cargo login " + made_up("", 32)});
  check_argvs(
      {{"psql", "-c", "CREATE ROLE dev PASSWORD '«abc»'"}, {"git", "config", "user.password", "«a b»"}});
}

TEST_CASE("htpasswd loses the password among its operands") {
  check_texts({"htpasswd -b users dev «abc»", "htpasswd -c -B -C 10 -b /etc/htpasswd 'Jo Doe' '«a b»'; ls a",
               "htpasswd -nbB dev «-abc» > users", "htpasswd -b users $(id -un) \\\n  «abc»",
               "docker run --entrypoint htpasswd httpd:2 -Bbn dev «abc»", R"(htpasswd -b users dev "$PASS")",
               "htpasswd -c users dev && echo done", "htpasswd -b users dev\nls",
               "htpasswd is not on the path"});
  check_argvs({{"/usr/bin/htpasswd", "-bc", "my users", "dev", "«$A b»"},
               {"htpasswd", "-D", "users", "dev"},
               {"sh", "-c", "htpasswd -b users dev", "name"}});
}

TEST_CASE("Samba's clients lose the password after the user") {
  check_texts({"smbclient //host/share -U dev%«abc» -c ls", R"(smbclient -U 'CORP\dev%«a%b c»' -L host)",
               "rpcclient -Udev%«abc» host", "smbclient --user=dev%«abc» -L host", "smbclient -U dev -L host",
               "smbclient -U dev%$PASS -L host", "smbclient -U% -L host"});
  check_argvs({{"smbclient", "-U", "dev%«a b»", "//host/share"}});
}

TEST_CASE("a literal that is piped to --password-stdin goes") {
  check_texts({"echo «abc» | docker login -u dev --password-stdin",
               "echo -n '«a; b|c»'|podman login --password-stdin",
               R"(printf '%s\n' "«a b»" | helm registry login r --password-stdin)",
               "printf «50%» | x --password-stdin",
               "echo start; echo «a b» | base64 -d | x --password-stdin && echo «c» | y --password-stdin",
               "# echo it's\necho «abc» \\\n  | x \\\n  --password-stdin",
               "echo «abc» |\n  x --password-stdin", R"(ssh host "echo \"«abc»\" | x --password-stdin")"});
  check_argvs({{"sh", "-c", "echo «abc» | docker login --password-stdin"}});
  check_texts({R"(echo "$TOKEN" | x --password-stdin)", R"(printf %s "$TOKEN" | x --password-stdin)",
               "echo $(cat f) | x --password-stdin", "echo ${{ secrets.A }} | x --password-stdin",
               "echo start; cat f | x --password-stdin", "echo a | tee log && x --password-stdin <f",
               "echo a || x --password-stdin", "echo a | tee log\nx --password-stdin",
               "echo use --password-stdin"});
}

TEST_CASE("colours do not hide a secret") {
  check_texts({"\x1b[01;31m\x1b[Kpassword\x1b[m\x1b[K=«abc» x", "token=\x1b[1m«abc»\x1b[0m",
               "\x1b[32m" + made_up("sk-", 48), "\x1b[31m" + made_up("ghp_\x1b[m", 36)});
}

TEST_CASE("the values of the caller's secret variables go wherever they stand") {
  const Redactor redactor({{"DEPLOY_TOKEN", "plain words"},
                           {"EDITOR", "nano-editor"},
                           {"SHORT_TOKEN", "a"},
                           {"CLOUD_CREDENTIALS", "/dev/null"}},
                          {});
  check_texts({"echo x«plain words»y a nano-editor /dev/null"}, redactor);
  check_texts({"x«pla\x1b[31min\x1b[m words»y"}, redactor);
  CHECK(redactor.value_of("api_token", "abc").bytes() == redaction_mark);
  CHECK(redactor.value_of("ticket", "abc").bytes() == "abc");
}

TEST_CASE("patterns from the policy add to the rest") {
  const Redactor redactor({}, {{"ACME-[0-9]+"}, {"^pin.*"}, {"z*"}});
  check_argvs({{"echo", "a «ACME-12» «ACME-3»\xff", "«pin 1»", "", "--token", "«ACME-1 x»"}}, redactor);
  CHECK_THROWS_WITH_AS(Redactor({}, {{"hunter2(", {Layer::user_file, "policy.toml", 3}}}),
                       "a pattern in audit.redact (policy.toml:3) is not valid: missing )", Error);
}

// Quadratic work on any of these would outlast the suite's timeout.
TEST_CASE("long repetitions of what starts a secret are got through") {
  const Redactor redactor({}, {});
  for (const char* piece : {"key=", "://a:b", "eyJ", "sk-", "token:", "--key ", "curl -u ", "-----BEGIN ",
                            "a\\", "\"", "htpasswd -/", "htpasswd -nb u $(", "echo a|x --password-stdin "}) {
    std::string text;
    while (text.size() < 1'000'000) text += piece;
    CHECK(redactor.text(text + "\nTOKEN=abc").bytes().ends_with(redaction_mark));
  }
}

TEST_CASE("no mix of fragments breaks the words apart or lets a known value through") {
  const Strings pieces{"token",
                       "--password",
                       "=",
                       ":",
                       " ",
                       "'",
                       "\"",
                       "\\",
                       "$'",
                       "://",
                       "@",
                       "curl",
                       "-u",
                       "mysql",
                       "-p",
                       "\n",
                       "Authorization",
                       "Bearer",
                       "\xff",
                       "hunter2",
                       ",",
                       "]"};
  const Redactor redactor({{"PASSWORD", "hunter2"}}, {});
  std::minstd_rand random(1);
  for (int round = 0; round < 5000; ++round) {
    Strings argv(1 + random() % 3);
    for (int i = 0; i < 8; ++i) argv[random() % argv.size()] += pieces[random() % pieces.size()];
    const std::vector<Redacted> words = redactor.words(argv);
    REQUIRE(words.size() == argv.size());
    for (const Redacted& word : words) REQUIRE(!mentions(word.bytes(), "hunter2"));
  }
}

TEST_CASE("secrets are known in the forms in which programs take them") {
  check_texts({"npm config set _auth «dXNlcg»", "docker login -u me --password-stdin <<< «hunter2» r.test",
               "docker login --password-stdin <<< \"$PASS\"", "echo «hunter2» | gh auth login --with-token",
               "gh secret set NAME -b «hunter2»", "redis-server --requirepass «hunter2» --port 1",
               "curl -b id=«hunter2» a.test", "curl -b jar.txt a.test",
               "curl -x user:«hunter2»@proxy.test:3128 a.test", "poetry publish -u me -p «hunter2»",
               "a:\n  password: |\n    «line one»\n\n    «line two»\n  user: me\n", "script: |\n  make\n"});
  check_argvs({{"npm", "config", "set", "_auth", "«dXNlcg»"},
               {"curl", "-x", "user:«hunter2»@proxy.test"},
               {"curl", "-u", "me:«a»", "-b", "id=«b»"},
               {"gh", "secret", "set", "N", "-b", "«a b»"},
               {"redis-server", "--requirepass", "«a»"}});
}

TEST_CASE("what a run is given is learned, unless it is a common word") {
  Redactor redactor({{"POSTGRES_PASSWORD", "postgres"}}, {});
  redactor.learn_given({{"API_TOKEN", "plainword"},
                        {"SALT", "a1b2c3d4e5f6g7"},
                        {"NODE_ENV", "production"},
                        {"DATABASE_URL", "pg://u:s3cr3tpass@db/x"}});
  check_texts({"psql -U postgres", "«plainword» «a1b2c3d4e5f6g7» production «s3cr3tpass»"}, redactor);
}

TEST_CASE("source code stays as it is, but for the secrets in it") {
  const Redactor redactor({}, {});
  for (const std::string& text : Strings{
           "password: str", "token = line[n:]",
           "def f(password=None, token='x'):", "secret = key256\nuse(key256)", "self.token = tokens.pop()",
           "url = 'http://user:password@host'", "  POSTGRES_PASSWORD: postgres", "DB_PASSWORD=«sunshine»",
           "password: «hunter2»", "api_key = \"«q8Zr41mTx0pLw7»\"", "x = '" + made_up("ghp_", 36) + "'",
           "postgres://app:«s3cr3tpass»@db/x"})
    CHECK(redactor.source_code(with_secrets(text)).bytes() == without_secrets(text));
}

}  // namespace sbx
