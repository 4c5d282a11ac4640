// Programs that list, copy, delete and pack files.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard shreds{"files.shred", Risk::high, "destroys files beyond recovery"};
constexpr Hazard unguarded{"delete.no-preserve-root", Risk::critical,
                           "turns off the guard on the root directory"};
constexpr Hazard locks_system{"permissions.lock-out", Risk::critical,
                              "shuts everybody out of a directory that the system needs"};
constexpr Hazard set_id{"permissions.set-id", Risk::high, "makes a program run with its owner's rights"};
constexpr Hazard open_to_all{"permissions.open", Risk::high, "lets everyone write to a whole tree"};
constexpr Hazard gives_to_root{"permissions.root-owner", Risk::high, "hands files over to root"};

void inspect_dd(Call& call) {
  for (const Word* operand : call.arguments().operands) {
    if (operand->text().starts_with("if=")) call.use(Role::read, operand->slice(3));
    if (operand->text().starts_with("of=")) call.use(Role::replace, operand->slice(3));
  }
}

void inspect_chmod(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  const auto is_vital = [&call](const Word* path) {
    return zone_of(*path, call.context(), call.surroundings()) == Zone::whole_system;
  };
  if (arguments.meet("0|00|*[0246][0246][0246]|a-*x*|ugo-*x*|a=|a=r|a=rw") &&
      std::ranges::any_of(arguments.operands, is_vital)) {
    call.note(locks_system);
  }
  // Opening credentials up is a hazard; tightening them is routine.
  if (!arguments.meet("*[1-7]|*[1-7][0-7]|*[goa]+*|*[goa]=?*|+r*")) return;
  for (const Word* operand : arguments.operands) call.use(Role::read, *operand);
}

void inspect_tar(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  const bool packs = arguments.has("--create|--append|--update|--concatenate|--delete");
  if (const GivenOption* archive = arguments.find("--file"); archive != nullptr && archive->value) {
    // The archive's path does not follow -C, so only an absolute one is certain.
    const bool moved = arguments.has("--directory") && !archive->value->text().starts_with('/') &&
                       !archive->value->has(Piece::home);
    if (!moved) call.use(packs ? Role::replace : Role::read, *archive->value);
  }
  if (arguments.has("--extract") && !arguments.has("--to-stdout")) call.use(Role::write, Word("."));
}

constexpr Syntax file_syntaxes[] = {
    {"ls dir vdir exa eza lsd stat du df realpath readlink basename dirname namei pathchk mountpoint lsattr "
     "getfacl getcap locate plocate mlocate dust duf",
     "", "", "text*"},
    {"tree", "", "-o=replace -L= -I= -P=", "text*"},
    {"file", "", "-C|--compile -m|--magic-file= -f|--files-from=read", "text*"},
    {"rm", "", "-r|-R|--recursive -f|--force -d|--dir -v|--verbose --no-preserve-root", "remove*"},
    {"rmdir unlink trash trash-put", "", "", "remove*"},
    {"rimraf", "", "", "erase*"},
    {"shred srm wipe", "", "-n|--iterations= -s|--size= -u|--remove", "replace*"},
    {"cp install ln link", "",
     "-t|--target-directory=write -S|--suffix= -m|--mode= -o|--owner= -g|--group= -r|-R|--recursive "
     "-f|--force -a|--archive -s|--symbolic -d|--directory",
     "read* write"},
    {"mv", "", "-t|--target-directory=write -S|--suffix= -f|--force", "move* write"},
    {"mkdir mkfifo mknod", "", "-m|--mode= -p|--parents", "write*"},
    {"touch", "", "-d|--date= -r|--reference= -t=", "write*"},
    {"truncate fallocate", "", "-s|--size= -r|--reference= -l|--length= -o=?", "replace*"},
    {"mktemp", "", "-p|--tmpdir=?write -u|--dry-run", "text*"},
    {"tee sponge", "", "-a|--append", "replace*"},
    {"dd dcfldd", "", "", "text*", 0, inspect_dd},
    {"chmod", "", "-R|--recursive --reference= --no-preserve-root", "text mode*", 0, inspect_chmod},
    {"chown chgrp chattr chcon", "", "-R|--recursive --reference= --from= --no-preserve-root", "text mode*"},
    {"setfacl", "", "-R|--recursive -m|--modify= -x|--remove=", "mode*"},
    {"rename", "", "-n|--no-act|--nono", "text write*"},
    {"patch", "", "-d|--directory=directory -i|--input=read -o|--output=replace -p|--strip= --dry-run",
     "write read"},
    {"split csplit", "", "--filter=script -b|--bytes= -l|--lines= -n|--number= -a=", "read write"},
    {"tar bsdtar gtar", "",
     "-c|--create -x|--extract|--get -t|--list -r|--append -u|--update -A|--concatenate -d|--diff|--compare "
     "--delete -f|--file= -C|--directory=directory -O|--to-stdout -T|--files-from=read "
     "-X|--exclude-from=read --exclude= --to-command=script -I|--use-compress-program=script "
     "-F|--info-script|--new-volume-script=script --checkpoint=? --checkpoint-action= --rsh-command=script "
     "--rmt-command=script --index-file=replace --volno-file=replace -g|--listed-incremental=write "
     "--remove-files --strip-components= -z|--gzip",
     "text*", Syntax::dashless, inspect_tar},
    {"gzip gunzip pigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd lz4 brotli compress uncompress", "",
     "-c|--stdout|--to-stdout -l|--list -t|--test -o=replace -S|--suffix= -T|--threads=", "write*"},
    {"zip", "", "-m|--move -x= -P= -TT|--unzip-command=script", "write search*"},
    {"unzip", "", "-d=write -P=", "read"},
    {"ar jar", "", "-f=", "read*", Syntax::dashless},
    {"7z 7za 7zr 7zz unrar", "", "-o=?write -p=?", "text read*"},
};

