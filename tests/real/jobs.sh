# shellcheck shell=bash disable=SC2016,SC2154
# Each job has a name, a script that sets its project up, the work, and the options that sbx gets. A file ../variables
# is added to the caller's environment.

online=(--allow-host "$registry")
use_cached='node -p "require(\"cached\")"'
use_fresh='node -p "require(\"fresh\")"'

job npm-offline 'node_project cached' "npm install -s --offline; $use_cached"
job npm-download 'node_project fresh' "npm install -s; $use_fresh" "${online[@]}"
job npm-ci 'node_project cached; npm install; rm -r node_modules' "npm ci -s --offline; $use_cached"
job npm-ignore-scripts 'node_project cached "\"postinstall\": \"touch ran\""; echo npm_config_ignore_scripts=true >../variables' \
  'npm install -s --offline'
job npm-production 'node_project cached "\"mode\": \"echo \$NODE_ENV\""; echo NODE_ENV=production >../variables' 'npm run -s mode'
job npm-pack 'node_project cached; echo 1 >index.js' 'rm job.sh; npm pack -s'
job pnpm-offline 'node_project cached; touch pnpm-workspace.yaml' "pnpm install -s --offline; $use_cached"
job pnpm-add 'node_project cached; pnpm install' "pnpm add -s fresh; $use_fresh" "${online[@]}"
job yarn-offline 'node_project cached; yarn install; rm -r node_modules' "yarn install -s --offline; $use_cached"
job yarn-add 'node_project cached; yarn install' "yarn add -s fresh; $use_fresh" "${online[@]}"
husky='node_project cached "\"prepare\": \"husky\""; put .husky/pre-commit "touch checked"; repository; npm install'
job husky-install "$husky" 'npm install -s --offline'
job husky-commit "$husky" 'git commit -q --allow-empty -m second; ls checked'
page='put index.html "<script type=module src=./main.js></script>"; put main.js "console.log(import.meta.env.VITE_STAGE)"'
job vite-build "$page; echo VITE_STAGE=blue >../variables" 'vite build -l error; cat dist/assets/*.js'
job vite-serve "$page" 'port=$(python3 -c "import socket; print(socket.create_server((\"127.0.0.1\", 0)).getsockname()[1])")
  vite -l error --port "$port" --strictPort &
  until curl -s "http://localhost:$port/" >page; do kill -0 $!; sleep 0.1; done
  grep -c main.js page; kill $!; wait; sleep 0.3; rm -rf node_modules .vite'

job venv-pip 'python_project fresh' 'python3 -m venv env; env/bin/pip -q install fresh; env/bin/python -c "import fresh"' "${online[@]}"
job python-unittest 'put test_a.py "import multiprocessing, tempfile, unittest" "class A(unittest.TestCase):" \
  "  def test(self): tempfile.TemporaryFile().close(); print(multiprocessing.Pool(2).map(abs, [-1]))"' 'python3 -m unittest'
job python-tool-in-venv true reporter
job uv-offline 'python_project cached; uv lock' 'uv run -q --offline python -c "import cached"'
job uv-add 'python_project cached; uv sync' 'uv add -q fresh; uv run -q python -c "import fresh"' "${online[@]}"
job pre-commit-run pre_commit_project 'pre-commit run --all-files'
job pre-commit-hook 'pre_commit_project; pre-commit install' 'echo more >>README; git commit -qam second 2>&1'
cured_job pre-commit-install pre_commit_project 'pre-commit install; cat .git/hooks/pre-commit' --write ~/src/job/app/.git/hooks

job go-offline 'go_project cached' 'go run . 2>&1'
job go-download 'go_project fresh' 'go mod download example.test/fresh; go list -m all' "${online[@]}"
job go-cross 'go_project cached; put ../variables GOOS=freebsd GOARCH=arm64' 'go env GOOS GOARCH; gofmt -l .'
job cargo-offline 'cargo_project cached' 'cargo run -q --offline'
job cargo-download 'cargo_project fresh' 'cargo run -q' "${online[@]}"
job cargo-test 'cargo_project cached; echo "#[test] fn log() { assert!(std::env::var(\"RUST_LOG\").is_ok()) }" >>src/main.rs
  echo RUST_LOG=debug >../variables' 'cargo test -q --offline | grep -o "ok. 1 passed"'
job maven-offline 'maven_project cached' 'mvn -B -o validate | grep -E "Building|BUILD"'
job maven-download 'maven_project fresh' 'mvn -B validate | grep -E "Building|BUILD SUCCESS"' "${online[@]}"

