// Package managers, of languages and of the system.
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard installs{"packages.install", Risk::medium, "changes the project's dependencies"};
constexpr Hazard global{"packages.global", Risk::high, "installs or removes packages for the whole machine"};
constexpr Hazard system_packages{"packages.system", Risk::high, "changes the system's packages"};
constexpr Hazard registry_rights{"publish.access", Risk::high, "changes who or what a registry serves"};

constexpr std::string_view node_managers = "npm pnpm yarn bun";
constexpr std::string_view python_managers = "uv poetry pdm hatch pipenv rye pixi flit";
constexpr std::string_view condas = "conda mamba micromamba";
constexpr std::string_view apts = "apt apt-get aptitude nala";
constexpr std::string_view dnfs = "dnf yum microdnf tdnf zypper";

constexpr Syntax package_syntaxes[] = {
    {node_managers, "",
     "-g|--global --location= --prefix= -C|--dir= --cwd= --registry= --cache= -w|--workspace=? -F|--filter= "
     "--tag= "
     "--userconfig= --loglevel= -D|--save-dev -f|--force -y|--yes --dry-run",
     "text*", Syntax::verbs},
    {node_managers, "exec|x|dlx", "-p|--package= -c|--call=script", "command", Syntax::runner},
    {"npx pnpx bunx", "", "-p|--package= -c|--call=script -y|--yes", "command", Syntax::runner},
    {"corepack", "", "", "command", Syntax::runner},
    {"pip", "",
     "-r|--requirement=read -e|--editable= -t|--target=write --prefix=write --root=write -U|--upgrade "
     "-i|--index-url= --log=write --cache-dir= --proxy= --timeout= --retries= --cert= --python= "
     "--break-system-packages --dry-run -o|--outdated -y|--yes",
     "text*", Syntax::verbs},
    {python_managers, "",
     "-C|--directory=directory --project= --cache-dir= --color= --config-file= --system "
     "--break-system-packages --dry-run",
     "text*", Syntax::verbs},
    {python_managers, "run",
     "--with= --with-requirements= -p|--python= --extra= --group= --package= --env-file=read "
     "-e|--environment=",
     "command", Syntax::runner},
    {"uv", "tool run", "--from= --with= -p|--python=", "command", Syntax::runner},
    {"uvx", "", "--from= --with= -p|--python=", "command", Syntax::runner},
    {"pipx", "run", "--spec= --python=", "command", Syntax::runner},
    {condas, "", "-n|--name= -p|--prefix= -c|--channel= -a|--all", "text*", Syntax::verbs},
    {condas, "run", "--cwd=directory", "command", Syntax::runner},
    {"bundle bundler composer rbenv pyenv asdf opam stack cabal", "exec", "", "command", Syntax::runner},
    {"rustup direnv", "run|exec", "", "text command", Syntax::runner},
    {"dotenv", "", "-e= -f=", "command", Syntax::runner},
    {"nix-shell", "", "--run|--command=script", "text*"},
    {"cargo", "", "--manifest-path= --config= -Z= -p|--package= --registry= --token= --color= -n|--dry-run",
     "text*", Syntax::verbs},
    {"gem pipx rustup twine snap", "", "", "read*", Syntax::verbs},
    {"composer", "", "-d|--working-dir=", "read*", Syntax::verbs},
    {"flatpak apk", "", "--installation= -p|--root= -X|--repository= --arch=", "read*", Syntax::verbs},
    // These are subcommands that print a path, though they look like options.
    {"brew", "", "--prefix|--cellar|--caskroom|--cache|--repository|--repo|--env=rest", "read*",
     Syntax::verbs},
    {apts, "",
     "-o|--option= -t|--target-release= -c|--config-file= -y|--yes|--assume-yes "
     "-s|--simulate|--dry-run|--just-print|--no-act",
     "text*", Syntax::verbs},
    {dnfs, "",
     "-y|--assumeyes --enablerepo= --disablerepo= --repo= --releasever= --installroot= -c|--config= "
     "--setopt=",
     "text*", Syntax::verbs},
    {"dpkg", "",
     "-l|--list -L|--listfiles -s|--status -S|--search -p|--print-avail -I|--info -c|--contents -V|--verify "
     "-i|--install -r|--remove -P|--purge -x|--extract -b|--build"},
    {"rpm", "", "-q|--query -V|--verify -E|--eval= --pipe=script -D|--define="},
    {"pacman yay paru", "",
     "-Q|--query -S|--sync -R|--remove -s|--search -i|--info -y|--refresh -u|--sysupgrade"},
};

