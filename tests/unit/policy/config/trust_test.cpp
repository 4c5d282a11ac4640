#include <random>

#include "policy/config/keys.hpp"
#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {
namespace {

Strings samples_for(const config::Key& key) {
  using enum config::Type;
  switch (key.type) {
    case boolean:
      return {"true", "false"};
    case choice: {
      Strings quoted;
      for (const std::string_view name : key.choices) quoted.push_back(cat('"', name, '"'));
      return quoted;
    }
    case count:
    case duration:
    case size:
      return {"0", "1", "60", "2000000000"};
    case secret_source:
      return {"'env:A'", "'file:/a'"};
    case ports:
      return {"[]", "80"};
    case requests:
      return {"'GET a'", "'* b/c'"};
    case pushes:
      return {"'a/b:c'", "'b/c:*'"};
    case rules:
      return {"{ match = 'a', level = 'low' }", "{ match = '*', level = 'high' }"};
    case variables:
    case addresses:
      return {"{ a = '192.0.2.1' }", "{ a = '192.0.2.2', b = '::1' }"};
    default:
      return {"'a'", "'b'"};
  }
}

std::string random_policy(std::mt19937& random) {
  const bool has_secret = random() % 3 == 0;
  std::string text;
  for (const config::Key& key : config::all_keys()) {
    // The last conflicts with most patterns, and has a case of its own.
    if (contains(std::array{"version", "audit.dir", "audit.execs"}, key.name)) continue;
    if (key.takes_request_rules() && mentions(text, "mode = \"open")) continue;
    if (key.is_secret() ? !has_secret : random() % 3 != 0) continue;
    const Strings samples = samples_for(key);
    text += cat(replace_all(key.name, "*", "A"), " = ", samples[random() % samples.size()], '\n');
  }
  return text;
}

// Written out here, and not taken from the table of keys, which is what is under test.
bool only_tightened(const config::Key& key, const config::Values& before, const config::Values& after) {
  const std::string_view name = key.name;
  const auto same = [](const config::Value& a, const config::Value& b) {
    return a.name == b.name && a.text == b.text && a.number == b.number;
  };
  if (name.ends_with(".deny") || name.ends_with(".protect") || name.ends_with(".ask") ||
      name == "risk.rule") {
    return std::ranges::all_of(before, [&](const config::Value& old) {
      return std::ranges::any_of(after, [&](const config::Value& now) { return same(old, now); });
    });
  }
  if (std::ranges::equal(before, after, same) || name == "profile") return true;
  if (!key.is_scalar()) return false;
  const std::uint64_t old = before[0].number, now = after[0].number;
  if (name.starts_with("limits.") || name == "commands.max_per_hour")
    return now != 0 && (old == 0 || now < old);
  if (name == "network.mode" || name == "sandbox.gpu" || name == "git.sign") return now == 0;
  const bool rises = name.starts_with("risk.") || name.starts_with("filesystem.") ||
                     name == "sandbox.require" || name == "env.base" || name == "audit.changes";
  return rises && now > old;
}

}  // namespace

TEST_CASE_FIXTURE(PolicySetup, "an untrusted file never loosens anything") {
  std::mt19937 random(20);
  int tightened = 0;
  for (int round = 0; round < 400; ++round) {
    const std::string users = round % 4 == 0 ? "" : random_policy(random), theirs = random_policy(random);
    const auto profiles = config::key_named("profile").choices;
    request.profile = round % 3 == 0 ? profiles[random() % profiles.size()] : "";
    INFO("--profile ", request.profile, "\nuser:\n", users, "workspace:\n", theirs);
    user_file(users);
    workspace_file("");
    const Policy before = load();
    workspace_file(theirs);
    const Policy after = load();
    for (const config::Key& key : config::all_keys()) {
      const config::Values old = key.access.fetch(before), now = key.access.fetch(after);
      REQUIRE_MESSAGE(only_tightened(key, old, now), std::string(key.name));
      if (key.is_scalar() && old[0].origin.is_request()) REQUIRE(now[0].origin.is_request());
    }
    for (const RiskRule& rule : after.risk.rules) {
      REQUIRE(rule.only_raises == (rule.origin.layer == Layer::workspace_file));
    }
    tightened += before.sha256 != after.sha256 ? 1 : 0;
  }
  CHECK(tightened > 300);
}

