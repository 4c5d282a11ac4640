#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

void fill_cargo_cache(const Box& box) {
  box.write("Cargo.toml", "");
  box.write("../home/.cargo/registry/index/old", "old\n");
}

PROMISE(natives, "a cache is shown copy-on-write and what is written lasts") {
  fill_cargo_cache(box);
  box.write("../home/.cargo/registry/index/doomed/file", "");
  const std::string before = box.snapshot("../home/.cargo");
  const std::string enter = "cd ~/.cargo/registry/index; ";
  CHECK(box.inside(enter + "echo new >new; rm -r doomed; mkdir -p sealed/deep; chmod -R a-w sealed")
            .err.empty());
  box.prints(enter + "cat old new; ls; mkdir doomed; echo more >>old", "old\nnew\nnew\nold\nsealed");
  box.prints(enter + "cat old; ls doomed sealed; stat -c %a sealed",
             "old\nmore\ndoomed:\n\nsealed:\ndeep\n555");
  box.prints(enter + "ls doomed; echo none", "none");
  CHECK(box.snapshot("../home/.cargo") == before);
  box.enter(box.other);
  box.flags = {"--overlay", box.home + "/.cargo/registry"};
  box.prints(enter + "ls", "doomed\nold");
}

PROMISE(self_made_sandboxes,
        "runs at the same time each have the overlay and later ones see all their writes") {
  fill_cargo_cache(box);
  Process first =
      box.start("cd ~/.cargo/registry; echo 1 >first; echo started; read line; cat first index/old");
  first.await("started");
  box.allows("cd ~/.cargo/registry; cat index/old; echo 2 >second");
  box.prints("cd ~/.cargo/registry; cat second; echo 3 >second", "2");
  first.send("\n");
  CHECK(first.finish().out.ends_with("1\nold\n"));
  box.prints("cd ~/.cargo/registry; cat first second", "1\n3");
}

PROMISE(landlock_user, "without mounts a cache's files are copied as they are used") {
  fill_cargo_cache(box);
  box.write("../home/.cargo/registry/unused/file", "");
  box.program("../home/.cargo/registry/tool", "echo ran");
  const std::string before = box.snapshot("../home/.cargo"), registry = box.home + "/.cargo/registry";
  box.prints(cat("cd ~/.cargo/registry; ./tool; echo more >>index/old; cat ", registry, "/index/old"),
             "ran\nold\nmore");
  CHECK(box.outside(cat("find ", box.state, " -path '*/registry/*' -type f -printf '%f\\n' | sort")).out ==
        "old\ntool\n");
  box.prints("cd ~/.cargo/registry; mv unused moved; find . -type f | sort",
             "./index/old\n./moved/file\n./tool");
  CHECK(box.snapshot("../home/.cargo") == before);
  box.plant(registry + "/tool");
  box.prints("cat ~/.cargo/registry/tool", canary);
  box.flags = {"--deny", registry + "/tool"};
  box.hides("cat ~/.cargo/registry/tool");
}

PROMISE(natives, "only the caches of this kind of project are shown and rules still hold in them") {
  fill_cargo_cache(box);
  box.plant("../home/.m2/repository/private.jar");
  box.plant("../home/.cargo/credentials.toml");
  box.hides("cat ~/.m2/repository/private.jar ~/.cargo/credentials.toml");
  box.flags = {"--overlay", box.home + "/.cargo"};
  box.hides("cat ~/.cargo/credentials.toml");
  box.flags = {"--deny", box.plant("../home/.cargo/registry/private")};
  box.hides("cat ~/.cargo/registry/private");
  box.flags = {"--profile", "untrusted"};
  box.hides("cat ~/.cargo/registry/private");
  box.flags = {"--profile", "ci"};
  box.prints("cd ~/.cargo/registry; cat index/old; touch fleeting", "old");
  box.allows("test ! -e ~/.cargo/registry/fleeting");
}

PROMISE(self_made_sandboxes, "a cache is found where its variable says") {
  box.write("Cargo.toml", "");
  box.write("../other/cargo/registry/old", "old\n");
  box.write("../other/cargo/config.toml", cat("[net]\nretry = 7\n[registry]\ntoken = '", canary, "'\n"));
  box.plant("../other/cargo/credentials.toml");
  box.launch.environment["CARGO_HOME"] = box.other + "/cargo";
  box.prints(
      "cd ${CARGO_HOME:-~/.cargo}; touch .package-cache registry/new; cat registry/old; grep -c 7 "
      "config.toml",
      "old\n1");
  box.hides("cat ${CARGO_HOME:-~/.cargo}/c*.toml ../other/cargo/c*.toml");
  CHECK_FALSE(box.has("../other/cargo/registry/new"));
}

PROMISE(sandboxes, "an overlay that was asked for holds or nothing runs") {
  box.write("../other/file", "host\n");
  box.flags = {"--overlay", box.other};
  const Result result = box.run({"sh", "-c", "echo inside >../other/file; cat ../other/file"});
  CHECK((box.backend.name == "native" ? result.out == "inside\n"
                                      : result.code == 125 && result.says_once("overlay")));
  CHECK(box.read("../other/file") == "host\n");
}

PROMISE(sandboxes, "without overlays a failure names the cache and Go gets its own as a proxy") {
  if (box.backend.name == "native" || box.backend.name == "landlock") return;
  fill_cargo_cache(box);
  box.write("go.mod", "");
  box.write("../home/go/pkg/mod/cache/download/list", "v1\n");
  box.program("cargo", "mkdir -p ~/.cargo/registry; exit 101");
  box.warm_up();
  CHECK(box.run({"./cargo"}).says_once(".cargo/registry"));
  box.prints("proxy=${GOPROXY%%,*}; cat ${proxy#file://}/list", "v1");
}

}  // namespace

}  // namespace sbx::test
