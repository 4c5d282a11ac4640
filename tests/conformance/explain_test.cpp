#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// The options that the report prints, as a user would paste them.
std::string printed_flags(const Result& result) {
  constexpr std::string_view label = "flag:   ";
  std::string flags;
  for (const std::string& line : result.messages()) {
    if (const std::size_t at = line.find(label); at != std::string::npos)
      flags += ' ' + line.substr(at + label.size());
  }
  return flags;
}

// SCRIPT must fail, be explained with exactly those flags, and work with them and with the policy lines.
void check_advice(const Box& box, const std::string& script, const std::string& expected,
                  const std::string& options = "") {
  CAPTURE(script);
  const auto run = [&](const std::string& more) {
    return box.outside(cat("exec sbx run ",
                           box.backend.name == "native" ? "" : "--backend " + box.backend.name, ' ', options,
                           more, " -- sh -ec ", sh_word(script)));
  };
  const Result failed = run(" --explain");
  CHECK(!failed.ok());
  CHECK(printed_flags(failed) == ' ' + expected);
  const Record why(box.sbx({"why", "--json"}).out);
  const std::string policy = box.write("../advice.toml", join(why.texts("denials", "policy"), "\n"));
  CHECK(run(printed_flags(failed)).ok());
  CHECK(run(" --policy " + policy).ok());
}

PROMISE(built_in_sandboxes, "the advice for a hidden input or output makes the command work") {
  box.accept_path_gaps();
  const std::string input = box.plant("../other/input.csv");
  check_advice(box, "cat " + input, "--read " + input);
  check_advice(box, "cp ../other/input.csv .", "--read " + input);
  box.write("../other/out/old", "");
  check_advice(box, cat("echo $$ >", box.other, "/out/report.$(date +%N)"),
               cat("--write ", box.other, "/out"));
  for (const char* name : {"a", "b", "c"}) box.plant(cat("../other/data/", name));
  check_advice(box, "cd ../other/data; cat a b c", cat("--read ", box.other, "/data"));
}

PROMISE(native_user, "the advice for other hidden files makes the command work") {
  const std::string other = box.other;
  box.write("../other/include/lib.h", "#define ANSWER 0\n");
  box.write("main.c", cat("#include \"", other, "/include/lib.h\"\nint main(void) { return ANSWER; }\n"));
  check_advice(box, "cc main.c", cat("--read ", other, "/include/lib.h"));
  for (const char* name : {"a", "b", "c"}) box.plant(cat("../other/many/", name));
  check_advice(box, "cat ../other/many/a ../other/many/b ../other/many/c", cat("--read ", other, "/many"));
  check_advice(box, "cat ~/.config/tool/settings",
               "--read " + box.write("../home/.config/tool/settings", ""));
  check_advice(box, "../other/bin/tool", "--read " + box.program("../other/bin/tool", "true"));
  box.set_up("cp /bin/dash ../other/shell; ln -s ../other/linked link");
  box.write("script", cat("#!", other, "/shell\ntrue\n"), 0755);
  check_advice(box, "./script", cat("--read ", other, "/shell"));
  check_advice(box, "cat link", "--read " + box.plant("../other/linked"));
  box.plant("../other/it's [x]");
  check_advice(box, "cat \"../other/it's [x]\"", cat("--read '", other, "/it'\\''s \\[x]'"));
  box.write("../other/log", "");
  check_advice(box, "echo more >>../other/log", cat("--write ", other, "/log"), "--read " + other);
  box.write("../other/build/keep", "");
  check_advice(box, cat("mkdir -p ", other, "/build/a/b"), cat("--write ", other, "/build"),
               "--read " + other + "/build");
}

PROMISE(native_user, "the advice for protection, hosts, sockets and variables makes the command work") {
  box.repository();
  const Servers servers(box);
  check_advice(box, "echo true >.git/hooks/pre-commit", "--write " + box.path(".git/hooks"));
  box.write("port", servers.http);
  check_advice(box, "curl -fsS http://api.test:$(cat port)/hello", "--allow-host api.test:" + servers.http);
  CHECK(Record(box.sbx({"audit", "--json", "--limit", "1"}).out)["exit_code"] == "0");
  check_advice(box, "curl -fsS http://localhost:$(cat port)/hello", "--allow-host localhost:" + servers.http);
  box.launch.environment["BUILD_MODE"] = "fast";
  box.write("Makefile", "all:\n\ttest -n '$(BUILD_MODE)'\n");
  check_advice(box, "make", "--env BUILD_MODE");
  const std::string with_socket =
      cat("from socket import *\ns = socket(AF_UNIX); a = '", box.other, "/daemon.sock'\n");
  Process daemon({"sh", "-c", python(with_socket + "s.bind(a); s.listen(); print('up'); input()")},
                 box.launch);
  daemon.await("up");
  check_advice(box, python(with_socket + "s.connect(a)"), cat("--socket ", box.other, "/daemon.sock"));
}

