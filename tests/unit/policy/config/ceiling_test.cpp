#include "core/net/host_rules.hpp"
#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {
namespace {

struct CeilingSetup : PolicySetup {
  bool admits(const std::string& key, const std::string& value) {
    const std::string message = failure_with(key, value);
    if (!message.empty()) CHECK_MENTIONS(message, "is beyond the system's ceiling");
    return message.empty();
  }
};

}  // namespace

TEST_CASE_FIXTURE(CeilingSetup, "a ceiling's scalars lower defaults and refuse requests beyond them") {
  system_file(
      "limits.timeout = '10m'\nsandbox = { require = true, backend = 'native', host_commands = true }");
  request.profile = "agent";
  const Policy policy = load();
  CHECK(policy.limits.timeout.value == std::chrono::minutes(10));
  CHECK(policy.limits.timeout.origin.layer == Layer::system_file);
  CHECK(policy.sandbox.backend.value == "native");
  CHECK(!policy.sandbox.host_commands.value);
  CHECK(admits("limits.timeout", "10m"));
  CHECK(!admits("limits.timeout", "0"));
  CHECK(!admits("sandbox.require", "false"));
  CHECK(!admits("sandbox.backend", "landlock"));
  CHECK_MENTIONS(failure_with("limits.timeout", "11m"),
                 "--flag: limits.timeout 11m is beyond the system's ceiling (limits.timeout = 10m at "
                 "/etc/policy.toml:1)");
  flag("sandbox.backend", "auto");
  CHECK(load().sandbox.backend.value == "native");
}

TEST_CASE_FIXTURE(CeilingSetup, "a ceiling binds files too, but an untrusted one cannot make the run fail") {
  system_file("limits.timeout = '10m'\nenv.allow = []");
  const char* text = "limits.timeout = '20m'\nenv.allow = 'A'";
  workspace_file(text);
  CHECK(load().limits.timeout.value == std::chrono::minutes(10));
  trusted_file(text);
  CHECK_MENTIONS(failure(), ".sbx.toml:2: env.allow A is beyond");
}

TEST_CASE_FIXTURE(CeilingSetup, "a default under a ceiling must be enforced") {
  system_file("limits.timeout = '2h'\nnetwork.mode = 'allowlist'");
  request.profile = "agent";
  const Policy policy = load();
  CHECK(policy.limits.timeout.value == std::chrono::hours(1));
  CHECK(policy.limits.timeout.origin.is_request());
  CHECK(policy.network.mode.value == NetworkMode::off);
  CHECK(policy.network.mode.origin.is_request());
  system_file("filesystem.workspace = 'read'");
  request.profile = "readonly";
  CHECK(load().filesystem.workspace.origin.is_request());
}

TEST_CASE_FIXTURE(CeilingSetup, "bounds on reading and on variables bind overlays and the usual variables") {
  CHECK(load().env.base.value == EnvBase::usual);
  CHECK_FALSE(load().filesystem.readable);
  system_file("[filesystem]\nread = ['/usr/share']\n[env]\nallow = ['STAGE']");
  CHECK(load().env.base.value == EnvBase::minimal);
  CHECK(load().filesystem.readable == Strings{"/usr/share"});
  CHECK_FALSE(admits("env.base", "usual"));
  CHECK(admits("filesystem.overlay", "/usr/share/doc"));
  CHECK_FALSE(admits("filesystem.overlay", "/usr/lib"));
}

TEST_CASE_FIXTURE(CeilingSetup, "an absent key bounds nothing") {
  system_file("commands.deny = 'deploy'");
  CHECK(admits("filesystem.write", "/"));
  CHECK(admits("network.mode", "open"));
  CHECK(admits("env.allow", "*"));
  CHECK(admits("sandbox.backend", "none"));
}

