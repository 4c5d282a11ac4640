#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "core/base/json.hpp"
#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

// Written out again, so that a slip in sbx's own table shows.
struct HookFormat {
  const char *agent, *session, *tool, *input, *shell;
  const char *decision, *reason, *command;
  const char *user_file, *project_file;
};

constexpr HookFormat hook_formats[] = {
    {"claude", "session_id", "tool_name", "tool_input", "Bash", "hookSpecificOutput/permissionDecision",
     "hookSpecificOutput/permissionDecisionReason", "hookSpecificOutput/updatedInput/command",
     ".claude/settings.json", ".claude/settings.json"},
    {"codex", "session_id", "tool_name", "tool_input", "Bash", "hookSpecificOutput/permissionDecision",
     "hookSpecificOutput/permissionDecisionReason", "hookSpecificOutput/updatedInput/command",
     ".codex/hooks.json", ".codex/hooks.json"},
    {"gemini", "session_id", "tool_name", "tool_input", "run_shell_command", "decision", "reason",
     "hookSpecificOutput/tool_input/command", ".gemini/settings.json", ".gemini/settings.json"},
    {"opencode", "sessionID", "tool", "args", "bash", "decision", "reason", "args/command",
     ".config/opencode/plugins/sbx.js", ".opencode/plugins/sbx.js"},
    {"copilot", "sessionId", "toolName", "toolArgs", "bash", "permissionDecision", "permissionDecisionReason",
     "modifiedArgs/command", ".copilot/hooks/sbx.json", ".github/hooks/sbx.json"}};

// Plays an agent's part.
struct HookedAgent {
  const Fixture& box;
  const HookFormat& format = hook_formats[0];
  Strings options;

  Json payload(const std::string& tool, const Json& input) const {
    return {
        {format.session, "s1"}, {"cwd", box.launch.directory}, {format.tool, tool}, {format.input, input}};
  }
  Result send(const std::string& text, const Strings& more = {}) const {
    return box.exec(Strings{"sbx", "hook", format.agent} + options + more, text);
  }
  // Empty unless it is denied.
  std::string reason_in(const Result& result) const {
    REQUIRE(result.ok());
    if (result.out.empty()) return {};
    const Record answer(result.out);
    return answer.has(format.decision) && answer[format.decision] == "deny" ? answer[format.reason] : "";
  }
  std::string objection(const std::string& tool, const Json& input) const {
    return reason_in(send(payload(tool, input).dump()));
  }
  Record answer_to(const std::string& script) const {
    return Record(send(payload(format.shell, {{"command", script}, {"description", "kept"}}).dump()).out);
  }
  std::string wrapped(const std::string& script) const { return answer_to(script)[format.command]; }
  Result run(const std::string& script, const std::string& then = "") const {
    Result result = box.exec({"bash", "-c", wrapped(script) + then});
    box.sbx({"session", "end", cat(format.agent, "-s1")});
    return result;
  }
};

USE_CASE("each agent's command comes back wrapped, runs confined, and is logged as the model wrote it") {
  box.plant(".env");
  const std::string script = R"(echo "it's" '\$x' $# $0; cat .env 2>/dev/null; exit 3)";
  CHECK(mentions(box.exec({"bash", "-c", script}).out, canary));
  for (const HookFormat& format : hook_formats) {
    INFO(std::string(format.agent));
    const HookedAgent agent{box, format};
    const Result result = agent.run(script);
    CHECK(result.code == 3);
    CHECK(result.out == "it's \\$x 0 bash\n");
    const Record run = box.audit().at(0);
    CHECK(run.texts("argv") == Strings{"bash", "-c", script});
    CHECK(run["session"] == cat(format.agent, "-s1"));
    CHECK(run["via"] == "hook");
    const Record answer = agent.answer_to("true");
    CHECK(answer[replace_all(format.command, "/command", "/description")] == "kept");
    CHECK(answer.has(format.decision) == (&format < hook_formats + 2));
  }
}

USE_CASE("a hook leaves Claude Code its question in plan mode, and under --keep-prompts") {
  const HookedAgent claude{box};
  Json planning = claude.payload("Bash", {{"command", "true"}});
  planning["permission_mode"] = "plan";
  CHECK_FALSE(Record(claude.send(planning.dump()).out).has(claude.format.decision));
  CHECK_FALSE(
      HookedAgent{box, claude.format, {"--keep-prompts"}}.answer_to("true").has(claude.format.decision));
}

