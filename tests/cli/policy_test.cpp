#include "policy/config/keys.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

Record shown_policy(const Fixture& box, const Strings& options = {}) {
  return Record(box.sbx(Strings{"policy", "show", "--json"} + options).out);
}

// The lines of `policy show` that are not only comments, without their origins.
Strings without_origins(const std::string& toml) {
  Strings lines;
  for (const std::string_view line : split(toml, '\n')) {
    if (!line.empty() && !line.starts_with('#')) lines.emplace_back(trim(line.substr(0, line.rfind("  # "))));
  }
  return lines;
}

USE_CASE("policy show gives each value with the layer that set it") {
  box.write(box.user_policy,
            "profile = 'agent'\n[limits]\ntimeout = '20m'\nmemory = '2G'\n[commands]\nask = 'a'");
  box.write(".sbx.toml", "[limits]\nmemory = '1G'\n[commands]\nask = 'b'");
  const std::string named = box.write("named.toml", "commands.ask = 'c'");
  const Strings options{"--policy", named, "--timeout", "90s"};
  const Record policy = shown_policy(box, options);
  CHECK(policy["settings/network.mode/origin"] == "default");
  CHECK(policy["settings/sandbox.require/origin"] == "profile agent");
  CHECK(policy["settings/limits.memory/value"] == "1G");
  CHECK(policy["settings/limits.memory/origin"] == box.path(".sbx.toml:2"));
  CHECK(policy["settings/limits.timeout/origin"] == "--timeout");
  CHECK(policy.texts("settings/commands.ask", "value") == Strings{"a", "b", "c"});
  CHECK(policy.texts("settings/commands.ask", "layer") == Strings{"user", "workspace", "named"});
  CHECK(policy.texts("files", "trusted") == Strings{"true", "false", "true"});
  const std::string text = box.sbx(Strings{"policy", "show"} + options).out;
  CHECK(mentions(text, "timeout = \"1m30s\"                 # --timeout\n"));
  CHECK(mentions(text, cat("# ", named, ":1\n")));
}

USE_CASE("policy show tells how each profile differs from the defaults") {
  const std::map<std::string, Strings> differences{
      {"default", {}},
      {"readonly",
       {"filesystem.workspace=read", "filesystem.home=temporary", "risk.medium=deny", "risk.high=deny"}},
      {"supervised", {"risk.medium=ask", "risk.high=deny", "audit.changes=true"}},
      {"untrusted",
       {"sandbox.require=true", "filesystem.home=temporary", "filesystem.caches=none", "filesystem.deny",
        "env.base=minimal", "limits.timeout=1h", "limits.memory=8G", "limits.processes=4096"}},
      {"ci", {"sandbox.require=true", "filesystem.home=temporary", "env.allow", "approval.prompt=false"}},
      {"agent",
       {"sandbox.require=true", "filesystem.protect", "filesystem.deny", "approval.flag=false",
        "limits.timeout=1h", "audit.changes=true"}}};
  const Record defaults = shown_policy(box);
  for (const auto& [profile, expected] : differences) {
    const Record policy = shown_policy(box, {"--profile", profile});
    CHECK(policy["settings/profile/value"] == profile);
    Strings found;
    for (const config::Key& key : config::all_keys()) {
      if (key.is_secret() || key.name == "profile") continue;
      const std::string path = cat("settings/", key.name, key.is_scalar() ? "/value" : "");
      if (policy[path] != defaults[path])
        found.push_back(cat(key.name, key.is_scalar() ? cat('=', policy[path]) : ""));
    }
    CHECK(found == expected);
  }
}

USE_CASE("policy show prints a policy that reads back the same, whatever its names hold") {
  box.enter("it's [x] \"é\"\n\x1b\u202e");
  const std::string file = box.write("all.toml", R"(
filesystem = { deny = ["**/*.pem"], read = 'a\\b' }
network = { mode = "open", publish = 3000, hosts = { "api.example.test" = "127.0.0.1" } }
commands.ask = ["x \U000E0041\u007f\t"]
risk.rule = [{ match = "deploy --prod", level = "high", reason = "a \"reason\"" }]
limits = { memory = "1.5g", cpu_time = 90 }
)");
  const Result first = box.sbx({"policy", "show", "--policy", file});
  REQUIRE(first.ok());
  CHECK(!mentions(first.out, "\x1b"));
  const Result second = box.sbx({"policy", "show", "--policy", box.write("again.toml", first.out)});
  CHECK(second.ok());
  CHECK(without_origins(second.out) == without_origins(first.out));
}

