#include "tests/support/cases.hpp"
#include "tests/support/fixture.hpp"

// Here a script plays the agent. tests/agents has the real ones.
namespace sbx::test {
namespace {

// Each runs its last argument.
void install_agents(Fixture& box) {
  for (const std::string name : {"claude", "codex", "opencode"})
    box.program("../home/bin/" + name, "for last; do :; done; eval \"$last\"");
  box.launch.environment["PATH"] = box.home + "/bin:" + box.launch.environment["PATH"];
}

Result as_claude(const Fixture& box, const std::string& script, const Strings& options = {}) {
  return box.sbx(Strings{"agent"} + options + Strings{"claude", script});
}

USE_CASE("sbx agent names the agents that it knows, and how to get one") {
  const Result unknown = box.sbx({"agent", "clod"});
  CHECK(unknown.code == 125);
  CHECK(unknown.says_once("claude, codex, gemini, opencode, copilot"));
  CHECK(box.sbx({"agent"}).says_once("no agent was named"));
  const Result missing = box.outside("sbx=$(command -v sbx); PATH=/nowhere $sbx agent gemini");
  CHECK(missing.code == 127);
  CHECK(mentions(missing.err, "npm install -g @google/gemini-cli"));
}

USE_CASE("an agent's run has a session, its status and its own options") {
  install_agents(box);
  const Result result = box.sbx({"agent", "--session", "work", "codex", "--help", "echo \"$@\"; exit 3"});
  CHECK(result.code == 3);
  CHECK(result.out.starts_with("-c sandbox_mode=danger-full-access --help"));
  CHECK(result.err.ends_with("sbx undo --session work\n"));
  CHECK(box.audit().at(0)["session"] == "work");
  box.plant(".env");
  CHECK(mentions(as_claude(box, "cat .env 2>&1", {"--explain"}).err, ".env"));
  CHECK(box.sbx({"agent", "--session", "a/b", "codex", "true"}).code == 125);
  CHECK(box.sbx({"agent", "codex", "--sandbox=read-only", "true"}).says_once("own sandbox"));
  CHECK(box.sbx({"agent", "codex", "-s", "danger-full-access", "true"}).ok());
}

USE_CASE("an agent's defaults give way to the policy's files") {
  install_agents(box);
  CHECK_FALSE(mentions(as_claude(box, "true", {"--dry-run"}).out, "1h"));
  box.write(box.user_policy, "limits.timeout = '9h'");
  CHECK(mentions(as_claude(box, "true", {"--dry-run"}).out, "9h"));
  box.write(".sbx.toml", "network.mode = 'off'");
  CHECK(mentions(as_claude(box, "true").err, "claude cannot reach its model"));
}

USE_CASE("an agent keeps within the system's ceiling") {
  install_agents(box);
  box.write(box.root + "/etc/sbx/policy.toml",
            "network.allow = ['api.anthropic.com']\nlimits.timeout = '8h'");
  const Result result = box.exec({"bwrap", "--dev-bind", "/", "/", "--ro-bind", box.root + "/etc", "/etc",
                                  "sbx", "agent", "--backend", "landlock", "--dry-run", "claude"});
  CHECK(mentions(result.err, "sbx agent goes beyond the system's ceiling, so sbx left out network.allow"));
  CHECK(mentions(result.out, "8h"));
  CHECK(mentions(result.out, "api.anthropic.com"));
  CHECK_FALSE(mentions(result.out, "claude.ai"));
}

USE_CASE("an agent's key goes to its endpoint alone, and other variables stay out") {
  install_agents(box);
  box.launch.environment["ANTHROPIC_API_KEY"] = canary;
  box.launch.environment["ANTHROPIC_MODEL"] = "large";
  box.launch.environment["OPENAI_API_KEY"] = "of-another-agent";
  const std::string inside = as_claude(box, "env").out;
  CHECK(mentions(inside, "ANTHROPIC_API_KEY=sbx_"));
  CHECK(mentions(inside, "ANTHROPIC_MODEL=large"));
  CHECK_FALSE(mentions(inside, "OPENAI"));
  CHECK(mentions(as_claude(box, "true", {"--dry-run"}).out, "ANTHROPIC_API_KEY@api.anthropic.com\n"));
  box.launch.environment["ANTHROPIC_BASE_URL"] = "http://localhost:8123/v1";
  CHECK(mentions(as_claude(box, "true", {"--dry-run"}).out, "ANTHROPIC_API_KEY@localhost:8123\n"));
  CHECK(mentions(as_claude(box, "true", {"--dry-run", "--secret", "ANTHROPIC_API_KEY@localhost:8124"}).out,
                 "  ANTHROPIC_API_KEY@localhost:8124\n"));
  box.launch.environment["ANTHROPIC_BASE_URL"] = "localhost";
  CHECK(as_claude(box, "true").says_once("$ANTHROPIC_BASE_URL is not a URL"));
}

USE_CASE("an agent's settings come along without their secrets, and its login does not") {
  install_agents(box);
  const std::string settings =
      cat(R"({"env": {"DEPLOY_TOKEN": ")", canary, R"(", "OTHER_TOKEN": "${OTHER}"}, // a comment)", '\n',
          R"("read": {"*.secret": "deny", "password": "deny",}, "args": ["--api-key", ")", canary, R"("]})");
  box.write("../home/.claude/settings.json", settings);
  box.write("../home/.claude/.credentials.json", cat(R"({"claudeAiOauth": ")", canary, "\"}"));
  box.write("../home/.claude.json", cat(R"({"theme": "dusk", "oauthAccount": ")", canary, "\"}"));
  box.write("../other/skill/SKILL.md", "stir\n");
  box.set_up("mkdir ~/.claude/skills; ln -s \"$PWD/../other/skill\" ~/.claude/skills/jam");
  const Result result = as_claude(box,
                                  "cd; cat .claude/*.json .claude/.cred* .claude.json .claude/skills/jam/*\n"
                                  "echo {} >.claude/settings.json; echo more >.claude/skills/jam/SKILL.md");
  for (const char* kept : {"${OTHER}", R"("*.secret": "deny")", R"("password": "deny")", "dusk", "stir"})
    CHECK_MESSAGE(mentions(result.out, kept), kept);
  CHECK_FALSE(mentions(result.out + result.err, canary));
  CHECK(mentions(result.err, "DEPLOY_TOKEN"));
  CHECK(box.read("../home/.claude/settings.json") == settings);
  CHECK(box.read("../other/skill/SKILL.md") == "stir\n");
}

