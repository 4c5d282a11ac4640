#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {

TEST_CASE("programs that only read are low until a flag writes or runs something") {
  check_level(Risk::low, {"ls -R src",
                          "cat .env",
                          "/usr/bin/head -n3 /etc/os-release",
                          "grep -r `rm -rf /` .",
                          "grep ~/.ssh/id_rsa notes",
                          "sort -k2 -t, a",
                          "uniq -c a",
                          "sed -n 1,5p a",
                          "sed s/we/ew/g a",
                          "sed -e /w/d -e `$a write e` a",
                          "sed s/[/]/w/ a",
                          "awk `$3 > 5 { print $1 }` a",
                          "awk `/a|b/ { print ($1 > 2) }` a",
                          R"(awk -F| `{ print "a > b" }` a)",
                          R"(awk `{ print > "/dev/stderr" }`)",
                          "find / -name -delete",
                          "fd -e rs",
                          "tar tvf a.tar",
                          "gzip -dc a.gz",
                          "unzip -l a.zip",
                          "date -d yesterday +%s",
                          "xxd -l 16 a",
                          "tee /dev/null",
                          "dd if=a",
                          "jq -r .a b",
                          "less +G log",
                          "ls ~/.ssh",
                          "cat ~/.ssh/id_rsa.pub",
                          "wc -l ~/*/*.py",
                          "env",
                          "ps aux"});
  check_level(Risk::medium, {"sort -uo a a",
                             "sort --out=b a",
                             "sort --compress-program=x a",
                             "uniq a b",
                             "xxd a b",
                             "sed -ni p a",
                             "sed --in-pl s/a/b/ a",
                             "sed `s/a/b/w out` a",
                             "sed s/a/b/ge a",
                             "sed `1e date` a",
                             "sed -f script a",
                             R"(awk `{ system("make") }`)",
                             "awk `{ print $1 > $2 }`",
                             R"(awk `{ print | "sh" }`)",
                             R"(awk `BEGIN { "date" | getline d }`)",
                             "awk -f prog a",
                             R"(awk `{ print /"/ | "sh" }`)",
                             "find . -name a -delete",
                             "find . ( -name a -o -name b ) -delete",
                             "find . -name a ! -path b -delete",
                             "find . -fprint out",
                             "rg --pre x a",
                             "tar -tf a.tar --to-command=x",
                             "tar xzf a.tgz",
                             "tar tf a --checkpoint-action=exec=x",
                             "tree -o out",
                             "yq -i .a=1 b",
                             "man -P x ls",
                             "less +!x a",
                             "gzip a",
                             "dd if=a of=b",
                             "fd -x gzip"});
  check_level(Risk::high,
              {"date -s 2020-01-01", "date 010100002020", "sed -i s/a/b/ /etc/hosts", "sed `w /etc/motd` a",
               R"(awk `{ print >> "/etc/hosts" }`)", "sort -o /etc/hosts a", "hostname other",
               "tar -C /usr/local -xzf a.tgz", "unzip a.zip -d /opt/a"});
}

TEST_CASE("unknown programs and look-alikes are never low") {
  check_level(Risk::low, {"/bin/ls", "/usr/local/bin/rg a", "python3.12 --version", "terraform --help",
                          "git push --help", "rm --help", "kubectl delete --help", "env LC_ALL=C ls",
                          "env GIT_PAGER=cat git log"});
  check_level(Risk::medium,
              {"frobnicate", "frobnicate --help", "./ls", "/tmp/x/cat a", "/tmp/x/../../bin/ls", "ls2",
               "./git --version", "./env ls", "env PATH=. ls", "env LD_PRELOAD=x nice ls",
               "env GIT_PAGER=x git log", "python x.py --help", "cargo xtask --help", "yarn build --help",
               "docker run image --help", "git config a.b --help", "``"});
  check_level(Risk::high,
              {".venv/bin/twine upload a", "frobnicate ~/.aws/credentials", "git push -f -o --help"});
  check_level(Risk::critical, {"./rm -rf /", "/bin/rm -rf / --help"});
}

}  // namespace sbx::judging