USE_CASE("policy show prints no secret") {
  box.launch.environment["DEPLOY_TOKEN"] = canary;
  box.write(box.user_policy,
            cat("env.set.PLAIN = 'inconspicuous'\naudit.redact = ['hunter\\.two', 'id-[0-9]+']\n",
                "commands.allow = 'deploy ", canary, "'\n",
                "[secrets.DEPLOY_TOKEN]\nfrom = 'env:DEPLOY_TOKEN'\nhosts = 'example.test'"));
  for (const Strings& form : {Strings{}, Strings{"--json"}}) {
    const std::string out = box.sbx(Strings{"policy", "show", "-e", "OTHER=unremarkable"} + form).out;
    for (const char* shown : {"PLAIN", "OTHER", "id-[0-9]+", "env:DEPLOY_TOKEN"}) CHECK(mentions(out, shown));
    for (const char* hidden : {"inconspicuous", "unremarkable", "hunter", canary.c_str()})
      CHECK(!mentions(out, hidden));
  }
  CHECK(box.sbx({"policy", "check", box.write("again.toml", box.sbx({"policy", "show"}).out)}).ok());
}

USE_CASE("policy check names the fault in each file, and those that only a run would meet") {
  CHECK(box.sbx({"policy", "check"}).ok());
  box.write(box.user_policy, "[audit]\nredact = '('");
  box.write(".sbx.toml", "[sandbox]\naccept_gaps = 'loopbak'");
  const Result result =
      box.sbx({"policy", "check", "--json", "--policy", box.write("named.toml", "profil = 'ci'")});
  CHECK(result.code == 1);
  CHECK(Record(result.out).texts("files", "valid") == Strings{"false", "false", "false"});
  REQUIRE(result.messages().size() == 3);
  CHECK(mentions(result.messages()[0], "policy.toml:2"));
  CHECK(mentions(result.messages()[1], "did you mean \"loopback\""));
  CHECK(mentions(result.messages()[2], "named.toml:1: unknown key profil"));
}

USE_CASE("policy check warns of a broad allow, and of a pattern that can never match") {
  const std::string file = box.write(box.user_policy, R"([commands]
      allow = ["cat", "git:*", "ls", "make", "git diff", "cat a $", "./ci.sh"]
      deny = ["^rm"])");
  for (const Result& result : {box.sbx({"policy", "check"}), box.sbx({"policy", "check", file})}) {
    CHECK(result.code == 0);
    REQUIRE(result.messages().size() == 3);
    CHECK(mentions(result.messages()[0], "\"^rm\""));
    CHECK(mentions(result.messages()[1], "reads credentials"));
    CHECK(mentions(result.messages()[2], "\"git:*\""));
  }
  CHECK(mentions(box.sbx({"policy", "check", "--json"}).out, "can never match"));
  CHECK(box.sbx({"check", "--", "ls"}).says_once("can never match"));
}

USE_CASE("a policy pasted from elsewhere is read, or the cause is named") {
  CHECK(box.sbx({"policy", "check", box.write("a.toml", "version = \"1\"\r\n# ```\r\n")}).ok());
  CHECK(box.sbx({"policy", "check", box.write("a.toml", "```toml\nversion = 1\n```\n")})
            .says_once("Markdown fence"));
}

USE_CASE("policy check FILE looks at that file alone") {
  box.write(box.user_policy, "broken");
  box.write(".sbx.toml", "broken");
  box.write("good.toml", "limits.timeout = '1h'");
  CHECK(box.sbx({"policy", "check", "good.toml"}).out == box.path("good.toml") + ": valid\n");
  CHECK(box.sbx({"policy", "check", ".sbx.toml"}).code == 1);
  CHECK(box.sbx({"policy", "check", "missing.toml"}).says_once("missing.toml"));
  CHECK(box.sbx({"policy", "check", "good.toml", "--profile", "ci"}).code == 2);
}