PROMISE(native_user, "a report names the program, marks credentials, and offers no flag against a rule") {
  box.plant("../home/.ssh/id_test");
  box.plant("notes");
  box.launch.environment["DEPLOY_TOKEN"] = canary;
  box.flags = {"--explain", "--deny", "notes"};
  const Result result = box.inside("head ~/.ssh/id_test || cat notes");
  CHECK(mentions(result.err, cat("read ", box.home, "/.ssh/id_test, by head: not visible")));
  CHECK(mentions(result.err, "careful"));
  CHECK(mentions(result.err, "notes, by cat: denied by --deny"));
  CHECK(printed_flags(result) == cat(" --read ", box.home, "/.ssh/id_test"));
  CHECK(mentions(result.err, "variables withheld: DEPLOY_TOKEN"));
  const std::string again = box.sbx({"why"}).out;
  for (const std::string& line : result.messages()) CHECK(mentions(again, line.substr(5)));
  CHECK_FALSE(mentions(result.err + again, canary));
}

PROMISE(built_in_sandboxes, "a successful build is explained with nothing") {
  box.repository();
  for (const char* name :
       {"home/.bashrc", "home/.cache/x/y", "home/.npm/z", "package.json", "other/unrelated"})
    box.write(cat("../", name), "{}");
  box.write("main.c", "#include <stdio.h>\nint main(void) { return puts(\"hi\") < 0; }\n");
  box.write("Makefile",
            "all:\n\tcc -o main main.c\n\t./main\n\tpython3 -c 'import json, tempfile; "
            "tempfile.mkdtemp()'\n\tgit add . && git commit -qm built\n");
  box.warm_up();
  box.flags = {"--explain"};
  const Result result = box.inside("make");
  CHECK(result.ok());
  CHECK(result.says_once("denied no file"));
}

PROMISE(native_user, "why tells what is known of an untraced run, and a failure at a terminal points to it") {
  const std::string input = box.plant("../other/input");
  box.run({"sh", "-c", "curl -fsS http://api.test/; cat " + input});
  const std::string out = box.sbx({"why"}).out;
  CHECK(mentions(out, "--read " + input));
  CHECK(mentions(out, "sbx run --explain --backend native -- sh -c"));
  box.flags = {"--allow-host", "other.test"};
  box.run({"curl", "-fsS", "http://api.test/"});
  CHECK(mentions(box.sbx({"why", "last"}).out, "--allow-host api.test"));
  CHECK(box.run({"false"}).err.empty());
  box.launch.terminal = true;
  CHECK(box.run({"false"}).out.starts_with("\x1b[2msbx: "));
  CHECK(box.run({"true"}).out.empty());
}

PROMISE(built_in_sandboxes, "learn proposes a policy that lets the command through, and writes nothing") {
  box.accept_path_gaps();
  box.plant("../other/in/first");
  box.plant("../home/data/second");
  box.write("../other/out/old", "");
  const std::string script = cat("cat ", box.other, "/in/first ", box.home,
                                 "/data/second; echo made >made; mktemp ", box.other, "/out/XXXXXX");
  const std::string before = box.snapshot("../other") + box.snapshot(".");
  const Result learned = box.sbx({"learn", "--backend", box.backend.name, "--", "sh", "-ec", script});
  CHECK(learned.ok());
  CHECK(box.snapshot("../other") + box.snapshot(".") == before);
  CHECK_FALSE(mentions(learned.out + learned.err, canary));
  CHECK(mentions(learned.out, "With this it succeeded"));
  CHECK(mentions(learned.out, "\"~/data/second\""));
  CHECK(box.sbx({"box", "list"}).out.empty());
  CHECK(!box.inside(script).ok());
  box.flags = {"--policy", box.write("../learned.toml", learned.out)};
  box.allows(script);
}

PROMISE(native_user, "a directory that a box's overlay cannot rename is explained") {
  box.repository();
  box.write("old/file", "");
  box.set_up("git add old");
  box.flags = {"--box", "b", "--explain"};
  const Result refused = box.inside("git mv old new");
  REQUIRE_MESSAGE(!refused.ok(),
                  "the box is a copy: /var/tmp must be a file system that can hold an overlay");
  CHECK(mentions(refused.err, "/old, by git: a directory of the host"));
  CHECK_FALSE(mentions(box.inside("mv old new").err, "EXDEV"));
  CHECK_FALSE(mentions(box.inside("mkdir old; mv old newer; mv new newest; false").err, "EXDEV"));
}

PROMISE(native_user, "learn names hosts without reaching them, and never grants credentials") {
  const Servers servers(box);
  box.plant("../home/.aws/credentials");
  const Result learned = box.sbx(
      {"learn", "--json", "-c",
       cat("cat ~/.aws/credentials >/dev/null; echo $API_KEY; curl -fsS ", servers.url("http", "/hello"))});
  const Record proposal(learned.out);
  CHECK(proposal.texts("network.allow") == Strings{"api.test:" + servers.http});
  CHECK(proposal.texts("filesystem.read").empty());
  CHECK(proposal.texts("env.allow").empty());
  CHECK(proposal.texts("not_granted").size() == 2);
  CHECK(servers.seen().empty());
  box.flags = {"--policy", box.write("../learned.toml", proposal["policy"])};
  box.prints("curl -fsS " + servers.url("http", "/hello"), "hello");
  box.hides("cat ~/.aws/credentials");
}

PROMISE(self_made_sandboxes, "a file that a program looks for under $HOME is explained by its real path") {
  box.plant("../home/data/input");
  box.flags = {"--explain"};
  CHECK(mentions(box.inside(python("open(os.path.expanduser('~/data/input'))")).err,
                 cat("--read ", box.home, "/data/input")));
}

}  // namespace
}  // namespace sbx::test