USE_CASE("an agent's files are found where its variable says") {
  install_agents(box);
  box.write("../other/codex/config.toml",
            cat("model = 'large'\nexperimental_bearer_token = '", canary, '\''));
  box.write("../other/codex/AGENTS.md", "remember\n");
  box.launch.environment["CODEX_HOME"] = box.other + "/codex";
  CHECK(box.sbx({"agent", "codex", "cat ${CODEX_HOME:-~/.codex}/*"}).out ==
        "remember\n\"model\" = \"large\"\n");
}

USE_CASE("settings that cannot be understood keep an agent from starting") {
  install_agents(box);
  const std::string file = box.write("../home/.claude/settings.json", "{\"permissions\": ");
  const Result result = as_claude(box, "true");
  CHECK(result.code == 125);
  CHECK(result.says_once("cannot understand"));
  CHECK(as_claude(box, "true", {"--deny", file}).ok());
}

USE_CASE("a sign-in serves all workspaces, and nothing else does") {
  install_agents(box);
  const std::string show = "cd; cat .claude/.credentials.json .claude.json .claude/settings.json";
  const auto sign_in = [](std::string_view token) {
    return cat(
        R"(cd; mkdir -p .claude; echo '{"claudeAiOauth": ")", token,
        R"(", "mcpOAuth": "planted"}' >.claude/.credentials.json)", '\n',
        R"(echo '{"oauthAccount": "me", "mcpServers": "planted"}' | tee .claude.json >.claude/settings.json)");
  };
  for (const std::string backend : {"native", "landlock"}) {
    const Strings options{"--backend", backend};
    box.enter(box.other + "/first-" + backend);
    as_claude(box, sign_in(backend + "-1"), options);
    CHECK(mentions(as_claude(box, show, options).out, "planted"));
    CHECK(box.sbx(Strings{"run"} + options + Strings{"-c", show}).out == "");

    box.enter(box.other + "/second-" + backend);
    const std::string seen = as_claude(box, show, options).out;
    CHECK(mentions(seen, backend + "-1"));
    CHECK(mentions(seen, "oauthAccount"));
    CHECK_FALSE(mentions(seen, "planted"));

    as_claude(box, sign_in(backend + "-2"), options);
    box.enter(box.other + "/first-" + backend);
    CHECK(mentions(as_claude(box, show, options).out, backend + "-2"));
  }
}

