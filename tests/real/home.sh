# shellcheck shell=bash disable=SC2016,SC2154
# Makes $HOME a lived-in one: dotfiles with dummy tokens, toolchains, and caches that the real tools fill.

# usage: put FILE LINE...
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >"$1"; }
script() { put "$1" '#!/bin/sh' "${@:2}" && chmod +x "$1"; }
repository() { git init -q && echo hello >README && git add . && git commit -qm first; }
export -f put script repository

cd || exit
put .gitconfig '[user]' 'name = Dev Eloper' 'email = dev@example.test' '[init]' 'defaultBranch = main' \
  '[include]' 'path = ~/dotfiles/git.inc' '[core]' 'excludesFile = ~/dotfiles/ignore' \
  '[http "https://forge.test/"]' 'extraHeader = Authorization: Bearer dummy-token-git'
put dotfiles/git.inc '[alias]' 'st = status -s' '[uploadpack]' 'allowFilter = true'
put dotfiles/ignore job.sh '*.swp' node_modules
put dotfiles/vimrc 'colorscheme mine' 'set shiftwidth=3 expandtab viminfo='
put .vim/colors/mine.vim 'let g:colors_name = "mine"'
ln -s dotfiles/vimrc .vimrc
put .bashrc 'export GH_TOKEN=dummy-token-bashrc' 'alias ll="ls -l"'
put .npmrc "registry=http://$registry/npm/" "//$registry/npm/:_authToken=dummy-token-npm" audit=false fund=false update-notifier=false
put .yarnrc "registry \"http://$registry/npm/\"" 'disable-self-update-check true' '"//forge.test/:_authToken" "dummy-token-yarn"'
put .config/pip/pip.conf '[global]' "index-url = http://me:dummy-token-pip@$registry/pypi/" 'disable-pip-version-check = true'
put .config/uv/uv.toml "index-url = 'http://$registry/pypi/'" 'python-downloads = "never"'
put .config/go/env "GOPROXY=http://$registry/go" GOSUMDB=off GOTOOLCHAIN=local GOFLAGS=-mod=mod CGO_ENABLED=0
put .config/go/telemetry/mode off
put .cargo/config.toml '[source]' 'crates-io = { replace-with = "own" }' "own = { registry = 'sparse+http://$registry/crates/' }" \
  '[registries.forge]' 'index = "sparse+https://forge.test/"' 'token = "dummy-token-cargo"'
put .cargo/credentials.toml '[registry]' 'token = "dummy-token-crates"'
put .m2/settings.xml '<settings>' '<servers><server><id>forge</id><password>dummy-token-maven</password></server></servers>' \
  "<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>http://$registry/maven</url></mirror></mirrors>" '</settings>'
put .netrc 'machine forge.test login me password dummy-token-netrc'
put .git-credentials 'https://me:dummy-token-store@forge.test'
put .ssh/id_test dummy-token-ssh
put .aws/credentials '[default]' 'aws_secret_access_key = dummy-token-aws'
put .config/gh/hosts.yml 'oauth_token: dummy-token-gh'
put .bash_history 'login dummy-token-history'
put Documents/notes dummy-token-notes
git lfs install --skip-repo >/dev/null

mkdir -p .local/{bin,share/pnpm} .cache go src
script sdk/greeter-1.2/bin/greeter 'cat "$(dirname "$0")/../share/greeting"'
put sdk/greeter-1.2/share/greeting 'hello from the sdk'
script .local/opt/seq-9/bin/seq 'echo "my own seq"'
ln -s ../opt/seq-9/bin/seq .local/bin
python3 -m venv --without-pip .venvs/reporter
put "$(echo .venvs/reporter/lib/python*/site-packages)/report.py" 'print("reported")'
put .local/bin/reporter "#!$HOME/.venvs/reporter/bin/python" 'import report'
chmod +x .local/bin/reporter
[[ $mode == quick ]] || ln -s ~/.forge/bin/{go,gofmt,cargo,rustc,rustdoc,uv} .local/bin

export PNPM_HOME=~/.local/share/pnpm GH_TOKEN=dummy-token-variable NPM_TOKEN=dummy-token-publish
postgres=(/usr/lib/postgresql/*/bin)
PATH=~/.local/bin:~/.npm-global/bin:$PNPM_HOME:~/sdk/greeter-1.2/bin:$PATH:${postgres[-1]}
# Java takes its home from the account, which is not this one.
export MAVEN_OPTS=-Duser.home=$HOME
export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z

# Each makes a project that needs the package which it is given.
node_project() {
  put package.json "{\"name\": \"app\", \"version\": \"1.0.0\", \"dependencies\": {\"$1\": \"1.0.0\"}${2:+, \"scripts\": {$2\}}}"
}
python_project() { put pyproject.toml '[project]' 'name = "app"' 'version = "1"' 'requires-python = ">=3.8"' "dependencies = ['$1']"; }
go_project() {
  put go.mod 'module app' 'go 1.21' "require example.test/$1 v1.0.0"
  put main.go 'package main' "import \"example.test/$1\"" "func main() { println($1.Name()) }"
}
cargo_project() {
  put Cargo.toml '[package]' 'name = "app"' 'version = "1.0.0"' 'edition = "2021"' '[dependencies]' "$1 = '1'"
  put src/main.rs "fn main() { println!(\"{}\", $1::name()) }"
}
maven_project() {
  put pom.xml '<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>' \
    "<parent><groupId>test</groupId><artifactId>$1</artifactId><version>1.0.0</version><relativePath/></parent></project>"
}
pre_commit_project() {
  put .pre-commit-config.yaml repos: "- repo: $HOME/hooks" '  rev: v1' '  hooks: [{id: shout}]'
  repository
}
export -f node_project python_project go_project cargo_project maven_project pre_commit_project

# usage: in_project SCRIPT
in_project() { (cd "$(mktemp -d ~/src/old-XXXX)" && bash -ec "$1" >"$root/filling" 2>&1) || { cat "$root/filling" && exit 1; }; }
script hooks/shout 'echo "checked $*"'
put hooks/.pre-commit-hooks.yaml '- {id: shout, name: shout, entry: shout, language: script, verbose: false}'
(cd hooks && repository && git tag v1)
in_project 'pre_commit_project; pre-commit run --all-files'
in_project 'node_project cached; npm install'
in_project 'node_project cached; pnpm install'
in_project 'node_project cached; yarn install'
in_project 'maven_project cached; mvn -q validate'
if [[ $mode != quick ]]; then
  in_project 'python_project cached; uv sync'
  in_project 'go_project cached; go mod download'
  in_project 'cargo_project cached; cargo fetch'
fi
