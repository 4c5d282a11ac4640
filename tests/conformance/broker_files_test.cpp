// What takes the place of mounts under landlock.
#include "tests/conformance/servers.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// Without a denied path in the workspace, most calls go on to the kernel. With one, the broker makes them.
void in_both_modes(Box& box, const std::function<void()>& check) {
  check();
  box.flags = box.flags + Strings{"--deny", box.plant("denied")};
  check();
}

PROMISE(self_made_sandboxes, "all that is done in /tmp works and none of it meets the host's") {
  const TempDir hosts("/tmp");
  const std::string own = hosts.path() + "-own";
  box.plant(hosts / "notes");
  in_both_modes(box, [&] {
    box.prints(
        cat("d=", own,
            R"(; mkdir -p $d/sub; cp /bin/echo $d/sub; $d/sub/echo ran; ln -s sub/echo $d/link; readlink $d/link
(cd $d; umask 027; echo text >file); chmod u+x $d/file; touch -d 2001-01-01 $d/file; stat -c '%a %.4y' $d/file
ln $d/file $d/hard; mv $d/hard moved; cp -a $d /var/tmp/copy; ls /var/tmp/copy; ln -s $d/file in; cat in moved; rm -r $d in moved; ls /tmp)"),
        "ran\nsub/echo\n740 2001\nfile\nlink\nsub\ntext\ntext");
    box.allows(python("import ctypes; sys.exit(not ctypes.CDLL(None).tmpfile())"));
    box.hides("cat " + hosts / "notes");
    box.keeps(hosts.path(), cat("mkdir -p ", hosts.path(), "; echo more >>", hosts / "notes"));
    CHECK_FALSE(link_status_of(own));
  });
}

PROMISE(landlock_user, "archives and scripts work in /tmp and the host finds no link there meanwhile") {
  const std::string name = cat("/tmp/", base_name(box.root));
  box.set_up("mkdir tree; touch tree/file; ln -s file tree/link; tar -cf tree.tar tree");
  in_both_modes(box, [&] {
    box.prints(cat("cp /bin/echo ", name, "; echo '#!", name,
                   " ran' >script; chmod +x script; ./script; cd /tmp; tar -xf ", box.path("tree.tar"),
                   "; readlink tree/link"),
               "ran ./script\nfile");
  });
  Process run = box.start(cat("mkdir ", name, "; cd ", name, "; test -d .; echo up; read line"));
  run.await("up");
  CHECK_FALSE(link_status_of(name));
  CHECK(run.finish().code == 1);
}

PROMISE(landlock_user, "the broker overrides no Landlock rule that a program gives itself") {
  const auto confined = [](std::string_view attempt) {
    return python(
        cat("from ctypes import *; from socket import *\nc = CDLL(None); s = create_server(('127.0.0.1', "
            "0)); open('/tmp/own', 'w')\n"
            "rules = c.syscall(444, (c_uint64 * 2)(6, 2), 16, 0); assert rules >= 0\n"
            "if len(sys.argv) == 1: c.syscall(446, rules, 0)\n",
            attempt));
  };
  for (const char* attempt :
       {"open('/tmp/own')",
        "os._exit(os.waitstatus_to_exitcode(os.wait()[1])) if os.fork() else open('/tmp/own')",
        "socket().connect(s.getsockname())"}) {
    box.allows(confined(attempt) + " unconfined");
    CHECK(mentions(box.inside(confined(attempt)).err, "PermissionError") !=
          mentions(box.inside(confined(attempt)).err, "FileNotFoundError"));
  }
  box.flags = {"--deny", box.plant("denied")};
  CHECK(mentions(box.inside(confined("pass")).err, "python3 was told that there is no Landlock"));
  box.prints("sbx run -- echo nested", "nested");
}

PROMISE(landlock_user, "a program in /tmp whose name the host has too is not run and a line says why") {
  const TempDir hosts("/tmp");
  box.program(hosts / "tool", "echo the hosts");
  box.write("job", cat("mkdir ", hosts.path(), "; cp /bin/echo ", hosts / "tool", "; ", hosts / "tool"));
  box.warm_up();
  const Result result = box.run({"sh", "job"});
  CHECK(result.code == 126);
  CHECK(result.out.empty());
  CHECK(result.says_once("put it in $TMPDIR"));
}