constexpr Rule package_rules[] = {
    {node_managers, "... publish --dry-run", hazard::runs_code},
    {node_managers, "run|run-script|exec|x|dlx|test|start", hazard::runs_code},
    {node_managers, "publish|unpublish|deprecate", hazard::publishes},
    {"yarn", "npm|workspace|workspaces ... publish", hazard::publishes},
    {"npm pnpm", "--workspace * publish", hazard::publishes},
    {node_managers,
     "owner|access|dist-tag|token|team|org add|rm|remove|set|grant|revoke|create|destroy|public",
     registry_rights},
    {node_managers,
     "install|i|add|uninstall|remove|rm|un|update|up|upgrade|link --global|--location=global !--dry-run",
     global},
    {"yarn", "global add|remove|upgrade", global},
    {"npm pnpm", "ls|list|ll|la|why|explain|root|prefix|bin|help|query", hazard::reads},
    {"npm pnpm yarn", "config|pkg get|list|ls", hazard::reads},
    {"yarn", "list|why", hazard::reads},
    {node_managers, "$ -v", hazard::help},
    {node_managers, "install|i|ci|add|uninstall|remove|rm|un|update|up|upgrade|dedupe|prune|link|audit",
     installs},
    {node_managers, "view|info|search|outdated|whoami|login", hazard::network},
    {node_managers, "", hazard::runs_code},
    {"lerna changeset vsce ovsx jsr", "publish|unpublish", hazard::publishes},
    {"semantic-release release-it np", "!--dry-run", hazard::publishes},
    {"goreleaser", "release !--snapshot|--skip-publish|--skip=*publish*", hazard::publishes},

    {"pip uv", "--break-system-packages !--dry-run", global},
    {"uv", "pip install|uninstall|sync --system !--dry-run", global},
    {"pip", "list|show|freeze|check|inspect|debug|help !--outdated|--python", hazard::reads},
    {"pip", "config|cache list|get|dir|info", hazard::reads},
    {"pip", "$ -V", hazard::help},
    {"uv", "pip list|show|freeze|check|tree !--python", hazard::reads},
    {"poetry pdm pipenv", "show|list|graph|check !--outdated", hazard::reads},
    {python_managers, "publish !--dry-run", hazard::publishes},
    {python_managers, "run", hazard::runs_code},
    {"twine maturin", "upload|publish", hazard::publishes},
    {condas, "list|info", hazard::reads},
    {condas, "env list", hazard::reads},
    {condas, "", installs},
    {python_managers, "", installs},

    {"cargo", "... publish|yank !--dry-run", hazard::publishes},
    {"cargo", "owner --add|--remove|-a|-r", registry_rights},
    {"cargo", "tree|metadata|version|help|pkgid|locate-project !--config", hazard::reads},
    {"cargo", "+stable|+beta|+nightly|+[0-9].[0-9][0-9] tree|metadata|version|pkgid|locate-project !--config",
     hazard::reads},
    {"cargo rustup", "$ -V|--list", hazard::help},
    {"cargo", "add|remove|update|fetch|vendor|install|uninstall", installs},
    {"rustup", "show", hazard::reads},
    {"gem", "push|yank", hazard::publishes},
    {"gem", "owner --add|--remove|-a|-r", registry_rights},
    {"gem", "update --system", global},
    {"gem", "list|which|contents|env|environment !--remote|-r", hazard::reads},
    {"composer", "global require|remove|update", global},
    {"composer", "show|licenses|why", hazard::reads},
    {"nuget", "push|delete", hazard::publishes},
    {"pod", "trunk push|delete", hazard::publishes},
    {"cabal stack luarocks conan", "upload", hazard::publishes},
    {"pip pipx gem rustup nuget pod cpan cpanm luarocks conan vcpkg opam nvm pyenv rbenv asdf", "", installs},
    {"npx pnpx bunx uvx corepack cargo bundle bundler composer cabal stack direnv dotenv nix-shell", "",
     hazard::runs_code},

    {apts, "--option|--config-file !list|show|search|policy", system_packages},
    {apts, "--simulate", hazard::dry_run},
    {apts, "list|show|search|policy|depends|rdepends|why|help !--option|--config-file", hazard::reads},
    {apts, "download|source|changelog", hazard::network},
    {apts, "", system_packages},
    {"apt-cache dpkg-query", "", hazard::reads},
    {"apt-mark apt-key", "show*|list", hazard::reads},
    {"dpkg", "--install|--remove|--purge|--configure|--unpack", system_packages},
    {"dpkg",
     "--list|--listfiles|--status|--search|--print-avail|--info|--contents|--verify|--get-selections|"
     "--print-architecture|--compare-versions",
     hazard::reads},
    {"dpkg", "--extract|--build", hazard::writes},
    {"rpm", "--eval|--define", hazard::runs_code},
    {"rpm", "--query|--verify", hazard::reads},
    {dnfs, "list|info|search|provides|repolist|repoquery|check-update|se", hazard::network},
    {dnfs, "", system_packages},
    {"pacman yay paru", "--query", hazard::reads},
    {"pacman yay paru", "--sync --search|--info !--refresh|--sysupgrade", hazard::reads},
    {"apk snap flatpak brew port", "list|ls|info|version|policy|deps|leaves|config", hazard::reads},
    {"apk snap flatpak brew port", "search|find|outdated|doctor", hazard::network},
    {"brew", "$", hazard::reads},
    {"brew", "--prefix !install|reinstall|uninstall|remove|rm|upgrade", hazard::reads},
    {"brew", "tap|services $", hazard::reads},
    {"brew", "services list|info", hazard::reads},
    {"brew", "uses|desc|cat|log|options|missing|commands|shellenv|tap-info|help", hazard::reads},
    {"snap flatpak", "services|connections|changes|logs|remotes|history|ps|help", hazard::reads},
    {"flatpak snap", "run", hazard::runs_code},
    {"nix-env", "-q|--query", hazard::reads},
    {"apt-mark apt-key add-apt-repository dpkg dpkg-reconfigure rpm pacman yay paru apk snap flatpak brew "
     "port emerge xbps-install xbps-remove opkg nix-env nix-collect-garbage nixos-rebuild do-release-upgrade",
     "", system_packages},
};

}  // namespace

constinit const Area package_area = area_of<package_syntaxes, package_rules>;

}  // namespace sbx::judging
