#include <unistd.h>

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/config.hpp"
#include "core/model/trusted_programs.hpp"
#include "core/sys/files.hpp"
#include "policy/credentials/lender.hpp"

namespace sbx {
namespace {

// As git calls a program of this format: with files. $1 is where no command can reach them, and $3 is the key
// or its path.
constexpr const char* ssh_signing_script =
    R"(work=$(mktemp -d "$1/signing.XXXXXX") && trap 'rm -rf "$work"' EXIT && cat >"$work/object" || exit
case $3 in /*) key=$3 ;; *) key=$work/key.pub && printf '%s\n' "$3" >"$key" ;; esac
"$2" -Y sign -n git -f "$key" "$work/object" >&2 && cat "$work/object.sig")";

enum class Scope { any, callers };

std::string git_setting(Lender& lender, std::string_view key, Scope scope = Scope::any) {
  std::string value;
  for (const GitSetting& setting : lender.git_settings()) {
    if (setting.key == key && (scope == Scope::any || !setting.is_repositorys)) value = setting.value;
  }
  return value;
}

// Variables beat every file.
void set_for_git(SandboxSpec& draft, const std::string& key, const std::string& value) {
  std::string& count = draft.environment["GIT_CONFIG_COUNT"];
  const int number = std::atoi(count.c_str());
  count = cat(number + 1);
  draft.environment[cat("GIT_CONFIG_KEY_", number)] = key;
  draft.environment[cat("GIT_CONFIG_VALUE_", number)] = value;
}

// The key itself, or the absolute path of a file.
std::string ssh_signing_key(Lender& lender) {
  std::string key = git_setting(lender, "user.signingkey");
  if (const std::string command = git_setting(lender, "gpg.ssh.defaultkeycommand", Scope::callers);
      key.empty() && !command.empty()) {
    check_names_no_suspect(command, lender.draft);
    const std::string printed = lender.ask({"sh", "-c", command}).out;
    key = printed.substr(0, printed.find('\n'));
  }
  if (key.empty()) throw Error("git's settings name no ssh key to sign with", "set user.signingkey");
  if (key.starts_with("key::") || key.starts_with("ssh-"))
    return key.substr(key.starts_with("key::") ? 5 : 0);
  key = git::setting_path(key, lender.caller.home, lender.draft.place.workspace);
  if (!exists(key))
    throw Error(cat("user.signingkey names ", shell_quote(key), ", which does not exist"), "mend that");
  return key;
}

bool signs_by_agent(Lender& lender, const std::string& key) {
  Credentials& lent = lender.lent;
  const std::string socket =
      lent.agent.hosts.empty() ? lender.caller.variable("SSH_AUTH_SOCK") : lent.callers_agent;
  const std::string blob = key.starts_with('/') ? lender.public_key_at(key) : public_key_in(key);
  // Without its private half, only an agent can sign.
  const bool needs_agent =
      !key.starts_with('/') || (key.ends_with(".pub") && !exists(key.substr(0, key.size() - 4)));
  try {
    if (!contains(lender.keys_in_agent(socket), blob))
      throw Error("your ssh agent does not hold user.signingkey", "add it with ssh-add");
  } catch (const Error&) {
    if (needs_agent) throw;
    return false;
  }
  lent.callers_agent = socket;
  lent.agent.signing_key = blob;
  const std::size_t type_length = blob.size() > 4 ? static_cast<unsigned char>(blob[3]) : 0;
  const std::string file = join_path(lender.agent_directory, "key.pub");
  replace_file(file, cat(blob.substr(4, type_length), ' ', to_base64(blob), '\n'), 0644);
  set_for_git(lender.draft, "user.signingkey", file);
  set_for_git(lender.draft, "gpg.ssh.program", "ssh-keygen");
  return true;
}

// Inside, sbx itself takes the place of the program that signs.
void stand_in_for_signer(Lender& lender, const std::string& format, const std::string& usual_program) {
  const std::optional<std::string> self = real_path("/proc/self/exe");
  const std::string link = join_path(lender.agent_directory, cat(signer_link_prefix, usual_program));
  if (!self || ::symlink(self->c_str(), link.c_str()) != 0) throw system_error("make a link to sbx", errno);
  if (!lender.draft.files.shows(*self)) lender.draft.files.show({*self, Access::read, false});
  set_for_git(lender.draft, cat("gpg.", format, ".program"), link);
  set_for_git(lender.draft, "user.signingkey", join_path(lender.agent_directory, signer_key_name));
  lender.lent.agent.signs_objects = true;
}

}  // namespace

void lend_signer(Lender& lender) {
  const std::string named = to_lower(git_setting(lender, "gpg.format")),
                    format = named.empty() ? "openpgp" : named;
  if (!contains(std::array{"openpgp", "x509", "ssh"}, format))
    throw Error(cat("sbx does not know gpg.format ", shell_quote(format)), "use openpgp, x509 or ssh");
  const std::string usual = format == "ssh" ? "ssh-keygen" : format == "x509" ? "gpgsm" : "gpg";
  std::string program = git_setting(lender, cat("gpg.", format, ".program"), Scope::callers);
  if (program.empty() && format == "openpgp") program = git_setting(lender, "gpg.program", Scope::callers);
  if (mentions(program, "/")) program = git::setting_path(program, lender.caller.home, "/");
  HostProgram signer = trusted_program({program.empty() ? usual : program}, lender.draft);
  if (format == "ssh") {
    const std::string key = ssh_signing_key(lender);
    if (base_name(signer.argv[0]) == usual && signs_by_agent(lender, key)) return;
    signer = trusted_program(
        {"sh", "-c", ssh_signing_script, "sh", lender.draft.state_dir, signer.argv[0], key}, lender.draft);
  } else {
    const std::string key = git_setting(lender, "user.signingkey"), email = git_setting(lender, "user.email");
    if (key.empty() && email.empty())
      throw Error("git's settings name no key to sign with", "set user.signingkey");
    signer.argv.insert(signer.argv.end(),
                       {"--status-fd=2", "-bsau",
                        key.empty() ? cat(git_setting(lender, "user.name"), " <", email, '>') : key});
  }
  lender.lent.signer = std::move(signer);
  stand_in_for_signer(lender, format, usual);
}

}  // namespace sbx