TEST_CASE_FIXTURE(CeilingSetup, "a ceiling's granting lists bound grants and grant nothing") {
  system_file(R"(
    network = { allow = ["*.example.test"], publish = [3000] }
    env = { allow = ["NPM_*", "?X"], set = { PROXY = "p" } }
    commands.allow = ["git status"]
    sandbox.accept_gaps = [])");
  CHECK(load().network.allow.empty());
  CHECK(load().network.mode.value == NetworkMode::off);
  CHECK(load().env.set.at("PROXY").value == "p");
  CHECK(admits("network.allow", "a.example.test"));
  CHECK(!admits("network.allow", "other.test"));
  CHECK(!admits("network.mode", "open"));
  CHECK(admits("network.publish", "3000"));
  CHECK(!admits("network.publish", "3001"));
  CHECK(admits("env.allow", "NPM_CONFIG_*"));
  CHECK(admits("env.allow", "AX"));
  CHECK(!admits("env.allow", "*X"));
  CHECK(!admits("env.set.PROXY", "q"));
  CHECK(admits("commands.allow", "git status -s"));
  CHECK(!admits("commands.allow", "git"));
  CHECK(!admits("commands.allow", "git statusx"));
  CHECK(!admits("sandbox.accept_gaps", "tmp"));
  user_file("network.hosts = { 'a.example.test' = '192.0.2.1' }");
  CHECK_MENTIONS(failure(), "network.hosts a.example.test is beyond");
}

TEST_CASE_FIXTURE(CeilingSetup, "a secret is no way around the ceiling") {
  const auto failure_for = [this](const char* source, const char* host) {
    named_file(cat("secrets.A = { from = '", source, "', hosts = '", host, "' }"));
    return failure();
  };
  system_file("network.allow = 'a.test'\nenv.deny = 'AWS_*'\nfilesystem.deny = '~/keys'");
  CHECK(failure_for("env:A", "a.test").empty());
  CHECK_MENTIONS(failure_for("env:A", "b.test"), "(network.allow at");
  CHECK_MENTIONS(failure_for("env:AWS_KEY", "a.test"), "(env.deny at");
  CHECK_MENTIONS(failure_for("file:~/keys/a", "a.test"), "(filesystem.deny at");
  system_file("secrets.A = { from = 'env:A', hosts = 'a.test' }");
  CHECK(failure_for("env:A", "a.test").empty());
  CHECK_MENTIONS(failure_for("env:B", "a.test"), "beyond");
  CHECK_MENTIONS(failure_for("env:A", "b.test"), "beyond");
  named_file("network.allow = 'b.test'");
  CHECK(failure().empty());
  system_file("[secrets]");
  CHECK_MENTIONS(failure_for("env:A", "a.test"), "beyond");
}

TEST_CASE_FIXTURE(CeilingSetup, "path grants are bounded as written and as resolved") {
  root.write("data/sets/a", "");
  root.write("outside/b", "");
  system_file(cat("filesystem = { read = '", root / "data", "', write = ['~/cache', '~/out*'] }"));
  CHECK(admits("filesystem.read", root / "data/sets"));
  CHECK(admits("filesystem.read", root / "data/**"));
  CHECK(admits("filesystem.read", "~/cache/new"));
  CHECK(admits("filesystem.read", "."));
  CHECK(admits("filesystem.write", "~/output/new"));
  CHECK(!admits("filesystem.write", root / "data"));
  CHECK(!admits("filesystem.read", root / "data-2"));
  CHECK(!admits("filesystem.read", root / "data/../outside"));
  CHECK(!admits("filesystem.read", root / "*"));

  link("data/sets/link", root / "outside");
  link("data/dangling", root / "outside/later");
  link("project/src/link", root / "outside");
  link("outside/back", root / "data");
  link("home/cache", root / "outside");
  for (const char* path : {"data/sets/link", "data/sets/link/new", "data/s*/*", "data/**/link",
                           "data/dangling", "project/src/link", "outside/back", "home/cache"}) {
    CHECK_MESSAGE(!admits("filesystem.read", root / path), std::string(path));
  }
}