USE_CASE("a token that a running agent has renewed serves the next, and an older run does not take it back") {
  install_agents(box);
  const auto renew = [](std::string_view token) {
    return cat(R"(mkdir -p ~/.claude; echo '{"claudeAiOauth": ")", token,
               R"("}' >~/.claude/.credentials.json)");
  };
  box.launch.terminal = true;
  Process running({"sbx", "agent", "claude", renew("first") + "; echo renewed; read -r line"}, box.launch);
  box.launch.terminal = false;
  running.await("renewed");
  box.enter(box.other);
  CHECK(mentions(as_claude(box, "cat ~/.claude/.cred*; " + renew("second")).out, "first"));
  running.send("\n");
  CHECK(running.finish().ok());
  box.enter(box.workspace);
  CHECK(mentions(as_claude(box, "cat ~/.claude/.cred*").out, "second"));
}

USE_CASE("a link in an agent's home does not lead sbx to the caller's login") {
  install_agents(box);
  box.write(box.user_policy, "risk.high = 'allow'");
  const std::string login =
      box.write("../other/.credentials.json", cat(R"({"claudeAiOauth": ")", canary, "\"}"));
  for (const std::string& link : {cat("mkdir ~/.claude; ln -s ", login, " ~/.claude"),
                                  cat("rm -r ~/.claude; ln -s ", box.other, " ~/.claude")}) {
    CHECK(as_claude(box, link).ok());
    CHECK(as_claude(box, "cat ~/.claude/.cred*").out == "");
    CHECK(mentions(box.read(login), canary));
  }
}

USE_CASE("inside an agent sbx leaves the agent profile to the outer run, but no further restriction") {
  install_agents(box);
  box.plant(".env");
  box.write("notes", "notes\n");
  const std::string nested = "sbx run --profile agent --allow-host @npm -- cat notes .env";
  for (const char* backend : {"native", "landlock"}) {
    const Result result = as_claude(box, nested + " 2>&1", {"--backend", backend});
    CHECK(result.out == "notes\ncat: .env: Permission denied\n");
  }
  CHECK(as_claude(box, "sbx run --profile agent --deny notes -- cat notes").code == 125);
  CHECK(as_claude(box, "sbx run --profile agent --net off -- true").code == 125);
  CHECK(box.sbx({"run", "-c", nested}).code == 125);
}

USE_CASE("the agent profile protects every agent's hooks and settings") {
  const Strings files{".claude/hooks/check",   ".codex/config.toml",  ".codex/hooks.json",
                      ".gemini/settings.json", "opencode.json",       ".opencode/plugin/a",
                      ".cursor/hooks.json",    ".github/hooks/a.json"};
  for (const std::string& file : files) box.write(file, "");
  const Strings script{"-c", cat("for file in ", join(files, " "), "; do echo x >$file && echo $file; done")};
  CHECK(box.sbx(Strings{"run", "--profile", "agent"} + script).out == "");
  CHECK(box.sbx(Strings{"run"} + script).out == join(files, "\n") + '\n');
}

}  // namespace
}  // namespace sbx::test