USE_CASE("a bad payload, option or policy is denied in each agent's form") {
  for (const HookFormat& format : hook_formats) {
    INFO(std::string(format.agent));
    const HookedAgent agent{box, format};
    const Json good = agent.payload(format.shell, {{"command", "true"}});
    CHECK(agent.reason_in(agent.send(good.dump())) == "");
    Strings bad{"", "[]", "{", "\xff", std::string(100'000, '['), good.dump() + "x"};
    const std::vector<std::pair<const char*, Json>> faults{
        {format.session, 7},
        {format.tool, nullptr},
        {format.input, 1},
        {format.input, "text"},
        {"cwd", "relative"},
        {"cwd", box.root + "/gone"},
        {"cwd", box.home},
        {"hook_event_name", "Other"},
        {format.input, {{"command", {"a", "list"}}}},
        {format.input, {{"command", std::string("a\0b", 3)}}}};
    for (const auto& [key, value] : faults) {
      Json payload = good;
      payload[key] = value;
      bad.push_back(payload.dump());
    }
    for (const std::string& text : bad)
      CHECK_MESSAGE(agent.reason_in(agent.send(text)).starts_with("sbx: "), text.substr(0, 200));
    CHECK(mentions(agent.reason_in(agent.send(good.dump(), {"--no-such"})), "--no-such"));
    CHECK(mentions(agent.reason_in(agent.send(good.dump(), {"--policy", "/gone.toml"})), "/gone.toml"));
    CHECK(agent.send("{", {"--after"}).code == 2);
  }
  CHECK(box.sbx({"hook", "clod"}).code == 2);
}

USE_CASE("a hook reads arguments that come as text, and leaves other tools to the agent") {
  const HookedAgent copilot{box, hook_formats[4]};
  CHECK(
      Record(copilot.send(copilot.payload("bash", R"({"command":"true"})").dump()).out).has("modifiedArgs"));
  CHECK(copilot.send(copilot.payload("report_intent", Json::object()).dump()).out == "");
  CHECK(mentions(copilot.objection("write_bash", {{"input", "true"}}), "cannot be put into the sandbox"));
}

USE_CASE("a hook wraps once, and refuses what would loosen sbx") {
  const HookedAgent agent{box};
  for (const char* script : {"echo 'a b'", "cd . && true"})
    CHECK(agent.wrapped(agent.wrapped(script)) == agent.wrapped(script));
  CHECK(agent.wrapped("sbx run -- ls *.c") == agent.wrapped("ls *.c"));
  for (const char* script :
       {"sbx run --write /var -- true", "sbx run --profile default -c true", "sbx run --workspace / -- true",
        "sbx run --host -- true", "true && sbx run --approve -- true", "sbx approvals grant 1234 | cat",
        "sh -c 'sbx policy trust'", "sbx hook remove claude", "cd .; sbx run --net open -- true"}) {
    CHECK_MESSAGE(mentions(agent.objection("Bash", {{"command", script}}), "ask the user"), script);
    CHECK(box.audit().at(0)["outcome"] == "refused");
  }
  CHECK(agent.objection("Bash", {{"command", "echo sbx approvals grant"}}) == "");
  const Result inside = box.exec({"sbx", "run", "--", "sbx", "hook", "claude"},
                                 agent.payload("Bash", {{"command", "true"}}).dump());
  CHECK(inside.ok());
  CHECK(inside.out == "");
}

USE_CASE("under a hook cd lasts for Claude Code, and chooses no other workspace") {
  box.write("it's here/.git/HEAD", "");
  const HookedAgent claude{box};
  const std::string script = "cd \"it's here\" && echo $# && set -x";
  const Result result = claude.run(script, " && pwd");
  CHECK(result.out == cat("0\n", box.workspace, "/it's here\n"));
  CHECK(result.err == "");
  CHECK(box.audit().at(0).texts("argv") == Strings{"bash", "-c", script});
  CHECK_FALSE(mentions(box.sbx({"audit", "show", "last"}).out, "eval"));
  CHECK(list_directory(box.state + "/hook-cd").empty());
  CHECK(claude.run("cd /; sh -c 'exit 4'").code == 4);
  CHECK(claude.run("cd /; exit", " && pwd").out == box.workspace + '\n');
  CHECK(HookedAgent{box, hook_formats[1]}.run("cd /", " && pwd").out == box.workspace + '\n');

  const std::string command = claude.wrapped("touch made");
  CHECK(box.exec({"bash", "-c", cat("cd ", box.other, " && ", command)}).code == 125);
  CHECK_FALSE(box.has("made"));
  box.launch.environment["CLAUDE_PROJECT_DIR"] = box.workspace;
  box.enter("it's here");
  CHECK(claude.wrapped("touch made") == command);
}

USE_CASE("under a hook nobody is asked at the terminal, where the model may type") {
  box.write(box.user_policy, "[commands]\nask = ['touch']");
  const std::string command = HookedAgent{box}.wrapped("touch made");
  box.launch.terminal = true;
  const Result result = box.exec({"bash", "-c", command});
  CHECK(result.code == 126);
  CHECK(mentions(result.out, "ask them to run `sbx approvals grant "));
  CHECK_FALSE(box.has("made"));
}

USE_CASE("file tools are held to the file policy, however they spell a path") {
  box.plant("sub/.env");
  box.write("src/a.c", "");
  box.set_up("ln -s sub/.env alias; ln -s ../src sub/link");
  const HookedAgent agent{box};
  for (const char* path : {"sub/.env", "alias", " sub/.env\n", "@sub/.env", "sub/%2eenv", "sub/link/../.env",
                           "sub/.env\xc2\xa0", "~/.ssh/id_rsa", "../other", "/proc/self/environ", ".env"})
    CHECK_MESSAGE(mentions(agent.objection("Read", {{"file_path", path}}), "is hidden"), path);
  CHECK(box.audit().at(0)["outcome"] == "refused");
  CHECK(agent.objection("Read", {{"file_path", "sub/.env"}, {"file_path_base64", "c3JjL2EuYw=="}}) != "");
  CHECK(agent.objection("Read", {{"file_path", 3}}) != "");
  CHECK(agent.objection("Grep", {{"pattern", "x"}}) != "");
  CHECK(agent.objection("read_many_files", {{"include", {"src/*.c", "**/.e*"}}}) != "");
  CHECK(agent.objection("Glob", {{"pattern", "~/.ssh/*"}}) != "");
  for (const char* path :
       {".sbx.toml", ".claude/settings.json", "~/.claude/skills/a.md", "/etc/hosts", "new/.env"})
    CHECK_MESSAGE(agent.objection("Write", {{"file_path", path}}) != "", path);
  CHECK(agent.objection("apply_patch",
                        {{"command", "*** Update File: src/a.c\n *** Move to: .mcp.json\n"}}) != "");
  CHECK(agent.objection("apply_patch", {{"command", "no patch"}}) != "");

  CHECK(agent.objection("Write", {{"file_path", "~/.claude/plans/a.md"}}) == "");
  CHECK(agent.objection("Read", {{"file_path", "~/.claude/skills/a.md"}}) == "");
  CHECK(agent.objection("Grep", {{"path", "src"}}) == "");
  CHECK(agent.objection("Glob", {{"pattern", "**/*.{c,h}"}}) == "");
  CHECK(agent.objection("Read", {{"file_path", "src/a.c"}}) == "");
  const Record run = box.audit().at(0);
  CHECK(run.texts("argv") == Strings{"Read", box.path("src/a.c")});
  CHECK(run["session"] == "claude-s1");
}

USE_CASE("what a file tool has changed is a run, and can be undone") {
  box.write("kept", "old\n");
  box.write("gone", "bye\n");
  const HookedAgent codex{box, hook_formats[1]};
  const std::string payload =
      codex
          .payload("apply_patch",
                   {{"command", "*** Begin Patch\n*** Update File: kept\n@@\n-old\n+" + canary +
                                    "\n*** Delete File: gone\n*** Add File: a/b/new\n+new\n"}})
          .dump();
  // The agent's user says no to the first.
  CHECK(codex.send(payload).out == "");
  box.write("kept", "the user's\n");
  CHECK(codex.send(payload).out == "");
  box.plant("kept");
  box.write("a/b/new", "new\n");
  box.set_up("rm gone");
  CHECK(codex.send(payload, {"--after"}).ok());
  CHECK(codex.send(payload, {"--after"}).ok());
  REQUIRE(box.audit().size() == 1);
  CHECK_FALSE(mentions(box.sbx({"audit", "export"}).out, canary));
  CHECK(box.sbx({"undo", "--session", "codex-s1"}).ok());
  CHECK(box.read("kept") == "the user's\n");
  CHECK(box.read("gone") == "bye\n");
  CHECK_FALSE(box.has("a"));
  CHECK(box.sbx({"audit", "verify"}).ok());
}

USE_CASE("a file tool is blocked while the log cannot be written") {
  box.write("a", "");
  box.write(box.state + "/audit.db", std::string(4096, 'x'));
  for (const char* tool : {"Read", "Write"})
    CHECK(mentions(HookedAgent{box}.objection(tool, {{"file_path", "a"}}), "blocked"));
}

USE_CASE("what only loses workspace files runs unasked while it can be undone") {
  box.repository();
  box.write("untracked", "work\n");
  const auto decision_on = [&box](const std::string& script) {
    return Record(box.sbx({"check", "--json", "-c", script}).out)["decision"];
  };
  CHECK(decision_on("git clean -f") == "ask");
  CHECK(HookedAgent{box}.run("git clean -f").ok());
  CHECK_FALSE(box.has("untracked"));
  CHECK(box.audit().at(0)["rule"] == "approval.skip_undoable");
  CHECK(box.sbx({"undo"}).ok());
  CHECK(box.read("untracked") == "work\n");

  CHECK(HookedAgent{box, hook_formats[0], {"--no-undo"}}.run("git clean -f").code == 126);
  for (const char* policy : {"approval.skip_undoable = false", "undo.max_size = '4K'", "audit.execs = false",
                             "commands.ask = ['git clean']", "risk.high = 'deny'"}) {
    box.write(box.user_policy, policy);
    CHECK_MESSAGE(HookedAgent{box}.run("git clean -f").code == 126, policy);
  }
  box.write(box.user_policy, "approval.skip_undoable = true");
  CHECK(box.sbx({"run", "--backend", "none", "-c", "git clean -f"}).code == 126);
  CHECK(box.has("untracked"));
  for (const char* script : {"git reset --hard", "rm -rf ./*", "git checkout -- . && git clean -fdx"})
    CHECK_MESSAGE(decision_on(script) == "allow", script);
  for (const char* script :
       {"git clean -f; git push --force", "git -C ../other reset --hard", "rm -rf ./* /tmp/*",
        "git stash drop", "rm -rf .git", "ssh host git clean -f", "rm -rf \"$X\"/"})
    CHECK_MESSAGE(decision_on(script) == "ask", script);
}

USE_CASE("a script runs up to the size that can be judged") {
  const std::string script = cat("echo $# first\n: '", std::string(1'000'000, 'x'), "'\necho last; exit 5");
  const Json call{{"jsonrpc", "2.0"},
                  {"id", 1},
                  {"method", "tools/call"},
                  {"params", {{"name", "exec"}, {"arguments", {{"command", script}}}}}};
  Process server({"sbx", "mcp"}, box.launch);
  server.send(call.dump() + '\n');
  const Record answer(server.await("\n"));
  CHECK(answer["result/structuredContent/stdout"] == "0 first\nlast\n");
  CHECK(answer["result/structuredContent/exit_code"] == "5");
  server.finish();
}

std::string hook_state(const Fixture& box, const std::string& agent) {
  return Record(box.sbx({"hook", "status", agent, "--json"}).out)["state"];
}

USE_CASE("a hook is installed once, for the user or the project, and removed without a trace") {
  box.launch.environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true";
  CHECK(box.sbx({"hook", "install", "--profile", "none-such", "claude"}).code == 1);
  CHECK(box.sbx({"hook", "install", "clod"}).code == 2);
  for (const HookFormat& format : hook_formats) {
    INFO(std::string(format.agent));
    const std::string file = cat(box.home, '/', format.user_file);
    CHECK(hook_state(box, format.agent) == "not-installed");
    CHECK(mentions(box.sbx({"hook", "install", format.agent, "--allow-host", "@npm"}).out, "not confined"));
    CHECK(mentions(box.read(file), "@npm"));
    CHECK(box.sbx({"hook", "install", format.agent}).ok());
    CHECK_FALSE(mentions(box.read(file), "@npm"));
    CHECK(mentions(box.sbx({"hook", "install", format.agent}).out, "already"));
    CHECK(hook_state(box, format.agent) == "active");
    CHECK(box.sbx({"hook", "remove", format.agent}).ok());
    CHECK_FALSE(box.has(file));
    CHECK(box.sbx({"hook", "install", format.agent, "--project"}).ok());
    CHECK(box.has(format.project_file));
    CHECK_FALSE(box.has(file));
    CHECK(box.sbx({"hook", "remove", format.agent, "--project"}).ok());
    CHECK_FALSE(box.has(format.project_file));
    CHECK(box.sbx({"hook", "status", format.agent}).code == 1);
  }
}

USE_CASE("installing and removing a hook keeps all else in the settings") {
  const std::string settings =
      Json::parse(
          R"({"z":"é","hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"mine"}]}],"Stop":[]},"a":1.5})")
          .dump(4) +
      '\n';
  const std::string config = "# mine\nmodel = 'x' # too\n\n[hooks.state.other]\ntrusted_hash = 'y'\n";
  const std::string real = box.write(box.other + "/dotfile", settings, 0640);
  box.write(box.home + "/.codex/config.toml", config);
  box.set_up(cat("mkdir ~/.claude; ln -s ", real, " ~/.claude/settings.json"));
  const Result installed = box.sbx({"hook", "install"});
  CHECK(mentions(installed.out, "no longer asks"));
  CHECK(hook_state(box, "codex") == "active");
  CHECK(Record(box.read(real)).items("hooks/PreToolUse").size() == 2);
  CHECK(box.sbx({"hook", "remove"}).ok());
  CHECK(box.read(real) == settings);
  CHECK((status_of(real)->st_mode & 0777) == 0640);
  CHECK(box.read(box.home + "/.codex/config.toml") == config);
  CHECK_FALSE(box.has(box.home + "/.codex/rules/sbx.rules"));
}