TEST_CASE_FIXTURE(CeilingSetup, "a home that is a link keeps its bounds") {
  link("linked-home", caller.home);
  caller.home = root / "linked-home";
  system_file("filesystem.write = '~/cache'");
  CHECK(admits("filesystem.write", "~/cache"));
  CHECK(admits("filesystem.write", root / "home/cache"));
  CHECK(!admits("filesystem.write", "~"));
}

TEST_CASE_FIXTURE(CeilingSetup, "no grant reaches into what the ceiling restricts") {
  root.write("home/keys/a", "");
  link("alias", root / "home/keys");
  system_file("filesystem = { deny = '~/keys', protect = '~/bin', workspace = 'read' }");
  CHECK(texts(load().filesystem.deny) == Strings{root / "home/keys"});
  CHECK(admits("filesystem.write", "~"));
  CHECK(admits("filesystem.read", "~/bin"));
  CHECK(!admits("filesystem.write", "~/bin/tool"));
  CHECK(!admits("filesystem.read", "~/keys/a"));
  CHECK(!admits("filesystem.read", root / "alias/a"));
  CHECK(!admits("filesystem.write", "build"));
}

TEST_CASE_FIXTURE(CeilingSetup, "a profile's grants beyond the ceiling are left out") {
  request.profile = "ci";
  caller.environment["GITHUB_OUTPUT"] = root.write("home/.bashrc", "");
  system_file("filesystem.write = []\nenv.allow = 'GITHUB_SHA'");
  const Policy policy = load();
  CHECK(policy.filesystem.write.empty());
  CHECK(texts(policy.env.allow) == Strings{"GITHUB_SHA"});
  CHECK_MENTIONS(policy.notices.at(0), "left out env.allow, filesystem.write;");
}

TEST_CASE_FIXTURE(CeilingSetup, "rules and patterns cannot undercut a ceiling's risk actions") {
  user_file("risk.rule = { match = '*', level = 'low' }\ncommands.allow = 'make'");
  CHECK(!load().risk.rules.at(0).only_raises);
  system_file("profile = 'supervised'");
  workspace_file("risk = { medium = 'deny', high = 'deny' }");
  const Policy policy = load();
  for (const Risk level : {Risk::medium, Risk::high}) {
    CHECK(policy.risk.action_for(level).value == Decision::deny);
    CHECK(policy.risk.action_for(level).origin.layer == Layer::system_file);
  }
  CHECK(policy.risk.rules.at(0).only_raises);
  CHECK(policy.commands.allow.at(0).origin.layer == Layer::user_file);
  system_file("profile = 'supervised'\ncommands.allow = 'make'");
  CHECK(load().commands.allow.at(0).origin.layer == Layer::system_file);
}

TEST_CASE_FIXTURE(CeilingSetup, "only the system's file moves the audit log") {
  system_file("audit.dir = '/var/log/sbx/'");
  CHECK(load().audit.dir.value == "/var/log/sbx");
  user_file("broken");
  CHECK(audit_directory(caller) == "/var/log/sbx");
  system_file("audit.dir = 'log'");
  CHECK_THROWS_AS(audit_directory(caller), Error);
}

TEST_CASE("host patterns have one form, and cover by name, network and port") {
  for (const char* good : {"*", "a.test", "*.a.test:22", "localhost:5432", "192.0.2.0/24:443", "::1",
                           "[::1]:80", "2001:db8::/32"}) {
    CHECK_MESSAGE(net::is_host_pattern(good), std::string(good));
  }
  for (const char* bad : {"", ":", "a.test:", "a.test:0", "a..test", "a.*.test", "*a.test", "127.1",
                          "0x7f000001", "192.0.2.0/33", "a.test/path", "[a.test]"}) {
    CHECK_MESSAGE(!net::is_host_pattern(bad), std::string(bad));
  }
  CHECK(net::host_covers("*.a.test", "*.b.a.test:443"));
  CHECK(net::host_covers("192.0.2.0/24", "192.0.2.128/25"));
  CHECK(net::host_covers("2001:db8::/32", "[2001:db8::1]:80"));
  CHECK(!net::host_covers("*.a.test", "a.test"));
  CHECK(!net::host_covers("*.a.test", "bada.test"));
  CHECK(!net::host_covers("a.test", "a.test:22"));
  CHECK(!net::host_covers("a.test:443", "a.test"));
  CHECK(!net::host_covers("192.0.2.0/25", "192.0.2.128"));
  CHECK(!net::host_covers("0.0.0.0/0", "a.test"));
  CHECK(!net::host_covers("*", "192.0.2.1"));
}