PROMISE(self_made_sandboxes,
        "a hidden file is not there for a tool that looks and a cleaned one is at its real path") {
  box.plant("../.editorconfig");
  box.write("../home/.npmrc", cat("fund=false\n//api.test/:_authToken=", canary, '\n'));
  in_both_modes(box, [&] {
    box.allows("test ! -e ../.editorconfig; " +
               python("try: open('../.editorconfig'); sys.exit(1)\nexcept FileNotFoundError: pass"));
    box.prints(cat("cd ", box.home, "; cat .npmrc"), "fund=false");
  });
}

PROMISE(landlocks, "a denied file in the workspace cannot be had by any other name") {
  box.plant("keys/a/key");
  box.set_up("ln keys/a/key alias");
  box.flags = {"--deny", box.plant(".env"), "--deny", "keys/a/key", "--deny", "vault"};
  box.plant("vault/key");
  for (const std::string& way :
       Strings{"cat .env vault/key", "cat alias", "ln -sf .env link; cat link", "cat /proc/self/cwd/.env",
               cat("cat /proc/self/root", box.path(".env")), "cd vault; cat key", "ln -f .env hard; cat hard",
               python("print(open(f'/proc/self/fd/{os.open(\".env\", os.O_PATH)}').read())"),
               python("print(os.read(os.open('key', 0, dir_fd=os.open('vault', os.O_PATH)), 99))")})
    box.hides(way);
  for (const std::string& way :
       Strings{"echo >>.env", python("os.truncate('.env', 1)"), "echo >new; mv new .env", "touch vault/new",
               "mv keys moved", "rm vault/key"})
    box.keeps(mentions(way, ".env") ? ".env" : mentions(way, "keys") ? "keys" : "vault", way);
}

PROMISE(landlocks, "the broker opens nothing that Landlock would refuse") {
  box.plant("../other/notes");
  box.write("../other/shown/file", "");
  box.launch.environment["API_TOKEN"] = canary;
  Process neighbour({"sleep", "600"}, box.launch);
  box.flags = {"--read", box.other + "/shown"};
  in_both_modes(box, [&] {
    const std::string link = cat("l=$(mktemp -u -p /tmp); trap 'rm $l' EXIT; ln -s ");
    box.hides(cat(link, box.other, " $l; cat $l/notes"));
    box.hides(cat(link, "/proc $l; cat $l/*/environ"));
    box.hides(cat("cat /proc/", neighbour.pid(), "/task/*/environ"));
    box.keeps("../other",
              cat(link, box.other, "/shown $l; echo >>$l/file || touch $l/new || ln $l/file hard"));
  });
}

PROMISE(landlocks, "ordinary work is the same where the broker opens every file") {
  box.repository();
  box.flags = {"--deny", "**/.env"};
  box.write("main.c", "int main(void) { return 0; }");
  box.prints(
      R"(mkdir out; cc main.c -o out/main; out/main; umask 077; mkfifo pipe; echo fifo >pipe & cat pipe; wait
echo made >made; stat -c %a made pipe; bash -c 'cat <(echo substituted)'; echo piped | cat /dev/stdin; head -1 /proc/self/status
git config user.name Inside; git add made; git commit -qm second; git config user.name; ! (set -C; echo >made) 2>/dev/null)",
      "fifo\n600\n600\nsubstituted\npiped\nName:\thead\nInside");
  CHECK(box.outside("git config --local user.name").out == "Inside\n");
  box.allows(python(R"(import pty
file = os.open('.', os.O_TMPFILE | os.O_WRONLY); os.link(f'/proc/self/fd/{file}', 'named', src_dir_fd=os.open('/', os.O_PATH))
assert os.get_blocking(os.open('named', os.O_RDONLY))
child, master = pty.fork()
if child == 0: os._exit(open('/dev/tty', 'w', 1).write('own\n'))
assert os.read(master, 3) == b'own')"));
}

TEST_CASE("root in another user's workspace has that user's rights through the broker" *
          doctest::skip(landlocks().size() < 2)) {
  Box box(landlocks().back().user.is_root() ? landlocks().back() : landlocks().front());
  const User owner = ordinary_user();
  box.plant("denied");
  box.set_up(cat("chmod a+rx ", box.root, "; chown -R ", owner.uid, ':', owner.gid,
                 " .; echo root >closed; chmod 600 closed"));
  box.flags = {"--deny", "denied"};
  box.prints("touch made /tmp/made; stat -c %u made /tmp/made; ! cat closed; ! cat denied",
             cat(owner.uid, '\n', owner.uid));
  box.prints(
      python(
          "from socket import *\ns = socket(AF_UNIX); s.bind('own'); s.listen(); "
          "socket(AF_UNIX).connect('own')\n"
          "print(int.from_bytes(s.accept()[0].getsockopt(SOL_SOCKET, SO_PEERCRED, 12)[4:8], sys.byteorder))"),
      cat(owner.uid));
}