USE_CASE("policy check covers the flags, and lists what an untrusted file does not get") {
  CHECK(box.sbx({"policy", "check", "--timeout", "soon"}).code == 1);
  box.write(".sbx.toml", "commands.deny = 'a'\nnetwork.mode = 'open'");
  const Result result = box.sbx({"policy", "check"});
  CHECK(result.ok());
  CHECK(result.out.ends_with("`sbx policy trust`:\n  line 2: network.mode = \"open\"\n"));
  CHECK(box.sbx({"policy", "check", ".sbx.toml"}).out == result.out);
  box.set_up("sbx policy trust");
  CHECK(box.sbx({"policy", "check"}).out.ends_with(": valid\n"));
}

USE_CASE("policy init fits the project, and takes effect without trust") {
  for (const char* name : {"package.json", "yarn.lock", "Cargo.toml", "main.tf", ".env.example", ".env.d/a"})
    box.write(name, "");
  box.plant(".env");
  box.enter("src");
  box.repository();
  const Record made(box.sbx({"policy", "init", "--json"}).out);
  CHECK(made["path"] == box.path(".sbx.toml"));
  CHECK(made.texts("found") == Strings{"yarn", "cargo", "terraform"});
  CHECK(box.sbx({"check", "cargo", "publish"}).code == 3);
  CHECK(box.sbx({"check", "cargo", "build"}).code == 0);
  CHECK(shown_policy(box)["notices"] == "[]");
  CHECK(box.sbx({"run", "cat", "../.env.example"}).ok());
  CHECK(mentions(box.sbx({"run", "cat", "../.env"}).out, canary) == made.texts("denied").empty());
}

USE_CASE("policy init writes no rule that would have every run here refused") {
  box.plant(".env");
  box.write(box.user_policy, "sandbox.backend = 'none'");
  CHECK(mentions(box.sbx({"policy", "init"}).out, "not hidden"));
  CHECK(box.sbx({"run", "true"}).ok());
}

USE_CASE("all that policy init suggests is valid, and marked if it needs trust") {
  for (const char* name : {"requirements-dev.txt", "go.mod", "CMakeLists.txt", "Makefile", ".gitlab-ci.yml"})
    box.write(name, "");
  box.set_up("sbx policy init; sed -i -E 's/^# ([a-z]+ = )/\\1/' .sbx.toml");
  const std::string text = box.read(".sbx.toml");
  Strings marked;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.ends_with("# needs trust")) marked.push_back(std::to_string(number));
  }
  const Record check(box.sbx({"policy", "check", "--json"}).out);
  CHECK(check["valid"] == "true");
  Strings needing = check.texts("files/0/needs_trust", "line");
  needing.erase(std::unique(needing.begin(), needing.end()), needing.end());
  CHECK(needing == marked);
  CHECK(box.sbx({"run", "--policy", ".sbx.toml", "--dry-run", "true"}).ok());
}

USE_CASE("policy init overwrites nothing, follows no link, and needs a project") {
  box.write(".sbx.toml", "# mine");
  CHECK(box.sbx({"policy", "init"}).says_once("exists already"));
  CHECK(box.read(".sbx.toml") == "# mine");
  box.set_up("ln -sf ../other/target .sbx.toml");
  CHECK(box.sbx({"policy", "init"}).code == 1);
  CHECK(!box.has("../other/target"));
  CHECK(box.sbx({"policy", "init", "-C", box.home}).says_once("not a project directory"));
}

USE_CASE("the schema describes every key, and allows no other") {
  const Record schema(box.sbx({"policy", "schema"}).out);
  for (const config::Key& key : config::all_keys()) {
    const std::string path = replace_all(cat("properties/", replace_all(key.name, ".", "/properties/")),
                                         "properties/*", "patternProperties/^[A-Za-z_][A-Za-z0-9_]*$");
    CHECK(schema[path + "/description"] == key.help);
  }
  CHECK(schema["properties/limits/additionalProperties"] == "false");
  CHECK(schema["properties/risk/properties/high/default"] == "ask");
}

}  // namespace
}  // namespace sbx::test
