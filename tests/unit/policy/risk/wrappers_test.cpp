#include "tests/unit/policy/risk/judging.hpp"

namespace sbx::judging {

TEST_CASE("wrappers are seen through") {
  check_level(Risk::low, {"env -i -u A B=c ls",
                          "nice -5 ls",
                          "ionice -c3 nohup setsid stdbuf -oL ls",
                          "timeout -s KILL 5 cat a",
                          "time -p ls",
                          "command -v reboot",
                          "busybox ls",
                          "flock lock ls",
                          "xargs",
                          "xargs -n1 -I{} cat {}",
                          "find . -exec wc -l {} +",
                          "watch -x ls",
                          "sbx run --timeout 5s -- ls",
                          "sbx run --dry-run -- reboot",
                          "bash -n a.sh",
                          "bash -c ls",
                          "eval ls",
                          "watch ls",
                          "env -S ls",
                          "flock lock -c ls",
                          "sbx run -c ls"});
  check_level(Risk::medium, {"bash a.sh", "sh", "ssh host ls", "xargs rm -rf", "time -o out ls", "npx eslint",
                             "uv run pytest", "find . -name *.o -exec rm -rf {} +", "sbx run -e PATH=. -- ls",
                             "env -C build rm -rf ."});
  check_level(
      Risk::high,
      {"sudo ls", "find /home -name a -delete", "doas -u a ls", "su -c ls", "sudo -u a -- ls",
       "npx -y prisma migrate reset", "bundle exec rails db:drop", "uv run --with twine twine upload a",
       "python -m twine upload a", "xargs -0 git branch -D", "env -C /etc rm hosts",
       "find ~ -name a -exec rm {} +", "fd -e log . /var -x rm", "docker exec db psql -c `DROP TABLE a`",
       "kubectl exec -it pod -- rm -rf /", "sbx policy trust", "timeout 5 git -C a push -f"});
  check_level(Risk::critical,
              {"sudo -E A=b rm -rf /", "nice -n5 env - timeout 1 busybox reboot", "exec -a x reboot",
               "command -p reboot", "xargs -n1 reboot", "find /etc -exec rm -rf {} +", "sbx run -- rm -rf ~",
               "chroot /mnt reboot", "flock -w 1 lock reboot", "env --chdir=/ rm -rf usr"});
}

}  // namespace sbx::judging
