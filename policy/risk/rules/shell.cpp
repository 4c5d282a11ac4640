// Shells, their builtins, and the programs whose job is to start another.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/variables.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard as_other_user{"privilege.sudo", Risk::high, "runs a command as root or as another user"};
constexpr Hazard other_root{"privilege.namespace", Risk::high, "enters another root directory or namespace"};
constexpr Hazard redefines{"shell.redefine", Risk::medium, "changes what later commands mean"};
constexpr Hazard erases_history{"shell.history", Risk::high, "erases the shell's history"};
constexpr Hazard loosens_sbx{"sbx.loosen", Risk::high, "grants what sbx would refuse, or drops its records"};

void inspect_shell(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.has("-c")) {
    // As in `bash -c +x TEXT`, options may also start with a plus.
    const auto text = std::find_if(arguments.operands.begin(), arguments.operands.end(),
                                   [](const Word* word) { return !word->text().starts_with('+'); });
    if (text != arguments.operands.end()) call.use(Role::script, **text);
  } else if (const std::optional<Word>& input = call.context().input;
             input && !arguments.has("-n") &&
             (arguments.has("-s") || arguments.meet("$") || arguments.meet("/dev/stdin"))) {
    call.use(Role::script, *input);
  } else if (!arguments.has("-n")) {
    call.note(hazard::runs_code);
  }
}

void inspect_xargs(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.operands.empty()) return;
  const std::optional<Word>& input = call.context().input;
  const Word names("{}", input && input->has(Piece::fetched) ? Piece::fetched : Piece::listed);
  const auto start = static_cast<std::size_t>(arguments.operands[0] - call.words().data());
  Words words(call.words().begin() + static_cast<std::ptrdiff_t>(start), call.words().end());
  if (const GivenOption* option = arguments.find("-I|--replace")) {
    for (Word& word : words) word = word.replacing(option->value ? option->value->text() : "{}", names);
  } else {
    words.push_back(names);
  }
  call.run(std::move(words), start);
}

// parallel COMMAND... ::: ARGUMENTS...
void inspect_parallel(Call& call) {
  Words words;
  for (const Word* operand : call.arguments().operands) {
    if (operand->text().starts_with(":::")) break;
    words.push_back(*operand);
  }
  if (words.empty()) return;
  words.emplace_back("{}", Piece::listed);
  call.use(Role::script, join_words(words));
}

void inspect_export(Call& call) {
  for (const Word* operand : call.arguments().operands) {
    const std::size_t equals = operand->text().find('=');
    if (equals == std::string_view::npos) continue;
    const Assignment assignment{std::string(operand->text().substr(0, equals)), operand->slice(equals + 1)};
    if (effect_of(assignment) != VariableEffect::none) call.note(redefines);
  }
}

constexpr Syntax shell_syntaxes[] = {
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "", "- -o= -O= --rcfile|--init-file=source --login",
     "code", 0, inspect_shell},
    {"fish", "", "-c|--command=script -C|--init-command=script", "code"},
    {"source .", "", "", "code"},
    {"eval", "", "", "line"},
    {"trap", "", "", "script"},
    {"echo : true false test [ [[ cd pushd popd dirs pwd set shopt unset shift exit return break continue "
     "wait jobs umask ulimit type which whereis whence hash read getopts let times sleep alias unalias",
     "", "", "text*"},
    {"printf", "", "-v=", "rest"},
    {"export declare typeset local readonly", "", "", "text*", 0, inspect_export},

    {"env", "",
     "-|-i|--ignore-environment -u|--unset= -C|--chdir=directory -S|--split-string=line -a|--argv0= "
     "-0|--null",
     "env_command"},
    {"command builtin nohup setsid busybox toybox chronic unbuffer caffeinate eatmydata fakeroot ccache "
     "sccache "
     "tini dumb-init catchsegv linux32 linux64 proxychains proxychains4 torsocks dbus-run-session",
     "", "", "command"},
    {"exec", "", "-a=", "command"},
    {"nice", "", "-n|--adjustment=", "command"},
    {"ionice", "", "-c|--class= -n|--classdata= -p|--pid= -P|--pgid= -u|--uid=", "command"},
    {"chrt taskset", "", "-p|--pid", "text command"},
    {"numactl", "", "-N|--cpunodebind= -m|--membind= -C|--physcpubind= -i|--interleave=", "command"},
    {"prlimit", "", "-p|--pid=", "command"},
    {"stdbuf", "", "-i|--input= -o|--output= -e|--error=", "command"},
    {"time", "", "-f|--format= -o|--output=replace", "command"},
    {"timeout", "", "-s|--signal= -k|--kill-after=", "text command"},
    {"faketime", "", "", "text command"},
    {"flock", "", "-w|--wait|--timeout= -E|--conflict-exit-code= -c|--command=script", "text command"},
    {"watch", "", "-n|--interval= -d|--differences=? -q|--equexit= -x|--exec", "line"},
    {"script", "", "-c|--command=script", "replace"},
    {"hyperfine", "",
     "-w|--warmup= -r|--runs= -p|--prepare=script -s|--setup=script -c|--cleanup=script "
     "--export-json=replace",
     "script*"},
    {"xargs", "",
     "-a|--arg-file=read -d|--delimiter= -E= -e|--eof=? -I= -i|--replace=? -L= -l|--max-lines=? "
     "-n|--max-args= "
     "-P|--max-procs= -s|--max-chars= --process-slot-var=",
     "rest", 0, inspect_xargs},
    {"parallel", "", "-j|--jobs|-P= -n|-N= -I= -S|--sshlogin= -a|--arg-file=read", "rest", 0,
     inspect_parallel},
    {"strace ltrace", "",
     "-o|--output=replace -e= -p|--attach= -s= -u= -E|--env=assign -P= -a= -b= -I= -X=", "command"},
    {"valgrind entr", "", "", "command"},
    {"xvfb-run", "", "-s|--server-args= -n|--server-num= -e= -f= -w=", "command"},
    {"cross-env", "", "", "env_command", Syntax::runner},

    {"sudo", "",
     "-u|--user= -g|--group= -p|--prompt= -C|--close-from= -D|--chdir=directory -R|--chroot= -r|--role= "
     "-t|--type= -T|--command-timeout= -U|--other-user= -h|--host= -E|--preserve-env -i|--login -s|--shell",
     "env_command"},
    {"doas pkexec run0", "", "-u|--user= -C=", "command"},
    {"su", "", "- -c|--command|--session-command=script -s|--shell= -g|--group= -G=", "text*"},
    {"runuser", "", "- -c|--command=script -u|--user= -s|--shell= -g|--group= -G=", "text*"},
    {"gosu su-exec chroot", "", "--userspec= --groups=", "text command"},
    {"sg", "", "-c=script", "text line"},
    {"sudoedit", "", "-u|--user=", "write*"},
    {"nsenter unshare setpriv systemd-run", "",
     "-t|--target= -S|--setuid= -G|--setgid= --reuid= --regid= --groups= --unit= --property=", "command"},

    {"sbx", "", "", "text*", Syntax::verbs},
    {"sbx", "run|learn",
     "-c=script -C=directory -e|--env=assign --report=replace --policy= --profile= --workspace= --backend= "
     "--image= --read=read --write= --protect= --deny= --net= --allow-host= --publish= --secret= --timeout= "
     "--memory= --cpu-time= --processes= --file-size= --max-output= --wait-approval= --box= --name= "
     "--retries= "
     "--tag= --dry-run --host",
     "command"},
};

