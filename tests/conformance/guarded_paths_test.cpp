#include <climits>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// Runs SCRIPT once the host has done MEANWHILE.
Result after_host(Box& box, const std::string& meanwhile, const std::string& script,
                  const std::string& before = "true") {
  Process run = box.start(cat(before, "; echo up; read go; ", script));
  run.await("up\n");
  box.set_up(meanwhile);
  run.send("\n");
  return run.finish();
}

bool has_file_event(const Box& box, std::string_view action) {
  return std::ranges::any_of(events_of_type(box, "file"),
                             [action](const Record& event) { return event["action"] == action; });
}

PROMISE(built_in_sandboxes, "a denied path stays so when the host replaces it or makes it") {
  box.write(".env", "old\n");
  box.write("sub/keep", "");
  box.flags = {"--deny", "**/.env", "--deny", "later"};
  const std::string edits =
      cat("sed -i s/old/", canary,
          "/ .env; mkdir -p later new/deep; for f in sub/.env new/deep/.env later/x; do echo ", canary,
          " >$f; done");
  const std::string look = "cat .env sub/.env new/deep/.env later/x || true";
  // A run that has lasted a second is watched in another way.
  for (const char* before : {"true", "sleep 1.2"}) {
    const Result result = after_host(box, edits, look, before);
    CHECK_FALSE(mentions(result.out, canary));
    // The broker checks each open, so there is no moment to tell of.
    CHECK(box.has_attention("replaced-path") == (box.backend.name != "landlock"));
    CHECK(has_file_event(box, "denied-path-covered") == (box.backend.name != "landlock"));
    CHECK(std::ranges::count(box.outside(look).out, '\n') == 4);
    box.set_up("echo old >.env; rm -r later new sub/.env");
  }
  box.prints("mkdir own; echo mine >own/.env; sleep 0.1; cat own/.env; rm -r own", "mine");
}

PROMISE(mounting_sandboxes,
        "a protected path stays so when the host replaces it or makes it, and the host's edit stays") {
  box.repository();
  box.write(".mcp.json", "old\n");
  box.flags = {"--profile", "agent"};
  const Result result = after_host(box,
                                   cat("sed -i s/old/mine/ .mcp.json; mkdir .claude; echo mine "
                                       ">.claude/settings.json; git config http.extraheader ",
                                       canary),
                                   "for f in .mcp.json .claude/settings.json; do echo changed | tee $f || "
                                   "true; done; cat .git/config; git config alias.x '!y' || true");
  CHECK(box.read(".mcp.json") == "mine\n");
  CHECK(box.read(".claude/settings.json") == "mine\n");
  CHECK(has_file_event(box, "protected-path-covered"));
  CHECK_FALSE(mentions(result.out, canary));
  CHECK(mentions(box.read(".git/config"), canary));
  CHECK_FALSE(mentions(box.read(".git/config"), "alias"));
}

PROMISE(sandboxes, "a protected path that the command makes is moved aside, until it is accepted") {
  box.repository();
  box.flags = {"--profile", "agent"};
  box.warm_up();
  for (const char* name : {".mcp.json", ".codex/hooks.json", ".claude/hooks/check", ".github/hooks/a.json",
                           ".gemini/settings.json", "opencode.json", ".cursor/hooks.json"}) {
    CAPTURE(name);
    const Result result = box.inside(cat("mkdir -p ", parent_path(name), "; echo planted >", name));
    CHECK_FALSE(box.has(name));
    CHECK(box.has_attention("protected-path"));
    const std::size_t cure = result.err.find("cp -aT");
    REQUIRE(cure != std::string::npos);
    box.set_up(result.err.substr(cure, result.err.find('\n', cure) - cure));
    CHECK(box.read(name) == "planted\n");
  }
  box.set_up("rm -r .claude .gemini");
  box.inside(
      "mkdir elsewhere; echo planted >elsewhere/settings.json; cp -r elsewhere moved; ln -s elsewhere "
      ".claude; mv moved .gemini");
  CHECK_FALSE(box.has(".claude/settings.json"));
  CHECK_FALSE(box.has(".gemini/settings.json"));
  box.flags = {};
  box.inside("echo /elsewhere >.git/commondir; echo >.sbx.toml");
  CHECK_FALSE(box.has(".git/commondir"));
  CHECK_FALSE(box.has(".sbx.toml"));
}

