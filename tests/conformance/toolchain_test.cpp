#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

void put_on_path(Box& box, std::string_view directory) {
  box.launch.environment["PATH"].insert(0, box.path(directory) + ':');
}

PROMISE(host_sandboxes, "a tool on PATH comes with its link's target and interpreter and libraries") {
  box.program("../other/tool-1/bin/linked", "cat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/text\"");
  box.write("../other/tool-1/lib/text", "library\n");
  box.plant("../other/tool-1/notes");
  box.write("../home/bin/scripted", cat("#!", box.other, "/venv/bin/python\nimport own\n"), 0755);
  box.set_up(
      "ln -s ../../other/tool-1/bin/linked ../home/bin; python3 -m venv --without-pip ../other/venv\n"
      "cd ../other/venv/lib/python*/site-packages; echo 'print(42)' >own.py");
  put_on_path(box, "../home/bin");
  box.prints("linked; scripted", "library\n42");
  box.hides("cat ../other/tool-1/notes");
}

PROMISE(sandboxes, "PATH opens no home and no project and nothing that a project links to") {
  box.repository(box.other);
  box.program("../other/bin/tool", "echo ran");
  box.program("../store/deploy", "echo " + canary);
  for (const char* file : {"../other/lib/code", "../home/lib/notes", "../store/notes", "../home/.ssh/key"})
    box.plant(file);
  box.set_up(
      "mkdir ../home/bin; chmod +x ../home/.ssh/key; ln -s ../../store/deploy ../other/bin; ln -s "
      "../.ssh/key ../../store/notes ../home/bin");
  box.write("../other/pyvenv.cfg", "");
  put_on_path(box, "../other/bin");
  put_on_path(box, "../home/bin");
  box.prints("tool", "ran");
  box.hides("cat ../other/lib/code ../home/lib/notes ../other/bin/deploy ../home/bin/*");
}

PROMISE(sandboxes, "settings are private copies that last until the host's change") {
  box.write("../home/.yarnrc.yml", cat("enableScripts: false\nnpmAuthToken: ", canary, '\n'));
  box.write("../home/.m2/settings.xml", cat("<settings><offline>true</offline><servers><server><password>",
                                            canary, "</password></server></servers></settings>"));
  box.prints("cat ~/.yarnrc.yml ~/.m2/settings.xml",
             "enableScripts: false\n<settings>\n<offline>true</offline>\n</settings>");
  box.hides("cat ../home/.yarnrc.yml ../home/.m2/settings.xml");
  box.allows("git config --global user.name Inside");
  box.prints("git config user.name", "Inside");
  CHECK(box.outside("git config --global user.name").out == "Tess Ter\n");
  box.set_up("git config --global user.name Renamed");
  box.prints("git config user.name", "Renamed");
}

PROMISE(native_user, "settings that cannot be understood are left out and named to their tool") {
  box.write("../home/.cargo/config.toml", "[registry\n" + canary);
  box.program("cargo", "true");
  box.hides("cat ~/.cargo/config.toml");
  CHECK(box.run({"true"}).messages().empty());
  CHECK(box.run({"./cargo"}).says_once("config.toml is left out"));
}

}  // namespace

}  // namespace sbx::test