PROMISE(self_made_sandboxes, "sbx inside sbx says so and drops no deny pattern in silence") {
  box.write("inner.toml", "commands.deny = ['mkdir']\nfilesystem.deny = ['**/*.key']\n");
  box.warm_up();
  for (int round = 0; round < 2; ++round) {
    const std::string said = box.inside("sbx run --policy inner.toml -- true").err;
    CHECK(mentions(said, "sbx inside sbx cannot listen to system calls, so the pattern mkdir"));
    CHECK(mentions(said, "*.key"));
  }
  CHECK(mentions(box.inside("sbx run --allow-host api.test -- true").err, "(--allow-host): sbx inside sbx"));
  CHECK(box.inside("sbx run -- " + python("import socket; socket.socket()")).says_once("had no loopback"));
}

// What follows START on each line of the recipes that has it after its indentation.
std::string recipe_lines(std::string_view start) {
  const std::string text = read_file(source_dir() + "/docs/recipes.md").value();
  std::string found;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with(start)) found += cat(trim(line).substr(trim(line).find("sbx ")), '\n');
  }
  return found;
}

PROMISE(landlocks,
        "both CI recipes install from a registry and run a test that listens on their runner's checkout") {
  const Servers servers(box);
  box.write("../other/package/package.json", R"({"name": "left", "version": "1.0.0"})");
  box.write("../other/package/index.js", "module.exports = 'left'");
  box.write(
      "package.json",
      R"({"dependencies": {"left": "1.0.0"}, "scripts": {"test": "git log -1 --format=%s && git config -l && node test.js"}})");
  box.write("package-lock.json",
            cat(R"({"lockfileVersion": 3, "packages": {"": {"dependencies": {"left": "1.0.0"}}, )",
                R"("node_modules/left": {"version": "1.0.0", "resolved": ")",
                servers.url("http", "/left.tgz"), "\"}}}"));
  box.write(".npmrc", "audit=false\nfund=false\nupdate-notifier=false\n");
  box.write(
      "test.js",
      "const s = require('http').createServer((q, a) => a.end(require('left'))).listen(0, '127.0.0.1', () =>"
      "fetch('http://127.0.0.1:' + s.address().port).then(r => r.text()).then(t => { console.log('got', t); "
      "process.exit() }))");
  box.repository();
  box.set_up("tar -C ../other -czf ../other/left.tgz package; cp .git/config ../other/plain");
  box.launch.environment["RUNNER_TEMP"] = box.other;
  const std::string step = box.write("../other/step.sh", "npm ci && npm test"),
                    header = "'AUTHORIZATION: basic " + canary + "'";
  const std::string actions = replace_all(recipe_lines("shell: sbx"), "{0}", step),
                    gitlab = recipe_lines("- sbx run");
  const std::pair<std::string, std::string> checkouts[] = {
      {"git config gc.auto 0; git config http.https://forge.test/.extraheader " + header, actions},
      {cat("git config -f ../other/git-credentials.config http.https://forge.test/.extraheader ", header,
           "; git config includeIf.gitdir:$PWD/.git.path $RUNNER_TEMP/git-credentials.config"),
       actions},
      {cat("mkdir -p $PWD.tmp; git config -f $PWD.tmp/.gitlab-runner.ext.conf url.https://gitlab-ci-token:",
           canary,
           "@forge.test.insteadOf https://forge.test; git config include.path "
           "$PWD.tmp/.gitlab-runner.ext.conf; "
           "git remote add origin https://gitlab-ci-token:",
           canary, "@forge.test/app.git"),
       gitlab}};
  for (const auto& [checkout, recipe] : checkouts) {
    box.set_up("rm -rf node_modules; cp ../other/plain .git/config; git checkout -q --detach; " + checkout);
    const std::string config = box.read(".git/config");
    const Result job = box.outside(replace_all(replace_all(recipe, "@npm", "api.test:" + servers.http),
                                               "sbx run", "sbx run --backend landlock"));
    CHECK(job.ok());
    CHECK(job.out.ends_with("got left\n"));
    CHECK_FALSE(mentions(job.out, canary));
    CHECK(mentions(box.outside("git config -l").out, canary));
    CHECK(box.read(".git/config") == config);
  }
}

}  // namespace
}  // namespace sbx::test