USE_CASE("settings that cannot be parsed are left as they are") {
  const std::vector<Strings> cases{{"claude", ".claude/settings.json", "{\"a\":"},
                                   {"claude", ".claude/settings.json", "[]"},
                                   {"claude", ".claude/settings.json", R"({"hooks":{"PostToolUse":3}})"},
                                   {"gemini", ".gemini/settings.json", "{} // mine"},
                                   {"codex", ".codex/config.toml", "model ="},
                                   {"codex", ".codex/config.toml", "hooks = {state = {}}"},
                                   {"opencode", ".config/opencode/plugins/sbx.js", "// mine"}};
  for (const Strings& one : cases) {
    const std::string file = box.write(cat(box.home, '/', one[1]), one[2]), before = box.snapshot(box.home);
    const Result result = box.sbx({"hook", "install", one[0]});
    CHECK_MESSAGE(result.code == 1, one[2]);
    CHECK(result.says_once(file));
    CHECK(result.says_once("left as it is"));
    CHECK(box.snapshot(box.home) == before);
  }
}

USE_CASE("status and doctor find a hook that the agent would skip") {
  const auto check_skipped = [&box](const std::string& agent, const std::string& name,
                                    const std::string& from, const std::string& to,
                                    const std::string& problem) {
    const std::string file = cat(box.home, '/', name), good = box.read(file);
    REQUIRE(hook_state(box, agent) == "active");
    box.write(file, replace_all(good, from, to));
    const Result status = box.sbx({"hook", "status"});
    CHECK(status.code == 1);
    CHECK_MESSAGE(mentions(status.out, problem), status.out);
    box.write(file, good);
  };
  CHECK(box.sbx({"hook", "install", "gemini"}).says_once("does not trust this folder"));
  const Record doctor(box.sbx({"doctor", "--json"}).out);
  CHECK(doctor["ok"] == "false");
  CHECK(doctor["hooks/0/state"] == "skipped");
  box.write(box.home + "/.gemini/trustedFolders.json", Json{{box.other, "TRUST_PARENT"}}.dump());
  CHECK(box.sbx({"hook", "install", "claude", "codex", "opencode"}).ok());
  check_skipped("gemini", ".gemini/settings.json", "\n}", R"(,"hooksConfig":{"enabled":false}})",
                "hooksConfig");
  check_skipped("claude", ".claude/settings.json", "\n}", R"(,"disableAllHooks":true})", "disableAllHooks");
  check_skipped("claude", ".claude/settings.json", "\n}", "", "not a valid JSON");
  check_skipped("claude", ".claude/settings.json", "Write|", "", "has been changed");
  check_skipped("claude", ".claude/settings.json", "/sbx hook", "/gone/sbx hook", "is gone");
  check_skipped("opencode", ".config/opencode/plugins/sbx.js", "throw", "void", "has been changed");
  check_skipped("codex", ".codex/config.toml", "sha256:", "sha256:0", "does not trust");
  check_skipped("codex", ".codex/rules/sbx.rules", "allow", "prompt", "own sandbox");
}

}  // namespace
}  // namespace sbx::test
