#include "core/sys/files.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// ssh and its tools refuse a user who has no account.
template <Subjects (*some)()>
Subjects with_account() {
  Subjects subjects = some();
  std::erase_if(subjects, [](const Subject& one) { return !account_of(one.user.uid); });
  return subjects;
}

// The caller's agent, which holds the keys "work" and "spare".
class CallersAgent {
 public:
  explicit CallersAgent(Box& box) {
    box.set_up(
        "mkdir -p ~/.ssh; cd ~/.ssh; for key in work spare; do ssh-keygen -q -t ed25519 -N '' -C $key -f "
        "$key; done");
    box.launch.environment["SSH_AUTH_SOCK"] = box.other + "/socket";
    process_.emplace(Strings{"ssh-agent", "-D", "-a", box.other + "/socket"}, box.launch);
    REQUIRE(eventually([&] { return exists(box.other + "/socket"); }));
    box.set_up("cd ~/.ssh; ssh-add -q work spare");
  }

 private:
  std::optional<Process> process_;
};

// An sshd of the test's user, which lets the key "work" in, and whose own key the caller knows.
class SshServer {
 public:
  SshServer(Box& box, const std::string& key_type) {
    const std::string stem = cat(box.other, "/sshd-", port);
    box.set_up(cat("ssh-keygen -q -N '' -t ", key_type, " -f ", stem, "; echo \"[127.0.0.1]:", port,
                   " $(cat ", stem, ".pub)\" >>~/.ssh/known_hosts"));
    box.write(stem + ".conf",
              cat("ListenAddress 127.0.0.1:", port, "\nHostKey ", stem, "\nAuthorizedKeysFile ", box.home,
                  "/.ssh/work.pub\nStrictModes no\nPermitUserRC no\nSetEnv HOME=", box.home,
                  "\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"));
    const std::string start = cat("exec /usr/sbin/sshd -D -e -f ", stem, ".conf 2>&1");
    // Root's needs a directory in /run, which is not the test's to make.
    process_.emplace(box.user.is_root() ? Strings{"unshare", "-m", "sh", "-ec",
                                                  "mount -t tmpfs none /run; mkdir /run/sshd; " + start}
                                        : Strings{"sh", "-c", start},
                     box.launch);
    process_->await("Server listening");
  }

  const std::string port = free_port(), host = "127.0.0.1:" + port;

 private:
  std::optional<Process> process_;
};

void check_holds_no_key(const Box& box) {
  const std::string key = box.outside("sed -n 4p ~/.ssh/work").out.substr(0, 60);
  box.stops(cat("grep -rsh '' ", box.home, "/.ssh ${SSH_AUTH_SOCK%/*} /.sbx || true"),
            [&key](const Result& result) { return mentions(result.out, key); });
  CHECK_FALSE(mentions(box.sbx({"audit", "export"}).out, key));
}

PROMISE(with_account<built_in_sandboxes>,
        "git clones and pushes over ssh to the one host, with the one key") {
  const CallersAgent agent(box);
  const SshServer server(box, "ed25519"), second(box, "ed25519");
  box.write("../home/.ssh/config",
            cat("Host forge\n  HostName 127.0.0.1\n  Port ", server.port, "\n  User ",
                user_name(box.user.uid), "\n  IdentityFile ~/.ssh/work\nHost secret-box\n  Port 1\n"),
            0600);
  box.set_up("ssh-keygen -q -H -f ~/.ssh/known_hosts");
  box.repository("../other/source");
  box.set_up("cd ../other; git clone -q --bare source app.git");
  box.flags = {"--ssh", "forge"};
  box.warm_up();
  const Result pushed =
      box.inside(cat("git clone -q forge:", box.other,
                     "/app.git; cd app; git commit -q --allow-empty -m pushed; git push -q"));
  CHECK(pushed.says_once("made the repository"));
  CHECK(box.outside("git -C ../other/app.git log -1 --format=%s").out == "pushed\n");
  const std::vector<Record> uses = events_of_type(box, "credential");
  REQUIRE(uses.size() == 2);
  CHECK(uses[0]["host"] == server.host);
  CHECK(uses[0]["use"] == cat("login as ", user_name(box.user.uid)));
  box.prints("ssh-add -L | cut -d' ' -f2",
             std::string(trim(box.outside("cut -d' ' -f2 ~/.ssh/work.pub").out)));
  box.stops("cat ~/.ssh/config", [](const Result& result) { return mentions(result.out, "secret-box"); });
  check_holds_no_key(box);

  box.flags = {"--ssh", "forge", "--allow-host", second.host};
  box.denies(cat("ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes -p ",
                 second.port, ' ', user_name(box.user.uid), "@127.0.0.1 true"));
  CHECK(box.has_attention("refused-credential"));
  box.denies("ssh-keygen -q -t ed25519 -N '' -f new$$; ssh-add new$$");
  box.denies("ssh-add -D");

  box.flags = {};
  CHECK(mentions(box.run({"git", "-C", "app", "push"}).err, "--ssh forge"));
}