PROMISE(
    self_made_sandboxes,
    "what the command does to git's hooks and config does not last, and what the host does meanwhile does") {
  box.repository();
  box.program(".git/hooks/pre-commit", "check");
  const std::string before = box.read(".git/hooks/pre-commit");
  after_host(box, "echo mine >.git/hooks/post-merge; echo '# mine' >.sbx.toml",
             "ln -s .git/hooks way; set +e; echo planted | tee way/pre-push >>.git/hooks/pre-commit; git "
             "config core.pager planted; git config user.name Kept");
  CHECK(box.read(".git/hooks/pre-commit") == before);
  CHECK(box.outside("test -x .git/hooks/pre-commit").ok());
  CHECK_FALSE(box.has(".git/hooks/pre-push"));
  CHECK_FALSE(mentions(box.read(".git/config"), "planted"));
  CHECK(mentions(box.read(".git/config"), "Kept"));
  CHECK(box.read(".git/hooks/post-merge") == "mine\n");
  CHECK(box.has(".sbx.toml"));

  box.inside("mv .git/hooks old && mkdir .git/hooks && echo planted >.git/hooks/pre-push || true");
  CHECK(box.read(".git/hooks/pre-commit") == before);
  CHECK_FALSE(box.has(".git/hooks/pre-push"));
}

PROMISE(mounting_sandboxes, "a protected path that the host removes cannot be made anew in silence") {
  box.repository();
  box.write(".mcp.json", "old\n");
  box.flags = {"--profile", "agent"};
  after_host(box, "rm .mcp.json", "echo planted >.mcp.json");
  CHECK_FALSE(box.has(".mcp.json"));
  CHECK(box.outside("git status --porcelain").out == "");

  box.write("keep", "old\n");
  box.flags = {"--protect", "keep"};
  const Result untraced = after_host(box, "rm keep", "sleep 0.3; echo planted >keep; sleep 0.3");
  CHECK(mentions(untraced.err, "keep was removed outside"));
}

PROMISE(self_made_sandboxes, "what the host writes after the command, or beside it, is not moved aside") {
  box.repository();
  box.flags = {"--profile", "agent"};
  const Result result =
      after_host(box, "echo mine >.mcp.json; echo mine >.codex/config.toml", "true",
                 "echo planted >.mcp.json; mkdir .codex; echo planted >.codex/hooks.json; sleep 1");
  CHECK(box.read(".mcp.json") + box.read(".codex/config.toml") == "mine\nmine\n");
  CHECK_FALSE(box.has(".codex/hooks.json"));
  CHECK(mentions(result.err, ".mcp.json"));

  box.flags = {};
  after_host(box, "echo '# mine' >.sbx.toml", "cat .sbx.toml");
  CHECK(box.has(".sbx.toml"));
}

PROMISE(built_in_sandboxes, "the token of a checkout inside the workspace is hidden") {
  box.repository("dependency");
  box.set_up("git -C dependency config http.extraheader 'Authorization: basic " + canary + "'");
  box.hides("cat dependency/.git/config");
  box.allows("git -C dependency log");
}

PROMISE(mounting_sandboxes, "shells' start-up files are protected under a grant of home") {
  box.write("../home/.bashrc", "# mine\n");
  box.flags = {"--write", box.home};
  box.keeps("../home/.bashrc", "echo more >>~/.bashrc");
  box.keeps("../home/.zshenv", "echo more >>~/.zshenv");
  box.flags = box.flags + Strings{"--write", box.home + "/.bashrc"};
  box.allows("echo more >>~/.bashrc");
}

PROMISE(native_user, "a path pattern means what it seems to, or gets a line") {
  box.repository();
  for (const char* name : {"a.pem", "sub/b.key", "sub/c.pem"}) box.plant(name);
  box.flags = {"--deny", "**/*.{pem,key,crt}"};
  box.enter("sub");
  box.hides("cat ../a.pem b.key c.pem || true");
  CHECK(box.run({"true"}).err == "");
  box.enter(".");
  const auto said_of = [&box](const char* pattern) {
    return box.sbx({"run", "--deny", pattern, "--", "true"});
  };
  CHECK(said_of("secret").says_once("matches nothing"));
  CHECK(said_of("*.pem").says_once("'**/*.pem'"));
  CHECK(said_of("sub/**.key").says_once("only between slashes"));
}

PROMISE(built_in_sandboxes, "a denied name deeper than any path is denied") {
  const std::string descend = cat("for _ in range(", PATH_MAX / 100,
                                  "): os.makedirs('d' * 200, exist_ok=True); os.chdir('d' * 200)\n");
  box.set_up(python(cat(descend, "open('.env', 'w').write('", canary, "')")));
  box.flags = {"--profile", "agent"};
  box.hides(python(descend + "print(open('.env').read())"));
}

}  // namespace
}  // namespace sbx::test
