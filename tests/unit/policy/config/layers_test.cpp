#include "core/base/path.hpp"
#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {

TEST_CASE_FIXTURE(PolicySetup, "without files the defaults apply") {
  const Policy policy = load();
  CHECK(policy.profile.value == "default");
  CHECK(policy.files.empty());
  CHECK(policy.notices.empty());
  CHECK(policy.audit.dir.value == caller.state_dir);
  CHECK(audit_directory(caller) == caller.state_dir);
  CHECK(!exists(caller.state_dir));
}

TEST_CASE_FIXTURE(PolicySetup, "lists add up and scalars replace") {
  user_file("env = { allow = 'A', set = { X = '1', Y = '1' } }\nlimits = { timeout = 1, processes = 1 }");
  trusted_file("env.allow = 'B'\nlimits = { timeout = 2, processes = 2, output = 2 }");
  named_file("env.allow = 'C'\nlimits = { timeout = 3, processes = 3 }");
  flag("env.allow", "D");
  flag("env.set.X", "a=b");
  flag("limits.timeout", "4s");
  const Policy policy = load();
  CHECK(texts(policy.env.allow) == Strings{"A", "B", "C", "D"});
  CHECK(policy.env.set.at("X").value == "a=b");
  CHECK(policy.env.set.at("Y").origin.layer == Layer::user_file);
  CHECK(policy.limits.output.value == 2);
  CHECK(policy.limits.processes.value == 3);
  CHECK(policy.limits.timeout.value == Duration(4000));
  CHECK(policy.limits.timeout.origin.describe() == "--flag");
  CHECK(policy.files.size() == 3);
  CHECK(policy.notices.empty());
}

TEST_CASE_FIXTURE(PolicySetup, "--policy comes before $SBX_POLICY") {
  root.write("project/src/variable.toml", "env.allow = 'VARIABLE'");
  caller.environment["SBX_POLICY"] = "variable.toml";
  CHECK(texts(load().env.allow) == Strings{"VARIABLE"});
  named_file("env.allow = 'FLAG'");
  CHECK(texts(load().env.allow) == Strings{"FLAG"});
}

TEST_CASE_FIXTURE(PolicySetup, "a bad flag is named") {
  CHECK(failure_with("limits.timeout", "soon").starts_with("--flag: \"soon\" is not valid"));
  CHECK(failure_with("env.set.", "1").starts_with("--flag: "));
  CHECK(failure_with("secrets.a.b.from", "env:A").starts_with("--flag: a secret's name"));
  request.profile = "agnet";
  CHECK(failure() == "--profile: \"agnet\" is not valid for profile; did you mean \"agent\"?");
}

TEST_CASE_FIXTURE(PolicySetup,
                  "allowed hosts imply the allowlist unless this or a later layer names a mode") {
  user_file("network.allow = 'a.test'");
  CHECK(load().network.mode.value == NetworkMode::allowlist);
  workspace_file("network = { mode = 'off', allow = 'b.test' }");
  CHECK(load().network.mode.value == NetworkMode::off);
  flag("secrets.TOKEN.from", "env:TOKEN");
  flag("secrets.TOKEN.hosts", "c.test");
  CHECK(load().network.mode.value == NetworkMode::allowlist);
  CHECK(texts(load().network.allow) == Strings{"a.test", "c.test"});
  request.flags.insert(request.flags.begin(), {"network.mode", "off", "--net"});
  CHECK(load().network.mode.value == NetworkMode::off);
}

TEST_CASE_FIXTURE(PolicySetup, "paths start at the workspace in files and at the directory in flags") {
  user_file("filesystem.read = ['a/../b/', '~', '~/c', '$WORKSPACE/**/d', '/']");
  flag("filesystem.read", "e\xFF");
  CHECK(texts(load().filesystem.read) == Strings{root / "project/b", root / "home", root / "home/c",
                                                 root / "project/**/d", "/", root / "project/src/e\xFF"});
  place.workspace.clear();
  workspace_file("not a policy");
  CHECK(texts(load().filesystem.read) ==
        Strings{root / "project/src/b", root / "home", root / "home/c", "/", root / "project/src/e\xFF"});
}

TEST_CASE_FIXTURE(PolicySetup, "a path that exists is not a glob") {
  const std::string odd = root / "it's [x]";
  make_directories(odd);
  place = {odd, odd};
  flag("filesystem.read", odd);
  flag("filesystem.read", odd + "/*.txt");
  flag("filesystem.read", "*.md");
  const std::string escaped = escape_glob(odd);
  CHECK(texts(load().filesystem.read) == Strings{escaped, escaped + "/*.txt", escaped + "/*.md"});
}

TEST_CASE_FIXTURE(PolicySetup, "a file named like a deny pattern does not switch it off") {
  root.write("project/*.pem", "");
  user_file("filesystem.deny = '*.pem'");
  CHECK(texts(load().filesystem.deny) == Strings{root / "project/\\*.pem", root / "project/*.pem"});
}

