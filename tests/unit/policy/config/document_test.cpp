#include <sys/stat.h>

#include <random>

#include "policy/config/keys.hpp"
#include "tests/support/paths.hpp"
#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {
namespace {

constexpr std::string_view every_key = R"(version = 1
profile = "supervised"
[sandbox]
backend = "podman"
require = true
accept_gaps = ["tmp"]
image = "debian:12"
pull = true
host_commands = true
user_namespaces = true
sockets = "/run/a.sock"
devices = "/dev/kvm"
gpu = true
[filesystem]
workspace = "read"
home = "temporary"
read = ["/data",
        "/more"]
write = ["/out"]
overlay = ["/cache"]
caches = "all"
protect = ["/out/keep"]
deny = ["/data/*.pem"]
[network]
mode = "record"
allow = ["Example.test:22"]
deny = ["192.0.2.0/24:443"]
publish = [3000, "8080", "81:80"]
http = "GET example.com/v1/**"
push = "example.com/me/app:x"
login = "a.test"
hosts = { "api.example.test" = "127.0.0.1" }
ca_file = "ca.pem"
[secrets.TOKEN]
from = "file:~/token"
hosts = ["api.example.test"]
[env]
base = "minimal"
allow = ["NPM_*"]
deny = ["TZ"]
set = { CC = "clang", JOBS = 4 }
[commands]
allow = ["make test"]
ask = ["git push"]
deny = ["deploy"]
unlisted = "ask"
max_per_hour = 7
[risk]
low = "ask"
medium = "deny"
high = "allow"
critical = "ask"
[[risk.rule]]
match = "deploy.sh --prod"
level = "high"
reason = "deploys"
[ssh]
hosts = "Forge:2222"
[git]
sign = true
[approval]
flag = false
prompt = false
wait = "5m"
skip_undoable = true
[limits]
timeout = 90
memory = "1G"
cpu_time = "2s"
processes = 3
file_size = "4K"
output = 5
background_runs = 6
session_idle = "1m"
[audit]
strict = false
durable = true
record = true
redact = ["key-[0-9]+"]
syslog = true
execs = true
changes = true
max_age = "90d"
max_size = "1G"
[undo]
max_size = "1M"
max_age = "1d"
)";

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const char high = static_cast<char>(unit >> 8), low = static_cast<char>(unit & 0xFF);
    bytes += big_endian ? cat(high, low) : cat(low, high);
  }
  return bytes;
}

std::string repeated(std::string_view text, int count) {
  std::string whole;
  while (count-- > 0) whole += text;
  return whole;
}

}  // namespace

TEST_CASE_FIXTURE(PolicySetup, "every key reaches its own field, with its file and line") {
  const std::string path = user_file(every_key);
  const Policy policy = load();
  for (const config::Key& key : config::all_keys()) {
    if (key.name == "audit.dir") continue;
    INFO(std::string(key.name));
    const config::Values values = key.access.fetch(policy);
    REQUIRE(!values.empty());
    CHECK(values[0].origin.source == path);
    const std::string_view line = split(every_key, '\n').at(values[0].origin.line - 1);
    CHECK(mentions(line, key.name.substr(key.name.rfind('.') + 1)));
  }
  CHECK(policy.filesystem.read[1].origin.line == 18);
  CHECK(policy.sandbox.backend.value == "podman");
  CHECK(policy.filesystem.workspace.value == WorkspaceAccess::read);
  CHECK(policy.filesystem.home.value == HomeKind::temporary);
  CHECK(policy.network.unlisted == UnlistedHosts::record);
  CHECK(texts(policy.network.allow) ==
        Strings{"example.test:22", "example.com", "a.test", "api.example.test", "forge:2222"});
  CHECK(texts(policy.network.publish) == Strings{"3000", "8080", "81:80"});
  CHECK(policy.network.ca_file.value == root / "project/ca.pem");
  CHECK(policy.secrets.at("TOKEN").from.value == cat("file:", root / "home/token"));
  CHECK(policy.env.set.at("JOBS").value == "4");
  CHECK(policy.commands.unlisted.value == Unlisted::ask);
  CHECK(policy.risk.action_for(Risk::high).value == Decision::allow);
  CHECK(policy.risk.rules.at(0).match == "deploy.sh --prod");
  CHECK(policy.risk.rules.at(0).level == Risk::high);
  CHECK(policy.risk.rules.at(0).reason == "deploys");
  CHECK(policy.limits.timeout.value == Duration(90'000));
  CHECK(policy.limits.file_size.value == 4096);
}

TEST_CASE("the manual names every key") {
  const std::string manual = read_file(cat(source_dir(), "/man/sbx-policy.5")).value_or("");
  for (const config::Key& key : config::all_keys()) {
    CHECK_MESSAGE(mentions(manual, replace_all(key.name, "*", "NAME")), std::string(key.name));
  }
}

TEST_CASE_FIXTURE(PolicySetup, "a file as people save it gives the same policy as a clean one") {
  const std::string clean =
      "sandbox.backend = 'native'\nlimits.memory = '512M'\nlimits.timeout = '90m'\nenv.allow = ['é𝄞']\n";
  const std::u16string wide =
      u"sandbox.backend = 'native'\r\nlimits.memory = '512M'\nlimits.timeout = '90m'\nenv.allow = ['é𝄞']";
  user_file(clean);
  const std::string digest = load().sha256;
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + clean, replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"),
        as_utf16(u"\uFEFF" + wide, false), as_utf16(u"\uFEFF" + wide, true), as_utf16(wide, false),
        as_utf16(wide, true), replace_all(clean, "native", "Native"), replace_all(clean, "512M", "512mb"),
        replace_all(clean, "90m", "1h30m"), replace_all(clean, "['é𝄞']", "'é𝄞'")}) {
    user_file(variant);
    CHECK(load().sha256 == digest);
  }
}

