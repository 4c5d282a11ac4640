// Network clients, and the tools that handle keys.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard remote_shell{"network.ssh", Risk::medium, "runs commands on another machine"};
constexpr Hazard remote_delete{"network.delete", Risk::high, "deletes something on another machine"};
constexpr Hazard captures{"network.capture", Risk::high, "captures or forges network traffic"};
constexpr Hazard exposes{"network.expose", Risk::high, "opens this machine to others"};
constexpr Hazard drops_keys{"credentials.delete", Risk::high, "deletes keys or stored passwords"};

// HOST:PATH
bool is_on_other_host(const Word& word) {
  const std::size_t colon = word.text().find(':');
  return colon != std::string_view::npos && colon < word.text().find('/');
}

// SOURCE... TARGET, each here or elsewhere.
void inspect_remote_copy(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.operands.size() < 2) return;
  const bool dry = arguments.has("--dry-run");
  const bool mirrors = !dry && arguments.has("--delete");
  for (const Word* const& operand : arguments.operands) {
    const bool is_target = &operand == &arguments.operands.back();
    if (is_on_other_host(*operand)) {
      if (is_target && mirrors) call.note(remote_delete);
      // After :: or :// comes the name of a daemon's module, which may be anywhere.
      const Word path = operand->slice(operand->text().find(':') + 1);
      if (!dry && !path.text().starts_with(':') && !path.text().starts_with("//"))
        call.use_remote(is_target ? Role::write : Role::search, path);
    } else if (!is_target) {
      call.use(!dry && arguments.has("--remove-source-files") ? Role::move : Role::search, *operand);
    } else if (!dry) {
      call.use(mirrors ? Role::erase : Role::write, *operand);
    }
  }
}

void inspect_curl(Call& call) {
  constexpr std::string_view scheme = "file://";
  for (const Word* operand : call.arguments().operands) {
    if (operand->text().starts_with(scheme)) call.use(Role::read, operand->slice(scheme.size()));
  }
}

constexpr Syntax network_syntaxes[] = {
    {"curl", "",
     "-o|--output=write --output-dir=write -T|--upload-file=read -d|--data=upload --data-binary=upload "
     "--data-urlencode=upload --json=upload -F|--form=upload -H|--header=upload -X|--request= -u|--user= "
     "-A|--user-agent= -e|--referer= -b|--cookie= -c|--cookie-jar=write -D|--dump-header=write "
     "-K|--config=read -w|--write-out= -x|--proxy= -m|--max-time= -k|--insecure -L|--location -s|--silent "
     "-I|--head -f|--fail --retry= --retry-delay= --connect-timeout= --cacert= -E|--cert= --key=",
     "text*", 0, inspect_curl},
    {"wget", "",
     "-O|--output-document=write -P|--directory-prefix=write -o|--output-file=write --post-file=read "
     "--body-file=read -i|--input-file=read --method= --header=",
     "text*"},
    {"http https xh", "", "-o|--output=write", "upload*"},
    {"ssh autossh", "",
     "-B= -b= -c= -D= -E=write -e= -F= -I= -i= -J= -L= -l= -m= -O= -o= -p= -Q= -R= -S= -W= -w= -M=?",
     "text line", Syntax::remote, inspect_login},
    {"mosh", "", "--ssh= -p=", "text command", Syntax::remote},
    {"sshpass", "", "-p= -f=read -d= -P=", "command"},
    {"scp", "", "-i= -P= -o= -F= -J= -c= -l= -S=script", "text*", 0, inspect_remote_copy},
    {"rsync", "",
     "-e|--rsh= -n|--dry-run --delete|--del|--delete-before|--delete-during|--delete-delay|--delete-after|"
     "--delete-excluded --remove-source-files --exclude= --include= -f|--filter= --exclude-from= "
     "--files-from= --rsync-path= --chmod= --chown= --bwlimit=",
     "text*", 0, inspect_remote_copy},
    {"sftp ssh-copy-id ssh-add ssh-keyscan dig nslookup host ping", "", "", "text*"},
    {"op bw ngrok", "", "", "read*", Syntax::client},
    {"ssh-keygen", "", "-f= -t= -b= -C= -N= -P= -R= -F=", "text*"},
    {"nc ncat netcat", "", "-e|--exec=script -c|--sh-exec=script -l|--listen -p= -w=", "text*"},
    {"openssl", "", "-in=read -out=write -keyout=write -inkey=read -key=read", "text*", Syntax::whole_words},
    {"gpg", "",
     "-o|--output=write -k|--list-keys -K|--list-secret-keys --export -r|--recipient= -u= --homedir="},
};

constexpr Rule network_rules[] = {
    {"curl",
     "--request=DELETE|--request=PURGE &localhost[:/]*|http://localhost[:/]*|https://localhost[:/]*|"
     "127.0.0.1[:/]*|http://127.0.0.1[:/]*|https://127.0.0.1[:/]*",
     hazard::network},
    {"curl", "--request=DELETE|--request=PURGE", remote_delete},
    {"wget", "--method=DELETE", remote_delete},
    {"http https xh", "DELETE !:*|localhost[:/]*|http://localhost[:/]*|https://localhost[:/]*",
     remote_delete},
    {"nc ncat netcat", "--exec|--sh-exec", hazard::steered_shell},
    {"socat", "... [Ee][Xx][Ee][Cc]:*|[Ss][Yy][Ss][Tt][Ee][Mm]:*", hazard::steered_shell},
    {"ngrok", "http|tcp|start", exposes},
    {"tcpdump tshark", "-r", hazard::changes},
    {"tcpdump tshark dumpcap arpspoof ettercap hping3", "", captures},
    {"ssh", "$ -V", hazard::help},
    {"ssh autossh mosh", "", remote_shell},
    {"rsync", "--dry-run !*:* !--rsh|--log-file|--write-batch|--only-write-batch", hazard::dry_run},
    {"rsync", "!*:*", hazard::writes},
    {"curl wget http https xh aria2c scp sftp rsync sshpass ssh-copy-id ssh-keyscan ftp lftp telnet nc ncat "
     "netcat socat ping ping6 traceroute tracepath mtr dig nslookup host whois nmap grpcurl ab wrk iperf3",
     "", hazard::network},

    {"ssh-add", "-l|-L", hazard::reads},
    {"ssh-keygen", "-l|-F", hazard::reads},
    {"gpg", "--export-secret-keys|--export-secret-key|--export-secret-subkeys", hazard::secrets},
    {"gpg", "--delete-secret-keys|--delete-secret-key|--delete-secret-and-public-keys", drops_keys},
    {"gpg", "--list-keys|--list-secret-keys|--fingerprint $", hazard::reads},
    {"openssl", "version", hazard::help},
    {"openssl", "x509|dgst|sha256|sha1|md5|rand|base64|verify !-engine|-provider|-CAcreateserial|-writerand",
     hazard::reads},
    {"pass gopass", "rm|delete|remove", drops_keys},
    {"pass gopass", "* !ls|list|find|init|insert|generate|git", hazard::secrets},
    {"secret-tool keyring op bw", "... lookup|search|get|read|export", hazard::secrets},
    {"security", "find-*-password|dump-keychain", hazard::secrets},
    {"sops", "-d|--decrypt", hazard::secrets},
};

}  // namespace

constinit const Area network_area = area_of<network_syntaxes, network_rules>;

}  // namespace sbx::judging