TEST_CASE_FIXTURE(PolicySetup, "the digest follows the values, not their spelling or source") {
  const std::string defaults = load().sha256;
  CHECK(defaults.size() == 64);
  user_file("limits.timeout = '1m' # a comment");
  const std::string from_file = load().sha256;
  CHECK(from_file != defaults);
  user_file("");
  flag("limits.timeout", "60");
  CHECK(load().sha256 == from_file);
  flag("env.set.A", "BC");
  const std::string one = load().sha256;
  request.flags.back() = {"env.set.AB", "C", "--env"};
  CHECK(load().sha256 != one);
}

TEST_CASE_FIXTURE(PolicySetup, "the profiles differ from the defaults as the manual says") {
  const auto with = [this](const char* profile) {
    request.profile = profile;
    return load();
  };
  const Policy readonly = with("readonly"), supervised = with("supervised");
  CHECK(readonly.filesystem.workspace.value == WorkspaceAccess::read);
  CHECK(readonly.risk.action_for(Risk::medium).value == Decision::deny);
  CHECK(readonly.risk.action_for(Risk::high).value == Decision::deny);
  CHECK(supervised.risk.action_for(Risk::medium).value == Decision::ask);
  CHECK(supervised.risk.action_for(Risk::high).value == Decision::deny);

  const Policy untrusted = with("untrusted"), agent = with("agent");
  CHECK(untrusted.limits.memory.value == Bytes{8} << 30);
  CHECK(untrusted.network.mode.origin.is_request());
  CHECK(!agent.approval.flag.value);
  for (const Policy* policy : {&untrusted, &agent}) {
    CHECK(policy->sandbox.require.value);
    CHECK(policy->limits.timeout.value == std::chrono::hours(1));
    CHECK(texts(policy->filesystem.deny) == Strings{root / "project/**/.env", root / "project/**/.env.*",
                                                    root / "project/**/.env~", root / "project/**/#.env#"});
    CHECK(contains(policy->filesystem.spared_by_profile, ".env.example"));
  }
}

TEST_CASE_FIXTURE(PolicySetup, "the ci profile opens the step's own files and no token") {
  request.profile = "ci";
  caller.environment = {{"GITHUB_OUTPUT", root.write("step/output", "")},
                        {"GITHUB_STEP_SUMMARY", root / "step"},
                        {"GITHUB_ENV", root.write("step/env", "")}};
  const Policy policy = load();
  CHECK(!policy.approval.prompt.value);
  CHECK(texts(policy.filesystem.write) == Strings{root / "step/output"});
  const Strings names = texts(policy.env.allow);
  CHECK(contains(names, "GITHUB_SHA"));
  CHECK(contains(names, "CI_COMMIT_SHA"));
  for (const char* name :
       {"GITHUB_TOKEN", "GITHUB_ENV", "GITHUB_PATH", "CI_JOB_TOKEN", "CI_REPOSITORY_URL"}) {
    CHECK(std::ranges::none_of(names,
                               [name](const std::string& allowed) { return glob_matches(allowed, name); }));
  }
  named_file("env.allow = 'MINE'");
  CHECK(load().env.allow.back().value == "MINE");
}

TEST_CASE_FIXTURE(PolicySetup, "files can only tighten a profile that a flag names") {
  const std::string loosening = R"(
    sandbox.require = false
    limits = { timeout = 0, memory = "1G", output = "1M" }
    network.allow = "a.test"
    secrets.TOKEN = { from = "env:TOKEN", hosts = "a.test" })";
  named_file("profile = 'untrusted'" + loosening);
  CHECK(!load().sandbox.require.value);

  named_file("profile = 'default'" + loosening);
  request.profile = "untrusted";
  const Policy policy = load();
  CHECK(policy.sandbox.require.value);
  CHECK(policy.limits.timeout.value == std::chrono::hours(1));
  CHECK(policy.limits.memory.value == Bytes{1} << 30);
  CHECK(policy.limits.output.value == Bytes{1} << 20);
  CHECK(policy.network.mode.value == NetworkMode::off);
  CHECK(policy.network.allow.empty());
  // Still a secret, so that its variable stays outside.
  CHECK(policy.secrets.at("TOKEN").hosts.empty());
  REQUIRE(policy.notices.size() == 1);
  CHECK_MENTIONS(policy.notices[0],
                 "left out sandbox.require, limits.timeout, network.allow, secrets, network.mode;");

  flag("limits.timeout", "2h");
  flag("network.allow", "b.test");
  CHECK(load().limits.timeout.value == std::chrono::hours(2));
  CHECK(load().network.mode.value == NetworkMode::allowlist);
}

TEST_CASE_FIXTURE(PolicySetup, "a file cannot make part of a read-only workspace writable") {
  request.profile = "readonly";
  link("alias", place.workspace);
  user_file("filesystem.write = ['build', '../alias', '../proj*', '~/cache']");
  flag("filesystem.write", "out");
  CHECK(texts(load().filesystem.write) == Strings{root / "home/cache", root / "project/src/out"});
}

}  // namespace sbx::test