TEST_CASE_FIXTURE(PolicySetup, "a pattern survives a no-break space and a continued line") {
  user_file("commands.deny = ['git\u00A0push', \"\"\"run \\\n  élan\"\"\"]");
  CHECK(texts(load().commands.deny) == Strings{"git push", "run élan"});
}

TEST_CASE_FIXTURE(PolicySetup, "a mistake is named with its file, line and cure") {
  const std::pair<const char*, const char*> cases[] = {
      {"[limits]\ntimout = '1s'", ":2: unknown key limits.timout; did you mean limits.timeout?"},
      {"\n[filesytem]", ":2: unknown key filesytem; did you mean filesystem?"},
      {"timeout = 5", ":1: unknown key timeout; did you mean limits.timeout?"},
      {"[env]\nprofile = 'ci'", "move it above the first [section]"},
      {"[approval]\ncolour = 1", "the keys here are flag, prompt, wait"},
      {"[sandbox]\nrequire = 'yes'", ":2: sandbox.require does not take text here; write true or false"},
      {"sandbox.backend = 'nativ'", "did you mean \"native\"?"},
      {"sandbox.image = '--privileged'", "is not valid for sandbox.image"},
      {"sandbox = 1", "sandbox is a section, not a number"},
      {"limits.timeout = '5 parsecs'", "\"5 parsecs\" is not valid for limits.timeout; write a duration"},
      {"limits.timeout = ['1s']", "does not take a list"},
      {"limits.timeout = 30m", "units in quotes"},
      {"limits.memory = -1", "write a size"},
      {"limits.processes = 1.5", "write a whole number"},
      {"filesystem.deny = [\n'a',\n7]", ":3: filesystem.deny does not take a number"},
      {"filesystem.deny = ''", "write a path"},
      {R"(filesystem.deny = "a\u0000b")", "write a path"},
      {"filesystem.deny = '$XDG_DATA_HOME/keys'", "only a leading ~, $HOME or $WORKSPACE"},
      {"filesystem.deny = '~other/keys'", "only a leading ~, $HOME or $WORKSPACE"},
      {"network.allow = 'https://example.test/'", "write a host"},
      {"network.publish = 65536", "a port from 1 to 65535"},
      {"network.hosts = { 'a.test' = 'b.test' }", "is not valid for network.hosts"},
      {"secrets.A.from = 'env:A'", "the secret A has no hosts"},
      {"secrets.A.hosts = 'a.test'", "the secret A has no source"},
      {"[secrets.A]", "this secret is empty"},
      {"env.set = ['A=1']", "write NAME = \"value\""},
      {"[[risk.rule]]\nmatch = 'x'", ":1: this risk.rule has no level"},
      {"[[risk.rule]]\nmatch = 'x'\nlevl = 'low'", ":3: unknown key risk.rule.levl; did you mean"},
      {"audit.dir = '/log'", "audit.dir is only valid in /etc/policy.toml"},
      {"future = 1\nversion = 2", ":2: this policy is for a newer sbx"},
      {"[env]\n[env]", "give each key and [section] once"},
      {"é = 1", ":1: not valid TOML"},
      {"profile = é", ":1: not valid TOML"},
      {"profile = “ci”", "use straight quotes"},
      {"\n# caf\xE9", ":2: this is not UTF-8"},
  };
  for (const auto& [text, message] : cases) {
    workspace_file(text);
    CHECK(failure().starts_with("/project/.sbx.toml:"));
    CHECK_MENTIONS(failure(), message);
  }
}