constexpr Rule file_rules[] = {
    {"ls dir vdir exa eza lsd stat du df realpath readlink basename dirname namei pathchk mountpoint lsattr "
     "getfacl getcap locate plocate mlocate dust duf zipinfo sync",
     "", hazard::reads},
    {"tree", "!-R", hazard::reads},
    {"file", "!--compile", hazard::reads},

    {"rm", "--no-preserve-root --recursive", unguarded, "erase*"},
    {"rm", "--recursive", hazard::deletes, "erase*"},
    {"rm rmdir unlink trash trash-put rimraf", "", hazard::deletes},
    {"shred srm wipe", "", shreds},
    {"mv", "... /dev/null $", shreds},
    {"mv", "--target-directory", hazard::writes, "move*"},

    {"install", "--mode=[2467][0-7][0-7][0-7]|--mode=*+*s*", set_id},
    {"install", "--directory", hazard::writes, "write*"},
    {"cp install", "--target-directory", hazard::writes, "read*"},
    {"ln", "--target-directory", hazard::writes, "text*"},
    {"ln", "* $", hazard::writes, "text"},
    {"ln", "--symbolic", hazard::writes, "text* write"},
    {"cp", "--recursive|--archive", hazard::writes, "search* write"},
    {"cp", "/dev/null|/dev/zero * $", hazard::writes, "text replace"},
    {"tee sponge", "$", hazard::reads},
    {"tee sponge", "--append", hazard::writes, "write*"},
    {"tee dd dcfldd", "", hazard::reads},
    {"mknod", "", hazard::configures},
    {"mktemp patch", "--dry-run", hazard::dry_run, "read*"},

    {"chmod", "--recursive [2467][0-7][0-7][0-7]|0[2467][0-7][0-7][0-7]|*[+=]*s*", set_id, "text modes*"},
    {"chmod", "[2467][0-7][0-7][0-7]|0[2467][0-7][0-7][0-7]|*[+=]*s*", set_id},
    {"chmod", "--recursive *[0-7][0-7][2367]|*[ao][+=]*w*", open_to_all, "text modes*"},
    // In `chmod -R -x DIR` the mode is no operand.
    {"chmod chattr", "--recursive -r|-w|-x|-i", hazard::writes, "modes*"},
    {"chmod chattr", "-r|-w|-x|-i", hazard::writes, "mode*"},
    {"chmod chown chgrp", "--recursive --reference", hazard::writes, "modes*"},
    {"chmod chown chgrp", "--reference", hazard::writes, "mode*"},
    {"chown", "--recursive root|root:*|0|0:*", gives_to_root, "text modes*"},
    {"chown", "root|root:*|0|0:*", gives_to_root},
    {"chmod chown chgrp chattr chcon", "--recursive", hazard::writes, "text modes*"},
    {"setfacl", "--recursive", hazard::writes, "modes*"},

    {"tar bsdtar gtar", "--checkpoint-action", hazard::runs_code},
    {"tar bsdtar gtar", "--remove-files", hazard::deletes, "erase*"},
    {"tar bsdtar gtar", "--create|--append|--update|--concatenate|--delete", hazard::writes, "search*"},
    {"tar bsdtar gtar", "--file=*:*", hazard::network},
    {"tar bsdtar gtar", "--list|--diff|--to-stdout", hazard::reads},
    {"gzip gunzip pigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd lz4 brotli compress uncompress",
     "--stdout|--list|--test !--rm", hazard::reads, "read*"},
    {"gzip gunzip pigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd lz4 brotli compress uncompress", "$",
     hazard::reads},
    {"zip", "--move", hazard::deletes, "write erase*"},
    {"unzip", "-l|-t|-p|-v|-Z|-z !-T", hazard::reads},
    {"ar jar", "-t !-x|-r|-d|-q|-m|-c|-u|-s|--plugin", hazard::reads},
    {"7z 7za 7zr 7zz unrar", "l|t", hazard::reads},
    {"cpio", "-t|--list", hazard::reads},

    {"cp install ln link mv mkdir mkfifo touch truncate fallocate mktemp sponge chmod chown chgrp chattr "
     "chcon setfacl rename patch split csplit tar bsdtar gtar gzip gunzip pigz bzip2 bunzip2 xz unxz lzma "
     "unlzma zstd unzstd lz4 brotli compress uncompress zip unzip ar jar 7z 7za 7zr 7zz unrar cpio tree file",
     "", hazard::writes},
};

}  // namespace

constinit const Area file_area = area_of<file_syntaxes, file_rules>;

}  // namespace sbx::judging