TEST_CASE_FIXTURE(PolicySetup, "only a trusted layer stops the tracing of execs, and only without patterns") {
  workspace_file("audit.execs = false");
  CHECK(load().audit.execs.value);
  trusted_file("audit.execs = false");
  CHECK_FALSE(load().audit.execs.value);
  for (const char* list : {"deny", "ask"}) {
    user_file(cat("commands.", list, " = 'touch'"));
    CHECK_MENTIONS(
        failure(),
        "audit.execs = false (/project/.sbx.toml:1) would let nested programs past the pattern \"touch\"");
  }
  user_file("audit.execs = false");
  workspace_file("audit.execs = true");
  CHECK(load().audit.execs.value);
  workspace_file("");
  system_file("audit.execs = true");
  CHECK_MENTIONS(failure(), "audit.execs");
}

TEST_CASE_FIXTURE(PolicySetup, "an untrusted file tightens, and what it could not have is named") {
  user_file("limits.timeout = '1h'");
  workspace_file(R"(version = 1
    sandbox = { backend = "auto", require = true }
    filesystem = { deny = "a", write = "/" }
    limits = { timeout = 0, memory = "1G" }
    env.set = { A = "1", B = "2" })");
  const Policy policy = load();
  CHECK(policy.sandbox.require.value);
  CHECK(policy.filesystem.deny.size() == 1);
  CHECK(policy.limits.memory.value == Bytes{1} << 30);
  CHECK(!policy.files.at(1).trusted);
  REQUIRE(policy.notices.size() == 1);
  CHECK_MENTIONS(policy.notices[0], "left out filesystem.write, limits.timeout, env.set;");
}

TEST_CASE_FIXTURE(PolicySetup, "the profile of an untrusted file only adds its restrictions") {
  workspace_file("profile = 'readonly'");
  CHECK(load().profile.value == "readonly");
  CHECK(load().notices.empty());

  user_file("profile = 'supervised'");
  workspace_file("profile = 'ci'");
  const Policy policy = load();
  CHECK(policy.profile.value == "supervised");
  CHECK(policy.sandbox.require.value);
  CHECK(policy.env.allow.empty());
  CHECK_MENTIONS(policy.notices.at(0), "left out profile");
}

TEST_CASE_FIXTURE(PolicySetup, "an untrusted rule cannot raise a command to a level with a milder action") {
  workspace_file("risk.rule = { match = '*', level = 'high' }");
  CHECK(load().risk.rules.size() == 1);
  user_file("risk.medium = 'deny'");
  CHECK(load().risk.rules.empty());
  CHECK_MENTIONS(load().notices.at(0), "left out risk.rule");
}

TEST_CASE_FIXTURE(PolicySetup, "trust is in one content at one path") {
  const std::string text = "env.allow = 'A'";
  trusted_file(text);
  CHECK(load().env.allow.size() == 1);
  CHECK(load().files.at(0).trusted);
  SUBCASE("an edit ends it") { workspace_file(text + "\n"); }
  SUBCASE("another workspace does not share it") {
    make_directories(root / "other");
    link("other/.sbx.toml", root / "project/.sbx.toml");
    place.workspace = root / "other";
  }
  SUBCASE("it can be dropped") {
    CHECK(drop_trust(caller, root / "project/.sbx.toml"));
    CHECK(!drop_trust(caller, root / "project/.sbx.toml"));
  }
  SUBCASE("--profile untrusted ignores it") { request.profile = "untrusted"; }
  SUBCASE("the file cannot replace the user's untrusted profile") {
    user_file("profile = 'untrusted'");
    trusted_file("profile = 'default'\n" + text);
  }
  SUBCASE("the system's untrusted profile ignores it") { system_file("profile = 'untrusted'"); }
  CHECK(load().env.allow.empty());
}

TEST_CASE_FIXTURE(PolicySetup, "the workspace's file applies whole and once when it is named") {
  request.file = workspace_file("env = { allow = 'A', deny = 'B' }");
  const Policy policy = load();
  CHECK(policy.env.allow.size() == 1);
  CHECK(policy.env.deny.size() == 1);
  CHECK(policy.notices.empty());
}

}  // namespace sbx::test
