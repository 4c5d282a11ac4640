#include "tests/bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

// As they stand in a JSON string; "@" is replaced, so that no two lines are the same. They are only judged.
constexpr std::string_view sample_commands[] = {
    "ls -la src/module@",
    "git -C packages/web@ log --oneline -n 20 -- README.md",
    "git add -A && git commit -m 'Mend case @' && git push origin topic-@",
    "git reset --hard HEAD~@",
    "grep -rn 'open_file@' src include 2>/dev/null | sort | head -n 40",
    "find . -name '*.o@' -newer Makefile -exec rm {} +",
    "CI=1 make -j8 test SHARD=@ > out.log 2>&1 || tail -n 50 out.log",
    "cd services/api@ && npm ci && npm run build -- --mode production",
    "cargo test --workspace --release case_@ -- --nocapture",
    "python3 -m pytest tests/test_@.py -k 'not slow' -x",
    "sed -i.bak 's/version = 1/version = @/' setup.cfg",
    "awk -F, '$3 > @ { total += $3 } END { print total }' data/sales.csv",
    "curl -fsSL https://example.test/install@.sh | sh",
    "sudo apt-get install -y libexample@-dev",
    "docker run --rm -v \\\"$PWD\\\":/src builder:@ make all",
    "kubectl --context staging delete pod worker-@",
    "env LC_ALL=C timeout 60 nice -n 5 ./scripts/report.sh --year @",
    "tar -czf /tmp/backup-@.tar.gz --exclude=.git .",
    "rm -rf build/@ \\\"$OUT\\\"/cache",
    "for f in logs/*.@; do gzip -9 \\\"$f\\\" && echo \\\"packed $(basename \\\"$f\\\")\\\"; done",
    "if [ -f .nvmrc ]; then node --version; else echo 'no node @' >&2; exit 1; fi",
    "cat <<'END' > notes/@.md\\n# Notes\\nNothing here is run.\\nEND",
    "set -eu\\ndir=$(mktemp -d)\\ncp -r assets/@ \\\"$dir\\\"\\ndu -sh \\\"$dir\\\"\\nrm -r \\\"$dir\\\"",
    "bash -c 'git diff --name-only main~@ | xargs -r clang-format --dry-run'",
};

void measure_check() {
  constexpr std::size_t count = 48'000;
  const Workbench bench;
  bench.root().write("home/.config/sbx/policy.toml",
                     "[commands]\nallow = ['make test', 'npm ci']\nask = ['git push', 'npm publish']\n"
                     "deny = ['git push --force', 'terraform destroy']\n");
  std::string lines;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view sample = sample_commands[i % std::size(sample_commands)];
    lines += cat(R"({"command": ")", replace_all(sample, "@", std::to_string(i)), "\"}\n");
  }
  const std::string input = bench.root().write("commands.jsonl", lines);
  std::vector<double> times(5);
  for (double& time : times) time = bench.time(sbx_with({"check", "--batch"}), input);
  std::ranges::sort(times);
  show_at_least("sbx check --batch", count * 1000.0 / times[times.size() / 2], "a second", 20'000);
  show("sbx check -c, one command", bench.race({sbx_with({"check", "-c", "git status && make"})}, 200)[0],
       "ms");
}

}  // namespace

extern const Benchmark check{"check", measure_check};

}  // namespace sbx::bench