TEST_CASE_FIXTURE(PolicySetup, "a run whose policy cannot be loaded is recorded as the system's file says") {
  user_file("not a policy");
  CHECK(system_audit_policy(caller).dir.value == caller.state_dir);
  CHECK_FALSE(system_audit_policy(caller).syslog.value);
  system_file(cat("[audit]\nsyslog = true\ndir = '", root / "log", "'"));
  CHECK_FALSE(failure().empty());
  CHECK(system_audit_policy(caller).dir.value == root / "log");
  CHECK(system_audit_policy(caller).syslog.value);
}

TEST_CASE_FIXTURE(CeilingSetup, "a ceiling that knows nothing of logins, keys and sockets binds them too") {
  system_file("network.allow = ['a.test', 'a.test:22']");
  CHECK(admits("network.login", "a.test"));
  CHECK(admits("ssh.hosts", "a.test"));
  CHECK(admits("git.sign", "true"));
  CHECK(!admits("network.login", "b.test"));
  CHECK(!admits("ssh.hosts", "a.test:2222"));
  CHECK(!admits("sandbox.sockets", "/run/any.sock"));
  CHECK(load().network.reachable == Strings{"a.test", "a.test:22"});
  flag("secrets.A.hosts", "a.test");
  CHECK(!admits("secrets.A.from", "command:true"));
  request.flags.clear();

  for (const char* ceiling :
       {"filesystem.deny = ['~/.ssh', '~/.netrc']", "secrets.A = { from = 'env:A', hosts = 'a.test' }"}) {
    system_file(ceiling);
    CHECK(!admits("network.login", "a.test"));
    CHECK(!admits("ssh.hosts", "a.test"));
    CHECK(!admits("git.sign", "true"));
  }
  system_file("filesystem.write = []");
  CHECK(!admits("sandbox.devices", "/dev/kvm"));
  system_file(
      "filesystem = { write = [], deny = '~/.ssh' }\nssh.hosts = '*.test'\ngit.sign = true\nsandbox = { "
      "devices = '/dev/kvm', sockets = '/opt/a.sock' }");
  CHECK(admits("ssh.hosts", "a.test"));
  CHECK(admits("git.sign", "true"));
  CHECK(admits("sandbox.devices", "/dev/kvm"));
  CHECK(admits("sandbox.sockets", "/opt/a.sock"));
  CHECK(!admits("sandbox.sockets", "/opt/b.sock"));
}

TEST_CASE_FIXTURE(CeilingSetup,
                  "no untrusted file lends a credential, and none does under the untrusted profile") {
  const char* text =
      "network.login = 'a.test'\nssh.hosts = 'a.test'\ngit.sign = true\nsandbox = { gpu = true, sockets = "
      "'/run/a', devices = '/dev/kvm' }";
  const auto grants = [this] {
    const Policy policy = load();
    return policy.lends_credentials() || policy.sandbox.gpu.value || !policy.sandbox.sockets.empty() ||
           !policy.sandbox.devices.empty();
  };
  workspace_file(text);
  CHECK(!grants());
  user_file(text);
  CHECK(grants());
  request.profile = "untrusted";
  CHECK(!grants());
}

}  // namespace sbx::test
