#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {

TEST_CASE("what the sandbox hides counts as credentials, but for the settings among it") {
  check_level(Risk::high, {"cat /etc/apt/auth.conf", "cat ~/.pki/nssdb/key4.db", "cat ~/.docker/config.json",
                           "cat /etc/kubernetes/admin.conf", "chmod 600 /etc/ssl/private/a.key",
                           "chmod 666 /etc/sudoers"});
  check_level(Risk::low, {"cat /etc/docker/daemon.json", "cat ~/.docker/daemon.json"});
  check_level(Risk::medium, {"mkdir -p ~/.docker/cli-plugins"});
}

TEST_CASE("operands are judged by where they point") {
  check_level(Risk::medium,
              {"rm -rf build dist", "rm -f *.o", "rm -rf build/*", "rm -rf /tmp/cache", "rm -rf ../app/build",
               "rm .git/index.lock", "mv ~/Downloads/a .", "mv * old", "cp a ~/notes", "mkdir -p ~/.cache/a",
               "chmod -R u+w .", "chmod 600 ~/.ssh/id_rsa", "ln -s /etc/hosts", "cp /etc/hosts .",
               "rm -rf ./~", "cp a /dev/null", "mkfs.ext4 disk.img", "rsync -a --delete a/ b/"});
  check_level(Risk::high, {"rm -rf .",
                           "rm -rf *",
                           "rm -rf .git",
                           "rm -r ..",
                           "rm ~/notes",
                           "rm -rf /tmp/*",
                           "rm -rf /var/log/a",
                           "rm -rf /mnt/data",
                           "rm /usr/bin/a",
                           "cp a /usr/local/bin/",
                           "cp -t /etc a",
                           "tee -a ~/.bashrc",
                           "tee -a /etc/passwd",
                           "cp a .git/hooks/pre-commit",
                           "cp ~/.ssh/id_rsa .",
                           "tar czf a.tgz ~/.gnupg",
                           "cat /etc/shadow",
                           "cat ~/.ssh/*",
                           "cat /root/.netrc",
                           "cat ../../.aws/credentials",
                           "grep -e a ~/.npmrc",
                           "cat /proc/1/environ",
                           "chmod 4755 a",
                           "chmod -R 777 .",
                           "chmod 644 ~/.ssh/id_rsa",
                           "chown root a",
                           "shred a",
                           "mv a /dev/null",
                           "find . -delete",
                           "find . ! -name keep -delete",
                           "find . -not ( -name a -o -name b ) -delete",
                           "find . -name keep -o -delete",
                           "find /var/log -mtime +7 -delete",
                           "dd if=/dev/sda of=a",
                           "truncate -s0 /var/log/syslog",
                           "rm -rf ~/.ssh"});
  check_level(Risk::critical, {"rm -rf /",
                               "rm -fr /*",
                               "rm --recursive --force /etc/",
                               "rm / -R",
                               "rm --rec //usr/./lib",
                               "rm -rf ~",
                               "rm -rf ~/*",
                               "rm -rf ../..",
                               "rm -rf /home/other",
                               "rm -rf /e*",
                               "rm /etc/passwd",
                               "mv /usr /old",
                               "chmod -R 000 /",
                               "chmod -R -x /bin",
                               "chown -R a /etc",
                               "find / -delete",
                               "find ~ -type f -delete",
                               "find / -delete -name a",
                               "dd of=/dev/nvme0n1",
                               "tee /dev/sda",
                               "cp a.iso /dev/sdb",
                               "shred /dev/sda",
                               "rsync -a --delete empty/ /"});
}

}  // namespace sbx::judging