constexpr Rule shell_rules[] = {
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "--rcfile", hazard::runs_code},
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "-c", hazard::wrapper, "rest"},
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "-n -i", hazard::runs_code},
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh eval", "", hazard::wrapper},
    {"fish", "--command", hazard::wrapper},
    {"source . fish", "", hazard::runs_code},
    {"trap", "-l|-p", hazard::builtin, "text*"},
    {"trap", "[-]|[0-9]|[0-9][0-9]", hazard::builtin, "text*"},
    {"trap", "", hazard::wrapper},

    {"alias", "... *=*", redefines},
    {"hash", "-p", redefines},
    {"printf", "-v=PATH|-v=LD_*", redefines},
    {"read", "... PATH|LD_*", redefines},
    {"enable bind complete", "", redefines},
    {"history", "-c|-d", erases_history},
    {"history", "!-w|-a", hazard::builtin},
    {"echo printf : true false test [ [[ cd pushd popd dirs pwd set shopt unset shift exit return break "
     "continue wait jobs umask ulimit type hash read getopts let times alias unalias export declare typeset "
     "local readonly help caller disown fg bg logout",
     "", hazard::builtin},
    {"mapfile readarray", "!-C", hazard::builtin},
    {"which whereis whence sleep", "", hazard::reads},
    {"command", "-v|-V", hazard::builtin, "rest"},
    {"exec", "$", hazard::builtin},

    {"ionice chrt taskset prlimit", "--pid|--pgid|--uid", hazard::changes, "rest"},
    {"ccache sccache", "$", hazard::changes},
    {"busybox toybox", "--install", hazard::configures, "rest"},
    {"watch", "--exec", hazard::wrapper, "command"},
    {"strace ltrace", "--attach|--output=[^a-zA-Z0-9./]*", hazard::changes},
    {"env command builtin exec nohup setsid busybox toybox chronic unbuffer caffeinate eatmydata fakeroot "
     "ccache sccache tini dumb-init catchsegv linux32 linux64 nice ionice chrt taskset numactl prlimit "
     "stdbuf "
     "time timeout faketime flock watch xargs strace ltrace",
     "", hazard::wrapper},
    {"script hyperfine parallel valgrind entr xvfb-run cross-env dbus-run-session", "", hazard::runs_code},
    {"proxychains proxychains4 torsocks", "", hazard::network},

    {"runuser", "--user", as_other_user, "command"},
    {"sudo", "-e|--edit", as_other_user, "write*"},
    {"sudo doas pkexec run0 su runuser gosu su-exec sg newgrp sudoedit setpriv systemd-run", "",
     as_other_user},
    {"chroot nsenter pivot_root", "", other_root},
    {"unshare", "", hazard::changes},

    {"sbx", "run --dry-run", hazard::dry_run, "rest"},
    {"sbx", "run|learn --host", loosens_sbx},
    {"sbx", "run !--write|--net|--allow-host|--publish|--secret|--policy|--image", hazard::wrapper},
    {"sbx", "policy|approvals|audit trust|grant|prune", loosens_sbx},
    {"sbx", "check|doctor|why|ps|logs|wait|completions|help", hazard::reads},
    {"sbx", "policy|approvals|audit|box show|check|schema|list|stats|tail|replay|verify|diff", hazard::reads},
    {"sbx", "audit|approvals $", hazard::reads},
};

}  // namespace

constinit const Area shell_area = area_of<shell_syntaxes, shell_rules>;

}  // namespace sbx::judging
