// What other distributions and managed machines do differently.

#include <linux/magic.h>

#include "core/sys/files.hpp"
#include "tests/conformance/hosts.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

Subjects sandboxes_of_directory_user() {
  Subjects subjects = exists("/var/lib/extrausers") ? sandboxes_of_root() : Subjects();
  std::erase_if(subjects, [](const Subject& one) { return one.backend.is_external; });
  for (Subject& subject : subjects) subject.user = user_without_account();
  return subjects;
}

// libnss-extrausers is a real name service whose data, like the sockets of sssd and nslcd, is not there
// inside.
PROMISE(sandboxes_of_directory_user, "an account that is not in /etc/passwd is known inside") {
  const std::string id = cat(box.user.uid);
  box.write("../other/etc/nsswitch.conf", "passwd: files extrausers\ngroup: files extrausers\n");
  box.write("../other/accounts/passwd", cat("remote:hash:", id, ':', id, ":A User:", box.home, ":/bin/sh\n"));
  box.write("../other/accounts/group", cat("staffers:x:", id, ":\n"));
  box.set_up("chmod -R a+rX ../other");
  box.launch.prepare = [&box] {
    overlay_directory("/etc", box.other + "/etc");
    overlay_directory("/var/lib/extrausers", box.other + "/accounts");
  };
  const std::string script = "whoami; id -gn; ssh -G host.example.test | grep '^user '; id -un 0";
  const std::string expected = "remote\nstaffers\nuser remote\nroot";
  CHECK(trim(box.outside(script).out) == expected);
  box.prints(script, expected, exactly_unless("account"));
  box.allows("grep -q ^root: /etc/passwd; ! grep :hash: /etc/passwd");
  CHECK(box.record()["user"] == "remote");
}

PROMISE(native_user, "a secret's host is verified by the roots where Fedora keeps them") {
  const Servers servers(box);
  box.flags = {"--secret", "API_KEY@api.test:" + servers.https};
  // A file in its place hides the directory of Debian's roots.
  box.write("../other/etc/ssl", "");
  box.write("../other/etc/pki/tls", "");
  const std::string roots = box.write("../other/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "");
  box.launch.prepare = [&box] { overlay_directory("/etc", box.other + "/etc"); };
  const std::string request =
      "curl -fsS --cacert /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem -H \"Authorization: Bearer "
      "$API_KEY\" " +
      servers.url("https", "/whoami");
  CHECK_FALSE(box.inside(request).ok());
  box.write(roots, box.read(servers.authority));
  box.prints(request, "known");
}

Subjects native_root() {
  Subjects subjects = natives();
  std::erase_if(subjects, [](const Subject& one) { return !one.user.is_root(); });
  return subjects;
}

// strace changes the kernel's answer, which takes root, since sbx is not dumpable.
PROMISE(native_root, "a log on NFS gets a line that says what to set") {
  static_assert(NFS_SUPER_MAGIC == 0x6969);
  const Strings on_nfs{"strace", "-qq", "-o/dev/null", "-etrace=statfs",
                       "-einject=statfs:poke_exit=@arg2=6969000000000000"};
  const Result result = box.exec(on_nfs + box.command({"true"}));
  CHECK(result.ok());
  CHECK(result.says_once("is on NFS"));
  CHECK(result.says_once("set SBX_STATE_DIR"));
  CHECK(mentions(box.exec(on_nfs + Strings{"sbx", "doctor"}).out, "is on NFS"));
  CHECK(box.run({"true"}).err == "");
}

}  // namespace
}  // namespace sbx::test
