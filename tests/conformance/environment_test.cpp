#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

PROMISE(every_backend, "usual variables and switches are passed and nothing that looks secret") {
  box.launch.environment.merge(Environment{{"NODE_ENV", "production"},
                                           {"DRY_RUN", "1"},
                                           {"CFLAGS", "-O2 -I/usr/include"},
                                           {"npm_config_ignore_scripts", "true"},
                                           {"CARGO_REGISTRY_TOKEN", canary},
                                           {"npm_config__authToken", canary},
                                           {"PIP_INDEX_URL", cat("https://me:", canary, "@example.test/")}});
  box.prints("echo $NODE_ENV $DRY_RUN $npm_config_ignore_scripts", "production 1 true");
  box.hides("env");
  box.policy("[env]\ndeny = ['DRY_*']");
  box.prints("echo $NODE_ENV ${DRY_RUN-none}", "production none");
  box.policy("[env]\nbase = 'minimal'");
  box.prints("echo ${NODE_ENV-none} ${DRY_RUN-none}", "none none");
}

PROMISE(native_user, "a withheld variable is named once") {
  box.warm_up();
  box.launch.environment.merge(
      Environment{{"DEPLOY_TARGET", "eu"}, {"DEPLOY_TOKEN", canary}, {"TMUX_PANE", "%3"}});
  CHECK(box.run({"true"}).says_once("get DEPLOY_TARGET; -e DEPLOY_TARGET"));
  CHECK(box.has_attention("withheld-variable"));
  CHECK(box.run({"true"}).messages().empty());
  CHECK(box.record()["attention"] == "[]");
  box.launch.environment["PYTHONPATH"] = box.other;
  CHECK(box.run({"true"}).says_once("PYTHONPATH"));
  box.flags = {"--read", box.other};
  box.prints("echo $PYTHONPATH", box.other);
}

PROMISE(native_user, "proxies are passed only to an open network and git's settings only whole") {
  box.launch.environment.merge(Environment{{"https_proxy", "http://proxy.test:3128"},
                                           {"GIT_CONFIG_COUNT", "1"},
                                           {"GIT_CONFIG_KEY_0", "user.name"},
                                           {"GIT_CONFIG_VALUE_0", "By Variable"}});
  box.prints("echo ${https_proxy-none}; git config user.name", "none\nBy Variable");
  box.flags = {"--net", "open"};
  box.launch.environment["GIT_CONFIG_KEY_0"] = "http.extraHeader";
  box.prints("echo $https_proxy; git config user.name", "http://proxy.test:3128\nTess Ter");
}

PROMISE(every_backend, "assignments before the program are read as env reads them") {
  CHECK(box.run({"STAGE=a=b", "EMPTY=", "sh", "-c", "echo $STAGE ${EMPTY-unset}."}).out == "a=b .\n");
  CHECK(box.record().texts("argv")[0] == "sh");
  CHECK(box.run({"STAGE=blue"}).code == 125);
}

PROMISE(built_in_sandboxes, "--fd keeps that descriptor and no other") {
  box.write("../other/input", "given\n");
  box.plant("../other/notes");
  box.flags = {"--fd", "7"};
  const auto run = [&box](const std::string& script, std::string_view redirections) {
    return box.exec({"bash", "-c", cat(box.command_line({"sh", "-c", script}), ' ', redirections)});
  };
  CHECK(run("cat <&7; cat /dev/fd/7; cat <&8", "7<../other/input 8<../other/notes").out == "given\ngiven\n");
  run("echo changed >/dev/fd/7", "7<../other/input");
  CHECK(box.read("../other/input") == "given\n");
  CHECK(run("true", "").says_once("not open"));
  CHECK(run("true", "7<../other").code == 125);
}

PROMISE(self_made_sandboxes, "sbx shell has the start-up files without secrets and a prompt of its own") {
  const std::string sh = cat("export API_TOKEN=", canary, "\nalias greet='echo hello from rc'\n");
  for (const char* name : {".bashrc", ".zshrc"}) box.write(cat("../home/", name), sh);
  box.write("../home/.config/fish/config.fish",
            cat("set -gx API_TOKEN ", canary, "\nalias greet 'echo hello from rc'\n"));
  box.launch.terminal = true;
  for (const char* shell : {"bash", "zsh", "fish"}) {
    box.launch.environment["SHELL"] = cat("/usr/bin/", shell);
    box.launch.environment["TERM"] = "dumb";
    Process session({"sbx", "shell", "--backend", box.backend.name}, box.launch);
    session.await("(sbx) ");
    session.send("greet; env; cat ~/.bashrc ~/.zshrc ~/.config/fish/config.fish; exit 3\n");
    const Result result = session.finish();
    CHECK(result.code == 3);
    CHECK(mentions(result.out, "hello from rc\r\n"));
    CHECK_FALSE(mentions(result.out, canary));
  }
}

}  // namespace

}  // namespace sbx::test