program='put main.c "int main(void) { return ANSWER; }"; echo CFLAGS=-DANSWER=0 >../variables'
job cmake-ccache "$program"'; put CMakeLists.txt "cmake_minimum_required(VERSION 3.10)" "project(app C)" "enable_testing()" \
  "add_executable(app main.c)" "add_test(NAME app COMMAND app)"' \
  'cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=ccache >/dev/null; cmake --build build; ctest --test-dir build | grep -o "100% tests"'
job make-flags "$program" 'make -j2 main; ./main'
job fakeroot 'put file text' 'fakeroot sh -ec "install -D -o root -g root file stage/file; cp -a stage copy; stat -c %u copy/file"'
job postgresql true 'initdb -N -A trust database >/dev/null; pg_ctl -s -D database -l database/log -o "-h \"\" -k $PWD/database" start
  psql -h "$PWD/database" -Atc "select 6 * 7" postgres; pg_ctl -s -D database stop'
job vim 'put text line' 'vim -u ~/.vimrc -es "+normal >>" "+put =g:colors_name" +wq text; cat text'
job tool-with-files true greeter
job tool-by-link true 'seq 3'
job switch 'echo DRY_RUN=1 >../variables' '[ "$DRY_RUN" ] || touch deployed'
job archive 'put data/a 1; put data/b 2' 'tar -cf data.tar --mtime=@0 --sort=name data; mkdir out; tar -xf data.tar -C out'
cured_job move-beside 'put notes text; mkdir ../archive' 'mv notes ../archive/' --write ~/src/job/archive

database=$root/database
start_database='[ -e '$database' ] || { initdb -N -A trust '$database' >/dev/null; mkdir '$database'/other
  pg_ctl -s -D '$database' -l '$database'/log -o "-h \"\" -k '$database,$database'/other" start; }'
job postgresql-socket "$start_database" "psql -h $database -Atc 'select 6 * 7' postgres" --socket "$database/.s.PGSQL.5432"
if [[ -e $database ]]; then
  psql -h "$database/other" -c '' postgres
  ! sbx run --socket "$database/.s.PGSQL.5432" --read "$database" -- psql -h "$database/other" -c '' postgres 2>"$root/found" ||
    complain "the neighbour of a granted socket answers" "$root/found" || true
  pg_ctl -s -D "$database" stop
fi

change='echo more >>README; git commit -qam second'
job git-everyday repository "git switch -qc topic; $change; git switch -q main; git merge -q topic; echo x >>README; git stash -q; git st"
job git-rebase "repository; git switch -qc topic; $change; git switch -q main; put other 1; git add .; git commit -qm other" \
  'git rebase -q main topic; git log --format=%s'
job git-hook 'repository; script ~/src/job/hooks/pre-commit "touch checked"; ln -s ~/src/job/hooks/pre-commit .git/hooks' "$change"
job git-in-worktree 'mkdir ../main; cd ../main; script scripts/check "touch checked"; repository
  ln -s ../../scripts/check .git/hooks/pre-commit; git worktree add -q ../app; git worktree add -q ../third' "$change; git gc -q"
job git-gc-with-worktrees "repository; git worktree add -q ../other; cd ../other; $change; put staged 1; git add staged" \
  'git gc -q --prune=now; git worktree prune; git worktree list'
job git-lfs 'repository; git lfs install; git lfs track "*.bin"' \
  'seq 1 >data.bin; git add .; git commit -qm data; rm data.bin; git checkout -q .; git lfs ls-files'
job git-sparse 'put a/file 1; put b/file 2; repository' 'git sparse-checkout set a; ls'
job git-partial-fetch 'mkdir origin; (cd origin; repository); echo origin >.gitignore; repository' \
  'git remote add origin "file://$PWD/origin"; git fetch -q --filter=blob:none origin; git log -1 --format=%s origin/main'
job git-include 'repository; put ~/src/job/work.inc "[user]" "email = work@example.test"; git config include.path ~/src/job/work.inc' \
  "$change; git log -1 --format=%ae"
job git-submodule 'mkdir ../library; (cd ../library; repository); repository; git -c protocol.file.allow=always submodule -q add ../library' \
  "cd library; $change; cd ..; git commit -qam library"
cured_job git-borrowed 'mkdir ../lender; (cd ../lender; repository); git clone -q --shared ../lender .' 'git log --format=%s' \
  --read ~/src/job/lender/.git/objects