TEST_CASE_FIXTURE(PolicySetup, "no message quotes a file that is not a policy") {
  link("project/.sbx.toml", root / "other");
  for (const char* text :
       {"Zq9Zq9", "KEY=Zq9Zq9", "Zq9Zq9=", "Zq9Zq9 = 1", "[Zq9Zq9]", "token = 'Zq9Zq9'", "profile = 'Zq9Zq9'",
        "version = 'Zq9Zq9'", "pin = 99999999999999999999", "a = tZq9", "Zq9 = 1\nZq9 = 2", "[Zq9]\n[Zq9]",
        "secrets.Zq9 = 'Zq9'", "env.Zq9Zq9 = 'Zq9'", "secrets.A = { from = 'Zq9', hosts = 'a.test' }",
        "env.allow = 'A=Zq9'", "limits.memory = 'Zq9'\nzone = 1", "network.allow = 'https://u:Zq9@a.test'"}) {
    root.write("other", text);
    const std::string message = failure();
    CHECK(!message.empty());
    CHECK_MESSAGE(!(mentions(message, "Z") || mentions(message, "99")), message);
  }
}

TEST_CASE_FIXTURE(PolicySetup, "what cannot be a policy is refused, not passed over") {
  const std::string path = root / "project/.sbx.toml";
  SUBCASE("a FIFO") {
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
    CHECK_MENTIONS(failure(), "is not a regular file");
  }
  SUBCASE("a directory") {
    make_directories(path);
    CHECK_MENTIONS(failure(), "is a directory");
  }
  SUBCASE("a dangling link") {
    link("project/.sbx.toml", "nowhere");
    CHECK_MENTIONS(failure(), "is a link to nothing");
  }
  SUBCASE("a named file that is missing") {
    request.file = root / "missing.toml";
    CHECK_MENTIONS(failure(), "cannot read the policy /missing.toml");
  }
  SUBCASE("more than 1 MB") {
    workspace_file(std::string(1 << 20, '#'));
    CHECK(failure().empty());
    workspace_file(std::string((1 << 20) + 1, '#'));
    CHECK_MENTIONS(failure(), "larger than 1 MB");
  }
}

TEST_CASE_FIXTURE(PolicySetup, "deep nesting is refused, but dots and brackets in text are not nesting") {
  for (const std::string& text : {"a = " + repeated("[", 200'000), "a = " + repeated("{a=", 200'000),
                                  repeated("a.", 200'000) + "a = 1", "[" + repeated("'#'.", 200'000) + "a]",
                                  R"(a = { b = """x"""", )" + repeated("a.", 200'000) + "a = 1 }"}) {
    workspace_file(text);
    CHECK_MENTIONS(failure(), "nested too deeply");
  }
  const std::string noise = repeated("[.", 100);
  user_file(cat("# ", noise, "\naudit.redact = [\"\\\"", noise, "\", '''\n'", noise, "''']"));
  workspace_file("");
  CHECK(load().audit.redact.size() == 2);
}

TEST_CASE_FIXTURE(PolicySetup, "a damaged file loads or is refused with its name") {
  constexpr std::string_view pieces = "[]{}.,='\"\\#\n 0a*~$/:\xC3";
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string text(every_key);
    text.replace(random() % text.size(), random() % 4, 1 + random() % 3, pieces[random() % pieces.size()]);
    user_file(text);
    const std::string message = failure();
    if (message.empty()) continue;
    ++refused;
    CHECK_MENTIONS(message, "policy.toml:");
  }
  CHECK(refused > 250);
}

}  // namespace sbx::test