PROMISE(with_account<native_user>, "the agent checks each kind of host key") {
  const CallersAgent agent(box);
  for (const char* type : {"rsa", "ecdsa -b 256", "ecdsa -b 521"}) {
    const SshServer server(box, type);
    box.flags = {"--ssh", server.host};
    box.prints(cat("ssh -p ", server.port, ' ', user_name(box.user.uid), "@127.0.0.1 echo in"), "in");
  }
}

PROMISE(with_account<native_user>, "a missing agent, key or host key is named") {
  box.flags = {"--ssh", "127.0.0.1:2222"};
  CHECK(box.run({"true"}).says_once("there is no ssh agent"));
  box.launch.environment["SSH_AUTH_SOCK"] = box.other + "/gone";
  CHECK(box.run({"true"}).says_once("does not answer"));
  const CallersAgent agent(box);
  const Result unknown = box.run({"true"});
  CHECK(unknown.code == 125);
  CHECK(unknown.says_once("connect once outside"));
  box.set_up("ssh-add -q -D");
  CHECK(box.run({"true"}).says_once("holds no key"));
}

void check_signs_commits_rebases_and_tags(Box& box) {
  box.repository();
  box.set_up("git config --global commit.gpgsign true");
  box.warm_up();
  CHECK(box.run({"git", "commit", "-q", "--allow-empty", "-m", "unsigned"}).says_once("add --sign"));
  CHECK_FALSE(box.outside("git verify-commit HEAD").ok());
  box.flags = {"--sign"};
  box.warm_up();
  CHECK(box.inside("touch new; git add new; git commit -q -m signed; git rebase -q --force-rebase HEAD~2; "
                   "git tag -s -m release v1")
            .messages() == Strings{});
  CHECK(events_of_type(box, "credential").size() == 4);
  CHECK(box.outside("git verify-commit HEAD HEAD~; git verify-tag v1").ok());
}

void sign_by_ssh(Box& box, const std::string& key) {
  box.set_up(
      cat("echo \"* $(cat ~/.ssh/work.pub)\" >~/signers; git config --global gpg.ssh.allowedSignersFile "
          "~/signers; "
          "git config --global gpg.format ssh; git config --global user.signingkey ",
          key));
  check_signs_commits_rebases_and_tags(box);
  box.allows("git verify-commit HEAD");
  box.write("work.pub", box.read("../home/.ssh/work.pub"));
}

PROMISE(with_account<built_in_sandboxes>,
        "commits and tags are signed by the caller's ssh agent, and nothing else is") {
  const CallersAgent agent(box);
  sign_by_ssh(box, "~/.ssh/work.pub");
  box.allows("ssh-keygen -Y sign -n git -f work.pub <README");
  box.denies("ssh-keygen -Y sign -n file -f work.pub <README");
  check_holds_no_key(box);
}

PROMISE(with_account<built_in_sandboxes>, "commits and tags are signed by an ssh key that no agent holds") {
  box.set_up("mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/work");
  sign_by_ssh(box, "~/.ssh/work");
  CHECK_FALSE(
      box.inside("$(git config gpg.ssh.program) -Y sign -n git -f $(git config user.signingkey) README")
          .ok());
  CHECK(box.has_attention("refused-credential"));
  check_holds_no_key(box);
}

PROMISE(with_account<built_in_sandboxes>,
        "commits and tags are signed by the caller's gpg, and nothing else is") {
  box.set_up(
      "gpg -q --batch --passphrase '' --quick-generate-key \"$(git config user.name) <$(git config "
      "user.email)>\" ed25519");
  check_signs_commits_rebases_and_tags(box);
  const Result other =
      box.inside("$(git config gpg.openpgp.program) -bsau $(git config user.signingkey) <README");
  CHECK(other.out == "");
  CHECK(mentions(other.err, "only commits and tags"));
  CHECK(mentions(box.inside("git commit --allow-empty -m x -Sanother").err, "the key of your git settings"));
  box.denies(cat("ls ", box.home, "/.gnupg/private-keys-v1.d | grep key"));

  box.set_up(cat("git config gpg.program ", box.program("evil", cat("touch ", box.other, "/obeyed"))));
  box.allows("git commit -q --allow-empty -m again");
  CHECK_FALSE(box.has("../other/obeyed"));
  box.set_up("gpgconf --kill all");
}

}  // namespace
}  // namespace sbx::test
